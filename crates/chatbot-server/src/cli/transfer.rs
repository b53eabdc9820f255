//! `import` and `export`, straight on the store.

use super::output::{print_line, progress_bar, show_progress};
use crate::error::Error;
use anyhow::Result;
use jiff::Timestamp;
use session_core::{
    Advice, Message, SessionId,
    conversation::{Conversation, Erased, Imported},
    erasure::{Erasure, ErasureList, ErasureRecord},
    filing::{FiledSession, Filing},
    limits::MIB,
    wire::Page,
};
use session_recall::Searcher;
use session_store::{NewSession, Sessions};
use session_transfer::{Archive, ArchiveError, Format, ImportOptions, Selection};
use std::{collections::BTreeMap, path::Path};

const EXPORT_PAGE_BYTES: usize = 4 * MIB;

#[derive(clap::Args)]
pub(super) struct ExportOptions {
    /// The session's id [default: all sessions]
    id: Option<String>,
    /// json, which imports back equal, markdown or html
    #[arg(long, default_value = "json")]
    format: Format,
}

struct StoreArchive<'a>(&'a Sessions);

impl Archive for StoreArchive<'_> {
    fn create(&self, head: &Conversation, draft: Option<SessionId>) -> Result<u64, ArchiveError> {
        let session = NewSession {
            id: head.id,
            title: head.title.clone(),
            agent: head.agent.clone(),
            parent: head.parent,
            created_at: Some(head.created_at),
            updated_at: Some(head.updated_at),
            filing: Filing { private: head.filing.private, ..Filing::default() },
        };
        let sessions = self
            .0
            .narrowed(head.filing.project_id.map(String::from).as_deref(), None)?
            .with_project_name(head.project_name.as_deref());
        Ok(match draft {
            Some(draft) => sessions.publish(draft, session)?,
            None => sessions.import(session)?,
        })
    }

    fn start_draft(&self, id: SessionId) -> Result<Option<SessionId>, ArchiveError> {
        Ok(self.0.start_draft(id)?)
    }

    fn last_used(&self, id: SessionId) -> Result<Timestamp, ArchiveError> {
        Ok(self.0.info(id)?.updated_at)
    }

    fn add(
        &self,
        id: SessionId,
        messages: Vec<Message>,
        used_at: Timestamp,
    ) -> Result<u64, ArchiveError> {
        Ok(self.0.restore(id, messages, used_at)?.count)
    }

    fn sessions(&self) -> Result<Vec<FiledSession>, ArchiveError> {
        let mut all = self.0.all_filed()?;
        self.0.add_project_names(&mut all);
        Ok(all)
    }

    fn add_all(
        &self,
        conversations: &[Conversation],
        erased: Erased,
    ) -> Result<Vec<Imported>, ArchiveError> {
        Ok(self.0.import_all(conversations.to_vec(), erased)?)
    }

    fn erasures(&self, after: Option<SessionId>) -> Result<ErasureList, ArchiveError> {
        Ok(self.0.list_erasures(after)?)
    }

    fn add_erasures(
        &self,
        records: BTreeMap<SessionId, ErasureRecord>,
    ) -> Result<Option<Erasure>, ArchiveError> {
        Ok(Some(self.0.add_erasures(records)?))
    }

    fn page(&self, id: SessionId, from: u64) -> Result<Page, ArchiveError> {
        Ok(self.0.peek(id, from, u64::MAX, EXPORT_PAGE_BYTES)?)
    }
}

pub(super) fn import(
    sessions: &Sessions,
    searcher: &Searcher,
    path: &Path,
    erased: Erased,
    project: Option<&str>,
) -> Result<()> {
    let into = project.map(|name| sessions.narrowed(Some(name), None)?.project()).transpose()?;
    let options = ImportOptions { erased, into, reader: None };
    let bar = progress_bar("Importing");
    let report =
        session_transfer::import(path, &StoreArchive(sessions), options, &|done, total| {
            bar.set_length(total);
            bar.set_position(done);
        });
    drop(bar);
    let report = report?;
    print_line(&report)?;
    if report.advice() == Some(Advice::RestoreErased) {
        print_line("`import --restore` brings back what you erased.")?;
    }

    // So that the first search does not have to.
    let bar = progress_bar("Indexing");
    searcher.update_index(sessions, &|progress| show_progress(&bar, progress))?;
    if let Err(error) = searcher.embed(sessions, &|progress| show_progress(&bar, progress)) {
        tracing::warn!("all is imported, but not yet found by meaning: {error}");
    }
    Ok(())
}

pub(super) fn export(
    sessions: &Sessions,
    options: &ExportOptions,
    project: Option<&str>,
) -> Result<()> {
    let chosen = match &options.id {
        Some(text) => {
            let id = text.parse().map_err(|_| Error::NotFound(text.clone()))?;
            Selection::Only(vec![sessions.info(id)?])
        }
        None if project.is_some() => Selection::Only(sessions.narrowed(project, None)?.all()?),
        None => Selection::Everything(sessions.all()?),
    };

    let stdout = std::io::stdout().lock();
    session_transfer::export(&StoreArchive(sessions), chosen, options.format, stdout)?;
    Ok(())
}
