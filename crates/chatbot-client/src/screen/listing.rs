//! Sessions, messages, hits and servers as lines of text, for subcommands and slash commands alike.

use super::{Screen, Style};
use crate::context::span;
use jiff::Timestamp;
use mcp_manager::Health;
use session_core::{
    Entry, Role, text, view,
    wire::{Hit, SessionInfo},
};
use std::collections::BTreeMap;

pub fn short_id(id: session_core::SessionId) -> String {
    id.to_string()[..8].to_owned()
}

fn local_time(time: Timestamp) -> String {
    crate::clock::local(time).strftime("%Y-%m-%d %H:%M").to_string()
}

/// The title, the age and the length.
pub fn describe(session: &SessionInfo) -> String {
    let age = Timestamp::now().duration_since(session.updated_at);
    let age = if age.as_mins() < 1 { "just now".into() } else { format!("{} ago", span(age)) };
    let title = if session.title.is_empty() {
        "(untitled)".into()
    } else {
        text::one_line(&session.title, 60)
    };
    format!("{title}  ({age}, {} messages)", session.count)
}

impl Screen {
    pub fn list_sessions(&self, sessions: &[SessionInfo]) {
        if sessions.is_empty() {
            self.notice("There are no sessions yet.");
        }
        for session in sessions {
            // Any start of an id will do, and on a screen the title needs the room.
            let id = if super::terminal::is_screen(&std::io::stdout()) {
                short_id(session.session_id)
            } else {
                session.session_id.to_string()
            };
            self.print(&[
                (&id, Style::DIM),
                ("  ", Style::PLAIN),
                (&describe(session), Style::PLAIN),
            ]);
        }
    }

    /// Shows the conversation in the last `turns` turns or, if `everything`, all that is stored.
    pub fn list_messages(&self, entries: Vec<Entry>, turns: usize, everything: bool) {
        let retracted = view::retracted(&entries);
        let entries = if everything { entries } else { view::plain(entries) };
        let start = entries
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, entry)| entry.message.role == Role::User)
            .nth(turns.saturating_sub(1));
        for entry in &entries[start.map_or(0, |(at, _)| at)..] {
            let message = &entry.message;
            let kind = match message.role {
                _ if message.summary.is_some() => "summary",
                Role::System if message.is_note() => "note",
                role => message.name.as_deref().unwrap_or(role.as_str()),
            };
            let marks = [
                (message.incomplete, ", incomplete"),
                (message.forgotten, ", erased"),
                (retracted.contains(entry.key().as_ref()), ", retracted"),
            ];
            let marks: String =
                marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark).collect();
            let time =
                message.time().map(|time| format!(", {}", local_time(time))).unwrap_or_default();
            let style = if message.role == Role::User { Style::GREEN } else { Style::BLUE };
            self.print(&[
                (&text::one_line(kind, 70), style.and(Style::BOLD)),
                (&format!("  #{}{time}{marks}", entry.index), Style::DIM),
            ]);
            match message.role {
                _ if message.content.is_empty() => {}
                Role::Assistant => self.print_markdown(&message.content),
                _ => self.say(&message.content),
            }
            let files = message.attachments.iter().map(|file| format!("attached: {}", file.name));
            let calls = message
                .tool_calls
                .iter()
                .map(|call| format!("calls {} {}", call.name, call.arguments));
            let links = message.delegate_session.map(|id| format!("worked out in session {id}"));
            let retraction = (!message.retracts.is_empty())
                .then(|| format!("retracts {} messages", message.retracts.len()));
            files
                .chain(calls)
                .chain(links)
                .chain(retraction)
                .for_each(|line| self.print(&[(&line, Style::DIM)]));
            self.say("");
        }
    }

    pub fn list_hits(&self, hits: &[Hit], in_chat: bool) {
        if hits.is_empty() {
            self.notice("Nothing matches.");
        }
        for hit in hits {
            let time = hit.created_at.parse().map_or_else(|_| hit.created_at.clone(), local_time);
            let speaker = hit.name.as_deref().unwrap_or(hit.role.as_str());
            self.print(&[
                (&text::one_line(&hit.title, 60), Style::BOLD),
                (&format!(" · {time} · {}", text::one_line(speaker, 40)), Style::DIM),
            ]);
            let snippet = format!("  {}", text::one_line(&hit.snippet, 400));
            let parts = snippet
                .split(['«', '»'])
                .zip([Style::PLAIN, Style::BOLD.and(Style::YELLOW)].into_iter().cycle());
            self.print(&parts.collect::<Vec<_>>());
            let opens_it = match in_chat {
                true => format!("  #{}, in /resume {}", hit.index, short_id(hit.session_id)),
                false => format!("  chatbot-client show {} --from {}", hit.session_id, hit.index),
            };
            self.print(&[(&opens_it, Style::DIM)]);
        }
    }

    pub fn list_health(&self, health: &BTreeMap<String, Health>) {
        for (server, health) in health {
            let state = if health.healthy {
                (&*format!("healthy, {} tools", health.tools), Style::GREEN)
            } else {
                ("not healthy", Style::RED)
            };
            self.print(&[(server, Style::BOLD), (": ", Style::PLAIN), state]);
            health.error.iter().for_each(|error| self.say(&format!("  {error}")));
        }
    }

    /// A name and the start of what it does.
    pub fn list_item(&self, name: &str, description: &str) {
        self.print(&[
            (&format!("  {name:<26}"), Style::CYAN),
            (&format!(" {}", text::one_line(description, 110)), Style::PLAIN),
        ]);
    }
}
