//! The work before a model call: waiting for servers, compacting and recalling.

use super::{Chat, Engine, Event};
use crate::{
    config::Recall,
    context::{self, Inputs, Plan, recall},
    model::{ModelEvent, ReplyEnding, Request, Retries},
    tools::Table,
};
use anyhow::{Result, anyhow};
use serde_json::json;
use session_core::{Message, Role, Summary, limits::QUERY_BYTES, text};
use tokio_util::sync::CancellationToken;

/// Below this a chat fits any window, so the provider is not asked for its own.
const SHORT_CHAT_TOKENS: usize = 200;

impl Engine {
    /// Waits for the chat's servers that are still connecting, and names those that are missing.
    pub async fn await_servers(&self, chat: &Chat) {
        let servers = self.servers_of(chat);
        let pending = servers.iter().filter(|server| self.servers.get_tools(server).is_empty());
        let waits = pending.map(async |server| {
            self.frontend.show(Event::Waiting("connecting to MCP servers"));
            self.servers.wait_until_ready(server).await
        });
        for error in futures::future::join_all(waits).await.into_iter().filter_map(Result::err) {
            self.warn_once(format!("going on without its tools until it is up: {error}"));
        }
        servers
            .iter()
            .filter_map(|server| self.servers.warning(server))
            .for_each(|warning| self.warn_once(warning.to_string()));
    }

    /// Brings the view up to date, and measures it.
    pub async fn plan(&self, chat: &mut Chat) -> Result<(Plan, Table)> {
        chat.sync().await?;
        let entries = chat.view.messages.iter().chain(&chat.view.notes).chain(&chat.view.summary);
        let is_short = entries
            .take(SHORT_CHAT_TOKENS)
            .map(|entry| context::tokens::of_message(&entry.message))
            .sum::<usize>()
            <= SHORT_CHAT_TOKENS;
        if !is_short || !self.servers_of(chat).is_empty() || chat.agent.is_some() {
            chat.model.ask_for_window().await;
        }
        chat.fill().await?;
        let table = self.table(chat);
        if table.left_out > 0 {
            self.warn_once(format!("{} tools are left out, past the limit of 128 or the window; choose some with priority_tools or an agent", table.left_out));
        }
        let plan = Plan::new(Inputs {
            view: &chat.view,
            system: chat.agent.as_ref().and_then(|agent| agent.system.as_deref()),
            tools: table.offers().filter(|_| chat.model.takes_tools()).cloned().collect(),
            budget: chat.budget(),
            recalls: chat.recall != Recall::Off,
            today: crate::clock::local(jiff::Timestamp::now()).date(),
        });
        if plan.notes_left_out > 0 {
            self.warn_once("the system notes pass their share of the window, so only the newest are sent; drop some with /notes".into());
        }
        Ok((plan, table))
    }

    /// Folds all but the newest `keep` tokens of turns into the summary. Says whether there was any to fold.
    pub async fn compact(
        &self,
        chat: &mut Chat,
        plan: &Plan,
        keep: usize,
        cancel: &CancellationToken,
    ) -> Result<bool> {
        let Some(fold) = plan.fold(&chat.view, keep) else { return Ok(false) };
        self.frontend.show(Event::Waiting("summarising older turns"));
        let mut summary = Message::bare(
            Role::System,
            chat.view.summary.as_ref().map_or("", |summary| &summary.message.content),
        );
        for part in &fold.parts {
            let (prompt, estimated_tokens) = fold.prompt(&summary.content, part);
            let mut request = Request::new(&prompt, &chat.sampling);
            request.estimated_tokens = estimated_tokens;
            request.retries = Retries::Never;
            let frontend = &*self.frontend;
            let mut on_event = |event| {
                if let ModelEvent::Warning(text) = event {
                    frontend.show(Event::Warning(&text))
                }
            };
            let reply = chat.model.complete(&request, &mut on_event, cancel).await;
            match reply.ending {
                ReplyEnding::Finished if !reply.text.trim().is_empty() => {
                    summary.content = reply.text.trim().to_owned()
                }
                ReplyEnding::Finished => return Err(anyhow!("the model wrote no summary")),
                ReplyEnding::Failed(error) => return Err(error.into()),
                _ => return Err(anyhow!("interrupted")),
            }
            reply
                .usage
                .into_iter()
                .for_each(|usage| *summary.usage.get_or_insert_default() += usage);
        }
        summary.summary = Some(Summary { first_kept: fold.first_kept });
        summary.model = Some(chat.model.label().to_owned());
        summary.outside = fold.is_outside;
        chat.store([summary]).await?;
        self.frontend
            .show(Event::Notice("Older turns were folded into a summary. They are still stored."));
        Ok(true)
    }

    /// Looks for stored messages that match the latest user message and are out of view.
    pub(super) async fn recall(&self, chat: &Chat, plan: &Plan) -> recall::Recalled {
        let first = plan.first_index().unwrap_or(0);
        let all_in_view = chat.view.start == 0
            && chat.view.messages.first().is_none_or(|entry| entry.index >= first);
        let asked = chat
            .view
            .messages
            .iter()
            .rfind(|entry| entry.message.role == Role::User)
            .map(|entry| entry.message.content.trim());
        let query = text::head(asked.unwrap_or_default(), QUERY_BYTES);
        if query.is_empty()
            || chat.recall == Recall::Off
            || chat.recall == Recall::Session && all_in_view
        {
            return recall::Recalled::default();
        }
        let session = (chat.recall == Recall::Session).then(|| chat.id());
        let arguments = json!({"query": query, "sessionId": session, "limit": recall::HITS, "outOfView": format!("{}:{first}", chat.id())});
        let hits = self
            .history
            .search(arguments)
            .await
            .inspect_err(|error| self.warn_once(format!("going on without recall: {error}")));
        recall::choose(hits.unwrap_or_default(), chat.id(), chat.budget().recall())
    }
}
