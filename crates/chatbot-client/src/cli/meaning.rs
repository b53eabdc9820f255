//! Turns search by meaning on. That is the store's setting, so the server's own command does it.

use super::app::{AS_SERVER, App};
use crate::misuse::Misuse;
use anyhow::{Context, Result, bail, ensure};
use chatbot_engine::Transcripts;
use chatbot_env::Settings;
use session_core::UserId;
use std::process::Stdio;

const DEFAULT_MODEL: &str = "local";
const OFF: &str = "off";
const ANOTHERS_SERVER: &str = "search by meaning is the transcript server's setting; \
    its operator turns it on with `chatbot-server index --embeddings local`";

/// The store that our own executable serves.
pub(super) struct OwnServer {
    store: Option<String>,
    user: UserId,
}

impl OwnServer {
    /// `None` if another server is named.
    pub fn of(app: &App, settings: &Settings) -> Result<Option<Self>, Misuse> {
        if app.named_server(settings).is_some() {
            return Ok(None);
        }
        let user = app.user(settings)?.unwrap_or_default();
        Ok(Some(Self { store: app.common.store.clone(), user }))
    }

    /// It downloads the model and embeds what is stored, with progress bars of its own.
    async fn choose(&self, model: &str) -> Result<()> {
        let mut command = tokio::process::Command::new(std::env::current_exe()?);
        command.args([AS_SERVER, "index", &format!("--embeddings={model}")]);
        command.arg(format!("--user={}", self.user));
        if let Some(store) = &self.store {
            // In the environment, a database's password stays out of the process list.
            command.env("CHATBOT_STORE", store);
        }

        command.stdin(Stdio::null()).stdout(Stdio::null()).kill_on_drop(true);
        let status = command.status().await.context("cannot start the transcript server")?;
        ensure!(
            status.success(),
            "search by meaning is not ready; `chatbot-client memory embeddings` tries again"
        );
        Ok(())
    }
}

/// With no `model`, a store that has one keeps it, and only what is new is embedded.
pub(super) async fn set_up(
    app: &App,
    transcripts: &Transcripts,
    server: Option<&OwnServer>,
    model: Option<&str>,
) -> Result<()> {
    if model.is_some() || !embed_with_bar(app, transcripts).await? {
        let Some(server) = server else {
            bail!(Misuse::new(ANOTHERS_SERVER));
        };
        server.choose(model.unwrap_or(DEFAULT_MODEL)).await?;
    }

    if model == Some(OFF) {
        app.screen.notice("Search goes by words alone.");
    } else {
        app.screen.notice("Search by meaning is on. New messages and imports keep it current.");
    }
    Ok(())
}

/// Says whether the store searches by meaning.
pub(super) async fn embed_with_bar(app: &App, transcripts: &Transcripts) -> Result<bool> {
    let bar = app.screen.progress_bar("Embedding");
    Ok(transcripts.embed(bar).await?)
}

/// After an import, so that the first search or recall need not do it.
pub(super) async fn make_searchable(app: &App, transcripts: &Transcripts) {
    if let Err(error) = transcripts.index(app.screen.progress_bar("Indexing")).await {
        app.screen.warn(&format!("all is stored, and the next search will index it: {error}"));
    } else if let Err(error) = embed_with_bar(app, transcripts).await {
        app.screen.warn(&format!("all is imported, but not yet found by meaning: {error}"));
    }
}
