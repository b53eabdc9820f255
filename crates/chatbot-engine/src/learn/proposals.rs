//! Asks a model for memories, and reads its answer however loosely it keeps to the form.

use super::batches::Said;
use crate::context::tokens;
use askama::Template;
use chatbot_models::{Prompt, PromptMessage};
use session_core::{Role, Source, limits::MEMORY_CHARS, memory::Memory};
use std::collections::HashSet;

/// For the words around a known memory's id and text.
const KNOWN_OVERHEAD_TOKENS: usize = 3;
/// Shorter words are in every message.
const SHORTEST_WORD: usize = 4;
/// Words that start alike are taken for forms of one.
const WORD_START_CHARS: usize = 5;

#[derive(Template)]
#[template(path = "learn_instructions.txt")]
struct Instructions;

#[derive(Template)]
#[template(path = "learn_request.txt")]
struct LearnRequest<'a> {
    known: Vec<&'a Memory>,
    messages: &'a [Said],
}

/// A memory that a model proposes.
#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    /// The fact, in the model's words.
    pub text: String,
    /// The message that it came from.
    pub source: Source,
    /// The start of that message.
    pub said: String,
    /// The memory that it would supersede.
    pub replaces: Option<Memory>,
}

/// It names the newest of the `known` memories, within `known_tokens`.
pub(super) fn prompt(messages: &[Said], known: &[Memory], known_tokens: usize) -> Prompt {
    let mut taken = 0;
    let fitting = known.iter().rev().take_while(|memory| {
        taken +=
            tokens::of_text(&memory.id) + tokens::of_text(&memory.text) + KNOWN_OVERHEAD_TOKENS;
        taken <= known_tokens
    });
    let request = LearnRequest { known: fitting.collect(), messages };

    let mut prompt = Prompt::new(Instructions.to_string());
    prompt.messages.push(PromptMessage::new(Role::User, request.to_string()));
    prompt
}

/// A line that no message bears out is left out, and so is one that is known already.
pub(super) fn read(answer: &str, messages: &[Said], known: &[Memory]) -> Vec<Proposal> {
    let mut seen: HashSet<String> = known.iter().map(|memory| memory.text.to_lowercase()).collect();
    let mut proposals = Vec::new();
    for line in answer.lines() {
        if let Some(proposal) = read_line(line, messages, known)
            && seen.insert(proposal.text.to_lowercase())
        {
            proposals.push(proposal);
        }
    }
    proposals
}

fn read_line(line: &str, messages: &[Said], known: &[Memory]) -> Option<Proposal> {
    let line = line.trim_matches(|c: char| c.is_whitespace() || "-*•\",".contains(c));
    let (number, mut text) = split_number(line);

    let replaces = known.iter().find(|memory| text.ends_with(&format!("[{}]", memory.id)));
    if let Some(replaced) = replaces {
        text = text[..text.len() - replaced.id.len() - "[]".len()].trim_end();
    }
    let is_none = text.trim_end_matches('.').eq_ignore_ascii_case("none");
    if is_none || text.is_empty() || text.ends_with(':') || text.chars().count() > MEMORY_CHARS {
        return None;
    }

    let numbered = number.and_then(|number| messages.get(number.checked_sub(1)?));
    let said = source_of(text, numbered, messages)?;
    Some(Proposal {
        text: text.to_owned(),
        source: said.source.clone(),
        said: said.text.clone(),
        replaces: replaces.cloned(),
    })
}

/// Takes "7: …", "7. …" and "[7] …".
fn split_number(line: &str) -> (Option<usize>, &str) {
    let unbracketed = line.trim_start_matches('[');
    let rest = unbracketed.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = unbracketed[..unbracketed.len() - rest.len()].parse().ok();
    match (number, rest.strip_prefix([':', '.', ']', ')'])) {
        (Some(number), Some(text)) => (Some(number), text.trim_start()),
        _ => (None, line),
    }
}

/// Small models number their own lines, so the words have the last say.
fn source_of<'a>(text: &str, numbered: Option<&'a Said>, messages: &'a [Said]) -> Option<&'a Said> {
    let words = word_starts(text);
    let shared_with = |said: &Said| word_starts(&said.text).intersection(&words).count();
    if numbered.is_some_and(|said| shared_with(said) > 0) {
        return numbered;
    }
    let closest = messages.iter().max_by_key(|said| shared_with(said));
    closest.filter(|said| shared_with(said) > 0).or(numbered)
}

fn word_starts(text: &str) -> HashSet<String> {
    let words =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() >= SHORTEST_WORD);
    words.map(|word| word.to_lowercase().chars().take(WORD_START_CHARS).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use session_core::SessionId;

    #[test]
    fn an_answer_is_read_however_it_is_numbered() {
        let session = SessionId::random();
        let texts = ["Sort this list", "I am allergic to nuts", "We moved to Leeds", "I row"];
        let messages: Vec<Said> = (0..)
            .zip(texts)
            .map(|(index, text)| Said { source: Source::new(session, index), text: text.into() })
            .collect();
        let known = [Memory::new("a1".into(), "Lives in York".into(), String::new())];

        let answer = "Here are the facts:\n1. Has a nut allergy\n- Lives in Leeds. [a1]\n\
            [4] Is an oarsman\nOwns a yacht\n3: lives in york\nNone.";
        let proposals = read(answer, &messages, &known);
        let found: Vec<_> = proposals.iter().map(|new| (&*new.text, new.source.index)).collect();
        assert_eq!(found, [("Has a nut allergy", 1), ("Lives in Leeds.", 2), ("Is an oarsman", 3)]);
        assert_eq!(proposals[1].replaces.as_ref(), Some(&known[0]));
    }
}
