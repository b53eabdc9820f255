//! Remembering, noticing and search by meaning.

use super::screen::saved;
use crate::{failure::Result, page::words, visitor::Visitor};
use axum::{Form, http::StatusCode};
use chatbot_engine::{Learn, MemoryQuestion, Recall};
use serde::Deserialize;

pub(super) struct MemorySettings {
    pub remembers: bool,
    /// The server was started with a choice, which wins over what the page could save.
    pub is_fixed: bool,
    /// What turning it on agrees to.
    pub terms: Vec<&'static str>,
    pub notices: bool,
    pub has_meaning: bool,
    pub can_choose_meaning: bool,
    /// How search by meaning stands.
    pub meaning: String,
}

/// The question whether to remember the user.
pub(crate) struct Asked {
    pub question: &'static str,
    pub terms: Vec<&'static str>,
    pub refusal: &'static str,
}

/// Each switch sends one of these.
#[derive(Deserialize)]
pub(crate) struct Change {
    remember: Option<bool>,
    notice: Option<bool>,
    meaning: Option<bool>,
}

impl Asked {
    pub fn of(visitor: &Visitor) -> Option<Self> {
        let question = visitor.site.memory_question().filter(|_| visitor.is_operator())?;

        Some(Self {
            question: question.text(),
            terms: visitor.site.engine.memory_terms(visitor.transcripts()),
            refusal: if question == MemoryQuestion::First { "No" } else { "No, keep it as it is" },
        })
    }
}

impl MemorySettings {
    pub async fn of(visitor: &Visitor) -> Self {
        let (site, transcripts) = (&visitor.site, visitor.transcripts());
        let is_on = transcripts.embedding_model().await.is_ok_and(|model| model.is_some());
        let can_choose_meaning =
            visitor.is_operator() && site.engine.can_choose_meaning(transcripts);
        let setting_up = site.engine.is_setting_up_meaning();
        let meaning = match &setting_up {
            Err(error) => {
                &format!("{} Turn it on to try again.", words::sentence(&error.to_string()))
            }
            Ok(_) if is_on => "“Dog” also finds “puppy”.",
            Ok(true) => "Its model is being downloaded.",
            Ok(false) if can_choose_meaning => {
                "Lets “dog” find “puppy”. It downloads a model of 91 MB, which runs on this computer."
            }
            Ok(false) => "Search goes by words alone.",
        };
        Self {
            remembers: site.recall() == Recall::All,
            is_fixed: site.options.chat.recall.is_some(),
            terms: site.engine.memory_terms(transcripts),
            notices: site.engine.learn() == Learn::Auto,
            has_meaning: is_on || setting_up.as_ref().is_ok_and(|is_running| *is_running),
            can_choose_meaning,
            meaning: meaning.to_owned(),
        }
    }
}

pub(crate) async fn save(visitor: Visitor, Form(change): Form<Change>) -> Result<StatusCode> {
    visitor.require_operator()?;
    let (engine, transcripts) = (&visitor.site.engine, visitor.transcripts());
    match change.remember {
        Some(true) => {
            engine.accept_memory()?;
            engine.set_up_meaning_later(transcripts);
        }
        Some(false) => engine.stop_remembering()?,
        None => {}
    }
    if let Some(notices) = change.notice {
        engine.save_learn(if notices { Learn::Auto } else { Learn::Off })?;
    }
    match change.meaning {
        Some(true) => engine.turn_on_meaning(transcripts),
        Some(false) => engine.turn_off_meaning(transcripts).await?,
        None => {}
    }
    saved(&visitor)
}
