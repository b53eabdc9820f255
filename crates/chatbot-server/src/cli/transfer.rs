//! `import` and `export`, straight on the store.

use super::{maintain, say};
use crate::{
    error::Error,
    sessions::Sessions,
    store::{NewSession, Span},
};
use anyhow::Result;
use session_core::{
    Message, SessionId,
    limits::MIB,
    wire::{Page, SessionInfo},
};
use session_transfer::{Archive, ArchiveError, Format, Header};
use std::path::Path;

#[derive(clap::Args)]
pub(super) struct ExportOptions {
    /// The session's id [default: all sessions]
    id: Option<String>,
    /// json, which imports back equal, or markdown
    #[arg(long, default_value = "json")]
    format: Format,
}

struct StoreArchive<'a>(&'a Sessions);

impl Archive for StoreArchive<'_> {
    fn begin(&self, header: &Header) -> Result<u64, ArchiveError> {
        let Header { id, title, agent, parent, created_at, updated_at } = header.clone();
        self.0.create(NewSession {
            id,
            title,
            agent,
            parent,
            times: Some((created_at, updated_at)),
        })?;
        Ok(self.0.store.head(&self.0.user, id)?.info.count)
    }

    fn add(&self, header: &Header, messages: Vec<Message>) -> Result<u64, ArchiveError> {
        Ok(self.0.restore(header.id, messages, header.updated_at)?)
    }

    fn page(&self, id: SessionId, from: u64) -> Result<Page, ArchiveError> {
        Ok(self.0.read(id, &Span::starting(from, u64::MAX, 4 * MIB))?)
    }
}

pub(super) fn import(sessions: &Sessions, path: &Path) -> Result<()> {
    let bar = maintain::progress_bar("Importing");
    let report = session_transfer::import(path, &StoreArchive(sessions), &|done, total| {
        bar.set_length(total);
        bar.set_position(done);
    });
    drop(bar);
    say(report?)?;
    maintain::index_new(sessions).map(drop)
}

pub(super) fn export(sessions: &Sessions, options: &ExportOptions) -> Result<()> {
    let chosen: Vec<SessionInfo> = match &options.id {
        Some(id) => vec![
            sessions
                .store
                .head(&sessions.user, id.parse().map_err(|_| Error::NotFound(id.clone()))?)?
                .info,
        ],
        None => sessions.browse(usize::MAX, None, true)?.sessions,
    };
    Ok(session_transfer::export(
        &StoreArchive(sessions),
        chosen,
        options.format,
        std::io::stdout().lock(),
    )?)
}
