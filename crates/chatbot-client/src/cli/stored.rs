//! The subcommands that work on stored sessions.

use super::{app::App, args::StoredCommand, meaning, status::Status};
use crate::{
    erasing::{Consent, Eraser},
    screen::{
        advice,
        listing::{Detail, Place},
    },
};
use anyhow::Result;
use chatbot_engine::{SessionKinds, Transcripts};
use chatbot_env::Settings;
use session_core::{
    SessionId, conversation::Erased, erasure::Target, filing::SessionFilter, project::Project,
    tools::SearchMessages, view,
};
use session_transfer::{Format, ImportOptions, Selection};
use std::path::PathBuf;

struct Subcommands<'a> {
    app: &'a App,
    settings: &'a Settings,
    transcripts: Transcripts,
}

pub(super) async fn run(app: &App, settings: &Settings, command: StoredCommand) -> Result<Status> {
    let subcommands =
        Subcommands { app, settings, transcripts: app.connect_transcripts(settings)? };
    let outcome = app.signals.shutdown.run_until_cancelled(subcommands.execute(command)).await;
    subcommands.transcripts.close().await;
    outcome.unwrap_or(Ok(Status::Interrupted))
}

impl Subcommands<'_> {
    async fn execute(&self, command: StoredCommand) -> Result<Status> {
        self.transcripts.recover_replies().await;
        // The environment's project narrows nothing, so that a person's own search covers everything.
        let project = self.app.common.project.as_deref();
        match command {
            StoredCommand::Sessions { limit, all, filter } => {
                let kinds = if all { SessionKinds::All } else { SessionKinds::Chats };
                self.sessions(
                    kinds,
                    &filter.with_project(project),
                    limit.map_or(usize::MAX, usize::from),
                )
                .await?;
            }
            StoredCommand::Show { id, from, all } => {
                let detail = if all { Detail::Everything } else { Detail::Conversation };
                self.show(&id, from, detail).await?;
            }
            StoredCommand::Search { query, limit, since, until, filter } => {
                let search = SearchMessages {
                    query: query.join(" "),
                    limit: Some(limit.into()),
                    since,
                    until,
                    ..SearchMessages::within(filter.with_project(project))
                };
                self.search(search).await?;
            }
            StoredCommand::Export { id, format } => self.export(id.as_deref(), format).await?,
            StoredCommand::Import { path, restore } => {
                self.import(path, if restore { Erased::Restore } else { Erased::Skip }).await?;
            }
            StoredCommand::Delete { id } => return self.delete(&id).await,
        }
        Ok(Status::Done)
    }

    async fn sessions(
        &self,
        kinds: SessionKinds,
        filter: &SessionFilter,
        limit: usize,
    ) -> Result<()> {
        let sessions = self.transcripts.filed(kinds, filter, limit).await?;
        if self.app.common.json {
            self.app.screen.print_json(&sessions);
        } else {
            self.app.screen.list_sessions(sessions);
        }
        Ok(())
    }

    async fn show(&self, name: &str, from: u64, detail: Detail) -> Result<()> {
        let id = self.transcripts.find(name).await?;
        let entries = self.transcripts.read_from(id, from).await?;
        if !self.app.common.json {
            self.app.screen.list_messages(entries, usize::MAX, detail);
        } else if detail == Detail::Everything {
            self.app.screen.print_json(&entries);
        } else {
            self.app.screen.print_json(&view::plain(entries));
        }
        Ok(())
    }

    async fn search(&self, search: SearchMessages) -> Result<()> {
        let hits = self.transcripts.search(search).await?;
        if self.app.common.json {
            self.app.screen.print_json(&hits);
        } else {
            self.app.screen.list_hits(&hits, Place::Shell);
        }
        Ok(())
    }

    async fn export(&self, name: Option<&str>, format: Format) -> Result<()> {
        let sessions = match name {
            Some(name) => {
                let id = self.transcripts.find(name).await?;
                Selection::Only(vec![self.transcripts.session(id).await?])
            }
            None if self.app.common.project.is_some() => {
                self.transcripts.everything(self.project().await?.map(|project| project.id)).await?
            }
            None => self.transcripts.everything(None).await?,
        };
        Ok(self.transcripts.export(sessions, format, std::io::stdout()).await?)
    }

    async fn project(&self) -> Result<Option<Project>> {
        let Some(name) = self.app.project(self.settings, &self.transcripts).await? else {
            return Ok(None);
        };
        Ok(Some(self.transcripts.project(Some(&name)).await?))
    }

    async fn import(&self, path: PathBuf, erased: Erased) -> Result<()> {
        let options = ImportOptions {
            erased,
            into: self.project().await?,
            reader: Some(chatbot_engine::upload_reader(crate::attaching::reader())),
        };
        let report = self
            .transcripts
            .import(path, options, self.app.screen.progress_bar("Importing"))
            .await?;
        self.app.screen.say(&advice::word(&report));
        meaning::make_searchable(self.app, &self.transcripts).await;
        Ok(())
    }

    async fn delete(&self, name: &str) -> Result<Status> {
        let id = self.transcripts.find(name).await?;
        let consent =
            if self.app.common.yes { Consent::Given } else { self.consent_for(name, id).await };
        let mut eraser = Eraser::Store(&self.transcripts);
        let is_deleted = eraser.run(&self.app.screen, &Target::Session(id), consent).await?;
        Ok(if is_deleted { Status::Done } else { Status::Failed })
    }

    async fn consent_for(&self, name: &str, id: SessionId) -> Consent {
        let name = name.trim().to_lowercase();
        if name == id.to_string() {
            return Consent::Implied;
        }
        let is_short_id = name.starts_with(&id.short()) && id.to_string().starts_with(&name);
        let session = self.transcripts.session(id).await;
        let is_whole_title = session.is_ok_and(|session| session.title.to_lowercase() == name);
        if is_short_id || is_whole_title { Consent::Wanted } else { Consent::Needed }
    }
}
