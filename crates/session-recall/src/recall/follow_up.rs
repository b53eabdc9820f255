//! A question such as "and what about her?" means little without the turns before it.

use super::request::RecallRequest;
use crate::search::{Query, TermKind};
use session_core::{Entry, Role, text};
use session_store::{Corpus, Result, Span, unless_gone};

/// A question with no more keywords than this leans on earlier turns whatever its grammar.
const MOST_TERMS_OF_A_FRAGMENT: usize = 1;
/// One with more than this stands alone, even if it has an "it".
const MOST_TERMS_OF_A_FOLLOW_UP: usize = 5;
const MOST_EARLIER_TURNS: usize = 3;
const MESSAGES_READ: u64 = 24;
const BYTES_READ: usize = 64 * 1024;
/// Only the start of an earlier message counts.
const EARLIER_BYTES: usize = 1_000;

const MOST_TERMS_OF_A_TURN: usize = 10;
/// All the terms of an earlier turn together, against 1 for each of the question's own.
const TURN_WEIGHT: f64 = 1.8;
const MOST_NAMES_OF_A_REPLY: usize = 4;
const REPLY_WEIGHT: f64 = 0.9;

/// Adds terms of the earlier turns to the query, if it leans on them. Returns those turns' text.
pub(super) fn widen(query: &mut Query, corpus: &Corpus, request: &RecallRequest) -> Result<String> {
    let mut earlier_text = String::new();
    if !leans_on_earlier(query) || request.cut_message.is_some() {
        return Ok(earlier_text);
    }
    let earlier = messages_before(corpus, request)?;

    // A follow-up may itself follow one, so go back to the last question that stood alone.
    let questions = earlier.iter().rev().filter(|entry| entry.message.role == Role::User);
    for question in questions.take(MOST_EARLIER_TURNS) {
        let text = text::head(&question.message.content, EARLIER_BYTES);
        let parsed = Query::parse(text, &request.now);
        let stood_alone = !leans_on_earlier(&parsed);

        earlier_text.insert_str(0, &format!("{text} "));

        query.add_earlier(parsed.terms, MOST_TERMS_OF_A_TURN, TURN_WEIGHT);
        if stood_alone {
            break;
        }
    }

    // "Her" may be someone whom only the reply named.
    if let Some(reply) = earlier.last().filter(|entry| entry.message.role == Role::Assistant) {
        let text = text::head(&reply.message.content, EARLIER_BYTES);
        let mut names = Query::parse(text, &request.now).terms;
        names.retain(|term| term.written.starts_with(char::is_uppercase));
        query.add_earlier(names, MOST_NAMES_OF_A_REPLY, REPLY_WEIGHT);
    }
    Ok(earlier_text)
}

fn leans_on_earlier(query: &Query) -> bool {
    let subjects = query.count_of(TermKind::Keyword);
    if query.period.is_some() && !query.refers_back {
        return false;
    }
    subjects <= MOST_TERMS_OF_A_FRAGMENT
        || (query.refers_back && subjects <= MOST_TERMS_OF_A_FOLLOW_UP)
}

/// The end of the asking session, up to before the question itself.
fn messages_before(corpus: &Corpus, request: &RecallRequest) -> Result<Vec<Entry>> {
    let Some(session) = request.session else {
        return Ok(Vec::new());
    };
    let Some(head) = unless_gone(corpus.head(session))? else {
        return Ok(Vec::new());
    };
    let from = head.info.count.saturating_sub(MESSAGES_READ);
    let span = Span { newest_first: true, ..Span::starting(from, MESSAGES_READ, BYTES_READ) };
    let mut entries = corpus.read(session, &span)?.messages;

    let retracted = session_core::view::retracted(&entries);
    entries.retain(|entry| !retracted.contains(entry.key().as_ref()));
    let last_question = entries.iter().rposition(|entry| entry.message.role == Role::User);
    if let Some(place) = last_question
        && entries[place].message.content.trim().starts_with(request.query.trim())
    {
        entries.truncate(place);
    }
    Ok(entries)
}
