//! Counts for Prometheus. None is labelled with a user or holds any text of theirs.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

const BUCKETS: [f64; 7] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, f64::INFINITY];

#[derive(Default)]
pub(super) struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    by_status: BTreeMap<u16, u64>,
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

impl Metrics {
    pub fn record(&self, status: u16, took: Duration) {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *counts.by_status.entry(status).or_default() += 1;
        counts.seconds += took.as_secs_f64();
        counts
            .within
            .iter_mut()
            .zip(BUCKETS)
            .for_each(|(count, bound)| *count += u64::from(took.as_secs_f64() <= bound));
    }

    pub fn render(&self, connections: usize) -> String {
        let counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text = format!(
            "# TYPE chatbot_http_connections gauge\nchatbot_http_connections {connections}\n# TYPE chatbot_http_requests_total counter\n"
        );
        for (status, count) in &counts.by_status {
            text += &format!("chatbot_http_requests_total{{status=\"{status}\"}} {count}\n");
        }
        let name = "chatbot_http_request_seconds";
        text += &format!("# TYPE {name} histogram\n");
        for (bound, count) in BUCKETS.iter().zip(counts.within) {
            text += &format!(
                "{name}_bucket{{le=\"{}\"}} {count}\n",
                bound.to_string().replace("inf", "+Inf")
            );
        }
        text + &format!(
            "{name}_sum {}\n{name}_count {}\n",
            counts.seconds,
            counts.within[BUCKETS.len() - 1]
        )
    }
}
