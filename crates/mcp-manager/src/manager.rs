//! The servers of one program, by name.

use crate::{
    catalogue::ToolSpec,
    config::{AutoApprove, ServerConfig},
    content::Content,
    error::{Error, ErrorKind},
    health::{self, Health},
    lock::lock,
    oauth,
    options::Options,
    prompt::{self, Prompt},
    resource::{self, Resource},
    server::Server,
    supervisor,
    tool::{Tool, ToolResult},
};
use futures::future::join_all;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

/// Keeps many servers connected. Clones share the connections, which end with the last clone.
#[derive(Clone)]
pub struct SessionManager(Arc<Inner>);

struct Inner {
    /// Each with what stops its supervisor.
    servers: Mutex<Vec<(Arc<Server>, DropGuard)>>,
    options: Options,
    supervisors: TaskTracker,
    shutdown: CancellationToken,
}

impl SessionManager {
    /// Starts connecting to every enabled server, side by side, and returns at once. Of two with
    /// one name, the first counts. It must be called within a tokio runtime.
    pub fn initialize(configs: impl IntoIterator<Item = ServerConfig>) -> Self {
        Self::initialize_with(configs, Options::default())
    }

    /// As [`Self::initialize`], with a way to ask the user or a place for logins.
    pub fn initialize_with(
        configs: impl IntoIterator<Item = ServerConfig>,
        options: Options,
    ) -> Self {
        let manager = Self(Arc::new(Inner {
            servers: Mutex::default(),
            options,
            supervisors: TaskTracker::new(),
            shutdown: CancellationToken::new(),
        }));
        for config in configs {
            manager.add(config);
        }
        manager
    }

    /// Starts connecting to one more server, unless it is disabled or its name is taken. Says
    /// whether it did.
    pub fn add(&self, config: ServerConfig) -> bool {
        let mut servers = lock(&self.0.servers);
        if !config.enabled || servers.iter().any(|(server, _)| server.name() == config.name) {
            return false;
        }
        let server = Arc::new(Server::new(config, self.0.options.clone()));
        let stop = self.0.shutdown.child_token();
        self.0.supervisors.spawn(supervisor::supervise(server.clone(), stop.clone()));
        servers.push((server, stop.drop_guard()));
        true
    }

    /// Ends the server's connection, and forgets it.
    pub fn remove(&self, name: &str) {
        lock(&self.0.servers).retain(|(server, _)| server.name() != name);
    }

    /// Which of the server's tools may run without asking.
    pub fn auto_approve(&self, server: &str) -> Result<AutoApprove, Error> {
        Ok(lock(&self.server(server)?.auto_approve).clone())
    }

    /// Changes that at once, also for the tools that were handed out before.
    pub fn set_auto_approve(&self, server: &str, tools: AutoApprove) -> Result<(), Error> {
        *lock(&self.server(server)?.auto_approve) = tools;
        Ok(())
    }

    /// The enabled servers, in the order given.
    pub fn server_names(&self) -> Vec<String> {
        self.servers().iter().map(|server| server.name().to_owned()).collect()
    }

    /// The servers that are connected now.
    pub fn active_sessions(&self) -> Vec<String> {
        let connected = self.servers().into_iter().filter(|server| server.is_connected());
        connected.map(|server| server.name().to_owned()).collect()
    }

    /// Waits until the server is connected, has failed, or has used up its connect timeout. After
    /// an error it is still tried in the background.
    pub async fn wait_until_ready(&self, server: &str) -> Result<(), Error> {
        let server = self.server(server)?;
        server.ready().await.map_err(|kind| server.error(kind))?;
        Ok(())
    }

    /// The server's loaded tools: none until it has connected once.
    pub fn get_tools(&self, server: &str) -> Vec<Tool> {
        match self.server(server) {
            Ok(server) => loaded_tools(&server),
            Err(_) => Vec::new(),
        }
    }

    /// The loaded tools of all servers, in the servers' order.
    pub fn get_all_tools(&self) -> Vec<Tool> {
        self.servers().iter().flat_map(loaded_tools).collect()
    }

    /// The loaded tools under each enabled server's name.
    pub fn tools_by_server(&self) -> BTreeMap<String, Vec<Tool>> {
        self.servers()
            .iter()
            .map(|server| (server.name().to_owned(), loaded_tools(server)))
            .collect()
    }

    /// Names the server's `priority_tools` that matched nothing, if there are any.
    pub fn warning(&self, server: &str) -> Option<Error> {
        let server = self.server(server).ok()?;
        let warning = server.catalogue()?.warning.clone()?;
        Some(server.error(ErrorKind::Protocol(warning)))
    }

