//! The MCP face of a store: its tools, and its transcripts as resources.

mod params;
mod schemas;
mod tools;

use crate::error::{Error, Result};
use params::Args;
use rmcp::{ErrorData, RoleServer, ServerHandler, model::*, service::RequestContext};
use serde_json::Value;
use session_store::{Listing, Sessions};
use std::sync::{Arc, LazyLock, Mutex};
use tokio::sync::OwnedSemaphorePermit;
use tools::{Effect, TOOLS};

const RESOURCE_PREFIX: &str = "chatbot://sessions/";
const RESOURCES_PER_PAGE: usize = 100;

/// A request's place in line. rmcp runs requests in any order, so a transport that promises order
/// holds back the next one until this is given up.
#[derive(Clone)]
pub(crate) struct Turn(Arc<Mutex<Option<OwnedSemaphorePermit>>>);

impl Turn {
    pub fn new(permit: OwnedSemaphorePermit) -> Self {
        Self(Arc::new(Mutex::new(Some(permit))))
    }

    fn take(context: &RequestContext<RoleServer>) -> Option<OwnedSemaphorePermit> {
        context.extensions.get::<Self>()?.0.lock().ok()?.take()
    }
}

/// Holds the caller's sessions, unless each HTTP request brings its own.
#[derive(Clone)]
pub(crate) struct Handler {
    sessions: Option<Sessions>,
    /// Calls that hold their [`Turn`] run one at a time anyway, so handing them to another thread
    /// would only add its latency. A store that runs a runtime of its own cannot be called so.
    in_place: bool,
}

impl Handler {
    pub fn of(sessions: Sessions, in_place: bool) -> Self {
        Self { sessions: Some(sessions), in_place }
    }

    pub fn per_request() -> Self {
        Self { sessions: None, in_place: false }
    }

    async fn run<T: Send + 'static>(
        &self,
        context: &RequestContext<RoleServer>,
        work: impl FnOnce(&Sessions) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let brought =
            || context.extensions.get::<http::request::Parts>()?.extensions.get::<Sessions>();
        let sessions = self
            .sessions
            .as_ref()
            .or_else(brought)
            .cloned()
            .ok_or_else(|| Error::Invalid("the request names no user.".into()))?;
        let turn = Turn::take(context);
        if self.in_place && turn.is_some() {
            return std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&sessions)))
                .unwrap_or_else(|_| Err(crate::error::crashed()));
        }
        crate::error::off_thread(move || {
            let _turn = turn;
            work(&sessions)
        })
        .await
    }
}

fn describe(tool: &tools::Tool) -> Tool {
    let object = |schema: Value| Arc::new(schema.as_object().cloned().unwrap_or_default());
    let mut described =
        Tool::new(tool.name, tool.description, object(params::input_schema(tool.params)));
    described.output_schema = tool.output.map(|schema| object(schema()));
    let hints = ToolAnnotations::new()
        .read_only(matches!(tool.effect, Effect::Reads | Effect::Searches))
        .destructive(tool.effect == Effect::Destroys)
        .open_world(false);
    described.annotations = Some(hints);
    described
}

static DESCRIBED: LazyLock<Vec<Tool>> = LazyLock::new(|| TOOLS.iter().map(describe).collect());

fn resource_error(error: Error) -> ErrorData {
    match error {
        Error::NotFound(_) => ErrorData::resource_not_found(error.to_string(), None),
        Error::Invalid(cause) => ErrorData::invalid_params(cause, None),
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_resources().build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("chatbot-server", env!("CARGO_PKG_VERSION")))
            .with_instructions("Keeps chat transcripts. Use search_messages to recall what was said, and browse_sessions to find a conversation.")
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        DESCRIBED.iter().find(|tool| tool.name == name).cloned()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(DESCRIBED.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = TOOLS.iter().find(|tool| tool.name == request.name).ok_or_else(|| {
            ErrorData::invalid_params(
                format!("there is no tool {:?}; tools/list names them", request.name),
                None,
            )
        })?;
        tracing::debug!("{}", tool.name);
        if tool.effect == Effect::Searches {
            drop(Turn::take(&context));
        }
        let given = request.arguments.unwrap_or_default();
        let result = match self
            .run(&context, move |sessions| (tool.run)(sessions, Args::check(tool.params, given)?))
            .await
        {
            Ok(Value::String(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Ok(structured) => CallToolResult::structured(structured),
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(format!("Error: {error}"))])
            }
        };
        Ok(result.into())
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let cursor = page.and_then(|page| page.cursor);
        let list = self.run(&context, move |sessions| {
            sessions.browse(RESOURCES_PER_PAGE, cursor.as_deref(), Listing::TopLevel)
        });
        let list = list.await.map_err(resource_error)?;
        let resources = list.sessions.into_iter().map(|session| {
            let id = session.session_id;
            let name = if session.title.is_empty() { id.to_string() } else { session.title };
            Resource::new(format!("{RESOURCE_PREFIX}{id}"), name)
                .with_description(format!(
                    "{} messages, last used {:.0}",
                    session.count, session.updated_at
                ))
                .with_mime_type("application/json")
        });
        let mut result = ListResourcesResult::with_all_items(resources.collect());
        result.next_cursor = list.next_cursor;
        Ok(result)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let template =
            ResourceTemplate::new(format!("{RESOURCE_PREFIX}{{sessionId}}"), "transcript")
                .with_description("A session's conversation, as get_transcript gives it")
                .with_mime_type("application/json");
        Ok(ListResourceTemplatesResult::with_all_items(vec![template]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let id = params::session_id(request.uri.trim_start_matches(RESOURCE_PREFIX))
            .map_err(resource_error)?;
        let text = self
            .run(&context, move |sessions| tools::as_text(sessions.transcript(id)?))
            .await
            .map_err(resource_error)?;
        let contents = ResourceContents::text(text.as_str().unwrap_or_default(), request.uri)
            .with_mime_type("application/json");
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}
