//! What a chat's MCP servers offer: tools, resources and prompts.

use crate::{
    attach::attach_resource,
    chat::Chat,
    error::{Error, ErrorKind, Result},
    event::{Event, Outcome},
    frontend::Frontend,
    turn::prepare,
};
use chatbot_models::{CancellationToken, ToolSpec};
use mcp_manager::{Content, Prompt, Resource};
use session_core::{Advice, Attachment, Message, Role};
use std::{collections::BTreeMap, sync::Arc};

/// A resource, and the server that has it.
#[derive(Clone, Debug)]
pub struct ServerResource {
    /// The server's name.
    pub server: String,
    /// As that server lists it.
    pub resource: Resource,
}

/// A prompt, and the server that has it.
#[derive(Clone, Debug)]
pub struct ServerPrompt {
    /// The server's name.
    pub server: String,
    /// As that server lists it.
    pub prompt: Prompt,
}

impl Chat {
    /// The enabled MCP servers that its agent may use.
    pub fn server_names(&self) -> Vec<String> {
        prepare::server_names(self)
    }

    /// The tools that the model is offered, once the servers have connected.
    pub async fn tools(&self, frontend: &dyn Frontend) -> Vec<ToolSpec> {
        prepare::wait_for_servers(self, frontend).await;
        prepare::tools(self, frontend).specs().cloned().collect()
    }

    /// The resources of its servers, or of the one named. A server that fails gives a warning.
    pub async fn resources(
        &self,
        only_server: Option<&str>,
        frontend: &dyn Frontend,
    ) -> Vec<ServerResource> {
        let mut all = Vec::new();
        for server in self.server_names() {
            if only_server.is_some_and(|wanted| wanted != server) {
                continue;
            }
            let listed = self.engine().tool_servers().list_resources(&server).await;
            for resource in listed_or_warn(listed, frontend) {
                all.push(ServerResource { server: server.clone(), resource });
            }
        }
        all
    }

    /// A resource as attachments for a [`UserInput`](crate::UserInput).
    pub async fn read_resource(&self, server: &str, uri: &str) -> Result<Vec<Attachment>> {
        let contents = self.engine().tool_servers().read_resource(server, uri).await?;
        contents.iter().map(|content| attach_resource(uri, content)).collect()
    }

    /// The prompts of its servers. A server that fails gives a warning.
    pub async fn prompts(&self, frontend: &dyn Frontend) -> Vec<ServerPrompt> {
        let mut all = Vec::new();
        for server in self.server_names() {
            let listed = self.engine().tool_servers().list_prompts(&server).await;
            for prompt in listed_or_warn(listed, frontend) {
                all.push(ServerPrompt { server: server.clone(), prompt });
            }
        }
        all
    }

    /// One server's prompt of that name.
    pub async fn find_prompt(&self, server: &str, name: &str) -> Result<ServerPrompt> {
        for prompt in self.engine().tool_servers().list_prompts(server).await? {
            if prompt.name == name {
                return Ok(ServerPrompt { server: server.to_owned(), prompt });
            }
        }
        let message = format!("{server} has no prompt \"{name}\"");
        Err(Error::new(ErrorKind::NotFound, message).with_advice(Advice::ListPrompts))
    }

    /// Runs one turn on the messages of a server's prompt. An error means that no turn began.
    pub async fn run_prompt(
        &mut self,
        prompt: &ServerPrompt,
        arguments: &BTreeMap<String, String>,
        frontend: Arc<dyn Frontend>,
        cancel: &CancellationToken,
    ) -> Result<Outcome> {
        let fetched = cancel.run_until_cancelled(self.prompt_messages(prompt, arguments)).await;
        let messages = fetched.ok_or_else(Error::cancelled)??;
        Ok(self.run_turn_on(messages, frontend, cancel).await)
    }

    async fn prompt_messages(
        &self,
        ServerPrompt { server, prompt }: &ServerPrompt,
        arguments: &BTreeMap<String, String>,
    ) -> Result<Vec<Message>> {
        for (name, is_required) in &prompt.arguments {
            if *is_required && !arguments.contains_key(name) {
                return Err(Error::new(ErrorKind::Invalid, format!("the prompt needs {name}=…")));
            }
        }

        let servers = self.engine().tool_servers();
        let mut messages = Vec::new();
        for (role, content) in servers.get_prompt(server, &prompt.name, arguments).await? {
            messages.push(as_message(&prompt.name, &role, &content));
        }
        if messages.is_empty() {
            return Err(Error::new(ErrorKind::ToolServer, "the prompt is empty"));
        }
        Ok(messages)
    }
}

fn as_message(prompt_name: &str, role: &str, content: &Content) -> Message {
    let role = if role == "assistant" { Role::Assistant } else { Role::User };
    let mut message = Message::bare(role, content.to_string());
    message.outside = true;
    // What cannot be attached is still described in the text.
    if matches!(content, Content::Binary { .. })
        && let Ok(attachment) = attach_resource(prompt_name, content)
    {
        message.attachments.push(attachment);
    }
    message
}

fn listed_or_warn<T>(
    listed: Result<Vec<T>, mcp_manager::Error>,
    frontend: &dyn Frontend,
) -> Vec<T> {
    listed.unwrap_or_else(|error| {
        frontend.show(Event::warning(&Error::from(error)));
        Vec::new()
    })
}
