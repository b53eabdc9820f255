//! What all templates write in the same way.

use askama::filters::Safe;
use chatbot_engine::time;
use jiff::{Timestamp, civil::Date};
use session_core::{
    SessionId, Source,
    agents::Program,
    filing::{Filing, PINNED},
    project::ProjectId,
};
use std::ops::Range;

const CHAT_PROGRAMS: [(&str, &str); 6] = [
    ("chatbot", "This chatbot"),
    ("chatgpt", "ChatGPT"),
    ("claude", "Claude"),
    ("open-webui", "Open WebUI"),
    ("aichat", "aichat"),
    ("llm", "llm"),
];

/// `name` is one of those in `icons.html`.
pub(super) fn icon(name: &str) -> Safe<String> {
    Safe(format!(r##"<svg class="icon" aria-hidden="true"><use href="#i-{name}"/></svg>"##))
}

/// Our errors are clauses, as a terminal shows them.
pub(super) fn sentence(clause: &str) -> String {
    let mut sentence = clause.trim().to_owned();
    // A model's or a file's name keeps its spelling.
    let first_word = sentence.split([' ', ',']).next().unwrap_or_default();
    if !first_word.is_empty() && first_word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        sentence[..1].make_ascii_uppercase();
    }
    if !sentence.ends_with(['.', '?', '!']) {
        sentence.push('.');
    }
    sentence
}

pub(super) fn title(title: &str) -> &str {
    if title.trim().is_empty() { "Untitled chat" } else { title }
}

/// Such as "1 chat" and "1,200 chats".
pub(super) fn counted(count: &(impl ToString + ?Sized), one: &str, many: &str) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    format!("{} {}", Vec::from_iter(groups).join(","), if digits == "1" { one } else { many })
}

pub(super) fn day(time: &Timestamp) -> String {
    time::local(*time).strftime("%-d %b %Y").to_string()
}

/// The same for a time as it is stored.
pub(super) fn day_of(text: &str) -> String {
    text.parse().map(|time| day(&time)).unwrap_or_default()
}

pub(super) fn period_of(date: Date, today: Date) -> String {
    match today.duration_since(date).as_hours() / 24 {
        ..=0 => "Today".to_owned(),
        1 => "Yesterday".to_owned(),
        2..=7 => "Previous 7 days".to_owned(),
        _ => date.strftime("%B %Y").to_string(),
    }
}

/// Each program that a chat may come from, with its name for people.
pub(super) fn programs() -> Vec<(&'static str, &'static str)> {
    let agents = Program::ALL.iter().map(|program| (program.source(), program.title()));
    CHAT_PROGRAMS.into_iter().chain(agents).collect()
}

pub(super) fn program(source: &str) -> &str {
    programs().into_iter().find(|(known, _)| *known == source).map_or(source, |(_, name)| name)
}

/// A pin is shown in another way.
pub(super) fn tags(filing: &Filing) -> Vec<&str> {
    filing.tags.iter().map(String::as_str).filter(|tag| *tag != PINNED).collect()
}

pub(super) fn address_of_memories(project: &ProjectId) -> String {
    if *project == ProjectId::NONE { "/memories".to_owned() } else { format!("/p/{project}") }
}

pub(super) fn address_of_session(id: &SessionId) -> String {
    ProjectId::of_part(*id).map_or_else(|| format!("/s/{id}"), |part| address_of_memories(&part))
}

pub(super) fn address_of(source: &Source) -> String {
    let session = address_of_session(&source.session_id);
    if ProjectId::of_part(source.session_id).is_some() {
        session
    } else {
        format!("{session}/{}", source.index)
    }
}

/// It opens with those bytes of the message marked.
pub(super) fn address_of_words(source: &Source, span: &Range<usize>) -> String {
    if span.is_empty() {
        return address_of(source);
    }
    format!("{}?from={}&to={}", address_of(source), span.start, span.end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use jiff::civil::date;

    #[test]
    fn older_chats_are_listed_by_month() {
        let today = date(2026, 3, 1);
        for (day, period) in [(28, "Yesterday"), (22, "Previous 7 days"), (21, "February 2026")] {
            assert_eq!(period_of(date(2026, 2, day), today), period);
        }
        assert_eq!(period_of(date(2026, 3, 2), today), "Today");
    }

    #[test]
    fn a_count_has_its_noun_and_its_thousands() {
        assert_eq!(counted(&1, "chat", "chats"), "1 chat");
        assert_eq!(counted(&1_200_300, "chat", "chats"), "1,200,300 chats");
    }
}
