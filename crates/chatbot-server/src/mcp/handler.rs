//! Answers MCP requests from a user's sessions, whatever transport brought them.

use super::{
    order::PlaceInLine,
    reach::Reach,
    reply_room::RoomClaim,
    resources,
    tool::{Caller, Output, ServedTool},
    tool_set::ToolSet,
};
use crate::{
    error::{Error, Failure, Result, off_thread, on_this_thread},
    sharing::at_low_priority,
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
        MetaObject, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
        ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::Value;
use session_core::{
    SessionId,
    limits::MIB,
    tools::{Effect, GetTranscript, TOOLS_CAPABILITY, TOOLS_VERSION, Tool},
    wire::ErrorCode,
};
use session_recall::Searcher;
use session_store::{Sessions, TokenRole};

/// Where the calls that hold their [`PlaceInLine`] are run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OrderedCalls {
    /// They run one at a time anyway, so another thread would only add its latency.
    OnThisThread,
    /// For a store that runs a runtime of its own, and so cannot be called from ours.
    OffThread,
}

#[derive(Clone)]
pub(crate) struct Handler {
    /// `None` if each HTTP request brings its own.
    sessions: Option<Sessions>,
    searcher: Searcher,
    ordered_calls: OrderedCalls,
    tool_set: ToolSet,
    reach: Reach,
}

impl Handler {
    pub fn for_one_user(
        sessions: Sessions,
        searcher: Searcher,
        ordered_calls: OrderedCalls,
        tool_set: ToolSet,
        reach: Reach,
    ) -> Self {
        Self { sessions: Some(sessions), searcher, ordered_calls, tool_set, reach }
    }

    /// Serves the [`Sessions`] in each HTTP request's extensions.
    pub fn per_request(searcher: Searcher, tool_set: ToolSet) -> Self {
        Self {
            sessions: None,
            searcher,
            ordered_calls: OrderedCalls::OffThread,
            tool_set,
            reach: Reach::All,
        }
    }

    fn tool_set_of(&self, context: &RequestContext<RoleServer>) -> ToolSet {
        let request = context.extensions.get::<http::request::Parts>();
        self.tool_set.narrowed_by(request.and_then(|request| request.uri.query()))
    }

    fn sessions_of(&self, context: &RequestContext<RoleServer>) -> Option<Sessions> {
        if let Some(sessions) = &self.sessions {
            return Some(sessions.clone());
        }
        from_http::<Sessions>(context).cloned()
    }

    /// Does `work` on the caller's sessions, once there is room for a reply of that size. Only then
    /// does it let the next request in line start.
    async fn run<T: Send + 'static>(
        &self,
        context: &RequestContext<RoleServer>,
        size: ReplySize,
        work: impl FnOnce(&Sessions) -> Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let Some(sessions) = self.sessions_of(context) else {
            return Err(Error::Invalid("the request names no user.".into()).into());
        };
        let reach = match context.extensions.get::<http::request::Parts>() {
            Some(request) => Reach::asked_by(request)?,
            None => self.reach.clone(),
        };
        let work = move |sessions: &Sessions| work(&reach.apply_to(sessions)?);
        let claim = from_http::<RoomClaim>(context).cloned();
        let mut is_heavy = false;
        if let Some(claim) = &claim {
            let bytes = size.in_bytes(&sessions, claim).await;
            if bytes > 0 && !claim.reserve(bytes).await {
                return Err(Failure::NoRoom);
            }
            is_heavy = bytes > 0 && claim.follows_heavy_reply();
        }

        let place = PlaceInLine::take(context);
        if place.is_some() && self.ordered_calls == OrderedCalls::OnThisThread {
            return on_this_thread(|| work(&sessions));
        }
        off_thread(move || {
            // The work goes on even if its caller hangs up, and so must these.
            let _held = (place, claim);
            if is_heavy { at_low_priority(|| work(&sessions)) } else { work(&sessions) }
        })
        .await
    }
}

/// How large a reply can be.
enum ReplySize {
    AtMost(usize),
    /// As large as that session.
    Transcript(SessionId),
}

impl ReplySize {
    fn of_transcript(id: Option<&str>) -> Self {
        id.and_then(|id| id.parse().ok()).map_or(Self::AtMost(0), Self::Transcript)
    }

    async fn in_bytes(self, sessions: &Sessions, claim: &RoomClaim) -> usize {
        match self {
            Self::AtMost(bytes) => bytes,
            Self::Transcript(id) => {
                let sessions = sessions.clone();
                let measuring = claim.wait_to_measure().await;
                let measure = move || {
                    let _held = measuring;
                    sessions.size(id)
                };
                let stored = off_thread(measure).await.unwrap_or(0);
                // It is held as text, and again within the response.
                (2 * stored as usize).max(MIB)
            }
        }
    }
}

fn from_http<T: Send + Sync + 'static>(context: &RequestContext<RoleServer>) -> Option<&T> {
    context.extensions.get::<http::request::Parts>()?.extensions.get()
}

