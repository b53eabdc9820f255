//! Reads what the user attaches, in a helper process that is this executable.

use crate::screen::Screen;
use anyhow::Result;
use chatbot_files::{Reader, Scans};
use session_core::Attachment;
use std::path::PathBuf;

/// With this first argument, the executable parses one file.
pub const AS_READER: &str = "--as-reader";

pub fn reader() -> Reader {
    Reader::with_this_program(AS_READER)
}

/// The chat must check them, since its model may take no scan.
pub async fn attach(screen: &Screen, path: PathBuf) -> Result<Vec<Attachment>> {
    let reader = reader().with_scans(Scans::Kept);
    let attached = tokio::task::spawn_blocking(move || reader.attach(&path)).await??;
    for warning in &attached.warnings {
        screen.warn(warning);
    }
    Ok(attached.attachments)
}
