//! Adding, trying and removing providers, and choosing the model of new chats.

use super::screen::{Health, Named, Removal, not_saved, saved};
use crate::{
    failure::{Failure, Result},
    page::{
        form::given,
        frame::{Page, dialog, render},
        words,
    },
    visitor::Visitor,
};
use askama::Template;
use axum::{Form, extract::Query, http::StatusCode};
use chatbot_engine::{Engine, NewProvider, PlainHttp, provider_title};
use serde::Deserialize;

#[derive(Template)]
#[template(path = "settings/add_key.html")]
struct AddKey {
    issuers: Vec<&'static str>,
}

#[derive(Template)]
#[template(path = "settings/add_server.html")]
struct AddServer;

/// With a model alone, it only chooses that.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Fields {
    url: String,
    name: String,
    key: String,
    issuer: String,
    model: String,
    plain_http: bool,
}

pub(crate) async fn ask_for_key(visitor: Visitor) -> Result<Page> {
    visitor.require_operator()?;
    dialog(&visitor, "Add a provider's key", &AddKey { issuers: Engine::key_issuers() }).await
}

pub(crate) async fn ask_for_server(visitor: Visitor) -> Result<Page> {
    visitor.require_operator()?;
    dialog(&visitor, "Add your own server", &AddServer).await
}

pub(crate) async fn save(visitor: Visitor, Form(fields): Form<Fields>) -> Result<StatusCode> {
    visitor.require_operator()?;
    let engine = &visitor.site.engine;
    let new = NewProvider {
        url: given(&fields.url),
        name: given(&fields.name),
        key: given(&fields.key),
        issuer: given(&fields.issuer),
        model: given(&fields.model),
        plain_http: if fields.plain_http { PlainHttp::Allowed } else { PlainHttp::Refused },
    };
    let outcome = match &new {
        NewProvider { url: None, key: None, model: Some(label), .. } => {
            engine.choose_model(label).await
        }
        new => engine.add_provider(new).await.map(drop),
    };
    outcome.map_err(|error| not_saved(&error))?;
    saved(&visitor)
}

pub(crate) async fn health(visitor: Visitor, Query(provider): Query<Named>) -> Result<Page> {
    visitor.require_operator()?;
    let tried = visitor.site.engine.try_provider(&provider.name).await;
    let words = match &tried {
        Ok(models) => format!("Works, with {}", words::counted(&models.len(), "model", "models")),
        Err(error) => words::sentence(&error.to_string()),
    };
    render(&Health { works: tried.is_ok(), words, login: None })
}

pub(crate) async fn ask_to_remove(
    visitor: Visitor,
    Query(Named { name }): Query<Named>,
) -> Result<Page> {
    visitor.require_operator()?;
    let providers = visitor.site.engine.connected_providers();
    let Some(provider) = providers.iter().find(|provider| provider.name == name) else {
        return Err(Failure::not_found("that provider has been removed"));
    };
    let consequence = format!(
        "Nothing more is sent to {}, and its key is deleted from this computer. Your chats stay.",
        provider.address
    );
    let body = Removal { name: &name, action: "/setup/providers/remove", consequence };
    dialog(&visitor, &format!("Remove {}?", provider.title()), &body).await
}

pub(crate) async fn remove(visitor: Visitor, Form(provider): Form<Named>) -> Result<StatusCode> {
    visitor.require_operator()?;
    visitor.site.engine.remove_provider(&provider.name)?;
    saved(&visitor)
}