fn note_size(context: &RequestContext<RoleServer>, bytes: usize) {
    if let Some(claim) = from_http::<RoomClaim>(context) {
        claim.note_size(bytes);
    }
}

/// Where there are no tokens, the caller owns the sessions.
fn role_of(context: &RequestContext<RoleServer>) -> TokenRole {
    from_http(context).copied().unwrap_or(TokenRole::Owner)
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities =
            ServerCapabilities::builder().enable_tools().enable_resources().build();
        if !self.tool_set.has_resources() {
            capabilities.resources = None;
        }
        let version = rmcp::object!({"version": TOOLS_VERSION});
        capabilities.experimental = Some([(TOOLS_CAPABILITY.to_owned(), version)].into());
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("chatbot-server", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.tool_set.instructions())
    }

    fn get_tool(&self, name: &str) -> Option<model::Tool> {
        self.tool_set.find(name).map(ServedTool::entry)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let role = role_of(&context);
        let tools = self.tool_set_of(&context).tools().iter();
        let allowed = tools.filter(|tool| role >= tool.least_role());
        Ok(ListToolsResult::with_all_items(allowed.map(ServedTool::entry).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tool_set_of(&context).find(&request.name) else {
            let cause = format!("there is no tool {:?}; tools/list names them", request.name);
            return Err(ErrorData::invalid_params(cause, None));
        };
        tracing::debug!("{}", tool.name);
        let role = role_of(&context);
        if role < tool.least_role() {
            let needed = tool.least_role().name();
            return Ok(
                tool_error(&Failure::Role { tool: tool.name, has: role.name(), needed }).into()
            );
        }
        if tool.effect == Effect::Searches {
            PlaceInLine::give_up(&context);
        }

        let given = request.arguments.unwrap_or_default();
        let size = match tool.name {
            GetTranscript::NAME => {
                ReplySize::of_transcript(given.get("sessionId").and_then(Value::as_str))
            }
            _ => ReplySize::AtMost(tool.room_bytes()),
        };
        let searcher = self.searcher.clone();
        let calling = self.run(&context, size, move |sessions| {
            tool.call(&Caller { sessions: sessions.clone(), searcher }, given).map(result_of)
        });
        let result = calling.await.unwrap_or_else(|failure| tool_error(&failure));
        let texts = result.content.iter().filter_map(|block| block.as_text());
        note_size(&context, texts.map(|block| block.text.len()).sum());
        Ok(result.into())
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        if !self.tool_set.has_resources() {
            return Ok(ListResourcesResult::default());
        }
        let cursor = page.and_then(|page| page.cursor);
        let size = ReplySize::AtMost(MIB);
        let listing =
            self.run(&context, size, move |sessions| resources::list(sessions, cursor.as_deref()));
        listing.await.map_err(resource_error)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let templates = self.tool_set.has_resources().then(resources::template);
        Ok(ListResourceTemplatesResult::with_all_items(Vec::from_iter(templates)))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if !self.tool_set.has_resources() {
            return Err(ErrorData::resource_not_found("use the tool read_messages", None));
        }
        let size = ReplySize::of_transcript(Some(resources::session_in(&request.uri)));
        let reading =
            self.run(&context, size, move |sessions| resources::read(sessions, request.uri));
        let result = reading.await.map_err(resource_error)?;
        note_size(&context, usize::MAX);
        Ok(result.into())
    }
}

fn result_of(output: Output) -> CallToolResult {
    match output {
        Output::Text(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
        Output::Structured(value) => CallToolResult::structured(value),
    }
}

/// The text is for people and models, and the code beside it for programs.
fn tool_error(failure: &Failure) -> CallToolResult {
    let mut result = CallToolResult::error(vec![ContentBlock::text(format!("Error: {failure}"))]);
    result.meta = Some(MetaObject(rmcp::object!({ErrorCode::META_KEY: code_of(failure)})));
    result
}

fn code_of(failure: &Failure) -> ErrorCode {
    match failure {
        Failure::Store(Error::NotFound(_)) => ErrorCode::NotFound,
        Failure::Store(Error::UnknownProject(_)) => ErrorCode::UnknownProject,
        Failure::Store(Error::Invalid(_)) | Failure::Role { .. } => ErrorCode::Invalid,
        Failure::Store(Error::ErasedMeanwhile) => ErrorCode::Erased,
        Failure::Store(Error::Damaged { .. }) => ErrorCode::Damaged,
        Failure::Store(Error::Unavailable(_)) | Failure::NoRoom => ErrorCode::Unavailable,
        Failure::Store(_) | Failure::Panicked => ErrorCode::Other,
    }
}

fn resource_error(failure: Failure) -> ErrorData {
    let cause = failure.to_string();
    match failure {
        Failure::Store(Error::NotFound(_)) => ErrorData::resource_not_found(cause, None),
        Failure::Store(Error::Invalid(_)) | Failure::Panicked => {
            ErrorData::invalid_params(cause, None)
        }
        _ => ErrorData::internal_error(cause, None),
    }
}
