//! Compares the history that a program resends with a stored session.
//!
//! A program sees less than is stored: none of our own calls, and one reply where the model wrote
//! several. Both sides are therefore reduced to the steps that the program can see.

use crate::open_webui::{CONTEXT_FILE, split_file_list};
use serde_json::{Value, json};
use session_core::{Entry, Message, ProviderFields, Role, ToolCall, erasure::Change, view};
use std::ops::Range;

/// A lone message in common says nothing about two conversations.
const LEAST_SHARED_STEPS: usize = 2;
/// Less than this in common may be a greeting and a canned reply.
const LONG_BYTES: usize = 200;
/// A canned reply may be of any length, so this much of it must be the user's.
const LONG_USER_BYTES: usize = 40;

/// Of a named chat, this many more messages are read than a request without a history could repeat.
pub(super) const MARGIN_MESSAGES: u64 = 64;

/// A user's message, a result of the program's own tool, or all that the model said between those.
#[derive(Debug, Default)]
pub(super) struct Step {
    pub role: Role,
    /// The places of its messages.
    pub places: Range<usize>,
    /// The id of the last of them.
    pub last_id: Option<String>,
    /// What the provider wants back with its last reply. A program never sees that.
    pub provider_fields: Option<Box<ProviderFields>>,
    text: String,
    /// The same with nothing between its replies, as a program joins a reply with how it went on.
    run_on_text: String,
    /// The data or the text of each.
    files: Vec<String>,
    /// A program sends it only with the newest message.
    context: Option<String>,
    calls: Vec<Call>,
    answers_call: Option<String>,
    /// The program may have hung up before it had all that we stored.
    is_cut: bool,
    is_erased: bool,
}

#[derive(Debug, PartialEq)]
struct Call {
    id: String,
    name: String,
    /// Parsed, since programs write the same JSON anew.
    arguments: Value,
}

/// How a history stands to a session. Of two that share as much, the later kind is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    /// It begins as the session does, and then differs.
    Branches,
    /// It begins with the session's end. A program may drop its oldest messages.
    Tail,
    /// It is the session without its last reply.
    AsksAgain,
    /// It begins with all of the session.
    Continues,
}

/// A history's first `known` steps are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    pub known: usize,
    pub relation: Relation,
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

/// Our own results have their tool's name, and a program's have none.
pub(super) fn is_own_result(message: &Message) -> bool {
    message.role == Role::Tool && message.name.is_some()
}

fn add(steps: &mut Vec<Step>, message: &Message, place: usize) {
    if message.role == Role::System {
        return;
    }
    let is_own_result = is_own_result(message);
    let role = if is_own_result { Role::Assistant } else { message.role };
    if role != Role::Assistant || steps.last().is_none_or(|last| last.role != role) {
        steps.push(Step { role, places: place..place, ..Step::default() });
    }

    let Some(step) = steps.last_mut() else { return };
    step.places.end = place + 1;
    step.last_id.clone_from(&message.id);
    step.is_erased |= message.forgotten;
    if is_own_result {
        step.calls.retain(|call| Some(&call.id) != message.tool_call_id.as_ref());
        return;
    }

    if role == Role::Assistant {
        step.add_reply(message);
    } else {
        step.text.clone_from(&message.content);
        step.answers_call.clone_from(&message.tool_call_id);
    }
    for file in &message.attachments {
        if file.name == CONTEXT_FILE {
            step.context.clone_from(&file.text);
        } else {
            step.files.extend(file.data.as_ref().or(file.text.as_ref()).cloned());
        }
    }
    // The release stored that list among the user's words.
    if role == Role::User
        && let Some((list, words)) = split_file_list(&message.content)
    {
        step.files.push(list.to_owned());
        words.clone_into(&mut step.text);
    }
}

impl Step {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn repeats_calls_of(&self, reply: &Message) -> bool {
        let is_repeated = |call: &Call| reply.tool_calls.iter().any(|own| own.id == call.id);
        !self.calls.is_empty() && self.calls.iter().all(is_repeated)
    }

    /// In a chat that is named, what was erased stands for whatever is in its place.
    pub fn stands_for(&self, sent: &Self) -> bool {
        (self.is_erased && self.role == sent.role) || self.is_same_in_named(sent)
    }

    fn add_reply(&mut self, reply: &Message) {
        let text = without_thoughts(&reply.content);
        if !text.trim().is_empty() {
            if !self.text.is_empty() {
                self.text += "\n\n";
            }
            self.text += text;
            self.run_on_text += text;
        }
        self.calls.extend(reply.tool_calls.iter().map(Call::of));
        self.provider_fields.clone_from(&reply.provider_fields);
        self.is_cut = reply.incomplete;
    }

