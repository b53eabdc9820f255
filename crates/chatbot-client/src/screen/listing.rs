//! Sessions, messages, hits and servers as lines of text, for subcommands and slash commands alike.

use super::{advice, output::Screen, spans::Style, terminal};
use chatbot_engine::{Advice, Branch, Notice, as_tree, time};
use jiff::Timestamp;
use mcp_manager::Health;
use session_core::{
    Citation, Entry, Message, Role,
    filing::FiledSession,
    text, view,
    wire::{Hit, SessionInfo},
};
use std::collections::{BTreeMap, HashSet};

const DEEPEST_INDENT: usize = 8;

/// How much of a transcript is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Conversation,
    /// Also tool traffic, summaries and what was undone.
    Everything,
}

/// Where the user is, which decides how they can open a hit.
#[derive(Clone, Copy)]
pub enum Place {
    Chat,
    Shell,
}

/// The title, the age and the length.
pub fn describe(session: &SessionInfo) -> String {
    let title = match session.title.as_str() {
        "" => "(untitled)".to_owned(),
        title => text::one_line(title, 60),
    };
    let age = Timestamp::now().duration_since(session.updated_at);
    let count = messages_in_words(session.count);
    if age.as_mins() < 1 {
        format!("{title}  (just now, {count})")
    } else {
        format!("{title}  ({} ago, {count})", time::in_words(age))
    }
}

fn messages_in_words(count: u64) -> String {
    if count == 1 { "1 message".to_owned() } else { format!("{count} messages") }
}

/// Numbered, since a reply may refer to them as [1], [2] and so on.
pub(super) fn source_lines(citations: &[Citation]) -> Vec<String> {
    let mut lines = Vec::new();
    for (number, Citation { url, title }) in (1..).zip(citations) {
        let source = format!("{} {url}", title.as_deref().unwrap_or_default());
        lines.push(format!("[{number}] {}", text::one_line(&source, 2_400)));
    }
    lines
}

impl Screen {
    pub fn list_sessions(&self, sessions: Vec<FiledSession>) {
        if sessions.is_empty() {
            self.notice("There are no sessions yet.");
        }
        // Any start of an id will do, and on a screen the title needs the room.
        let shortens_ids = terminal::is_screen(&std::io::stdout());
        for branch in as_tree(sessions) {
            let id = branch.session.info.session_id;
            self.print_branch(&if shortens_ids { id.short() } else { id.to_string() }, &branch);
        }
    }

    pub fn print_branch(&self, label: &str, branch: &Branch) {
        let FiledSession { info, filing, last_author, project_name } = &branch.session;
        let mut line = "  ".repeat(branch.depth.clamp(1, DEEPEST_INDENT));
        let mut details = String::new();
        if branch.depth > 0 {
            line += "└ ";
            details += &format!("  from #{}", filing.forked_at.unwrap_or_default());
        }
        line += &describe(info);
        if let Some(author) = last_author {
            details += &format!("  last by {}", text::one_line(author, 40));
        }
        if let Some(name) = project_name {
            details += &format!("  in {}", text::one_line(name, 80));
        }
        if filing.is_private() {
            details += "  private";
        }
        for origin in filing.source.iter().chain(&filing.folder) {
            details += &format!("  {}", text::one_line(origin, 80));
        }
        for tag in &filing.tags {
            details += &format!("  #{tag}");
        }
        self.print(&[(label, Style::DIM), (&line, Style::PLAIN), (&details, Style::DIM)]);
    }

    /// On stderr, since stdout may be for the reply alone.
    pub(super) fn show_added(&self, entries: &[Entry]) {
        for Entry { message, .. } in entries {
            let speaker = text::one_line(speaker_of(message), 70);
            self.notice(&format!(
                "Meanwhile, {speaker}: {}",
                text::one_line(&message.content, 2_000)
            ));
        }
    }

    /// Shows the last `turns` turns.
    pub fn list_messages(&self, mut entries: Vec<Entry>, turns: usize, detail: Detail) {
        let retracted = view::retracted(&entries);
        if detail == Detail::Conversation {
            entries = view::plain(entries);
        }
        for entry in last_turns(&entries, turns) {
            self.print_heading(entry, &retracted);
            self.print_content(&entry.message);
            let searches = entry
                .message
                .searches
                .iter()
                .map(|search| text::one_line(&search.to_string(), 600));
            let sources = source_lines(&entry.message.citations);
            for line in footnotes(&entry.message).into_iter().chain(searches).chain(sources) {
                self.print(&[(&line, Style::DIM)]);
            }
            self.say("");
        }
    }

