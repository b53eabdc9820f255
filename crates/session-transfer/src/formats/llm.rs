//! The `llm` tool's `logs.db`. Older releases log a row for each prompt and response; newer ones
//! keep a chain of messages for each thread. One conversation may have both.

use super::{
    conversation::{Details, branch, new_message},
    fields::items,
    time,
};
use crate::{
    error::{Error, unreadable},
    loader::Loader,
    report::{INTERNAL, Report},
};
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, Params, Row, types::ValueRef};
use serde_json::Value;
use session_core::{Message, Role, SessionId};
use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

const NOT_A_LOG: &str = "it is a SQLite database, but not llm's; for a store of ours, use `copy`";

const TABLES: &str = "SELECT name FROM sqlite_master WHERE type = 'table'";
const RESPONSE_IDS: &str =
    "SELECT coalesce(conversation_id, id), id FROM responses ORDER BY datetime_utc, id";
const RESPONSE: &str = "SELECT system, prompt, response, datetime_utc FROM responses WHERE id = ?";
const CONVERSATION_TITLES: &str = "SELECT id, name FROM conversations";
const THREAD_TITLES: &str = "SELECT id, name FROM threads";
const THREAD_TIPS: &str = "SELECT id, tip_message_hash FROM threads";
const MESSAGE_PARENTS: &str = "SELECT hash, parent_hash FROM messages";
const TURN_TIMES: &str = "SELECT tip_message_hash, datetime_utc FROM turns";
const MESSAGE_PARTS: &str = "SELECT role, text, payload FROM messages JOIN parts ON message_hash = hash \
                             WHERE hash = ? AND type = 'text' ORDER BY position";
const PAYLOAD_COLUMN: &str = "SELECT name FROM pragma_table_info('parts') WHERE name = 'payload'";
const FRAGMENT: &str = "SELECT content FROM fragments WHERE id = ?";
const PROMPT_FRAGMENTS: &str = "SELECT content FROM prompt_fragments JOIN fragments ON id = fragment_id \
                                WHERE response_id = ? ORDER BY \"order\"";

pub(crate) fn read(path: &Path, loader: &mut Loader) -> Result<(), Error> {
    let log = Log::open(path).map_err(unreadable(path))?;
    if !log.has_table("responses") && !log.has_table("threads") {
        return Err(Error::input(path, NOT_A_LOG));
    }
    let outline = Outline::read(&log).map_err(unreadable(path))?;

    for (id, response_ids) in &outline.responses_by_conversation {
        let mut messages = read_responses(&log, response_ids).map_err(unreadable(path))?;
        let thread = read_thread(&log, &outline, id, &mut loader.report);
        append_thread(&mut messages, thread.map_err(unreadable(path))?);

        let details = Details { title: outline.titles.get(id).cloned(), ..Details::default() };
        let session_id = SessionId::derived_from(&format!("llm:{id}"));
        let conversation = details.into_conversation(session_id, messages, Timestamp::now());
        loader.load_from("llm", conversation)?;
    }
    Ok(())
}

/// The database, read as text.
struct Log {
    connection: Connection,
    tables: Vec<String>,
}

impl Log {
    fn open(path: &Path) -> rusqlite::Result<Self> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let mut log = Self { connection, tables: Vec::new() };
        log.tables = log.rows::<1>(TABLES, [])?.concat();
        Ok(log)
    }

    fn has_table(&self, name: &str) -> bool {
        self.tables.iter().any(|table| table == name)
    }

    fn rows<const COLUMNS: usize>(
        &self,
        query: &str,
        parameters: impl Params,
    ) -> rusqlite::Result<Vec<[String; COLUMNS]>> {
        let mut statement = self.connection.prepare_cached(query)?;
        let rows = statement.query_map(parameters, |row| {
            Ok(std::array::from_fn(|column| column_text(row, column)))
        })?;
        rows.collect()
    }

    /// The rows of a query of two columns, or none if this release of `llm` lacks `table`.
    fn pairs(&self, table: &str, query: &str) -> rusqlite::Result<Vec<[String; 2]>> {
        if !self.has_table(table) {
            return Ok(Vec::new());
        }
        self.rows(query, [])
    }

    fn map(&self, table: &str, query: &str) -> rusqlite::Result<HashMap<String, String>> {
        let pairs = self.pairs(table, query)?;
        Ok(pairs.into_iter().map(|[key, value]| (key, value)).collect())
    }
}

/// NULL is an empty text.
fn column_text(row: &Row, column: usize) -> String {
    match row.get_ref(column) {
        Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => {
            String::from_utf8_lossy(bytes).into_owned()
        }
        Ok(ValueRef::Integer(number)) => number.to_string(),
        _ => String::new(),
    }
}

/// All that the log holds but its texts.
struct Outline {
    /// Has every conversation, also one that is only a thread.
    responses_by_conversation: BTreeMap<String, Vec<String>>,
    /// The hash of each thread's last message.
    thread_tips: HashMap<String, String>,
    titles: HashMap<String, String>,
    /// From a message's hash to that of the one before it.
    parents: HashMap<String, String>,
    /// By the hash of each turn's last message.
    turn_times: HashMap<String, String>,
}