    /// What an erasure has done to it, and has not done to the program's copy.
    pub fn change_since(&self, sent: &Self) -> Option<Change> {
        if self.is_erased {
            Some(Change::Erase)
        } else {
            (self.calls != sent.calls).then_some(Change::Strip)
        }
    }

    /// Programs trim the ends of a reply before they keep it. All other white space counts.
    fn compared_text(&self) -> &str {
        if self.role == Role::Assistant { self.text.trim() } else { &self.text }
    }

    fn is_same_as_sent(&self, sent: &Self) -> bool {
        self.calls == sent.calls && self.is_same_apart_from_calls(sent)
    }

    /// In a chat that is named, a call whose arguments were erased is still known by its id.
    fn is_same_in_named(&self, sent: &Self) -> bool {
        let is_same = |(own, sent): (&Call, &Call)| {
            own.id == sent.id
                && own.name == sent.name
                && (own.arguments == sent.arguments || own.arguments == json!({}))
        };
        self.calls.len() == sent.calls.len()
            && self.calls.iter().zip(&sent.calls).all(is_same)
            && self.is_same_apart_from_calls(sent)
    }

    fn is_same_apart_from_calls(&self, sent: &Self) -> bool {
        let (text, sent_text) = (self.compared_text(), sent.compared_text());
        !self.is_erased
            && self.role == sent.role
            && (text == sent_text
                || (self.role == Role::Assistant && self.run_on_text.trim() == sent_text)
                || (self.is_cut && text.starts_with(sent_text)))
            && self.answers_call == sent.answers_call
            && self.files == sent.files
            && (sent.context.is_none() || self.context == sent.context)
    }
}

impl Call {
    fn of(call: &ToolCall) -> Self {
        let arguments = serde_json::from_str(&call.arguments)
            .unwrap_or_else(|_| Value::String(call.arguments.clone()));
        Self { id: call.id.clone(), name: call.name.clone(), arguments }
    }
}

/// The same for the same calls, however a program writes their arguments.
pub(super) fn call_key(calls: &[ToolCall]) -> String {
    let mut parts = Value::from_iter(
        calls.iter().map(Call::of).map(|call| json!([call.id, call.name, call.arguments])),
    );
    parts.sort_all_objects();
    parts.to_string()
}

/// Some programs put the reasoning that they were shown before the reply.
fn without_thoughts(reply: &str) -> &str {
    let thought = reply.trim_start().strip_prefix("<think>");
    thought.and_then(|rest| rest.split_once("</think>")).map_or(reply, |(_, reply)| reply)
}

/// Whether these steps are too much for two conversations to have in common by chance.
pub(super) fn is_long(steps: &[Step]) -> bool {
    let bytes: usize = steps.iter().map(|step| step.text.len()).sum();
    let from_user = steps.iter().filter(|step| step.role == Role::User);
    let user_bytes: usize = from_user.map(|step| step.text.len()).sum();
    steps.len() >= LEAST_SHARED_STEPS && bytes >= LONG_BYTES && user_bytes >= LONG_USER_BYTES
}

/// How many steps there are up to and including the last reply.
pub(super) fn answered(steps: &[Step]) -> usize {
    steps.iter().rposition(|step| step.role == Role::Assistant).map_or(0, |last| last + 1)
}

pub(super) fn shared(stored: &[Step], sent: &[Step]) -> usize {
    stored.iter().zip(sent).take_while(|(stored, sent)| stored.is_same_as_sent(sent)).count()
}

/// How the history fits the session, however little they share.
pub(super) fn fit(stored: &[Step], sent: &[Step]) -> Option<Fit> {
    let known = shared(stored, sent);
    // A request that failed is often sent again, even a first one.
    if known == stored.len() && (known >= LEAST_SHARED_STEPS || known == sent.len()) {
        return Some(Fit { known, relation: Relation::Continues });
    }

    for start in 1..=stored.len().saturating_sub(LEAST_SHARED_STEPS) {
        let tail = &stored[start..];
        if tail.len() > known && tail.len() <= sent.len() && shared(tail, sent) == tail.len() {
            return Some(Fit { known: tail.len(), relation: Relation::Tail });
        }
    }

    if known < LEAST_SHARED_STEPS {
        return None;
    }
    let lacks_only_reply = known == sent.len()
        && sent[known - 1].role == Role::User
        && matches!(&stored[known..], [last] if last.role == Role::Assistant);
    let relation = if lacks_only_reply { Relation::AsksAgain } else { Relation::Branches };
    Some(Fit { known, relation })
}

