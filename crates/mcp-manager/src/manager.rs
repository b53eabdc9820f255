//! The servers of one program, by name.

use crate::{
    CallOptions, Content, Error, Questioner, ServerConfig, Tool, ToolResult, Trouble, catalogue,
    catalogue::ToolSpec, oauth, supervisor::Server,
};
use futures::future::join_all;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};
use tokio::time::{Instant, timeout};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

/// What all servers share.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Answers the questions of calls that have no [`CallOptions::questioner`], and those that come
    /// outside any call. Without one, servers are told that we cannot ask the user.
    pub questioner: Option<Questioner>,
    /// Where OAuth tokens are kept. Without one, there is no login.
    pub token_folder: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Health {
    pub healthy: bool,
    /// How many tools are loaded.
    pub tools: usize,
    /// The cause and what to try. A healthy server has one if a `priority_tools` entry is unmatched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Resource {
    pub uri: String,
    pub name: Option<String>,
    pub description: Option<String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prompt {
    pub name: String,
    pub description: String,
    /// Each argument's name, and whether it is required.
    pub arguments: Vec<(String, bool)>,
}

/// Keeps many servers connected. Clones share the connections, which end with the last clone.
#[derive(Clone)]
pub struct SessionManager(Arc<Inner>);

struct Inner {
    servers: Vec<Arc<Server>>,
    supervisors: TaskTracker,
    shutdown: CancellationToken,
    _shut_down_when_dropped: DropGuard,
}

impl SessionManager {
    /// Starts connecting to every enabled server, side by side, and returns at once. Of two with
    /// one name, the first counts. It must be called within a tokio runtime.
    pub fn initialize(configs: impl IntoIterator<Item = ServerConfig>) -> Self {
        Self::initialize_with(configs, Options::default())
    }

    pub fn initialize_with(
        configs: impl IntoIterator<Item = ServerConfig>,
        options: Options,
    ) -> Self {
        let (supervisors, shutdown) = (TaskTracker::new(), CancellationToken::new());
        let mut servers: Vec<Arc<Server>> = Vec::new();
        for config in configs {
            if config.enabled && !servers.iter().any(|server| server.config.name == config.name) {
                let server = Arc::new(Server::new(config, options.clone()));
                supervisors.spawn(server.clone().supervise(shutdown.clone()));
                servers.push(server);
            }
        }
        supervisors.close();
        Self(Arc::new(Inner {
            servers,
            supervisors,
            _shut_down_when_dropped: shutdown.clone().drop_guard(),
            shutdown,
        }))
    }

    fn server(&self, name: &str) -> Result<&Arc<Server>, Error> {
        let unknown = || Error {
            server: name.to_owned(),
            trouble: Trouble::UnknownServer { known: self.server_names() },
        };
        self.0.servers.iter().find(|server| server.config.name == name).ok_or_else(unknown)
    }

    /// The enabled servers, in the order given.
    pub fn server_names(&self) -> Vec<String> {
        self.0.servers.iter().map(|server| server.config.name.clone()).collect()
    }

    /// The servers that are connected now.
    pub fn active_sessions(&self) -> Vec<String> {
        let active =
            self.0.servers.iter().filter(|server| server.state.borrow().live_link().is_some());
        active.map(|server| server.config.name.clone()).collect()
    }

    /// Waits until the server is connected, has failed, or has used up its connect timeout. After
    /// an error it is still tried in the background.
    pub async fn wait_until_ready(&self, server: &str) -> Result<(), Error> {
        let server = self.server(server)?;
        server.ready().await.map(drop).map_err(|trouble| server.error(trouble))
    }

    /// The server's loaded tools: none until it has connected once.
    pub fn get_tools(&self, server: &str) -> Vec<Tool> {
        let Ok(server) = self.server(server) else { return Vec::new() };
        let catalogue = server.state.borrow().catalogue.clone().unwrap_or_default();
        catalogue
            .tools
            .iter()
            .map(|spec| Tool { server: server.clone(), spec: spec.clone() })
            .collect()
    }

    pub fn get_all_tools(&self) -> Vec<Tool> {
        self.server_names().iter().flat_map(|server| self.get_tools(server)).collect()
    }

    pub fn tools_by_server(&self) -> BTreeMap<String, Vec<Tool>> {
        self.server_names()
            .into_iter()
            .map(|server| (server.clone(), self.get_tools(&server)))
            .collect()
    }

    /// Names the server's `priority_tools` that matched nothing, if there are any.
    pub fn warning(&self, server: &str) -> Option<Error> {
        let server = self.server(server).ok()?;
        let warning = server.state.borrow().catalogue.as_ref()?.warning.clone()?;
        Some(server.error(Trouble::Protocol(warning)))
    }

    /// One loaded tool. It waits for a server that is still connecting for the first time.
    pub async fn tool(&self, server: &str, name: &str) -> Result<Tool, Error> {
        let server = self.server(server)?;
        if server.config.unlisted {
            let spec = ToolSpec { name: name.into(), ..ToolSpec::default() };
            return Ok(Tool { server: server.clone(), spec: spec.into() });
        }
        if server.state.borrow().catalogue.is_none() {
            server.ready().await.map_err(|trouble| server.error(trouble))?;
        }
        let catalogue = server.state.borrow().catalogue.clone().unwrap_or_default();
        let spec =
            catalogue.tools.iter().find(|tool| tool.name == name).cloned().ok_or_else(|| {
                let known = catalogue.tools.iter().map(|tool| tool.name.clone()).collect();
                server.error(Trouble::UnknownTool { name: name.to_owned(), known })
            })?;
        Ok(Tool { server: server.clone(), spec })
    }

    /// Calls a loaded tool. See [`Tool::call`].
    pub async fn call(
        &self,
        server: &str,
        tool: &str,
        arguments: Value,
    ) -> Result<ToolResult, Error> {
        self.tool(server, tool).await?.call(arguments).await
    }

    /// Asks every server for its tools, side by side.
    pub async fn health(&self) -> BTreeMap<String, Health> {
        join_all(
            self.0
                .servers
                .iter()
                .map(async |server| (server.config.name.clone(), health(server).await)),
        )
        .await
        .into_iter()
        .collect()
    }

    /// Drops the server's connection and makes a new one.
    pub async fn reconnect(&self, server: &str) -> Result<(), Error> {
        self.server(server)?.reconnect();
        self.wait_until_ready(server).await
    }

    /// Logs in to a remote server with OAuth, and connects. `open` shows the user the login page.
    pub async fn login(&self, server: &str, open: impl FnOnce(&str)) -> Result<(), Error> {
        let named = self.server(server)?;
        // The first attempt brings the challenge, which says where to log in.
        let _ = named.ready().await;
        oauth::login(named, open).await.map_err(|trouble| named.error(trouble))?;
        self.reconnect(server).await
    }

    async fn list(&self, server: &str, kind: &str, key: &str) -> Result<Vec<Value>, Error> {
        let server = self.server(server)?;
        let listed = async {
            let link = server.link(Instant::now() + server.config.connect_timeout).await?;
            if link.offers(kind) {
                catalogue::list(&link, &server.config, kind, key).await
            } else {
                Ok(Vec::new())
            }
        };
        listed.await.map_err(|trouble| server.error(trouble))
    }

    pub async fn list_resources(&self, server: &str) -> Result<Vec<Resource>, Error> {
        Ok(readable(self.list(server, "resources", "uri").await?))
    }

    pub async fn read_resource(&self, server: &str, uri: &str) -> Result<Vec<Content>, Error> {
        let result = self
            .server(server)?
            .request("resources/read", json!({"uri": uri}), &CallOptions::default())
            .await?;
        Ok(items(&result["contents"]).cloned().map(Content::read).collect())
    }

    pub async fn list_prompts(&self, server: &str) -> Result<Vec<Prompt>, Error> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let prompt = |prompt: &Value| Prompt {
            name: text(&prompt["name"]),
            description: text(&prompt["description"]),
            arguments: items(&prompt["arguments"])
                .map(|argument| (text(&argument["name"]), argument["required"] == true))
                .collect(),
        };
        Ok(self.list(server, "prompts", "name").await?.iter().map(prompt).collect())
    }

    /// A prompt's messages, each with its role: `user` or `assistant`.
    pub async fn get_prompt(
        &self,
        server: &str,
        name: &str,
        arguments: &BTreeMap<String, String>,
    ) -> Result<Vec<(String, Content)>, Error> {
        let params = json!({"name": name, "arguments": arguments});
        let result =
            self.server(server)?.request("prompts/get", params, &CallOptions::default()).await?;
        let message = |message: &Value| {
            (
                message["role"].as_str().unwrap_or("user").to_owned(),
                Content::read(message["content"].clone()),
            )
        };
        Ok(items(&result["messages"]).map(message).collect())
    }

    /// Ends every connection, and returns when no process that was started is left.
    pub async fn close(&self) {
        self.0.shutdown.cancel();
        self.0.supervisors.wait().await;
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn readable<T: DeserializeOwned>(items: Vec<Value>) -> Vec<T> {
    items.into_iter().filter_map(|item| serde_json::from_value(item).ok()).collect()
}

async fn health(server: &Server) -> Health {
    let patience = server.config.connect_timeout.min(server.config.timeout);
    let ask = async || {
        let link = server.ready().await?;
        let asked = timeout(patience, server.refresh(&link))
            .await
            .unwrap_or(Err(Trouble::Timeout(patience)));
        asked.map(|catalogue| (catalogue, link))
    };
    let mut answer = ask().await;
    // A connection may have died unnoticed while the server itself is well again.
    if matches!(answer, Err(Trouble::Unreachable(_) | Trouble::Protocol(_) | Trouble::Lost(_)))
        && server.state.borrow().link.is_some()
    {
        server.reconnect();
        answer = ask().await;
    }
    let (tools, healthy, trouble) = match answer {
        Err(trouble) => (0, false, Some(trouble)),
        Ok((catalogue, link)) => {
            let is_useless = catalogue.tools.is_empty()
                && (catalogue.warning.is_some()
                    || !link.offers("resources") && !link.offers("prompts"));
            let warning = catalogue.warning.clone().or_else(|| {
                is_useless
                    .then(|| "0 tools loaded, because it lists none; check its own set-up".into())
            });
            (catalogue.tools.len(), !is_useless, warning.map(Trouble::Protocol))
        }
    };
    Health { healthy, tools, error: trouble.map(|trouble| server.error(trouble).to_string()) }
}
