//! Runs the calls of one reply side by side, and stores each result as it comes.

use super::{Chat, Decision, Ending, Engine, Event};
use crate::{
    config::Recall,
    context::recall,
    model::Model,
    tools::{Table, Target},
};
use anyhow::{Result, anyhow, bail};
use futures::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use mcp_manager::{CallOptions, Tool};
use serde_json::{Value, json};
use session_core::{
    Message, Role, SessionId, ToolCall,
    limits::{MESSAGE_BYTES, MIB},
    text,
};
use std::{rc::Rc, sync::Arc};
use tokio_util::sync::CancellationToken;

/// The `name` of a result that we wrote because the call did not run.
pub const NOT_RUN: &str = "not_run";
const DELEGATION_DEPTH: usize = 4;
const SESSIONS_LISTED: usize = 20;
const RESULT_BYTES: usize = 4 * MIB;

/// What calls need to know of their chat, which is busy storing their results.
struct Caller {
    session: SessionId,
    /// The agents from the outermost to this one.
    lineage: Vec<String>,
    model: Rc<Model>,
    recall: Recall,
}

/// A result before it is tied to its call, and whether it reports a failure.
type Answer = (Message, bool);

fn said(text: impl Into<String>) -> Answer {
    (Message::bare(Role::Tool, text), false)
}

impl Engine {
    /// Says whether one of the calls ended the session.
    pub(super) async fn run_calls(
        &self,
        chat: &mut Chat,
        table: &Table,
        calls: &[ToolCall],
        cancel: &CancellationToken,
    ) -> Result<bool> {
        let lineage = chat
            .delegated_by
            .iter()
            .cloned()
            .chain(chat.agent.iter().map(|agent| agent.name.clone()))
            .collect();
        let caller =
            &Caller { session: chat.id(), lineage, model: chat.model.clone(), recall: chat.recall };
        let mut running = FuturesUnordered::new();
        for call in calls {
            // Nothing starts until every question is answered, so no output interrupts one.
            let admitted = self.admit(chat, table, call, cancel).await;
            let tool = chat
                .delegated_by
                .first()
                .and(caller.lineage.last())
                .map_or(call.name.clone(), |agent| format!("{agent} › {}", call.name));
            running.push(async move {
                let id = &format!("{}{}", caller.session, call.id);
                self.frontend.show(Event::CallStarted { id, tool: &tool });
                let name = if admitted.is_ok() { &call.name } else { NOT_RUN };
                let ends = matches!(admitted, Ok((Target::EndSession, _)));
                let answer = async {
                    let (target, arguments) = admitted?;
                    self.run(caller, target, arguments, id, cancel).await
                }
                .await;
                let (mut result, failed) = answer.unwrap_or_else(|error| {
                    (Message::bare(Role::Tool, format!("Error: {error:#}")), true)
                });
                self.frontend.show(Event::CallEnded {
                    id,
                    tool: &tool,
                    failed,
                    result: &result.content,
                });
                (result.tool_call_id, result.name) = (Some(call.id.clone()), Some(name.to_owned()));
                (storable(result), ends && !failed)
            });
        }
        let (mut has_ended, mut stored) = (false, Ok(()));
        while let Some((result, ends)) = running.next().await {
            has_ended |= ends;
            // A result that cannot be stored yet stays with the chat, and the others still finish.
            stored = chat.store([result]).await;
        }
        stored.map(|()| has_ended)
    }

