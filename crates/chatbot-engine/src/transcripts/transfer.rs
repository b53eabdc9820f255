//! Import and export, through the server's tools.

use super::{connection::Transcripts, sessions::SessionKinds};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use session_core::{
    Message, SessionId,
    conversation::{Conversation, Erased, Imported},
    erasure::{Erasure, ErasureList, ErasureRecord},
    filing::{FiledSession, Filing, SessionFilter},
    tools::{
        AddErasures, AppendMessages, FileSession, ImportSession, ImportSessions, IndexMessages,
        ListErasures, StartDraft, Tool,
    },
    wire::Page,
};
use session_transfer::{Archive, ArchiveError, Error, Format, Report, Selection, Syncer};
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
        loop {
            let remaining = self.ask(IndexMessages {}).await?.remaining;
            if remaining == 0 {
                return Ok(());
            }
            total = total.max(remaining);
            on_progress(total - remaining, total);
        }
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
        self.call(ImportSession {
            agent: source.session(id).await?.agent,
            ..ImportSession::new(id)
        })
        .await?;
        for entry in source.read_from(id, 0).await? {
            self.append_imported(id, vec![entry.message], Timestamp::now()).await?;
        }
        Ok(())
    }

    async fn append_imported(
        &self,
        id: SessionId,
        messages: Vec<Message>,
        used_at: Timestamp,
    ) -> crate::error::Result<u64> {
        let used_at = Some(used_at.to_string());
        let append =
            AppendMessages { session_id: id, messages: messages.into(), used_at, given: None };
        Ok(self.ask(append).await?.count)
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

impl BlockingArchive {
    fn ask<T: Tool<Answer: DeserializeOwned>>(&self, call: T) -> Result<T::Answer, ArchiveError> {
        Ok(self.runtime.block_on(self.transcripts.ask(call))?)
    }
}

impl Archive for BlockingArchive {
    fn create(&self, head: &Conversation, draft: Option<SessionId>) -> Result<u64, ArchiveError> {
        let import = ImportSession {
            id: head.id,
            title: head.title.clone(),
            agent: head.agent.clone(),
            parent: head.parent,
            created_at: Some(head.created_at.to_string()),
            updated_at: Some(head.updated_at.to_string()),
            draft_id: draft,
        };
        Ok(self.ask(import)?.count)
    }

    fn start_draft(&self, id: SessionId) -> Result<Option<SessionId>, ArchiveError> {
        Ok(self.ask(StartDraft { id })?.draft_id)
    }

    fn last_used(&self, id: SessionId) -> Result<Timestamp, ArchiveError> {
        Ok(self.runtime.block_on(self.transcripts.session(id))?.updated_at)
    }

    fn add(
        &self,
        id: SessionId,
        messages: Vec<Message>,
        used_at: Timestamp,
    ) -> Result<u64, ArchiveError> {
        Ok(self.runtime.block_on(self.transcripts.append_imported(id, messages, used_at))?)
    }

    fn file(&self, id: SessionId, filing: &Filing) -> Result<(), ArchiveError> {
        for change in FileSession::all_of(id, filing) {
            self.ask(change)?;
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
    ) -> Result<Vec<Imported>, ArchiveError> {
        Ok(self.ask(ImportSessions { sessions: conversations.into(), erased })?.imported)
    }

    fn erasures(&self, after: Option<SessionId>) -> Result<ErasureList, ArchiveError> {
        self.ask(ListErasures { after, count_only: false })
    }

    fn add_erasures(
        &self,
        erasures: BTreeMap<SessionId, ErasureRecord>,
    ) -> Result<Option<Erasure>, ArchiveError> {
        if !self.runtime.block_on(self.transcripts.offers::<AddErasures>()) {
            return Ok(None);
        }
        Ok(Some(self.ask(AddErasures { erasures })?.erasure))
    }

    fn page(&self, id: SessionId, from: u64) -> Result<Page, ArchiveError> {
        Ok(self.runtime.block_on(self.transcripts.read_page(id, from, None))?)
    }
}