    /// What the server tells a model about the use of its tools.
    pub fn instructions(&self, server: &str) -> Option<String> {
        self.server(server).ok()?.catalogue()?.instructions.clone()
    }

    /// The capabilities that the server declared when its tools were last loaded. `None` if
    /// they never were.
    pub fn capabilities(&self, server: &str) -> Option<Value> {
        self.server(server).ok()?.catalogue()?.capabilities.clone()
    }

    /// One loaded tool. It waits for a server that is still connecting for the first time.
    pub async fn tool(&self, server: &str, name: &str) -> Result<Tool, Error> {
        let server = self.server(server)?;
        if server.config().unlisted {
            let spec = ToolSpec { name: name.into(), ..ToolSpec::default() };
            return Ok(Tool::new(&server, Arc::new(spec)));
        }

        if server.catalogue().is_none() {
            server.ready().await.map_err(|kind| server.error(kind))?;
        }
        let catalogue = server.catalogue().unwrap_or_default();

        let Some(spec) = catalogue.tools.iter().find(|tool| tool.name == name) else {
            let known = catalogue.tools.iter().map(|tool| tool.name.clone()).collect();
            return Err(server.error(ErrorKind::UnknownTool { name: name.to_owned(), known }));
        };
        Ok(Tool::new(&server, spec.clone()))
    }

    /// Calls a loaded tool. See [`Tool::call`].
    pub async fn call(
        &self,
        server: &str,
        tool: &str,
        arguments: Value,
    ) -> Result<ToolResult, Error> {
        let tool = self.tool(server, tool).await?;
        tool.call(arguments).await
    }

    /// Asks every server for its tools, side by side.
    pub async fn health(&self) -> BTreeMap<String, Health> {
        let checks = self
            .servers()
            .into_iter()
            .map(async |server| (server.name().to_owned(), health::check(&server).await));
        join_all(checks).await.into_iter().collect()
    }

    /// Asks one server for its tools.
    pub async fn health_of(&self, server: &str) -> Result<Health, Error> {
        Ok(health::check(&*self.server(server)?).await)
    }

    /// Drops the server's connection and makes a new one.
    pub async fn reconnect(&self, server: &str) -> Result<(), Error> {
        self.server(server)?.reconnect();
        self.wait_until_ready(server).await
    }

    /// Logs in to a remote server with OAuth, and connects. `open` shows the user the login page.
    pub async fn login(&self, server: &str, open: impl FnOnce(&str)) -> Result<(), Error> {
        let server = self.server(server)?;

        // The first attempt brings the challenge, which says where to log in.
        let _ = server.ready().await;
        oauth::login(&server.context, open).await.map_err(|kind| server.error(kind))?;

        self.reconnect(server.name()).await
    }

    /// The server's resources: none if it does not offer any.
    pub async fn list_resources(&self, server: &str) -> Result<Vec<Resource>, Error> {
        resource::list(&*self.server(server)?).await
    }

    /// What the resource at `uri` holds.
    pub async fn read_resource(&self, server: &str, uri: &str) -> Result<Vec<Content>, Error> {
        resource::read(&*self.server(server)?, uri).await
    }

    /// The server's prompts: none if it does not offer any.
    pub async fn list_prompts(&self, server: &str) -> Result<Vec<Prompt>, Error> {
        prompt::list(&*self.server(server)?).await
    }

    /// A prompt's messages, each with its role: `user` or `assistant`.
    pub async fn get_prompt(
        &self,
        server: &str,
        name: &str,
        arguments: &BTreeMap<String, String>,
    ) -> Result<Vec<(String, Content)>, Error> {
        prompt::get(&*self.server(server)?, name, arguments).await
    }

    /// Ends every connection, and returns when no process that was started is left.
    pub async fn close(&self) {
        self.0.shutdown.cancel();
        self.0.supervisors.close();
        self.0.supervisors.wait().await;
    }

    fn servers(&self) -> Vec<Arc<Server>> {
        lock(&self.0.servers).iter().map(|(server, _)| server.clone()).collect()
    }

    fn server(&self, name: &str) -> Result<Arc<Server>, Error> {
        let Some(server) = self.servers().into_iter().find(|server| server.name() == name) else {
            let trouble = ErrorKind::UnknownServer { known: self.server_names() };
            return Err(Error { server: name.to_owned(), trouble });
        };
        Ok(server)
    }
}

fn loaded_tools(server: &Arc<Server>) -> Vec<Tool> {
    let Some(catalogue) = server.catalogue() else { return Vec::new() };
    catalogue.tools.iter().map(|spec| Tool::new(server, spec.clone())).collect()
}
