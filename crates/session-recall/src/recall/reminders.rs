//! Which of the things that are in view in every turn bear on this message, and so are said again
//! beside it. Without them, a model would read its own old echo of a fact there, and not the fact.
//!
//! The system message cannot do this job: it must stay the same for providers' caches, and a small
//! model follows what comes last.

use super::{statements::Statements, wording::Wording};
use crate::{
    language::{disclosure::Grade, topics::TOPICS},
    search::{Query, TermKind, marks::Marks},
};
use session_core::recall::Recollection;
use session_store::index::{Document, Form};

const MOST_REMINDERS: usize = 3;
const MOST_BYTES: usize = 400;
/// What holding all of the message's words counts for, beside a topic's importance.
const WEIGHT_OF_WORDS: f64 = 1.0;
/// With no topic in common, it must hold this share of them.
const LEAST_SHARE_OF_WORDS: f64 = 0.5;

/// A place in one of a recollection's lists.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Memory(usize),
    Quotation(usize),
}

/// Something that is in view in every turn.
pub(super) struct Standing {
    pub place: Place,
    pub document: Document,
}

/// Those that bear on the query and still hold, the weightiest first.
pub(super) fn that_bear(
    standing: Vec<Standing>,
    statements: &Statements,
    query: &Query,
) -> Vec<Standing> {
    let keywords = query.terms.iter().filter(|term| term.kind == TermKind::Keyword);
    let asked = Wording::from_words(keywords.map(|term| term.text.as_str()));

    let mut bearing = Vec::new();
    for one in standing {
        let weight = bearing_on(query, &asked, &one.document);
        if weight > 0.0 && !only_asks(&one.document) && !statements.have_ended(&one.document) {
            bearing.push((weight, one));
        }
    }
    bearing.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    bearing.into_iter().map(|(_, one)| one).collect()
}

/// Marks the first of these as reminders, which take at most `room` bytes.
pub(super) fn mark(recollection: &mut Recollection, bearing: &[Standing], room: usize) {
    for &Standing { place, .. } in bearing.iter().take(MOST_REMINDERS) {
        *mark_at(recollection, place) = true;
        if recollection.reminder_bytes() > room.min(MOST_BYTES) {
            *mark_at(recollection, place) = false;
        }
    }
}

fn mark_at(recollection: &mut Recollection, place: Place) -> &mut bool {
    match place {
        Place::Memory(place) => &mut recollection.memories[place].reminder,
        Place::Quotation(place) => &mut recollection.quotations[place].reminder,
    }
}

/// It is 0 if it does not bear on the query at all. `asked` are the query's keywords.
fn bearing_on(query: &Query, asked: &Wording, document: &Document) -> f64 {
    let topics = Marks::read(&document.terms).topics.shared_with(query.topics);
    let importance = topics.places().map(|place| TOPICS[place].importance).fold(0.0, f64::max);

    let shared = asked.shared_with(&Wording::of(&document.terms));
    let share = shared as f64 / asked.count().max(1) as f64;

    if importance == 0.0 && share < LEAST_SHARE_OF_WORDS {
        return 0.0;
    }
    importance + WEIGHT_OF_WORDS * share
}

/// Such as "What is my job?", which shows that there is one, and is no answer to itself.
fn only_asks(document: &Document) -> bool {
    document.form == Form::Question && Marks::read(&document.terms).grade < Some(Grade::Fact)
}
