//! A server's resources.

use crate::{
    content::Content, error::Error, listing::RESOURCES, options::CallOptions, server::Server,
};
use serde::Deserialize;
use serde_json::{Value, json};

/// A document that a server offers.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Resource {
    /// What to give [`SessionManager::read_resource`](crate::SessionManager::read_resource).
    pub uri: String,
    /// A short name to show.
    pub name: Option<String>,
    /// What it holds.
    pub description: Option<String>,
}

/// An entry that cannot be read is left out.
pub(crate) async fn list(server: &Server) -> Result<Vec<Resource>, Error> {
    let listed = server.list(RESOURCES).await?;
    Ok(listed.into_iter().filter_map(|entry| serde_json::from_value(entry).ok()).collect())
}

pub(crate) async fn read(server: &Server, uri: &str) -> Result<Vec<Content>, Error> {
    let params = json!({"uri": uri});
    let mut result = server.call("resources/read", params, &CallOptions::default()).await?;

    let Some(Value::Array(blocks)) = result.get_mut("contents").map(Value::take) else {
        return Ok(Vec::new());
    };
    Ok(blocks.into_iter().map(Content::read).collect())
}
