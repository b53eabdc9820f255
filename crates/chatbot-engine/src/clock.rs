//! The user's own time zone.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use std::sync::LazyLock;

/// Asking jiff lists the whole zone database, which is a tenth of a one-shot turn.
static ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
    let file =
        std::env::var_os("TZ").is_none().then(|| std::fs::read("/etc/localtime").ok()).flatten();
    file.and_then(|bytes| TimeZone::tzif("local", &bytes).ok()).unwrap_or_else(TimeZone::system)
});

pub fn local(time: Timestamp) -> DateTime {
    ZONE.to_datetime(time)
}
