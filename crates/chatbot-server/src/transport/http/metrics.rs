//! Counts for Prometheus. None is labelled with a user or holds any text of theirs.

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::StatusCode;
use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};
use tokio_util::task::TaskTracker;

const CONNECTIONS: &str = "chatbot_http_connections";
const REQUESTS: &str = "chatbot_http_requests_total";
const SECONDS: &str = "chatbot_http_request_seconds";
const BUCKET_SECONDS: [f64; 6] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5];

pub(super) struct Metrics {
    connections: TaskTracker,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    by_status: BTreeMap<u16, u64>,
    /// How many requests took at most each of [`BUCKET_SECONDS`].
    by_bucket: [u64; BUCKET_SECONDS.len()],
    total_seconds: f64,
}

/// The middleware.
pub(super) async fn measure(
    State(metrics): State<Arc<Metrics>>,
    request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    let response = next.run(request).await;
    metrics.record(response.status(), started.elapsed());
    response
}

impl Metrics {
    pub fn new(connections: TaskTracker) -> Self {
        Self { connections, counts: Mutex::default() }
    }

    pub fn record(&self, status: StatusCode, took: Duration) {
        let seconds = took.as_secs_f64();
        let mut counts = self.counts();
        *counts.by_status.entry(status.as_u16()).or_default() += 1;
        counts.total_seconds += seconds;
        for (count, bound) in counts.by_bucket.iter_mut().zip(BUCKET_SECONDS) {
            if seconds <= bound {
                *count += 1;
            }
        }
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Prometheus's text format.
impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# TYPE {CONNECTIONS} gauge")?;
        writeln!(f, "{CONNECTIONS} {}", self.connections.len())?;

        let counts = self.counts();
        writeln!(f, "# TYPE {REQUESTS} counter")?;
        for (status, count) in &counts.by_status {
            writeln!(f, "{REQUESTS}{{status=\"{status}\"}} {count}")?;
        }

        let total: u64 = counts.by_status.values().sum();
        writeln!(f, "# TYPE {SECONDS} histogram")?;
        for (bound, count) in BUCKET_SECONDS.iter().zip(counts.by_bucket) {
            writeln!(f, "{SECONDS}_bucket{{le=\"{bound}\"}} {count}")?;
        }
        writeln!(f, "{SECONDS}_bucket{{le=\"+Inf\"}} {total}")?;
        writeln!(f, "{SECONDS}_sum {}", counts.total_seconds)?;
        writeln!(f, "{SECONDS}_count {total}")
    }
}
