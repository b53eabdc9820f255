//! Search by meaning.

use super::connection::{ServerCommand, Transcripts};
use crate::error::{Error, ErrorKind, Result};
use session_core::{
    Advice,
    tools::{EmbedMessages, EmbeddingState},
};
use std::process::Stdio;

const DEFAULT_MODEL: &str = "local";
const OFF: &str = "off";
const ANOTHERS_SERVER: &str = "search by meaning is the transcript server's setting; \
    its operator turns it on with `chatbot-server index --embeddings local`";

impl Transcripts {
    /// Embeds all that is new, if the store searches by meaning, and tells `on_progress` how much of
    /// how much is done. Call it after an import. Says whether the store does.
    pub async fn embed(&self, on_progress: impl Fn(u64, u64)) -> Result<bool> {
        let mut total = 0;
        loop {
            let EmbeddingState { enabled, remaining } = self.ask(EmbedMessages {}).await?;
            if remaining == 0 {
                return Ok(enabled);
            }
            total = total.max(remaining);
            on_progress(total - remaining, total);
        }
    }

    /// Whether [`set_up_embeddings`](Self::set_up_embeddings) can choose a model. That is a setting
    /// of the whole store, so only a program that is its own server may.
    pub fn can_choose_embeddings(&self) -> bool {
        self.own_server.is_some()
    }

    /// Has the store search by meaning with `model`, or by words alone if that is `off`, and says
    /// which it now does. With no `model`, a store that has one keeps it, and embeds what is new.
    pub async fn set_up_embeddings(
        &self,
        model: Option<&str>,
        on_progress: impl Fn(u64, u64),
    ) -> Result<bool> {
        if model.is_none() && self.embed(on_progress).await? {
            return Ok(true);
        }
        let Some(server) = &self.own_server else {
            return Err(Error::new(ErrorKind::Configuration, ANOTHERS_SERVER));
        };
        run_index_command(server, model.unwrap_or(DEFAULT_MODEL)).await?;
        Ok(model != Some(OFF))
    }
}

/// It downloads the model and embeds what is stored, and reports on the server's own stderr.
async fn run_index_command(server: &ServerCommand, model: &str) -> Result<()> {
    let mut command = tokio::process::Command::new(&server.program);
    command.args(&server.arguments).args(["index", &format!("--embeddings={model}")]);
    command.arg(format!("--user={}", server.user.clone().unwrap_or_default()));
    command.envs(server.environment());
    command.stdin(Stdio::null()).stdout(Stdio::null()).kill_on_drop(true);

    let status = command.status().await.map_err(|cause| {
        Error::new(ErrorKind::Unavailable, format!("cannot start the transcript server: {cause}"))
    })?;
    if !status.success() {
        let error = Error::new(ErrorKind::Storage, "search by meaning is not ready");
        return Err(error.with_advice(Advice::FinishEmbedding));
    }
    Ok(())
}
