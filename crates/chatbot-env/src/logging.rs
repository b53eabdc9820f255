//! Logs, always on stderr.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

const OUR_CRATES: [&str; 7] = [
    "chatbot_client",
    "chatbot_engine",
    "chatbot_models",
    "chatbot_server",
    "mcp_manager",
    "session_recall",
    "session_store",
];

/// These print whole messages, headers and parameters, which hold secrets.
const SILENCED_CRATES: [&str; 3] = ["rmcp", "async_openai", "tokio_postgres"];

/// Logs our crates at `level`, one step finer for each `-v`.
/// `RUST_LOG` decides when there is no `-v`.
pub fn init_logging(level: LevelFilter, verbose: u8, rust_log: Option<&str>) {
    let targets = match verbose {
        0 => match rust_log.map(str::parse) {
            Some(Ok(targets)) => targets,
            Some(Err(_)) | None => our_crates_at(level),
        },
        1 => our_crates_at(LevelFilter::DEBUG),
        _ => our_crates_at(LevelFilter::TRACE),
    };
    let targets = targets.with_targets(SILENCED_CRATES.map(|name| (name, LevelFilter::OFF)));

    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);

    // A program that has a subscriber already keeps it.
    let _ = tracing_subscriber::registry().with(lines).with(targets).try_init();
}

fn our_crates_at(level: LevelFilter) -> Targets {
    Targets::new().with_targets(OUR_CRATES.map(|name| (name, level)))
}
