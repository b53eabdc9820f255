//! The subcommands that work on stored sessions.

use super::{App, args::StoredCommand};
use crate::{history::History, screen::listing};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;
use session_core::{
    Message, SessionId, view,
    wire::{Appended, Page},
};
use session_transfer::{Archive, ArchiveError, Header};
use tokio::{runtime::Handle, task::spawn_blocking};

pub(super) async fn run(app: &App, history: &History, command: StoredCommand) -> Result<u8> {
    let (screen, json) = (&app.screen, app.common.json);
    let archive = OverMcp(history.clone(), Handle::current());
    match command {
        StoredCommand::Sessions { limit, all } => {
            let sessions = history.sessions(limit.map_or(usize::MAX, usize::from), all).await?;
            if json { screen.print_json(&sessions) } else { screen.list_sessions(&sessions) }
        }
        StoredCommand::Show { id, from, all } => {
            let entries = history.read_rest(history.find(&id).await?, from).await?;
            match json {
                true => screen.print_json(&if all { entries } else { view::plain(entries) }),
                false => screen.list_messages(entries, usize::MAX, all),
            }
        }
        StoredCommand::Search { query, limit, since, until } => {
            let hits = history.search(json!({"query": query.join(" "), "limit": limit, "since": since, "until": until})).await?;
            if json { screen.print_json(&hits) } else { screen.list_hits(&hits, false) }
        }
        StoredCommand::Export { id, format } => {
            let sessions = match id {
                Some(name) => {
                    vec![history.context(history.find(&name).await?, 1, Some(0)).await?.session]
                }
                None => history.sessions(usize::MAX, true).await?,
            };
            spawn_blocking(move || {
                session_transfer::export(&archive, sessions, format, std::io::stdout().lock())
            })
            .await??;
        }
        StoredCommand::Import { path } => {
            let style = ProgressStyle::with_template("Importing {wide_bar} {percent}%")?;
            let bar = if app.common.quiet {
                ProgressBar::hidden()
            } else {
                ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear)
            };
            let progress = move |done, total| {
                bar.set_length(total);
                bar.set_position(done);
            };
            let report =
                spawn_blocking(move || session_transfer::import(&path, &archive, &progress))
                    .await??;
            screen.say(&report.to_string());
        }
        StoredCommand::Delete { id: name } => {
            let id = history.find(&name).await?;
            // A whole id is meant; a part of a title may have found the wrong one.
            if name.parse::<SessionId>().is_err()
                && !app.common.yes
                && let Ok(found) = history.context(id, 1, Some(0)).await
                && screen
                    .confirm(&format!("Delete {} for good?", listing::describe(&found.session)))
                    .await
                    == Some(false)
            {
                return Ok(super::FAILED);
            }
            history.call("delete_session", json!({"sessionId": id})).await?;
            screen.notice(&format!("Deleted {id}."));
        }
    }
    Ok(0)
}

/// The transcript server as an archive, for use from a thread that may block.
struct OverMcp(History, Handle);

impl OverMcp {
    fn count(&self, tool: &str, arguments: serde_json::Value) -> Result<u64, ArchiveError> {
        Ok(self.1.block_on(self.0.ask::<Appended>(tool, arguments))?.count)
    }
}

impl Archive for OverMcp {
    fn begin(&self, header: &Header) -> Result<u64, ArchiveError> {
        let Header { id, title, agent, parent, created_at, updated_at } = header;
        self.count("import_session", json!({"id": id, "title": title, "agent": agent, "parent": parent, "createdAt": created_at, "updatedAt": updated_at}))
    }

    fn add(&self, header: &Header, messages: Vec<Message>) -> Result<u64, ArchiveError> {
        self.count(
            "append_messages",
            json!({"sessionId": header.id, "messages": messages, "usedAt": header.updated_at}),
        )
    }

    fn page(&self, id: SessionId, from: u64) -> Result<Page, ArchiveError> {
        Ok(self.1.block_on(self.0.read(id, from, None))?)
    }
}
