//! Import and export, through the server's tools.

use super::{connection::Transcripts, sessions::SessionKinds};
use crate::error::ErrorKind;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use session_core::{
    Message, SessionId,
    conversation::{Conversation, Erased, Imported},
    erasure::{Erasure, ErasureList, ErasureRecord},
    filing::{FiledSession, SessionFilter},
    project::{Project, ProjectId},
    tools::{
        AddErasures, AppendMessages, DeleteSession, ImportSession, ImportSessions, IndexMessages,
        ListErasures, StartDraft, Tool,
    },
    wire,
    wire::Page,
};
use session_transfer::{
    Archive, ArchiveError, Error, Format, ImportOptions, Report, Selection, Syncer,
};
use std::{collections::BTreeMap, io::Write, path::PathBuf};
use tokio::runtime::Handle;

impl Transcripts {
    /// Imports a file, a zip or a folder of chats, and tells `on_progress` how many bytes of how
    /// many are done. A repeat adds only what is new.
    pub async fn import(
        &self,
        path: PathBuf,
        options: ImportOptions,
        on_progress: impl Fn(u64, u64) + Send + 'static,
    ) -> Result<Report, Error> {
        self.with_archive(move |archive| {
            session_transfer::import(&path, archive, options, &on_progress)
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

    /// Copies one of `source`'s chats here, under the same id and in the same project.
    pub async fn copy_from(&self, source: &Self, id: SessionId) -> crate::error::Result<()> {
        let project = source.place_of(id).await?.project;

        self.copy_session_from(source, id, project.id).await
    }

    /// Copies the settings and the files of one of `source`'s projects here, and no chat or memory. Files
    /// that an earlier copy brought, and that it no longer has, are removed.
    pub async fn copy_project_from(
        &self,
        source: &Self,
        project: &Project,
    ) -> crate::error::Result<()> {
        for old in self.project(Some(&project.id.to_string())).await?.files {
            if project.files.iter().all(|file| file.id != old.id) {
                self.call(DeleteSession { session_id: old.id, only_if_empty: false, shown: None })
                    .await?;
            }
        }
        for id in project.id.session().into_iter().chain(project.files.iter().map(|file| file.id)) {
            match self.copy_session_from(source, id, project.id).await {
                // A folder's project is made only by its first stored chat.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }

    async fn copy_session_from(
        &self,
        source: &Self,
        id: SessionId,
        project: ProjectId,
    ) -> crate::error::Result<()> {
        let session = source.session(id).await?;
        let title = Some(session.title).filter(|_| !id.is_chat());
        self.call(ImportSession {
            agent: session.agent,
            title,
            project: Some(project.to_string()),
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
            project: head.filing.project_id.map(String::from),
            project_name: head.project_name.clone(),
            private: head.filing.private,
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

    fn sessions(&self) -> Result<Vec<FiledSession>, ArchiveError> {
        let all = SessionFilter::default();
        Ok(self.runtime.block_on(self.transcripts.filed(
            SessionKinds::WithParts,
            &all,
            usize::MAX,
        ))?)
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
        match self.runtime.block_on(self.transcripts.ask(AddErasures { erasures })) {
            // Our token has only one project, and a record may name any.
            Err(error) if error.to_string().contains(wire::ONE_PROJECT_ONLY) => Ok(None),
            outcome => Ok(Some(outcome?.erasure)),
        }
    }

    fn page(&self, id: SessionId, from: u64) -> Result<Page, ArchiveError> {
        Ok(self.runtime.block_on(self.transcripts.read_page(id, from, None))?)
    }
}