    fn print_heading(&self, entry: &Entry, retracted: &HashSet<String>) {
        let message = &entry.message;
        let mut details = format!("  #{}", entry.index);
        if let Some(time) = message.time() {
            details += &format!(", {}", local_time(time));
        }
        if message.incomplete {
            details += ", incomplete";
        }
        if message.forgotten {
            details += ", erased";
        }
        if retracted.contains(entry.key().as_ref()) {
            details += ", retracted";
        }

        let speaker = text::one_line(speaker_of(message), 70);
        let colour = if message.role == Role::User { Style::GREEN } else { Style::BLUE };
        self.print(&[(&speaker, colour.and(Style::BOLD)), (&details, Style::DIM)]);
    }

    fn print_content(&self, message: &Message) {
        if message.content.is_empty() {
            return;
        }
        if message.role == Role::Assistant {
            self.print_markdown(&message.content);
        } else {
            self.print_verbatim(&message.content);
        }
    }

    pub fn list_hits(&self, hits: &[Hit], place: Place) {
        if hits.is_empty() {
            self.notice("Nothing matches.");
        }
        for hit in hits {
            let title = text::one_line(&hit.title, 60);
            let time = hit.created_at.parse().map_or_else(|_| hit.created_at.clone(), local_time);
            let speaker = text::one_line(hit.name.as_deref().unwrap_or(hit.role.as_str()), 40);
            self.print(&[(&title, Style::BOLD), (&format!(" · {time} · {speaker}"), Style::DIM)]);
            self.print_snippet(&hit.snippet);

            let Hit { session_id, index, .. } = hit;
            let way_to_open = match place {
                Place::Chat => format!("  #{index}, in /resume {}", session_id.short()),
                Place::Shell => format!("  chatbot-client show {session_id} --from {index}"),
            };
            self.print(&[(&way_to_open, Style::DIM)]);
        }
    }

    /// The marks around matching words become colour.
    fn print_snippet(&self, snippet: &str) {
        let line = format!("  {}", text::one_line(snippet, 400));
        let alternating = [Style::PLAIN, Style::BOLD.and(Style::YELLOW)].into_iter().cycle();
        let parts: Vec<(&str, Style)> = line.split(['«', '»']).zip(alternating).collect();
        self.print(&parts);
    }

    pub fn notice_no_servers(&self) {
        self.notice("No MCP server is enabled. Add one with `chatbot-client mcp add`.");
    }

    pub fn list_health(&self, servers: &BTreeMap<String, Health>) {
        for (server, health) in servers {
            let healthy = format!("healthy, {} tools", health.tools);
            let state = if health.healthy {
                (healthy.as_str(), Style::GREEN)
            } else {
                ("not healthy", Style::RED)
            };
            self.print(&[(server, Style::BOLD), (": ", Style::PLAIN), state]);
            if let Some(error) = &health.error {
                let login = health.needs_login.then(|| Advice::LogIn { server: server.clone() });
                self.say(&format!("  {}", advice::word(Notice::new(error, login))));
            }
        }
    }

    /// A name and the start of what it does.
    pub fn list_item(&self, name: &str, description: &str) {
        let name = format!("  {name:<26}");
        let description = format!(" {}", text::one_line(description, 110));
        self.print(&[(&name, Style::CYAN), (&description, Style::PLAIN)]);
    }
}

fn local_time(time: Timestamp) -> String {
    time::local(time).strftime("%Y-%m-%d %H:%M").to_string()
}

fn last_turns(entries: &[Entry], turns: usize) -> &[Entry] {
    let mut seen = 0;
    for (place, entry) in entries.iter().enumerate().rev() {
        if entry.message.role == Role::User {
            seen += 1;
            if seen >= turns {
                return &entries[place..];
            }
        }
    }
    entries
}

fn speaker_of(message: &Message) -> &str {
    if message.summary.is_some() {
        "summary"
    } else if message.is_note() {
        "note"
    } else {
        message.speaker().unwrap_or(message.role.as_str())
    }
}

/// What a message holds beside its text.
fn footnotes(message: &Message) -> Vec<String> {
    let mut lines = Vec::new();
    for file in &message.attachments {
        lines.push(format!("attached: {}", file.name));
    }
    for call in &message.tool_calls {
        lines.push(format!("calls {} {}", call.name, call.arguments));
    }
    if let Some(id) = message.delegate_session {
        lines.push(format!("worked out in session {id}"));
    }
    if !message.retracts.is_empty() {
        lines.push(format!("retracts {}", messages_in_words(message.retracts.len() as u64)));
    }
    lines
}
