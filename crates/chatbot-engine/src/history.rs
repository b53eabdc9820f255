//! The transcript server's tools, typed. The client knows the store through these alone.

use anyhow::{Context as _, Result, anyhow, bail};
use mcp_manager::{CallOptions, Content, ServerConfig, SessionManager, ToolResult, Trouble};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use session_core::{
    Entry, Message, SessionId,
    limits::MESSAGE_BYTES,
    text,
    wire::{Appended, Context, Hit, Hits, Page, SessionInfo, SessionList, SessionRef},
};
use std::time::Duration;

pub const SERVER_NAME: &str = "transcripts";
/// A first search indexes the whole store, and a fork copies a whole session.
const ANSWER_TIME: Duration = Duration::from_secs(3_600);
const SLOW_TOOLS: [&str; 4] =
    ["search_messages", "fork_session", "forget_message", "delete_session"];
/// Only these may be sent again when their answer is lost. Appends carry ids.
const REPEATABLE: [&str; 7] = [
    "append_messages",
    "import_session",
    "read_messages",
    "read_context",
    "browse_sessions",
    "search_messages",
    "end_session",
];
const REPEATS: u32 = 4;

/// The server understood the call and said no, so repeating it will not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl Refusal {
    pub fn is_not_found(error: &anyhow::Error) -> bool {
        error.downcast_ref::<Self>().is_some_and(|refusal| refusal.0.ends_with("not found."))
    }
}

#[derive(Clone)]
pub struct History(SessionManager);

impl History {
    pub fn start(server: ServerConfig) -> Self {
        Self(SessionManager::initialize([server]))
    }

    pub async fn close(&self) {
        self.0.close().await;
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<ToolResult> {
        let mut options = CallOptions::default();
        options.timeout =
            Some(if SLOW_TOOLS.contains(&tool) { ANSWER_TIME } else { Duration::from_secs(120) });
        let mut repeats = if REPEATABLE.contains(&tool) { 0..REPEATS } else { 0..0 };
        loop {
            let outcome = async {
                self.0.tool(SERVER_NAME, tool).await?.call_with(arguments.clone(), &options).await
            }
            .await;
            let (may_pass, error) = match outcome {
                Ok(result) if !result.is_error => return Ok(result),
                Ok(result) => {
                    let cause = result.text().trim_start_matches("Error: ").to_owned();
                    if !cause.starts_with(session_core::wire::UNAVAILABLE) {
                        return Err(Refusal(cause).into());
                    }
                    (true, anyhow!(cause))
                }
                Err(error) => match error.trouble {
                    Trouble::LoginRequired => bail!(
                        "the transcript server refused our token; set CHATBOT_TOKEN to one from `chatbot-server token add`"
                    ),
                    Trouble::UnknownTool { name, .. } => bail!(
                        "the transcript server has no tool {name}; give --server a chatbot-server of this release or later"
                    ),
                    trouble => (
                        matches!(trouble, Trouble::Lost(_)),
                        anyhow!("the transcript server failed: {trouble}"),
                    ),
                },
            };
            let Some(repeat) = repeats.next().filter(|_| may_pass) else { return Err(error) };
            tracing::debug!("repeating {tool}: {error}");
            tokio::time::sleep(Duration::from_millis(50 * 3_u64.pow(repeat))).await;
        }
    }

    pub async fn ask<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<T> {
        let read = match &self.call(tool, arguments).await?.content[..] {
            [Content::Text(json)] => serde_json::from_str(json),
            _ => Err(serde::de::Error::custom("it is not one text")),
        };
        read.with_context(|| {
            format!("the transcript server's answer to {tool} has an unknown form")
        })
    }

    pub async fn create(
        &self,
        agent: Option<&str>,
        parent: Option<SessionId>,
    ) -> Result<SessionId> {
        Ok(self
            .call("start_session", json!({"agent": agent, "parent": parent}))
            .await?
            .text()
            .parse()?)
    }

    pub async fn append(&self, id: SessionId, messages: &[Message]) -> Result<u64> {
        Ok(self
            .ask::<Appended>("append_messages", json!({"sessionId": id, "messages": messages}))
            .await?
            .count)
    }

    pub async fn read(&self, id: SessionId, from: u64, limit: Option<u64>) -> Result<Page> {
        self.ask(
            "read_messages",
            json!({"sessionId": id, "from": from, "limit": limit, "maxBytes": MESSAGE_BYTES}),
        )
        .await
    }

    /// Everything from `from` on.
    pub async fn read_rest(&self, id: SessionId, mut from: u64) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        loop {
            let page = self.read(id, from, None).await?;
            from = page.messages.last().map_or(page.count, |last| last.index + 1);
            entries.extend(page.messages);
            if from >= page.count {
                return Ok(entries);
            }
        }
    }

