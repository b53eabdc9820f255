//! What Claude has noted about its user, and about each of their projects.
//!
//! A model wrote it, so none of it becomes a memory by itself. Each text is kept as a chat, and its
//! sentences wait among that chat's noticed facts.

use super::{
    conversation::{SourceFile, new_message, project_of},
    fields::Fields,
};
use crate::{error::Error, loader::Loader};
use session_core::{
    Role, SessionId, Source, conversation::Conversation, noticing::Fact, project::ProjectId,
};

const TITLE: &str = "What Claude remembered";
const SPEAKER: &str = "Claude's memory";
const MOST_FACTS: usize = 500;
/// What ends earlier, such as "Dr.", is no sentence.
const SHORTEST_SENTENCE: usize = 20;

pub(super) fn are_in(fields: &Fields) -> bool {
    fields.has("conversations_memory") || fields.has("project_memories")
}

pub(super) fn read(fields: &Fields, source: SourceFile, loader: &mut Loader) -> Result<(), Error> {
    offer(&fields.text(&["conversations_memory"]).unwrap_or_default(), None, source, loader)?;
    for (own_id, text) in fields.value(&["project_memories"]).as_object().into_iter().flatten() {
        offer(
            text.as_str().unwrap_or_default(),
            Some(project_of("claude", own_id)),
            source,
            loader,
        )?;
    }
    Ok(())
}

fn offer(
    text: &str,
    project: Option<ProjectId>,
    source: SourceFile,
    loader: &mut Loader,
) -> Result<(), Error> {
    if text.trim().is_empty() {
        return Ok(());
    }
    let own_project = project.map(String::from).unwrap_or_default();
    let id = SessionId::derived_from(&format!("claude:memories:{own_project}:{text}"));
    let message_id = id.to_string();
    let mut message =
        new_message(Role::Assistant, text.to_owned(), Some(&message_id), Some(source.modified));
    message.name = Some(SPEAKER.to_owned());
    let mut chat = Conversation {
        title: Some(TITLE.to_owned()),
        messages: vec![message],
        ..Conversation::new(id, source.modified)
    };
    chat.filing.project_id = project;

    let mut facts =
        Conversation { parent: Some(id), ..Conversation::new(id.facts(), source.modified) };
    facts.filing.project_id = project;
    for sentence in sentences(text).into_iter().take(MOST_FACTS) {
        let fact = Fact {
            fact: sentence.replace("**", ""),
            quote: sentence.to_owned(),
            ..Fact::default()
        };
        let Some((mut message, span)) = fact.message().zip(fact.span_in(text)) else { continue };
        message.id = Some(Fact::id_from(SessionId::derived_from(&format!("{id}{sentence}"))));
        message.created_at = Some(source.modified.to_string());
        message.derived_from.push(Source::new(id, 0));
        message.set_source_id(&message_id);
        message.set_source_span(span);
        facts.messages.push(message);
    }
    loader.report.offered_memories += facts.messages.len() as u64;
    loader.load_from("claude", chat)?;
    loader.load(facts)
}

/// Without the headings.
fn sentences(text: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    for line in text.lines().map(str::trim) {
        if line.starts_with('#') || (line.starts_with('*') && line.ends_with('*')) {
            continue;
        }
        let mut rest = line.strip_prefix("- ").unwrap_or(line);
        while let Some((end, _)) = rest.match_indices(". ").find(|(end, _)| {
            let last_word = rest[..*end].rsplit(' ').next().unwrap_or_default();
            let is_title = last_word.len() < 4 && last_word.starts_with(char::is_uppercase);
            *end >= SHORTEST_SENTENCE
                && !is_title
                && rest[end + 2..].starts_with(char::is_uppercase)
        }) {
            sentences.push(&rest[..=end]);
            rest = &rest[end + 2..];
        }
        sentences.extend(Some(rest).filter(|rest| !rest.is_empty()));
    }
    sentences
}
