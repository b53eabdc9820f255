//! Compares the history that a program resends with a stored session.
//!
//! A program sees less than is stored: none of our own calls, and one reply where the model wrote
//! several. Both sides are therefore reduced to the steps that the program can see.

use session_core::{Entry, Message, Role, view};

/// A lone greeting in common says nothing about two conversations.
const LEAST_SHARED_STEPS: usize = 2;

/// A user's message, a result of the program's own tool, or all that the model said between those.
#[derive(Debug)]
pub(super) struct Step {
    pub role: Role,
    /// The place after its last message.
    pub end: usize,
    /// Without white space, which programs trim and join as they like.
    text: String,
    kept: Kept,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kept {
    Whole,
    /// The program may have hung up before it had all that we stored.
    Cut,
    /// It stands for whatever the program has there, which must not be stored again.
    Erased,
}

/// How a history stands to a session. The numbers count the history's steps that are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    Unrelated,
    Branches(usize),
    /// It is the session without its last reply.
    AsksAgain(usize),
    Continues(usize),
}

impl Relation {
    pub fn known(self) -> usize {
        match self {
            Self::Unrelated => 0,
            Self::Branches(known) | Self::AsksAgain(known) | Self::Continues(known) => known,
        }
    }
}

pub(super) fn steps_of_stored(entries: &[Entry]) -> Vec<Step> {
    let retracted = view::retracted(entries);
    let mut steps = Vec::new();
    for entry in entries.iter().filter(|entry| !retracted.contains(entry.key().as_ref())) {
        add(&mut steps, &entry.message, entry.index as usize);
    }
    steps
}

pub(super) fn steps_of_sent(messages: &[Message]) -> Vec<Step> {
    let mut steps = Vec::new();
    for (place, message) in messages.iter().enumerate() {
        add(&mut steps, message, place);
    }
    steps
}

fn add(steps: &mut Vec<Step>, message: &Message, place: usize) {
    // Our own results have their tool's name, and a program's have none.
    let is_own_result = message.role == Role::Tool && message.name.is_some();
    if message.role == Role::System {
        return;
    }
    let role = if is_own_result { Role::Assistant } else { message.role };
    if role != Role::Assistant || steps.last().is_none_or(|last| last.role != role) {
        steps.push(Step { role, end: place, text: String::new(), kept: Kept::Whole });
    }
    let Some(step) = steps.last_mut() else { return };
    step.end = place + 1;
    if is_own_result {
        return;
    }

    step.text.extend(without_thoughts(message).split_whitespace());
    step.text.extend(message.attachments.iter().filter_map(|file| file.data.as_deref()));
    if message.forgotten {
        step.kept = Kept::Erased;
    } else if message.incomplete {
        step.kept = Kept::Cut;
    }
}

/// Some programs put the reasoning that they were shown before the reply.
fn without_thoughts(message: &Message) -> &str {
    let thought = message.content.trim_start().strip_prefix("<think>");
    match thought.and_then(|rest| rest.split_once("</think>")) {
        Some((_, reply)) if message.role == Role::Assistant => reply,
        _ => &message.content,
    }
}

fn is_same(stored: &Step, sent: &Step) -> bool {
    stored.role == sent.role
        && match stored.kept {
            Kept::Whole => stored.text == sent.text,
            Kept::Cut => stored.text.starts_with(&sent.text),
            Kept::Erased => true,
        }
}

fn shared(stored: &[Step], sent: &[Step]) -> usize {
    stored.iter().zip(sent).take_while(|(stored, sent)| is_same(stored, sent)).count()
}

pub(super) fn relate(stored: &[Step], sent: &[Step]) -> Relation {
    let common = shared(stored, sent);
    let is_telling = common >= LEAST_SHARED_STEPS;
    // A request that failed is often sent again, even a first one.
    if common == stored.len() && (is_telling || common == sent.len()) {
        return Relation::Continues(common);
    }
    // A program may drop its oldest messages.
    for start in 1..=stored.len().saturating_sub(LEAST_SHARED_STEPS) {
        let rest = &stored[start..];
        if rest.len() > common && rest.len() <= sent.len() && shared(rest, sent) == rest.len() {
            return Relation::Continues(rest.len());
        }
    }

    let lacks_only_reply = common == sent.len() && common + 1 == stored.len();
    if !is_telling {
        Relation::Unrelated
    } else if lacks_only_reply && sent[common - 1].role == Role::User {
        Relation::AsksAgain(common)
    } else {
        Relation::Branches(common)
    }
}

/// For a session that the program has named, where others may have written between its messages.
pub(super) fn relate_to_named(stored: &[Step], sent: &[Step]) -> Relation {
    if let relation @ (Relation::Continues(_) | Relation::AsksAgain(_)) = relate(stored, sent) {
        return relation;
    }
    let history =
        sent.iter().rposition(|step| step.role == Role::Assistant).map_or(0, |last| last + 1);
    let mut rest = stored.iter();
    let known =
        sent[..history].iter().take_while(|step| rest.any(|one| is_same(one, step))).count();

    let is_unanswered =
        stored.last().zip(sent.last()).is_some_and(|(one, step)| is_same(one, step));
    Relation::Continues(if is_unanswered && known + 1 == sent.len() { sent.len() } else { known })
}

#[cfg(test)]
mod tests {
    use super::{Relation::*, *};

    /// A capital is the model's.
    fn steps(letters: &str) -> Vec<Step> {
        let role = |letter: char| if letter.is_uppercase() { Role::Assistant } else { Role::User };
        steps_of_sent(&Vec::from_iter(letters.chars().map(|one| Message::bare(role(one), one))))
    }

    #[test]
    fn a_history_continues_branches_or_asks_again() {
        for (stored, sent, relation) in [
            ("aA", "aAb", Continues(2)),
            ("a", "a", Continues(1)),
            ("aA", "a", Unrelated),
            ("aA", "aBb", Unrelated),
            ("aAbBcC", "bBcCd", Continues(4)),
            ("aAbB", "aAb", AsksAgain(3)),
            ("aAbB", "aAx", Branches(2)),
            ("aAbBcC", "aAb", Branches(3)),
        ] {
            assert_eq!(relate(&steps(stored), &steps(sent)), relation, "{stored} {sent}");
        }
    }

    #[test]
    fn a_named_session_takes_whatever_it_lacks() {
        for (stored, sent, known) in [
            ("aA", "a", 0),
            ("aAb", "b", 1),
            ("aAxXbB", "aAbBc", 4),
            ("aAbB", "aAx", 2),
            ("", "a", 0),
        ] {
            assert_eq!(
                relate_to_named(&steps(stored), &steps(sent)),
                Continues(known),
                "{stored} {sent}"
            );
        }
    }
}
