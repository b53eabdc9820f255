//! The standing instructions, and the window.

use super::screen::saved;
use crate::{
    failure::{Failure, Result},
    page::{
        form::{as_typed, given},
        frame::{Page, dialog},
    },
    visitor::Visitor,
};
use askama::Template;
use axum::{Form, http::StatusCode};
use serde::Deserialize;

#[derive(Template)]
#[template(path = "settings/instructions.html")]
struct Instructions {
    text: String,
}

#[derive(Template)]
#[template(path = "settings/window.html")]
struct Window {
    tokens: Option<usize>,
}

#[derive(Deserialize)]
pub(crate) struct Field {
    pub value: String,
}

pub(crate) async fn ask_for_instructions(visitor: Visitor) -> Result<Page> {
    visitor.require_operator()?;
    let text = visitor.site.engine.instructions().unwrap_or_default();
    dialog(&visitor, "Standing instructions", &Instructions { text }).await
}

pub(crate) async fn save_instructions(
    visitor: Visitor,
    Form(field): Form<Field>,
) -> Result<StatusCode> {
    visitor.require_operator()?;
    visitor.site.engine.save_instructions(&as_typed(&field.value))?;
    saved(&visitor)
}

pub(crate) async fn ask_for_window(visitor: Visitor) -> Result<Page> {
    visitor.require_operator()?;
    dialog(&visitor, "Context window", &Window { tokens: visitor.site.engine.window() }).await
}

pub(crate) async fn save_window(visitor: Visitor, Form(field): Form<Field>) -> Result<StatusCode> {
    visitor.require_operator()?;
    let tokens = given(&field.value).map(|typed| typed.replace([',', ' '], "").parse()).transpose();
    let tokens = tokens.map_err(|_| Failure::invalid("write a whole number, such as 32000"))?;
    visitor.site.engine.save_window(tokens)?;
    saved(&visitor)
}
