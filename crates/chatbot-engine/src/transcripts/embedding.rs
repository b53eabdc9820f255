//! Search by meaning.

use super::connection::{ServerCommand, Transcripts};
use crate::error::{Error, ErrorKind, Result};
use session_core::{
    Advice,
    tools::{DescribeMeaning, EmbedMessages, EmbeddingState, Meaning},
};
use std::process::Stdio;

/// It knows only English, and is the quicker.
const ENGLISH_MODEL: &str = "local";
const MULTILINGUAL_MODEL: &str = "local-multilingual";
const OFF: &str = "off";
const ANOTHERS_SERVER: &str = "search by meaning is the transcript server's setting; \
    its operator turns it on with `chatbot-server index --embeddings local`";

/// When what is stored is embedded, once a model is chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Embedding {
    /// Before the call returns.
    Now,
    /// In the server's background. The download still shows on the terminal.
    Later,
    /// The same, and nothing is shown.
    Silently,
}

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

    /// The label of the model with which the store searches by meaning, if it does.
    pub async fn embedding_model(&self) -> Result<Option<String>> {
        Ok(self.ask(DescribeMeaning {}).await?.model.filter(|label| label != OFF))
    }

    /// Whether the store has our English model, and the user has come to write in another language.
    pub(crate) async fn needs_multilingual_model(&self) -> Result<bool> {
        let Meaning { model, has_other_languages } = self.ask(DescribeMeaning {}).await?;
        Ok(has_other_languages && model.as_deref() == Some(ENGLISH_MODEL))
    }

    /// Has the store search by meaning with `model`, or by words alone if that is `off`, and says which it
    /// now does. With no `model`, the store gets one of ours that suits the user's language, or keeps one
    /// that does.
    pub async fn set_up_embeddings(
        &self,
        model: Option<&str>,
        when: Embedding,
        on_progress: impl Fn(u64, u64),
    ) -> Result<bool> {
        let Meaning { model: chosen, has_other_languages } = self.ask(DescribeMeaning {}).await?;
        let chosen = chosen.filter(|label| label != OFF);
        let needs_multilingual =
            model.is_none() && has_other_languages && self.own_server.is_some();

        let is_outgrown = needs_multilingual && chosen.as_deref() == Some(ENGLISH_MODEL);
        if model.is_none() && chosen.is_some() && !is_outgrown {
            return if when == Embedding::Now { self.embed(on_progress).await } else { Ok(true) };
        }
        let Some(server) = &self.own_server else {
            return Err(Error::new(ErrorKind::Configuration, ANOTHERS_SERVER));
        };

        let ours = if needs_multilingual { MULTILINGUAL_MODEL } else { ENGLISH_MODEL };
        run_index_command(server, model.unwrap_or(ours), when).await?;
        Ok(model != Some(OFF))
    }
}

/// It downloads the model and embeds what is stored, and reports on the server's own stderr.
async fn run_index_command(server: &ServerCommand, model: &str, when: Embedding) -> Result<()> {
    let mut command = tokio::process::Command::new(&server.program);
    command.args(&server.arguments).args(["index", &format!("--embeddings={model}")]);
    command.arg(format!("--user={}", server.user.clone().unwrap_or_default()));
    command.args((when != Embedding::Now).then_some("--choose-only"));
    command.envs(server.environment());
    if when == Embedding::Silently {
        command.stderr(Stdio::piped());
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).kill_on_drop(true);

    let output = async { command.spawn()?.wait_with_output().await }.await.map_err(|cause| {
        Error::new(ErrorKind::Unavailable, format!("cannot start the transcript server: {cause}"))
    })?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = said.lines().next_back().map(|line| format!(" ({line})")).unwrap_or_default();
        let error =
            Error::new(ErrorKind::Storage, format!("search by meaning is not ready{cause}"));
        return Err(error.with_advice(Advice::FinishEmbedding));
    }
    Ok(())
}
