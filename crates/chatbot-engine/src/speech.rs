//! Turning speech into text, with the model that `transcription` in `config.json` names.

use crate::{
    engine::Engine,
    error::{Error, ErrorKind, Result},
};
use chatbot_models::{Model, Provider, Recording};
use serde_json::json;
use session_core::{Advice, project::Project};
use std::sync::Arc;

/// Each with its provider's host.
const KNOWN_TRANSCRIBERS: [(&str, &str); 2] =
    [("openai:gpt-transcribe", "api.openai.com"), ("groq:whisper-large-v3-turbo", "api.groq.com")];
const NONE_SET_UP: &str = "nothing is set up to turn speech into text";

impl Engine {
    /// The model that recordings go to. There is no default, since a voice says more than its words.
    pub fn transcriber(&self) -> Result<Arc<Model>> {
        match self.transcriber_label() {
            Some(label) => self.transcriber_named(&label),
            None => {
                Err(Error::new(ErrorKind::Invalid, NONE_SET_UP)
                    .with_advice(Advice::SetUpTranscription))
            }
        }
    }

    /// The setting itself.
    pub fn transcriber_label(&self) -> Option<String> {
        self.config().defaults.transcription.clone()
    }

    fn transcriber_named(&self, label: &str) -> Result<Arc<Model>> {
        let model = self.model(label)?;
        if model.provider().is_some_and(Provider::is_foreign) {
            let message = format!(
                "only this folder's .env names {}, so it gets no recording",
                model.address()
            );
            return Err(Error::new(ErrorKind::Configuration, message)
                .with_advice(Advice::SetUpTranscription));
        }
        Ok(model)
    }

    /// The label of one that could be used with the keys that are set.
    pub fn transcriber_at_hand(&self) -> Option<&'static str> {
        let is_at_hand = |(label, host): &(&str, &str)| {
            self.model(label).is_ok_and(|model| model.provider().is_some_and(|own| own.is_at(host)))
        };
        KNOWN_TRANSCRIBERS.into_iter().find(is_at_hand).map(|(label, _)| label)
    }

    /// Tries that model on a second of silence, and then saves it. `None` removes the setting.
    pub async fn save_transcriber(&self, label: Option<&str>) -> Result<()> {
        if let Some(label) = label {
            self.transcriber_named(label)?.transcribe(Recording::silence()).await?;
        }
        self.config_file().set_all(&[(&["transcription"], json!(label))])?;
        self.change_config(|config| config.defaults.transcription = label.map(str::to_owned));
        Ok(())
    }

    /// The words in a recording, which is not kept. It fails if there are none.
    pub async fn transcribe(&self, recording: Recording) -> Result<String> {
        let text = self.transcriber()?.transcribe(recording).await?;
        if text.is_empty() {
            return Err(Error::new(
                ErrorKind::Invalid,
                "no words were heard in it; check the sound, and try again",
            ));
        }
        Ok(text)
    }

    /// Whether the project keeps its words to a model at another server than this one's.
    pub fn is_outside_project(&self, transcriber: &Model, project: &Project) -> bool {
        let Some(label) = &project.model else { return false };
        let own = project.endpoint.clone().or_else(|| Some(self.model(label).ok()?.address()));
        own != Some(transcriber.address())
    }
}