    pub async fn context(
        &self,
        id: SessionId,
        max_bytes: usize,
        before: Option<u64>,
    ) -> Result<Context> {
        self.ask(
            "read_context",
            json!({"sessionId": id, "maxBytes": max_bytes, "before": before, "textOnly": true}),
        )
        .await
    }

    /// Up to `limit` sessions, last used first.
    pub async fn sessions(&self, limit: usize, delegated: bool) -> Result<Vec<SessionInfo>> {
        let (mut sessions, mut cursor) = (Vec::new(), None);
        loop {
            let arguments = json!({"limit": (limit - sessions.len()).min(1_000), "cursor": cursor, "delegated": delegated});
            let page: SessionList = self.ask("browse_sessions", arguments).await?;
            sessions.extend(page.sessions);
            cursor = page.next_cursor;
            if cursor.is_none() || sessions.len() >= limit {
                return Ok(sessions);
            }
        }
    }

    /// The last used session in which anything was said.
    pub async fn last_session(&self) -> Result<Option<SessionInfo>> {
        for limit in [4, usize::MAX] {
            let found = self
                .sessions(limit, false)
                .await?
                .into_iter()
                .find(|session| session.count > 0 || session.damage.is_some());
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// The one session that an id, the start of an id, or a title names.
    pub async fn find(&self, name: &str) -> Result<SessionId> {
        let name = name.trim();
        if let Ok(id) = name.parse() {
            match self.read(id, 0, Some(0)).await {
                Err(error) if Refusal::is_not_found(&error) => {}
                // A damaged session is found; what is then done with it reports the damage.
                Err(error) if !error.is::<Refusal>() => return Err(error),
                _ => return Ok(id),
            }
        }
        choose(name, &self.sessions(usize::MAX, true).await?)
    }

    pub async fn search(&self, arguments: Value) -> Result<Vec<Hit>> {
        Ok(self.ask::<Hits>("search_messages", arguments).await?.hits)
    }

    pub async fn fork(&self, id: SessionId, count: Option<u64>) -> Result<SessionId> {
        Ok(self
            .ask::<SessionRef>("fork_session", json!({"sessionId": id, "count": count}))
            .await?
            .session_id)
    }
}

fn choose(name: &str, sessions: &[SessionInfo]) -> Result<SessionId> {
    let wanted = name.to_lowercase();
    let by_id = |session: &SessionInfo| session.session_id.to_string().starts_with(&wanted);
    let title = |session: &SessionInfo| {
        session.parent.map_or_else(|| session.title.to_lowercase(), |_| String::new())
    };
    let mut matches: Vec<_> =
        sessions.iter().filter(|session| by_id(session) || title(session) == wanted).collect();
    if matches.is_empty() {
        matches = sessions.iter().filter(|session| title(session).contains(&wanted)).collect();
    }
    let listed = |sessions: &mut dyn Iterator<Item = &SessionInfo>| -> String {
        sessions
            .take(10)
            .map(|session| {
                format!("\n  {}  {}", session.session_id, text::one_line(&session.title, 60))
            })
            .collect()
    };
    match matches[..] {
        [only] if !wanted.is_empty() => Ok(only.session_id),
        [] if sessions.is_empty() => {
            bail!("{} There are no sessions yet.", session_core::wire::not_found(name))
        }
        [] => bail!(
            "{} No title matches either. The latest sessions are:{}",
            session_core::wire::not_found(name),
            listed(&mut sessions.iter())
        ),
        _ => bail!(
            "\"{name}\" matches {} sessions; choose one by its id:{}",
            matches.len(),
            listed(&mut matches.iter().copied())
        ),
    }
}