impl Outline {
    fn read(log: &Log) -> rusqlite::Result<Self> {
        // `conversation_id` has no index, so rows are grouped here and fetched by their own ids.
        let mut responses_by_conversation: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for [conversation, response] in log.pairs("responses", RESPONSE_IDS)? {
            responses_by_conversation.entry(conversation).or_default().push(response);
        }

        let thread_tips = log.map("threads", THREAD_TIPS)?;
        for thread in thread_tips.keys() {
            responses_by_conversation.entry(thread.clone()).or_default();
        }

        let mut titles = log.map("conversations", CONVERSATION_TITLES)?;
        titles.extend(log.map("threads", THREAD_TITLES)?);

        Ok(Self {
            responses_by_conversation,
            thread_tips,
            titles,
            parents: log.map("threads", MESSAGE_PARENTS)?,
            turn_times: log.map("turns", TURN_TIMES)?,
        })
    }

    fn parent_of(&self, hash: &str) -> Option<&str> {
        let parent = self.parents.get(hash)?;
        if parent.is_empty() { None } else { Some(parent) }
    }

    fn turn_time(&self, hash: &str) -> Option<Timestamp> {
        time::from_text(self.turn_times.get(hash)?)
    }
}

fn read_responses(log: &Log, ids: &[String]) -> rusqlite::Result<Vec<Message>> {
    let mut messages = Vec::new();
    let mut system_in_force = String::new();

    for id in ids {
        for [mut system, prompt, response, time] in log.rows(RESPONSE, [id])? {
            // Every row repeats the system prompt, which is a message only where it changes.
            if system == system_in_force {
                system.clear();
            } else if !system.is_empty() {
                system_in_force.clone_from(&system);
            }

            let time = time::from_text(&time);
            messages.extend(read_prompt_fragments(log, id, time)?);
            let texts = [(Role::System, system), (Role::User, prompt), (Role::Assistant, response)];
            for (role, text) in texts {
                if !text.is_empty() {
                    let message_id = format!("{id}-{}", role.as_str());
                    messages.push(new_message(role, text, Some(&message_id), time));
                }
            }
        }
    }
    Ok(messages)
}

/// The files that `llm -f` put before a prompt.
fn read_prompt_fragments(
    log: &Log,
    id: &str,
    time: Option<Timestamp>,
) -> rusqlite::Result<Option<Message>> {
    if !log.has_table("prompt_fragments") {
        return Ok(None);
    }
    let text = log.rows::<1>(PROMPT_FRAGMENTS, [id])?.concat().join("\n");
    let mut message = new_message(Role::User, text, Some(&format!("{id}-fragments")), time);
    message.outside = true;
    Ok((!message.content.is_empty()).then_some(message))
}

/// The text of a part that borrows fragments, which its payload lists between its own words.
fn borrowing_text(log: &Log, payload: &str) -> rusqlite::Result<String> {
    let payload: Value = serde_json::from_str(payload).unwrap_or_default();
    let mut text = String::new();
    for piece in items(&payload["text_ref"]) {
        text += piece["literal"].as_str().unwrap_or_default();
        if let Some(id) = piece["fragment"].as_i64() {
            text += &log.rows::<1>(FRAGMENT, [id])?.concat().concat();
        }
    }
    Ok(text)
}

/// A conversation that has no thread gives no messages.
fn read_thread(
    log: &Log,
    outline: &Outline,
    id: &str,
    report: &mut Report,
) -> rusqlite::Result<Vec<Message>> {
    let Some(tip) = outline.thread_tips.get(id) else { return Ok(Vec::new()) };
    let hashes = branch(tip, |hash| outline.parent_of(hash));

    let has_payloads = !log.rows::<1>(PAYLOAD_COLUMN, [])?.is_empty();
    let parts_query =
        MESSAGE_PARTS.replace("payload", if has_payloads { "payload" } else { "NULL" });

    // Backwards, because only the last message of each turn has the turn's time.
    let mut messages = Vec::new();
    let mut time = None;
    for hash in hashes.into_iter().rev() {
        time = outline.turn_time(hash).or(time);

        let parts = log.rows::<3>(&parts_query, [hash])?;
        let role = parts.first().and_then(|[role, ..]| Role::named(role));
        let mut text = String::new();
        let mut has_fragments = false;
        for [_, own_text, payload] in &parts {
            let borrowing = borrowing_text(log, payload)?;
            has_fragments |= !borrowing.is_empty();
            text += own_text;
            text += &borrowing;
        }

        match role {
            Some(role) if role != Role::Tool && !text.is_empty() => {
                let mut message = new_message(role, text, Some(hash), time);
                message.outside = has_fragments;
                messages.push(message);
            }
            _ => report.skip(INTERNAL, 1),
        }
    }

    messages.reverse();
    Ok(messages)
}

/// A thread that carries an older conversation on starts by repeating it.
fn append_thread(messages: &mut Vec<Message>, thread: Vec<Message>) {
    // There, a prompt has its fragments before it.
    let pairs = messages.iter().filter(|older| !older.outside).zip(&thread);
    let is_repeat = |(older, newer): &(&Message, &Message)| {
        older.content == newer.content || (newer.outside && newer.content.ends_with(&older.content))
    };
    let repeated = pairs.take_while(is_repeat).count();
    messages.extend(thread.into_iter().skip(repeated));
}
