//! Adding, trying and removing MCP servers, logging in to them, and their saved approvals.

use super::screen::{Health, Named, Removal, not_saved};
use crate::{
    failure::{Failure, Result},
    page::{
        form::given,
        frame::{DONE, Page, dialog, render},
        words,
    },
    visitor::Visitor,
};
use askama::Template;
use axum::{Form, extract::Query, http::StatusCode};
use chatbot_engine::{NewToolServer, PlainHttp};
use serde::Deserialize;
use tokio::sync::oneshot;

#[derive(Template)]
#[template(path = "settings/add_tools.html")]
struct AddTools;

#[derive(Template)]
#[template(path = "settings/log_in.html")]
struct LogIn {
    url: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Fields {
    name: String,
    place: String,
    token: String,
    variables: String,
    plain_http: bool,
}

#[derive(Deserialize)]
pub(crate) struct Approval {
    server: String,
    tool: String,
}

pub(crate) async fn ask_for_server(visitor: Visitor) -> Result<Page> {
    visitor.require_operator()?;
    dialog(&visitor, "Add an MCP server", &AddTools).await
}

pub(crate) async fn add(visitor: Visitor, Form(fields): Form<Fields>) -> Result<StatusCode> {
    visitor.require_operator()?;
    let Fields { name, place, token, variables, plain_http } = fields;
    let plain_http = if plain_http { PlainHttp::Allowed } else { PlainHttp::Refused };
    let new = NewToolServer { name, place, token: given(&token), variables, plain_http };
    visitor.site.engine.add_tool_server(&new).await.map_err(|error| not_saved(&error))?;
    Ok(DONE)
}

pub(crate) async fn health(visitor: Visitor, Query(Named { name }): Query<Named>) -> Result<Page> {
    visitor.require_operator()?;
    let engine = &visitor.site.engine;
    let Ok(health) = engine.tool_servers().health_of(&name).await else {
        let fault = engine.config().broken_servers.get(&name).map(|fault| words::sentence(fault));
        let words = fault.unwrap_or("It is turned off.".to_owned());
        return render(&Health { works: false, words, login: None });
    };
    let words = match &health.error {
        _ if health.needs_login => "It needs you to log in.".to_owned(),
        Some(error) => words::sentence(error),
        None => format!("Works, with {}", words::counted(&health.tools, "tool", "tools")),
    };
    render(&Health { works: health.healthy, words, login: health.needs_login.then_some(name) })
}

/// Answers once the address of the login page is known. The login goes on from there.
pub(crate) async fn log_in(visitor: Visitor, Form(Named { name }): Form<Named>) -> Result<Page> {
    visitor.require_operator()?;
    let title = format!("Log in to {name}");
    let (sender, url) = oneshot::channel();
    // It holds the visitor, so that their tabs read Settings again when it ends.
    let own = visitor.clone();
    let login = visitor.site.tasks.spawn(async move {
        let open = |url: &str| drop(sender.send(url.to_owned()));
        let login = own.site.engine.tool_servers().login(&name, open);
        own.site.shutdown.run_until_cancelled(login).await
    });

    match url.await {
        Ok(url) if url.starts_with("https://") || url.starts_with("http://") => {
            dialog(&visitor, &title, &LogIn { url }).await
        }
        Ok(_) => Err(Failure::invalid("that server names no web page to log in at")),
        Err(_) => {
            let cause = login.await?.and_then(Result::err).map(|error| error.to_string());
            Err(Failure::invalid(cause.unwrap_or("the login was stopped".to_owned())))
        }
    }
}

pub(crate) async fn ask_to_remove(
    visitor: Visitor,
    Query(Named { name }): Query<Named>,
) -> Result<Page> {
    visitor.require_operator()?;
    let tools = visitor.site.engine.tool_servers().get_tools(&name).len();
    let consequence = format!(
        "Chats lose its {}, and its keys and approvals are deleted. What it has done stays.",
        words::counted(&tools, "tool", "tools")
    );
    let body = Removal { name: &name, action: "/setup/tools/remove", consequence };
    dialog(&visitor, &format!("Remove {name}?"), &body).await
}

pub(crate) async fn remove(visitor: Visitor, Form(server): Form<Named>) -> Result<StatusCode> {
    visitor.require_operator()?;
    visitor.site.engine.remove_tool_server(&server.name)?;
    Ok(DONE)
}

pub(crate) async fn withdraw(
    visitor: Visitor,
    Form(approval): Form<Approval>,
) -> Result<StatusCode> {
    visitor.require_operator()?;
    visitor.site.engine.set_allowed(&approval.server, &approval.tool, false)?;
    Ok(DONE)
}
