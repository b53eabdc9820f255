//! The first run, and the settings: a model, remembering, and an import.

use super::frame::{Page, framed, render, sentence};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use axum::{
    Form,
    response::{IntoResponse, Redirect, Response},
};
use chatbot_engine::{Access, Engine, FoundModel, MemoryQuestion, ModelChoice, Recall};
use chatbot_models::{BuiltInOffer, built_in_offers};
use serde::Deserialize;

#[derive(Template)]
#[template(path = "setup.html")]
struct SetupPage {
    model: Option<String>,
    found: Vec<FoundModel>,
    issuers: Vec<&'static str>,
    built_in: Vec<BuiltInOffer>,
    warnings: Vec<String>,
    remembers: bool,
    asked: Option<Asked>,
    /// What "Turn on" agrees to.
    terms: Vec<&'static str>,
    /// How search by meaning stands, in words.
    meaning: String,
    /// `--recall` was given, and wins over what the page could save.
    is_recall_fixed: bool,
    is_operator: bool,
    can_write: bool,
}

/// The question whether to remember the user.
pub(super) struct Asked {
    pub question: &'static str,
    pub terms: Vec<&'static str>,
    pub refusal: &'static str,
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

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Choices {
    url: String,
    key: String,
    issuer: String,
    model: String,
    remember: Option<bool>,
    /// It was answered on an empty chat.
    from_chat: bool,
}

pub(super) async fn show(visitor: Visitor) -> Result<Page> {
    show_with(&visitor, Vec::new()).await
}

pub(super) async fn save(visitor: Visitor, Form(choices): Form<Choices>) -> Result<Response> {
    visitor.require_operator()?;
    let engine = &visitor.site.engine;
    match choices.remember {
        Some(true) => {
            engine.accept_memory()?;
            engine.set_up_meaning_later(visitor.transcripts());
        }
        Some(false)
            if engine.default_recall() == Some(Recall::All)
                && engine.memory_question().is_none() =>
        {
            engine.save_recall(Recall::Session)?;
        }
        Some(false) => engine.decline_memory()?,
        None => {}
    }

    let mut warnings = Vec::new();
    for choice in choices.of_model() {
        warnings.extend(engine.set_up(&choice).await?.warning);
    }
    *visitor.site.model_list.lock() = None;
    visitor.account.turns.drop_idle();

    if choices.from_chat {
        return Ok(Redirect::to("/").into_response());
    }
    Ok(show_with(&visitor, warnings).await?.into_response())
}

async fn show_with(visitor: &Visitor, warnings: Vec<String>) -> Result<Page> {
    let site = &visitor.site;
    let model = site.default_model(visitor.transcripts()).ok();
    let looks_for_models = visitor.is_operator() && model.is_none();
    let page = SetupPage {
        model: model.map(|model| model.label().to_owned()),
        found: if looks_for_models { site.engine.find_models().await } else { Vec::new() },
        issuers: Engine::key_issuers(),
        built_in: built_in_offers(),
        warnings,
        remembers: site.recall() == Recall::All,
        asked: Asked::of(visitor),
        terms: site.engine.memory_terms(visitor.transcripts()),
        meaning: meaning_in_words(visitor).await,
        is_recall_fixed: site.options.chat.recall.is_some(),
        is_operator: visitor.is_operator(),
        can_write: visitor.access >= Access::Write,
    };
    framed(visitor, "Settings", None, render(&page)?).await
}

async fn meaning_in_words(visitor: &Visitor) -> String {
    match visitor.site.engine.is_setting_up_meaning() {
        Err(error) => {
            format!("{} Turn remembering off and on to try again.", sentence(&error.to_string()))
        }
        Ok(_)
            if visitor.transcripts().embedding_model().await.is_ok_and(|model| model.is_some()) =>
        {
            "Search goes by words and by meaning.".to_owned()
        }
        Ok(true) => "The model for search by meaning is being downloaded.".to_owned(),
        Ok(false) => "Search goes by words alone.".to_owned(),
    }
}

impl Choices {
    /// A model is tried with the key, so the order matters.
    fn of_model(&self) -> Vec<ModelChoice> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let provider = match (given(&self.url), given(&self.key)) {
            (Some(url), key) => Some(ModelChoice::Server { url, key }),
            (None, Some(key)) => Some(ModelChoice::Key { key, issuer: given(&self.issuer) }),
            (None, None) => None,
        };
        provider.into_iter().chain(given(&self.model).map(ModelChoice::Model)).collect()
    }
}
