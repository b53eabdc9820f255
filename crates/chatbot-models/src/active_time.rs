//! Time limits that do not count the time for which this process was stopped, as by Ctrl-Z. That is
//! no fault of the provider's, whose reply is waiting when we wake.

use std::{pin::pin, time::Duration};
use tokio::time::{Instant, timeout};

/// A stop counts for at most this long.
pub(crate) const SLICE: Duration = Duration::from_millis(200);

/// Runs `work` until `time_left` is used up, and takes from that what it took.
pub(crate) async fn within<T>(
    time_left: &mut Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    let mut work = pin!(work);
    while !time_left.is_zero() {
        let slice = SLICE.min(*time_left);
        let started = Instant::now();
        let outcome = timeout(slice, &mut work).await;
        *time_left -= started.elapsed().min(slice);
        if let Ok(output) = outcome {
            return Some(output);
        }
    }
    None
}
