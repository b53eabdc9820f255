//! The tools with which the model looks into stored chats. Their scope is ours to set, whatever it
//! passed.

use super::{
    caller::Caller,
    result::{CallError, CallResult, optional_number, optional_text},
};
use crate::{
    config::Recall,
    context::{Origin, tokens},
    time,
    transcripts::{SessionKinds, Transcripts},
};
use jiff::Timestamp;
use serde_json::{Value, json};
use session_core::{
    Entry, Role, SessionId,
    recall::{Quotation, quote_all},
    text,
    tools::{ReadMessages, SearchMessages},
    view,
    wire::{Hit, Hits, Page},
};

const SESSIONS_LISTED: usize = 20;
const HITS_QUOTED: u64 = 8;
const HITS_OF_A_PERIOD: u64 = 24;
/// Of a longer message, the model's search quotes only the best part.
const WHOLE_HIT_BYTES: usize = 2_000;
const MOST_READ_MESSAGES: u64 = 40;
const MOST_READ_BYTES: usize = 12_000;
/// For the start of a quotation's line.
const LINE_BYTES: usize = 60;
const OUT_OF_SCOPE: &str = "only this chat can be read; leave \"sessionId\" out.";

pub(super) async fn list_sessions(caller: &Caller<'_>) -> Result<CallResult, CallError> {
    let mut rows = Vec::new();
    let mut origin = Origin::Conversation;
    for session in caller
        .setup
        .transcripts
        .sessions_seen_from(caller.session, SessionKinds::Chats, SESSIONS_LISTED)
        .await?
    {
        let mut row = json!({
            "sessionId": session.session_id,
            "updatedAt": format!("{:.0}", session.updated_at),
        });
        // A title is the start of a chat's first message.
        if caller.recall == Recall::All {
            row["title"] = text::one_line(&session.title, 80).into();
            // That may be a pasted page, or come from an import.
            if session.session_id != caller.session && !session.title.is_empty() {
                origin = Origin::Outside;
            }
        }
        rows.push(row);
    }
    Ok(CallResult { origin, ..CallResult::success(Value::Array(rows).to_string()) })
}

pub(super) async fn search(
    caller: &Caller<'_>,
    arguments: &Value,
) -> Result<CallResult, CallError> {
    let mut search = SearchMessages::new(optional_text(arguments, "query").unwrap_or_default());
    search.since = optional_text(arguments, "since");
    search.until = optional_text(arguments, "until");
    search.limit = Some(if search.query.is_empty() { HITS_OF_A_PERIOD } else { HITS_QUOTED });
    if caller.recall != Recall::All {
        search.session_id = Some(caller.session);
    }
    search.offset = optional_number(arguments, "offset");
    search.asking_session = Some(caller.session);
    search.files_of = caller.project.guide_id();

    let Hits { hits, total, typed_with_all_words, next_offset } =
        caller.setup.transcripts.search_page(search).await?;
    if hits.is_empty() {
        return Ok(CallResult::success("No stored message matches."));
    }
    let mut quotations = Vec::new();
    for hit in hits {
        quotations.push(quotation_of_hit(caller, hit).await?);
    }
    let more = next_offset.map(|offset| format!(" For more: offset {offset}.")).unwrap_or_default();
    let ending = format!(
        "[Hits in all: {total}. The user's own messages with all of these words: {typed_with_all_words}.{more}]"
    );
    Ok(quoted(caller, &quotations, &ending))
}

async fn quotation_of_hit(caller: &Caller<'_>, hit: Hit) -> Result<Quotation, CallError> {
    let snippet = hit.snippet.replace(['«', '»'], "");
    let words = snippet.trim_matches('…');
    let is_in_attachment = hit.outside && !hit.content.contains(words);

    let mut quotation = Quotation::new(hit.session_id, hit.index, hit.role, String::new());
    if is_in_attachment {
        let message = read_page(caller, hit.session_id, hit.index, 1)
            .await?
            .messages
            .pop()
            .map(|entry| entry.message);
        let offset =
            message.as_ref().and_then(|message| message.full_text().find(words)).unwrap_or(0);
        quotation.offset = Some(offset);
        quotation.file = message.and_then(|message| message.file_at(offset..offset + words.len()));
    } else if hit.content.len() > WHOLE_HIT_BYTES {
        quotation.offset = Some(hit.content.find(words).unwrap_or(0));
    }
    quotation.text = if quotation.offset.is_some() { snippet } else { hit.content };
    quotation.outside = hit.outside || hit.role == Role::Tool;
    quotation.name = hit.name;
    Ok(dated(quotation, hit.created_at.parse().ok()))
}

