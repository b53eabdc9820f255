//! The screen itself, and what its changes have in common.

use super::memory::MemorySettings;
use crate::{
    failure::{Failure, Result},
    page::{
        calls,
        frame::{DONE, Frame, Page},
        words,
    },
    visitor::Visitor,
};
use askama::Template;
use axum::http::StatusCode;
use chatbot_engine::{ConnectedProvider, FoundModel};
use chatbot_models::{BuiltInOffer, built_in_offers};
use session_core::project::Project;

#[derive(Template)]
#[template(path = "settings/screen.html")]
struct SettingsPage {
    model: Option<String>,
    /// The server was started with a model, which wins over what the page could save.
    is_model_fixed: bool,
    found: Vec<FoundModel>,
    built_in: Vec<BuiltInOffer>,
    providers: Vec<ConnectedProvider>,
    tool_servers: Vec<ToolServer>,
    memory: MemorySettings,
    instructions: Option<String>,
    window: Option<usize>,
    sound_goes_to: Option<String>,
    phone_url: Option<String>,
    is_operator: bool,
    can_write: bool,
    can_erase: bool,
}

struct ToolServer {
    name: String,
    /// Its tools that run without asking.
    allowed: Vec<String>,
}

/// Whether a provider or a server works.
#[derive(Template)]
#[template(path = "settings/health.html")]
pub(super) struct Health {
    pub works: bool,
    pub words: String,
    /// The server that waits for a login.
    pub login: Option<String>,
}

/// The question before one of them is removed.
#[derive(Template)]
#[template(path = "settings/remove.html")]
pub(super) struct Removal<'a> {
    pub name: &'a str,
    pub action: &'static str,
    pub consequence: String,
}

#[derive(serde::Deserialize)]
pub(crate) struct Named {
    pub name: String,
}

pub(crate) async fn show(visitor: Visitor) -> Result<Page> {
    let frame = Frame::read(&visitor, None).await?;
    let (site, engine) = (&visitor.site, &visitor.site.engine);
    let model =
        site.default_model(visitor.transcripts()).ok().map(|model| model.label().to_owned());
    let is_operator = visitor.is_operator();
    let page = SettingsPage {
        found: if is_operator && model.is_none() { engine.find_models().await } else { Vec::new() },
        model,
        is_model_fixed: site.options.chat.usual_model.is_some() || engine.has_fixed_model(),
        built_in: built_in_offers(),
        providers: engine.connected_providers(),
        tool_servers: tool_servers(&visitor),
        memory: MemorySettings::of(&visitor).await,
        instructions: engine.instructions(),
        window: engine.window(),
        sound_goes_to: site.receiver_of_sound(&Project::default()),
        phone_url: site.phone.door().map(|door| door.url),
        is_operator,
        can_write: visitor.can_write(),
        can_erase: visitor.can_erase(),
    };
    frame.around(if page.model.is_some() { "Settings" } else { "Welcome" }, &page)
}

fn tool_servers(visitor: &Visitor) -> Vec<ToolServer> {
    let engine = &visitor.site.engine;
    // With no file there is none to read.
    let _ = engine.read_approvals();
    let config = engine.config();
    let server = |name: &str| ToolServer {
        name: name.to_owned(),
        allowed: engine
            .tool_servers()
            .auto_approve(name)
            .map(|tools| tools.names())
            .unwrap_or_default(),
    };
    config.server_names().into_iter().map(server).collect()
}

/// Chats and the list of models are read again, with the new settings.
pub(super) fn saved(visitor: &Visitor) -> Result<StatusCode> {
    *visitor.site.model_list.lock() = None;
    visitor.account.turns.drop_idle();
    Ok(DONE)
}

/// For what is tried before it is saved.
pub(super) fn not_saved(error: &chatbot_engine::Error) -> Failure {
    // The advice would send them to where they are.
    let cause = words::sentence(&error.to_string());
    Failure::invalid(format!("{cause}\nNothing was saved."))
}
