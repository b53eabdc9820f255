//! Import and export, through the server's tools.

use super::{
    connection::{Transcripts, read_answer},
    erasing::Answer,
    sessions::SessionKinds,
};
use jiff::Timestamp;
use serde::Deserialize;
use session_core::{
    Message, SessionId,
    arguments::{
        AddErasures, AppendMessages, FileSession, ImportSession, ImportSessions, IndexMessages,
        ListErasures, StartDraft, ToolArguments,
    },
    conversation::{Conversation, Erased, Imported},
    erasure::{Erasure, ErasureList, ErasureRecord},
    filing::{FiledSession, Filing, SessionFilter},
    wire::{Appended, Page},
};
use session_transfer::{Archive, ArchiveError, Error, Format, Header, Report, Selection, Syncer};
use std::{collections::BTreeMap, io::Write, path::PathBuf};
use tokio::runtime::Handle;

impl Transcripts {
    /// Imports a file, a zip or a folder of chats, and tells `on_progress` how many bytes of how
    /// many are done. A repeat adds only what is new. `erased` says whether what the user has erased
    /// comes back.
    pub async fn import(
        &self,
        path: PathBuf,
        erased: Erased,
        on_progress: impl Fn(u64, u64) + Send + 'static,
    ) -> Result<Report, Error> {
        self.with_archive(move |archive| {
            session_transfer::import(&path, archive, erased, &on_progress)
        })
        .await
    }

    /// Archives what `syncer`'s last look found, with progress as for [`import`](Self::import).
    /// It hands the syncer back, whatever the outcome, unless it crashed.
    pub async fn sync(
        &self,
        mut syncer: Syncer,
        on_progress: impl Fn(u64, u64) + Send + 'static,
    ) -> Result<(Syncer, Result<Report, Error>), Error> {
        self.with_archive(move |archive| {
            let report = syncer.read_into(archive, &on_progress);
            Ok((syncer, report))
        })
        .await
    }

    /// Indexes all that is new, so that the next search or recall need not, and tells `on_progress`
    /// how many sessions of how many are done. Call it after an import.
    pub async fn index(&self, on_progress: impl Fn(u64, u64)) -> crate::error::Result<()> {
        let mut total = 0;
        while let Some(result) = self.call_if_offered(IndexMessages::default()).await? {
            let Unindexed { remaining } = read_answer(IndexMessages::TOOL, &result)?;
            if remaining == 0 {
                break;
            }
            total = total.max(remaining);
            on_progress(total - remaining, total);
        }
        Ok(())
    }

    /// Writes the selected sessions to `output`, oldest first.
    pub async fn export(
        &self,
        selection: Selection,
        format: Format,
        output: impl Write + Send + 'static,
    ) -> Result<(), Error> {
        self.with_archive(move |archive| {
            session_transfer::export(archive, selection, format, output)
        })
        .await
    }

    /// Copies one of `source`'s sessions here, under the same id.
    pub async fn copy_from(&self, source: &Self, id: SessionId) -> crate::error::Result<()> {
        let mut import = ImportSession::new(id);
        import.agent = source.session(id).await?.agent;
        self.call(import).await?;
        for entry in source.read_from(id, 0).await? {
            let mut append = AppendMessages::new(id, vec![entry.message]);
            append.used_at = Some(Timestamp::now().to_string());
            self.call(append).await?;
        }
        Ok(())
    }

    async fn with_archive<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Archive) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let archive = BlockingArchive { transcripts: self.clone(), runtime: Handle::current() };
        match tokio::task::spawn_blocking(move || work(&archive)).await {
            Ok(outcome) => outcome,
            Err(crash) => Err(Error::Archive(crash.into())),
        }
    }
}

