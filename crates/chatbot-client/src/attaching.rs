//! Reads what the user attaches, in a helper process that is this executable.

use crate::screen::Screen;
use anyhow::Result;
use chatbot_engine::{Reach, attach_url};
use chatbot_env::download::is_web_address;
use chatbot_files::{Reader, Scans};
use session_core::Attachment;
use std::path::PathBuf;

/// With this first argument, the executable parses one file.
pub const AS_READER: &str = "--as-reader";

pub fn reader() -> Reader {
    Reader::with_this_program(AS_READER)
}

/// `path` may be a web address. The chat must then prepare them, for the sake of scans and recordings.
pub async fn attach(screen: &Screen, path: PathBuf) -> Result<Vec<Attachment>> {
    let reader = reader().with_scans(Scans::Kept).with_recordings();
    let attached = match path.to_str().filter(|typed| is_web_address(typed)) {
        Some(url) => attach_url(reader, url, Reach::AnyNamed).await?,
        None => tokio::task::spawn_blocking(move || reader.attach(&path)).await??,
    };
    for warning in &attached.warnings {
        screen.warn(warning);
    }
    Ok(attached.attachments)
}
