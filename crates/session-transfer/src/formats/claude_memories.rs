//! What Claude has noted about its user, and about each of their projects.
//!
//! A model wrote it, so none of it becomes a memory by itself. Each sentence is kept as a message of
//! a chat, and waits among that chat's noticed facts. Its ids follow from its words, so one that the user
//! has erased stays out of a later export's import.

use super::{
    conversation::{SourceFile, new_message, project_of},
    fields::Fields,
};
use crate::{error::Error, loader::Loader};
use session_core::{
    Message, Role, SessionId, Source, conversation::Conversation, noticing::Fact,
    project::ProjectId,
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
    let id = SessionId::derived_from(&format!("claude:memories:{own_project}"));
    let mut chat =
        Conversation { title: Some(TITLE.to_owned()), ..Conversation::new(id, source.modified) };
    let mut facts =
        Conversation { parent: Some(id), ..Conversation::new(id.facts(), source.modified) };
    (chat.filing.project_id, facts.filing.project_id) = (project, project);

    for (index, sentence) in (0..).zip(sentences(text)) {
        let sentence = sentence.replace("**", "");
        let seed = SessionId::derived_from(&format!("{id}{sentence}"));
        let message_id = seed.to_string();
        let fact = Fact { fact: sentence.clone(), ..Fact::default() }.message();
        if let Some(mut fact) = fact.filter(|_| facts.messages.len() < MOST_FACTS) {
            fact.id = Some(Fact::id_from(seed));
            fact.created_at = Some(source.modified.to_string());
            fact.derived_from.push(Source::new(id, index));
            fact.set_source_id(&message_id);
            fact.set_source_span(0..sentence.len());
            facts.messages.push(fact);
        }
        let message =
            new_message(Role::Assistant, sentence, Some(&message_id), Some(source.modified));
        chat.messages.push(Message { name: Some(SPEAKER.to_owned()), ..message });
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
