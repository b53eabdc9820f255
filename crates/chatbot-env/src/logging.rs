//! Logs, always on stderr.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

const OUR_CRATES: [&str; 3] = ["chatbot_client", "chatbot_server", "mcp_manager"];

/// Logs our crates at `level`, one step finer for each `-v`. `RUST_LOG` decides when there is no `-v`.
pub fn init_logging(level: LevelFilter, verbose: u8, rust_log: Option<&str>) {
    let ours = |level| Targets::new().with_targets(OUR_CRATES.map(|name| (name, level)));
    let targets = match verbose {
        0 => rust_log.and_then(|spec| spec.parse().ok()).unwrap_or_else(|| ours(level)),
        1 => ours(LevelFilter::DEBUG),
        _ => ours(LevelFilter::TRACE),
    };
    // These print whole messages, headers and parameters, which hold secrets.
    let silent = ["rmcp", "async_openai", "tokio_postgres"].map(|name| (name, LevelFilter::OFF));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    let _ =
        tracing_subscriber::registry().with(lines).with(targets.with_targets(silent)).try_init();
}