/// The transcript server as an archive, for use from a thread that may block.
struct BlockingArchive {
    transcripts: Transcripts,
    runtime: Handle,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StartedDraft {
    draft_id: Option<SessionId>,
}

#[derive(Deserialize)]
struct ImportedAll {
    imported: Vec<Imported>,
}

#[derive(Deserialize)]
struct Unindexed {
    remaining: u64,
}

impl BlockingArchive {
    fn import(&self, header: &Header, draft: Option<SessionId>) -> Result<u64, ArchiveError> {
        let mut import = ImportSession::new(header.id);
        import.title.clone_from(&header.title);
        import.agent.clone_from(&header.agent);
        import.parent = header.parent;
        import.created_at = Some(header.created_at.to_string());
        import.updated_at = Some(header.updated_at.to_string());
        import.draft_id = draft;

        let session: Appended = self.runtime.block_on(self.transcripts.ask(import))?;
        Ok(session.count)
    }
}

impl Archive for BlockingArchive {
    fn begin(&self, header: &Header) -> Result<u64, ArchiveError> {
        self.import(header, None)
    }

    fn start_draft(&self, header: &Header) -> Result<Option<SessionId>, ArchiveError> {
        let starting = self.transcripts.call_if_offered(StartDraft::new(header.id));
        let Some(result) = self.runtime.block_on(starting)? else {
            return Ok(None);
        };
        Ok(read_answer::<StartedDraft>(StartDraft::TOOL, &result)?.draft_id)
    }

    fn publish(&self, header: &Header, draft: SessionId) -> Result<u64, ArchiveError> {
        self.import(header, Some(draft))
    }

    fn holds_live_chats(&self) -> bool {
        true
    }

    fn last_used(&self, id: SessionId) -> Result<Option<Timestamp>, ArchiveError> {
        Ok(Some(self.runtime.block_on(self.transcripts.session(id))?.updated_at))
    }

    fn add(&self, header: &Header, messages: Vec<Message>) -> Result<u64, ArchiveError> {
        let mut append = AppendMessages::new(header.id, messages);
        append.used_at = Some(header.updated_at.to_string());

        let session: Appended = self.runtime.block_on(self.transcripts.ask(append))?;
        Ok(session.count)
    }

    fn file(&self, id: SessionId, filing: &Filing) -> Result<(), ArchiveError> {
        for change in FileSession::all_of(id, filing) {
            self.runtime.block_on(self.transcripts.call_if_offered(change))?;
        }
        Ok(())
    }

    fn sessions(&self) -> Result<Vec<FiledSession>, ArchiveError> {
        let all = SessionFilter::default();
        Ok(self.runtime.block_on(self.transcripts.filed(SessionKinds::All, &all, usize::MAX))?)
    }

    fn add_all(
        &self,
        conversations: &[Conversation],
        erased: Erased,
    ) -> Result<Option<Vec<Imported>>, ArchiveError> {
        let adding = self.transcripts.call_if_offered(ImportSessions::new(conversations, erased));
        let Some(result) = self.runtime.block_on(adding)? else {
            return Ok(None);
        };
        Ok(Some(read_answer::<ImportedAll>(ImportSessions::TOOL, &result)?.imported))
    }

    fn erasures(&self, after: Option<SessionId>) -> Result<ErasureList, ArchiveError> {
        Ok(self
            .runtime
            .block_on(self.transcripts.ask(ListErasures { after, count_only: false }))?)
    }

    fn add_erasures(
        &self,
        erasures: BTreeMap<SessionId, ErasureRecord>,
    ) -> Result<Option<Erasure>, ArchiveError> {
        let adding = self.transcripts.call_if_offered(AddErasures { erasures });
        let Some(result) = self.runtime.block_on(adding)? else {
            return Ok(None);
        };
        Ok(Some(read_answer::<Answer>(AddErasures::TOOL, &result)?.erasure))
    }

    fn page(&self, id: SessionId, from: u64) -> Result<Page, ArchiveError> {
        Ok(self.runtime.block_on(self.transcripts.read_page(id, from, None))?)
    }
}