/// For a session that the program has named, where others may have written between its messages.
pub(super) fn fit_to_named(stored: &[Step], sent: &[Step]) -> Fit {
    if let Some(fit) = fit(stored, sent).filter(|fit| fit.relation != Relation::Branches) {
        return fit;
    }

    let history = answered(sent);
    let known = if stored.iter().any(|step| step.is_erased) {
        // Nothing tells which of the history is the erased text, so none of it is stored again.
        history + shared_in_named(&stored[answered(stored)..], &sent[history..])
    } else {
        let mut rest = stored.iter();
        let is_stored = |step: &&Step| rest.any(|one| one.is_same_in_named(step));
        sent[..history].iter().take_while(is_stored).count()
    };

    let is_unanswered =
        stored.last().zip(sent.last()).is_some_and(|(one, step)| one.is_same_as_sent(step));
    let known = if is_unanswered && known + 1 == sent.len() { sent.len() } else { known };
    Fit { known, relation: Relation::Continues }
}

/// A user's newest message is new even where an erased one stands.
pub(super) fn shared_in_named(stored: &[Step], sent: &[Step]) -> usize {
    let mut known = 0;
    for (stored, step) in stored.iter().zip(sent) {
        let is_newest_question = known + 1 == sent.len() && step.role == Role::User;
        if !stored.stands_for(step) || (stored.is_erased && is_newest_question) {
            break;
        }
        known += 1;
    }
    known
}

#[cfg(test)]
mod tests {
    use super::{Relation::*, *};

    /// A capital is the model's, and `_` is an erased message of the user's.
    fn steps(letters: &str) -> Vec<Step> {
        let message = |letter: char| {
            let role = if letter.is_uppercase() { Role::Assistant } else { Role::User };
            let mut message = Message::bare(role, letter);
            message.forgotten = letter == '_';
            message
        };
        steps_of_sent(&Vec::from_iter(letters.chars().map(message)))
    }

    #[test]
    fn a_history_continues_branches_or_asks_again() {
        for (stored, sent, expected) in [
            ("aA", "aAb", Some((Continues, 2))),
            ("a", "a", Some((Continues, 1))),
            ("aA", "a", None),
            ("aA", "aBb", None),
            ("_A", "aAb", None),
            ("aAbBcC", "bBcCd", Some((Tail, 4))),
            ("aAbB", "aAb", Some((AsksAgain, 3))),
            ("aAbB", "aAx", Some((Branches, 2))),
            ("aAbBcC", "aAb", Some((Branches, 3))),
        ] {
            let found = fit(&steps(stored), &steps(sent)).map(|fit| (fit.relation, fit.known));
            assert_eq!(found, expected, "{stored} {sent}");
        }
    }

    #[test]
    fn a_chat_that_holds_open_webuis_list_among_the_users_words_is_continued() {
        let listed = Message::bare(Role::User, "<attached_files>\n<file/>\n</attached_files>\n\na");
        let stored = steps_of_sent(std::slice::from_ref(&listed));
        let sent = steps_of_sent(&[crate::open_webui::unwrapped(&listed)]);
        assert_eq!(fit(&stored, &sent), Some(Fit { known: 1, relation: Continues }));
    }

    #[test]
    fn a_named_session_takes_whatever_it_lacks_but_what_was_erased() {
        for (stored, sent, known) in [
            ("aA", "a", 0),
            ("aAb", "b", 1),
            ("aAxXbB", "aAbBc", 4),
            ("aAbB", "aAx", 2),
            ("", "a", 0),
            ("_AbB", "aAbBc", 4),
            ("aA_", "aAbc", 3),
            ("aA_", "aAc", 2),
        ] {
            let fit = fit_to_named(&steps(stored), &steps(sent));
            assert_eq!(fit, Fit { known, relation: Continues }, "{stored} {sent}");
        }
    }

    #[test]
    fn white_space_and_calls_count() {
        let step = |role, text: &str, call: Option<(&str, &str)>| {
            let mut message = Message::bare(role, text);
            message.tool_calls.extend(call.map(|(id, arguments)| ToolCall {
                id: id.into(),
                arguments: arguments.into(),
                ..ToolCall::default()
            }));
            steps_of_sent(&[message]).remove(0)
        };
        let typed = |text| step(Role::User, text, None);
        assert!(!typed("if x:\n  y").is_same_as_sent(&typed("if x:\ny")));
        assert!(!typed("  y").is_same_as_sent(&typed("y")));

        let calling = |id, arguments| step(Role::Assistant, "", Some((id, arguments)));
        let stored = calling("c1", r#"{"order":7}"#);
        assert!(stored.is_same_as_sent(&calling("c1", r#"{"order": 7}"#)));
        assert!(!stored.is_same_as_sent(&calling("c2", r#"{"order":7}"#)));
        assert!(!stored.is_same_as_sent(&calling("c1", r#"{"order":8}"#)));

        let sent = [typed("Log in"), stored, step(Role::Tool, "done", None)];
        assert_eq!(fit_to_named(&[typed("Log in"), calling("c1", "{}")], &sent).known, 2);
    }
}
