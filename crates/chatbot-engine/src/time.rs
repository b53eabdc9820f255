//! Times as the model is told them, for a front end that wants to show them alike.

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};
use std::sync::LazyLock;

static ZONE: LazyLock<TimeZone> = LazyLock::new(|| zone_of_file().unwrap_or_else(TimeZone::system));

/// Asking jiff lists the whole zone database, which is a tenth of a one-shot turn.
fn zone_of_file() -> Option<TimeZone> {
    if std::env::var_os("TZ").is_some() {
        return None;
    }
    let bytes = std::fs::read("/etc/localtime").ok()?;
    TimeZone::tzif("local", &bytes).ok()
}

fn name_of_file() -> Option<String> {
    let target =
        std::fs::read_link("/etc/localtime").ok().filter(|_| std::env::var_os("TZ").is_none())?;
    Some(target.to_str()?.rsplit_once("zoneinfo/")?.1.to_owned())
}

/// What this machine's clock shows at that moment.
pub fn local(time: Timestamp) -> DateTime {
    ZONE.to_datetime(time)
}

/// The moment at which a date such as `2026-12-01` begins here. A whole timestamp is taken as it is.
pub fn start_of(date: &str) -> Option<Timestamp> {
    date.parse().ok().or_else(|| ZONE.to_timestamp(date.parse().ok()?).ok())
}

/// The time here, as the server's tools take it. With its zone's name, the server knows when clocks
/// changed; without one it has the offset.
pub(crate) fn now_with_zone() -> String {
    static NAME: LazyLock<Option<String>> = LazyLock::new(|| {
        name_of_file().or_else(|| TimeZone::system().iana_name().map(str::to_owned))
    });

    let now = Timestamp::now();
    let time = now.display_with_offset(ZONE.to_offset(now));
    match &*NAME {
        Some(name) => format!("{time:.0}[{name}]"),
        None => format!("{time:.0}"),
    }
}

struct Unit {
    name: &'static str,
    minutes: i64,
    /// Fewer than this many are told in the next smaller unit.
    least: i64,
}

const MINUTE: Unit = Unit { name: "minute", minutes: 1, least: 0 };
const LARGER_UNITS: [Unit; 4] = [
    Unit { name: "year", minutes: 525_600, least: 2 },
    Unit { name: "month", minutes: 43_800, least: 3 },
    Unit { name: "day", minutes: 1_440, least: 1 },
    Unit { name: "hour", minutes: 60, least: 1 },
];

/// A length of time in its largest unit, such as "3 days".
pub fn in_words(duration: SignedDuration) -> String {
    let minutes = duration.as_mins().max(0);
    let fitting = LARGER_UNITS.iter().find(|unit| minutes >= unit.minutes * unit.least);
    let unit = fitting.unwrap_or(&MINUTE);

    let count = (minutes + unit.minutes / 2) / unit.minutes;
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {}{plural}", unit.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_rounded_in_its_largest_useful_unit() {
        assert_eq!(in_words(SignedDuration::from_mins(59)), "59 minutes");
        assert_eq!(in_words(SignedDuration::from_mins(80)), "1 hour");
        assert_eq!(in_words(SignedDuration::from_hours(24 * 70)), "70 days");
        assert_eq!(in_words(SignedDuration::from_hours(24 * 500)), "16 months");
    }
}