pub(super) async fn read(caller: &Caller<'_>, arguments: &Value) -> Result<CallResult, CallError> {
    let session = session_to_read(caller, optional_text(arguments, "sessionId")).await?;
    let from = optional_number(arguments, "from").or(optional_number(arguments, "index"));
    let limit =
        optional_number(arguments, "limit").unwrap_or(u64::MAX).clamp(1, MOST_READ_MESSAGES);
    let page = read_page(caller, session, from.unwrap_or(0), limit).await?;

    let mut offset = optional_number(arguments, "offset").unwrap_or(0) as usize;
    let mut room = MOST_READ_BYTES.min(tokens::usual_bytes(caller.result_tokens) * 2 / 3);
    let retracted = view::retracted(&page.messages);
    let mut quotations = Vec::new();
    let mut next = page.messages.last().map_or((page.count, 0), |last| (last.index + 1, 0));
    for entry in &page.messages {
        let start = std::mem::take(&mut offset);
        if retracted.contains(entry.key().as_ref()) || view::is_lookup(&entry.message) {
            continue;
        }
        let (quotation, rest) = part_of(session, entry, start, room);
        room = room.saturating_sub(quotation.text.len() + LINE_BYTES);
        if !quotation.text.trim().is_empty() {
            quotations.push(quotation);
        }
        if let Some(rest) = rest {
            next = (entry.index, rest);
            break;
        }
    }

    let ending = match next {
        (index, _) if index >= page.count => "[That is the end of the chat.]".to_owned(),
        (index, offset) => format!("[To read on: from {index}, offset {offset}.]"),
    };
    Ok(quoted(caller, &quotations, &ending))
}

async fn read_page(
    caller: &Caller<'_>,
    session: SessionId,
    from: u64,
    limit: u64,
) -> Result<Page, CallError> {
    let read = ReadMessages {
        asking_session: Some(caller.session),
        files_of: caller.project.guide_id(),
        ..ReadMessages::new(session, from, Some(limit))
    };
    Ok(caller.setup.transcripts.ask(read).await?)
}

async fn session_to_read(
    caller: &Caller<'_>,
    name: Option<String>,
) -> Result<SessionId, CallError> {
    let Some(name) = name else {
        return Ok(caller.session);
    };
    let is_named = |id: &SessionId| id.to_string().starts_with(&name.to_lowercase());
    let file = caller.project.files().find(|file| is_named(&file.id) || file.name == name);
    if let Some(id) = Some(caller.session).filter(is_named).or(file.map(|file| file.id)) {
        return Ok(id);
    }
    if caller.recall != Recall::All {
        return Err(CallError::new(OUT_OF_SCOPE));
    }
    let sessions = caller
        .setup
        .transcripts
        .sessions_seen_from(caller.session, SessionKinds::All, usize::MAX)
        .await?;
    Ok(Transcripts::find_for_model(&name, &sessions)?)
}

/// Up to `room` bytes of a message from `start` on, and where the rest begins if there is any.
fn part_of(
    session: SessionId,
    entry: &Entry,
    start: usize,
    room: usize,
) -> (Quotation, Option<usize>) {
    let message = &entry.message;
    let full_text = message.full_text();
    let start = full_text.floor_char_boundary(start);
    let part = text::head(&full_text[start..], room);
    let end = start + part.len();

    let mut quotation = Quotation::new(session, entry.index, message.role, part.to_owned());
    quotation.name = message.speaker().map(str::to_owned);
    quotation.offset = Some(start);
    quotation.file = message.file_at(start..end).filter(|_| session.is_file());
    quotation.outside = view::holds_outside_text(message);
    (dated(quotation, message.time()), (end < full_text.len()).then_some(end))
}

fn dated(mut quotation: Quotation, said_at: Option<Timestamp>) -> Quotation {
    if let Some(said_at) = said_at {
        quotation.time = said_at.as_millisecond();
        quotation.date = time::local(said_at).date().to_string();
    }
    quotation
}

fn quoted(caller: &Caller<'_>, quotations: &[Quotation], ending: &str) -> CallResult {
    let text = quote_all(quotations, Some(caller.session)) + ending;
    CallResult { origin: Origin::of_quotations(quotations), ..CallResult::success(text) }
}
