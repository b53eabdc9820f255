//! Terms that are not words of a passage, but say something of it. No text gives one of these.

use crate::language::words;

/// What every mark starts with.
pub(crate) const SIGN: char = '#';
const OF_FACT: &str = "#k";
const TOPIC: &str = "#on";
/// The only term of a fact's request, which is there to be embedded.
pub(crate) const REQUEST: &str = "#request";

/// `name` is one term of a speaker's name.
pub(crate) fn of_speaker(name: &str) -> String {
    format!("#by{name}")
}

/// A term of a noticed fact or of its requests. The mark keeps their few postings apart from the chats'.
pub(crate) fn of_fact(term: &str) -> String {
    format!("{OF_FACT}{term}")
}

/// The word that [`of_fact`] has marked.
pub(crate) fn word_of_fact(term: &str) -> Option<&str> {
    term.strip_prefix(OF_FACT)
}

pub(crate) fn of_topic(topic: &str) -> String {
    format!("{TOPIC}{}", words::exact_terms(topic).replace(' ', ""))
}

pub(crate) fn is_topic(term: &str) -> bool {
    term.starts_with(TOPIC)
}

/// For a fact that was noticed in a message of that Unix millisecond.
pub(crate) fn of_time_said(time: i64) -> String {
    format!("#at{}", time.unsigned_abs())
}
