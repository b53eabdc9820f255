//! Search over one user's messages.

mod candidates;
mod catch_up;
mod dates;
mod english;
mod fts;
pub mod index;
mod meaning;
mod query;
mod rank;
mod snippet;
mod words;

pub use {catch_up::catch_up, fts::FtsIndex, index::Index, meaning::Meaning};

use crate::{
    error::{Error, Result, unless_gone},
    sessions::Sessions,
};
use index::{Key, Scope};
use jiff::Timestamp;
use query::Query;
use session_core::{
    SessionId,
    limits::{MESSAGE_BYTES, QUERY_BYTES},
    wire::Hit,
};
use std::collections::{HashMap, hash_map::Entry};

#[derive(Default)]
pub struct Filter {
    pub session: Option<SessionId>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Messages of this session from this index on are left out.
    pub in_view: Option<(SessionId, u64)>,
}

pub fn search(sessions: &Sessions, text: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>> {
    if text.len() > QUERY_BYTES {
        return Err(Error::Invalid(format!(
            "\"query\" is longer than the limit of {QUERY_BYTES} bytes; use fewer words."
        )));
    }
    let indexed = catch_up(sessions, filter.session, |_, _| {})?;
    let number_of =
        |id| indexed.iter().find(|progress| progress.id == id).map(|progress| progress.number);
    let millisecond =
        |time: Option<Timestamp>, default| time.map_or(default, Timestamp::as_millisecond);
    let mut field = candidates::Field {
        scope: Scope {
            keys: filter.session.and_then(number_of).map_or(0..=i64::MAX, Key::all_of),
            times: filter.since.or(filter.until).map(|_| {
                millisecond(filter.since, -i64::MAX)..=millisecond(filter.until, i64::MAX)
            }),
        },
        excluded: filter.in_view.and_then(|(id, from)| {
            number_of(id).map(|number| Key::new(number, from).0..=*Key::all_of(number).end())
        }),
        size: indexed.iter().map(|progress| progress.count).sum(),
    };
    if let Some(excluded) = field.excluded.take_if(|keys| keys.end() == field.scope.keys.end()) {
        field.scope.keys = *field.scope.keys.start()..=excluded.start() - 1;
    }
    let query = Query::parse(text);
    // A speaker's name would draw the vector towards greetings, and is matched exactly anyway.
    let similar = |names| {
        sessions.meaning.similar(sessions, &indexed, &query.without(names, text), &field.scope)
    };
    let ranked =
        rank::rank(&*sessions.store.index(&sessions.user), &query, similar, &field, limit)?;

    let (mut hits, mut bytes, mut titles) = (Vec::new(), 0, HashMap::new());
    for found in ranked {
        let Some(id) = indexed
            .iter()
            .find(|progress| progress.number == found.key.session())
            .map(|progress| progress.id)
        else {
            continue;
        };
        // The text comes from the store, so what was deleted a moment ago is never shown.
        let entry = unless_gone(sessions.entry(id, found.key.index()))?.flatten();
        let Some(entry) = entry.filter(|entry| !entry.message.forgotten) else { continue };
        bytes += entry.message.content.len();
        if bytes > MESSAGE_BYTES && !hits.is_empty() {
            break;
        }
        let title = match titles.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(
                unless_gone(sessions.store.head(&sessions.user, id))?
                    .map(|head| head.info.title)
                    .unwrap_or_default(),
            ),
        };
        let time = || format!("{:.3}", Timestamp::from_millisecond(found.time).unwrap_or_default());
        hits.push(Hit {
            session_id: id,
            index: entry.index,
            id: entry.key().into_owned(),
            snippet: snippet::snippet(&catch_up::searched_text(&entry.message), &query),
            outside: entry.message.outside || !entry.message.attachments.is_empty(),
            role: entry.message.role,
            content: entry.message.content,
            created_at: entry.message.created_at.unwrap_or_else(time),
            score: (found.score * 1e4).round() / 1e4,
            coverage: if query.is_vague { 0.0 } else { (found.coverage * 1e3).round() / 1e3 },
            title: title.clone(),
            name: entry.message.name,
        });
    }
    Ok(hits)
}