    /// The call's target and arguments, if it is well formed, offered and allowed.
    async fn admit<'t>(
        &self,
        chat: &Chat,
        table: &'t Table,
        call: &ToolCall,
        cancel: &CancellationToken,
    ) -> Result<(&'t Target, Value)> {
        let target = table.find(&call.name).ok_or_else(|| {
            let names: Vec<_> = table.offers().map(|offer| offer.name.as_str()).collect();
            anyhow!(
                "there is no tool \"{}\". The tools are: {}",
                text::one_line(&call.name, 80),
                names.join(", ")
            )
        })?;
        let parsed = text::parse_json::<Value>(call.arguments.as_bytes()).ok();
        let unwrapped =
            parsed.as_ref().and_then(|twice| serde_json::from_str(twice.as_str()?).ok());
        let arguments = unwrapped.or(parsed).filter(Value::is_object);
        let arguments = arguments.ok_or_else(|| anyhow!("the call was not run: its arguments are cut off or not a valid JSON object. Send it again."))?;
        let (is_free, reason) = match target {
            Target::Server(tool) => (
                tool.is_auto_approved()
                    || self.memory.always_approved.borrow().contains(&format!("{tool:?}")),
                "",
            ),
            Target::AddNote => {
                (!chat.has_seen_outside, "\nOutside text is in this chat, and a note lasts.")
            }
            _ => (true, ""),
        };
        if !is_free && !self.choices.approves_all && !cancel.is_cancelled() {
            let question =
                format!("{} {}{reason}", call.name, text::printable_json(arguments.to_string()));
            match cancel
                .run_until_cancelled(self.frontend.approve(question, reason.is_empty()))
                .await
                .unwrap_or(Decision::Stop)
            {
                Decision::Yes => {}
                Decision::Always => self.memory.always_approved.borrow_mut().extend(
                    if let Target::Server(tool) = target {
                        Some(format!("{tool:?}"))
                    } else {
                        None
                    },
                ),
                Decision::No => bail!("the user refused this call, so it was not run."),
                Decision::Stop => cancel.cancel(),
                Decision::Nobody => {
                    self.warn_once(format!("{} needs approval, and there is no terminal to ask on; use --yes or autoApprove", call.name));
                    bail!(
                        "the call was refused: it needs the user's approval, and there is no terminal to ask on."
                    )
                }
            }
        }
        Ok((target, arguments))
    }

    async fn run(
        &self,
        caller: &Caller,
        target: &Target,
        arguments: Value,
        id: &str,
        cancel: &CancellationToken,
    ) -> Result<Answer> {
        let cancelled =
            || anyhow!("the user cancelled this call. It may or may not have taken effect.");
        let text = |name: &str| {
            arguments[name]
                .as_str()
                .filter(|text| !text.trim().is_empty())
                .ok_or_else(|| anyhow!("\"{name}\" must be text that is not empty."))
        };
        match target {
            _ if cancel.is_cancelled() => {
                bail!("the user cancelled the turn, so this call was not run.")
            }
            Target::AddNote => {
                self.history
                    .append(
                        caller.session,
                        &[Message::bare(Role::System, text("note")?).stamped(Timestamp::now())],
                    )
                    .await?;
                Ok(said("System note added successfully."))
            }
            Target::EndSession => Ok(said(
                self.history
                    .call("end_session", json!({"sessionId": caller.session}))
                    .await?
                    .text(),
            )),
            Target::ListSessions => {
                let row = |session: session_core::wire::SessionInfo| json!({"sessionId": session.session_id, "title": text::one_line(&session.title, 80), "updatedAt": format!("{:.0}", session.updated_at)});
                Ok(said(
                    Value::from_iter(
                        self.history.sessions(SESSIONS_LISTED, false).await?.into_iter().map(row),
                    )
                    .to_string(),
                ))
            }
            Target::Search => cancel
                .run_until_cancelled(self.search(caller, text("query")?))
                .await
                .ok_or_else(cancelled)?,
            // Not dropped on Ctrl-C: the delegate stops by itself, and stores what it has.
            Target::Delegate(agent) => {
                Box::pin(self.delegate(caller, agent, text("task")?, cancel)).await
            }
            Target::Server(tool) => cancel
                .run_until_cancelled(self.call_server(tool, arguments, id))
                .await
                .ok_or_else(cancelled)?,
        }
    }

    /// The scope is ours to set, whatever else the model passed.
    async fn search(&self, caller: &Caller, query: &str) -> Result<Answer> {
        let session = (caller.recall != Recall::All).then_some(caller.session);
        let hits =
            self.history.search(json!({"query": query, "sessionId": session, "limit": 8})).await?;
        let quotes: String = hits
            .iter()
            .map(|hit| recall::quote(hit, caller.session, hit.content.len() > 2_000))
            .collect();
        let mut answer =
            said(if hits.is_empty() { "No stored message matches.".into() } else { quotes });
        answer.0.outside = hits.iter().any(|hit| recall::is_outside(hit, caller.session));
        Ok(answer)
    }

    async fn call_server(&self, tool: &Tool, arguments: Value, id: &str) -> Result<Answer> {
        let (frontend, id) = (self.frontend.clone(), id.to_owned());
        let mut options = CallOptions::default();
        options.on_progress = Some(Arc::new(move |progress| {
            frontend.show(Event::CallProgress { id: &id, progress: &progress })
        }));
        let result = tool.call_with(arguments, &options).await?;
        let text = result.text();
        let (mut message, _) = said(if result.is_error && !text.starts_with("Error") {
            format!("Error: {text}")
        } else {
            text
        });
        message.outside = true;
        Ok((message, result.is_error))
    }

    async fn delegate(
        &self,
        caller: &Caller,
        name: &str,
        task: &str,
        cancel: &CancellationToken,
    ) -> Result<Answer> {
        if caller.lineage.iter().any(|agent| agent == name) {
            bail!(
                "refused, because it would be a cycle: {} → {name}. Do the task yourself.",
                caller.lineage.join(" → ")
            );
        }
        if caller.lineage.len() > DELEGATION_DEPTH {
            bail!(
                "refused, because delegation is limited to a depth of {DELEGATION_DEPTH}. Do the task yourself."
            );
        }
        let agent = self.config.agent(name)?.clone();
        let model = agent
            .model
            .as_deref()
            .map_or_else(|| Ok(caller.model.clone()), |label| self.model(label))?;
        let mut chat = Chat::start(self, Some(agent), model, Some(caller.session)).await?;
        chat.delegated_by.clone_from(&caller.lineage);
        // A delegate never sees further than the chat that it works for.
        chat.recall = chat.recall.min(caller.recall);
        let outcome = self.turn(&mut chat, vec![Message::bare(Role::User, task)], cancel).await;
        let (mut message, failed) = match outcome.ending {
            Ending::Answered | Ending::SessionEnded => said(outcome.reply),
            Ending::Interrupted => {
                (said(format!("Error: the user cancelled the task. {}", outcome.reply)).0, true)
            }
            Ending::Failed(error) => (said(format!("Error: the agent failed: {error:#}")).0, true),
        };
        (message.outside, message.delegate_session) = (true, Some(chat.id()));
        Ok((message, failed))
    }
}

/// Cuts a result that is too large for one stored message.
fn storable(mut result: Message) -> Message {
    let (whole, mut limit) = (result.content.len(), RESULT_BYTES);
    while result.content.len() > limit + 100
        || result.content.len() > MIB / 2 && result.to_json().len() > MESSAGE_BYTES - 1_024
    {
        limit = limit.min(result.content.len() * 3 / 4);
        result.content = format!(
            "{}\n[... truncated: the result had {whole} bytes ...]",
            text::head(&result.content, limit)
        );
    }
    result
}
