//! The `llm` tool's `logs.db`. Older releases log a row for each prompt and response; newer ones
//! keep a chain of messages for each thread. One conversation may have both.

use super::{INTERNAL, branch, load, said, time};
use crate::{Error, import::unreadable, loader::Loader};
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, types::ValueRef};
use session_core::{Message, Role, SessionId};
use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

/// A query's rows as text, with NULL as "".
fn rows<const N: usize>(
    db: &Connection,
    sql: &str,
    id: Option<&str>,
) -> rusqlite::Result<Vec<[String; N]>> {
    let text = |value: rusqlite::Result<ValueRef>| match value {
        Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => {
            String::from_utf8_lossy(bytes).into_owned()
        }
        Ok(ValueRef::Integer(number)) => number.to_string(),
        _ => String::new(),
    };
    let mut query = db.prepare_cached(sql)?;
    query
        .query_map(rusqlite::params_from_iter(id), |row| {
            Ok(std::array::from_fn(|column| text(row.get_ref(column))))
        })?
        .collect()
}

pub(crate) fn read(path: &Path, loader: &mut Loader) -> Result<(), Error> {
    let failed = |error: rusqlite::Error| unreadable(path)(error);
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(failed)?;
    let tables = rows::<1>(&db, "SELECT name FROM sqlite_master WHERE type = 'table'", None)
        .map_err(failed)?
        .concat();
    let has = |name: &str| tables.iter().any(|table| table == name);
    if !has("responses") && !has("threads") {
        return Err(unreadable(path)(
            "it is a SQLite database, but not llm's; for a store of ours, use `copy`",
        ));
    }
    let all = |table: &str, sql: &str| {
        if has(table) { rows::<2>(&db, sql, None).map_err(failed) } else { Ok(Vec::new()) }
    };
    // `conversation_id` has no index, so rows are grouped here and then fetched by their own ids.
    let mut conversations: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for [conversation, response] in all(
        "responses",
        "SELECT coalesce(conversation_id, id), id FROM responses ORDER BY datetime_utc, id",
    )? {
        conversations.entry(conversation).or_default().push(response);
    }
    let threads: HashMap<_, _> = all("threads", "SELECT id, tip_message_hash FROM threads")?
        .into_iter()
        .map(Into::into)
        .collect();
    for id in threads.keys() {
        conversations.entry(id.clone()).or_default();
    }
    let names = [
        all("conversations", "SELECT id, name FROM conversations")?,
        all("threads", "SELECT id, name FROM threads")?,
    ];
    let names: HashMap<_, _> = names.into_iter().flatten().map(Into::into).collect();
    let parents: HashMap<_, _> = all("threads", "SELECT hash, parent_hash FROM messages")?
        .into_iter()
        .map(Into::into)
        .collect();
    let times: HashMap<_, _> = all("turns", "SELECT tip_message_hash, datetime_utc FROM turns")?
        .into_iter()
        .map(Into::into)
        .collect();

    for (id, responses) in conversations {
        let mut messages = from_responses(&db, &responses).map_err(failed)?;
        if let Some(tip) = threads.get(&id) {
            let chain = branch(tip, |hash| {
                parents.get(hash).map(String::as_str).filter(|parent| !parent.is_empty())
            });
            let newer = from_chain(&db, &chain, &times, loader).map_err(failed)?;
            // A thread that carries an older conversation on starts by repeating it.
            let repeated = messages
                .iter()
                .zip(&newer)
                .take_while(|(old, new)| old.content == new.content)
                .count();
            messages.extend(newer.into_iter().skip(repeated));
        }
        let id_here = SessionId::derived_from(&format!("llm:{id}"));
        let title = names.get(&id).cloned().into();
        load(loader, id_here, &title, [None, None], messages, Timestamp::now())?;
    }
    Ok(())
}

fn from_responses(db: &Connection, ids: &[String]) -> rusqlite::Result<Vec<Message>> {
    let (mut messages, mut last_system) = (Vec::new(), String::new());
    for id in ids {
        for [system, prompt, response, at] in rows(
            db,
            "SELECT system, prompt, response, datetime_utc FROM responses WHERE id = ?",
            Some(id),
        )? {
            let system = if system.is_empty()
                || system == std::mem::replace(&mut last_system, system.clone())
            {
                String::new()
            } else {
                system
            };
            let texts = [(Role::System, system), (Role::User, prompt), (Role::Assistant, response)]
                .into_iter()
                .filter(|(_, text)| !text.is_empty());
            messages.extend(texts.map(|(role, text)| {
                said(
                    role,
                    text,
                    Some(&format!("{id}-{}", role.as_str())),
                    time(&at.as_str().into()),
                )
            }));
        }
    }
    Ok(messages)
}

fn from_chain(
    db: &Connection,
    chain: &[&str],
    times: &HashMap<String, String>,
    loader: &mut Loader,
) -> rusqlite::Result<Vec<Message>> {
    let sql = "SELECT role, text FROM messages JOIN parts ON message_hash = hash WHERE hash = ? AND type = 'text' ORDER BY position";
    let (mut messages, mut at) = (Vec::new(), None);
    // Backwards, because only the last message of each turn has the turn's time.
    for hash in chain.iter().rev() {
        at = times.get(*hash).and_then(|text| time(&text.as_str().into())).or(at);
        let parts = rows::<2>(db, sql, Some(hash))?;
        let text: String = parts.iter().map(|[_, text]| text.as_str()).collect();
        match parts
            .first()
            .and_then(|[role, _]| Role::named(role))
            .filter(|role| *role != Role::Tool && !text.is_empty())
        {
            Some(role) => messages.push(said(role, text, Some(hash), at)),
            None => loader.report.skip(INTERNAL, 1),
        }
    }
    messages.reverse();
    Ok(messages)
}
