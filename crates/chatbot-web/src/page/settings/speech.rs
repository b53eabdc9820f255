//! Who turns speech into text.

use super::{
    replies::Field,
    screen::{not_saved, saved},
};
use crate::{
    failure::Result,
    page::{
        form::given,
        frame::{Page, dialog},
        words,
    },
    visitor::Visitor,
};
use askama::Template;
use axum::{Form, http::StatusCode};

#[derive(Template)]
#[template(path = "settings/transcriber.html")]
struct Transcriber {
    is_operator: bool,
    /// The one that is set, or else one that could be.
    label: String,
    /// Why the one that is set cannot be used.
    problem: Option<String>,
}

pub(crate) async fn ask(visitor: Visitor) -> Result<Page> {
    let (engine, is_operator) = (&visitor.site.engine, visitor.is_operator());
    let own = engine.transcriber_label();
    let problem = engine.transcriber().err().filter(|_| is_operator && own.is_some());
    let body = Transcriber {
        is_operator,
        label: own.or(engine.transcriber_at_hand().map(str::to_owned)).unwrap_or_default(),
        problem: problem.map(|error| words::sentence(&error.to_string())),
    };
    dialog(&visitor, "Speech", &body).await
}

pub(crate) async fn save(visitor: Visitor, Form(field): Form<Field>) -> Result<StatusCode> {
    visitor.require_operator()?;
    let saving = visitor.site.engine.save_transcriber(given(&field.value).as_deref()).await;
    saving.map_err(|error| not_saved(&error))?;
    saved(&visitor)
}
