//! A server's prompts. A field of the wrong type counts as absent, so that no prompt is lost to it.

use crate::{
    content::Content, error::Error, listing::PROMPTS, options::CallOptions, server::Server,
};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A template for messages that a server offers.
#[derive(Clone, Debug)]
pub struct Prompt {
    /// What to give [`SessionManager::get_prompt`](crate::SessionManager::get_prompt).
    pub name: String,
    /// What it is for, which may be empty.
    pub description: String,
    /// Each argument's name, and whether it is required.
    pub arguments: Vec<(String, bool)>,
}

impl Prompt {
    fn read(entry: &Value) -> Self {
        let mut arguments = Vec::new();
        for argument in items(&entry["arguments"]) {
            let is_required = argument["required"] == true;
            arguments.push((text(&argument["name"]), is_required));
        }

        Self { name: text(&entry["name"]), description: text(&entry["description"]), arguments }
    }
}

pub(crate) async fn list(server: &Server) -> Result<Vec<Prompt>, Error> {
    let listed = server.list(PROMPTS).await?;
    Ok(listed.iter().map(Prompt::read).collect())
}

/// The prompt's messages, each with its role.
pub(crate) async fn get(
    server: &Server,
    name: &str,
    arguments: &BTreeMap<String, String>,
) -> Result<Vec<(String, Content)>, Error> {
    let params = json!({"name": name, "arguments": arguments});
    let result = server.call("prompts/get", params, &CallOptions::default()).await?;

    let mut messages = Vec::new();
    for message in items(&result["messages"]) {
        let role = message["role"].as_str().unwrap_or("user");
        let content = Content::read(message["content"].clone());
        messages.push((role.to_owned(), content));
    }
    Ok(messages)
}

fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        _ => &[],
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
