//! The settings at the top of `config.json`. Each is saved, and holds for the chats that start from
//! then on.

use super::secrets::invalid;
use crate::{config::Recall, engine::Engine, error::Result};
use serde_json::json;
use session_core::{limits::INSTRUCTIONS_CHARS, noticing::Learn};
use std::{ops::RangeInclusive, path::PathBuf};

const WINDOWS: RangeInclusive<usize> = 1_000..=100_000_000;

impl Engine {
    /// The scope of recall that `config.json` names.
    pub fn default_recall(&self) -> Option<Recall> {
        self.config().defaults.recall
    }

    /// Returns the file's path.
    pub fn save_recall(&self, recall: Recall) -> Result<PathBuf> {
        let file = self.config_file();
        file.set_all(&[(&["recall"], json!(recall))])?;
        self.change_config(|config| config.defaults.recall = Some(recall));
        Ok(file.path().to_owned())
    }

    pub(crate) fn default_learn(&self) -> Option<Learn> {
        self.config().defaults.learn
    }

    /// Whether chats are read for facts, unless their agent or project says otherwise.
    pub fn learn(&self) -> Learn {
        self.config().learn_variable.or(self.default_learn()).unwrap_or_default()
    }

    /// Changes that, unless `CHATBOT_LEARN` decides it.
    pub fn save_learn(&self, learn: Learn) -> Result<()> {
        self.config_file().set_all(&[(&["learn"], json!(learn))])?;
        self.change_config(|config| config.defaults.learn = Some(learn));
        Ok(())
    }

    /// What the model is told in every chat that has no agent.
    pub fn instructions(&self) -> Option<String> {
        self.config().defaults.system.clone()
    }

    /// A blank text removes them.
    pub fn save_instructions(&self, text: &str) -> Result<()> {
        if text.chars().count() > INSTRUCTIONS_CHARS {
            let message = format!(
                "the instructions are longer than the limit of {INSTRUCTIONS_CHARS} characters; \
                 shorten them"
            );
            return Err(invalid(message));
        }
        let text = Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        self.config_file().set_all(&[(&["system"], json!(text))])?;
        self.change_config(|config| config.defaults.system = text);
        Ok(())
    }

    /// The window in tokens that the user has set for all models.
    pub fn window(&self) -> Option<usize> {
        self.config().defaults.context_tokens
    }

    /// With `None`, each model has its own.
    pub fn save_window(&self, tokens: Option<usize>) -> Result<()> {
        if tokens.is_some_and(|tokens| !WINDOWS.contains(&tokens)) {
            let (least, most) = WINDOWS.into_inner();
            let message = format!("the window must be between {least} and {most} tokens");
            return Err(invalid(message));
        }
        self.config_file().set_all(&[(&["contextTokens"], json!(tokens))])?;
        self.change_config(|config| config.defaults.context_tokens = tokens);
        self.drop_models();
        Ok(())
    }
}
