//! Sessions as JSON that imports back equal, or as Markdown or a web page to read.

use crate::{
    archive::{Archive, all_erasures},
    error::Error,
    formats::ours::FORMAT_VERSION,
    page,
};
use serde_json::json;
use session_core::{
    Entry, Message, SessionId,
    erasure::ErasureRecord,
    filing::{FiledSession, Filing},
    text::{printable, printable_json},
    view,
    wire::SessionInfo,
};
use std::{
    collections::{BTreeMap, HashMap},
    io::{BufWriter, Write},
    str::FromStr,
};

/// What an export looks like. It parses from `json`, `markdown`, `md` or `html`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// Everything that is stored, which [`import()`](crate::import()) reads back.
    Json,
    /// The conversation as people saw it.
    Markdown,
    /// The same as one web page, which needs no other file.
    Html,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_lowercase().as_str() {
            "json" => Ok(Self::Json),
            "markdown" | "md" => Ok(Self::Markdown),
            "html" => Ok(Self::Html),
            _ => Err("use json, markdown or html"),
        }
    }
}

/// What an export holds.
pub enum Selection {
    /// All of a user's sessions. As JSON, the record of their erasures goes with them.
    Everything(Vec<SessionInfo>),
    /// Some sessions, perhaps for another person.
    Only(Vec<SessionInfo>),
}

/// Writes the sessions, oldest first. Damaged ones are left out, and named in the error at the end.
pub fn export(
    archive: &dyn Archive,
    selection: Selection,
    format: Format,
    out: impl Write,
) -> Result<(), Error> {
    let (mut sessions, erasures) = match selection {
        Selection::Everything(sessions) => (sessions, all_erasures(archive)?),
        Selection::Only(sessions) => (sessions, BTreeMap::new()),
    };
    let damage: Vec<_> = sessions.iter().filter_map(|session| session.damage.clone()).collect();
    sessions.retain(|session| session.damage.is_none());
    // Parents come before the sessions that they delegated.
    sessions.sort_by_key(|session| (session.created_at, session.session_id));

    let mut out = BufWriter::new(out);
    match format {
        Format::Json => write_json(archive, &sessions, erasures, &mut out)?,
        Format::Markdown => write_markdown(archive, &sessions, &mut out)?,
        Format::Html => write_html(archive, &sessions, &mut out)?,
    }
    out.flush()?;

    if !damage.is_empty() {
        return Err(Error::LeftOut(damage.join("\n")));
    }
    Ok(())
}

/// Reads a session a page at a time, up to the length that it had when it was listed.
struct Pages<'a> {
    archive: &'a dyn Archive,
    session: &'a SessionInfo,
    next_index: u64,
}

impl<'a> Pages<'a> {
    fn new(archive: &'a dyn Archive, session: &'a SessionInfo) -> Self {
        Self { archive, session, next_index: 0 }
    }

    fn next(&mut self) -> Result<Option<Vec<Entry>>, Error> {
        if self.next_index >= self.session.count {
            return Ok(None);
        }

        let page = self.archive.page(self.session.session_id, self.next_index);
        let mut entries = page.map_err(Error::Archive)?.messages;
        let Some(last) = entries.last() else { return Ok(None) };
        self.next_index = last.index + 1;

        entries.retain(|entry| entry.index < self.session.count);
        Ok(Some(entries))
    }
}

fn write_json(
    archive: &dyn Archive,
    sessions: &[SessionInfo],
    mut erasures: BTreeMap<SessionId, ErasureRecord>,
    out: &mut impl Write,
) -> Result<(), Error> {
    let all = archive.sessions().map_err(Error::Archive)?;
    let mut filings: HashMap<_, _> =
        all.into_iter().map(|session| (session.info.session_id, session)).collect();
    write!(out, "[")?;
    for (index, session) in sessions.iter().enumerate() {
        let separator = if index > 0 { "," } else { "" };
        writeln!(out, "{separator}")?;
        let mut filed = FiledSession::new(session.clone(), Filing::default());
        if let Some(known) = filings.remove(&session.session_id) {
            (filed.filing, filed.project_name) = (known.filing, known.project_name);
        }
        write_json_session(archive, &filed, out)?;
    }

    erasures.retain(|_, record| *record != ErasureRecord::default());
    for (index, (name, record)) in (sessions.len()..).zip(erasures) {
        let separator = if index > 0 { "," } else { "" };
        let element = json!({"chatbotExport": FORMAT_VERSION, "erasure": name, "record": record});
        write!(out, "{separator}\n{}", printable_json(element.to_string()))?;
    }
    writeln!(out, "\n]")?;
    Ok(())
}

/// The object is written in parts, so that a long session is never held whole.
fn write_json_session(
    archive: &dyn Archive,
    filed: &FiledSession,
    out: &mut impl Write,
) -> Result<(), Error> {
    let session = &filed.info;
    let mut info = json!(filed).to_string();
    // A script takes whatever has a `sessionId` for a conversation.
    if !session.session_id.is_chat() && session.session_id != SessionId::MEMORIES {
        info = info.replacen("\"sessionId\":", "\"partId\":", 1);
    }
    let info_fields = &info[1..info.len() - 1];
    write!(out, r#"{{"chatbotExport":{FORMAT_VERSION},{info_fields},"messages":["#)?;

    let mut pages = Pages::new(archive, session);
    while let Some(entries) = pages.next()? {
        for entry in entries {
            let separator = if entry.index > 0 { "," } else { "" };
            write!(out, "{separator}\n{}", printable_json(entry.message.to_json()))?;
        }
    }

    write!(out, "]}}")?;
    Ok(())
}

fn write_markdown(
    archive: &dyn Archive,
    sessions: &[SessionInfo],
    out: &mut impl Write,
) -> Result<(), Error> {
    for session in sessions {
        let title = if session.title.is_empty() { "Untitled" } else { &session.title };
        writeln!(out, "# {}\n", printable(title))?;
        writeln!(out, "Session {}, begun {:.0}\n", session.session_id, session.created_at)?;

        for entry in conversation(archive, session)? {
            writeln!(out, "{}", printable(&markdown_section(&entry.message)))?;
        }
    }
    Ok(())
}

fn write_html(
    archive: &dyn Archive,
    sessions: &[SessionInfo],
    out: &mut impl Write,
) -> Result<(), Error> {
    write!(out, "{}", page::opening(sessions))?;
    for session in sessions {
        write!(out, "{}", page::heading(session))?;
        for entry in conversation(archive, session)? {
            write!(out, "{}", printable(&page::article(&entry.message)))?;
        }
    }
    write!(out, "{}", page::CLOSING)?;
    Ok(())
}

/// A later message may retract an earlier one, so all are read first.
fn conversation(archive: &dyn Archive, session: &SessionInfo) -> Result<Vec<Entry>, Error> {
    let mut entries = Vec::new();
    let mut pages = Pages::new(archive, session);
    while let Some(page) = pages.next()? {
        entries.extend(page);
    }
    Ok(view::plain(entries))
}

fn markdown_section(message: &Message) -> String {
    let author = page::author_of(message);
    let mut section = match message.time() {
        Some(time) => format!("## {author} ({time:.0})\n\n"),
        None => format!("## {author}\n\n"),
    };
    section.push_str(&message.content);

    for attachment in &message.attachments {
        section.push_str("\n\nAttached: ");
        section.push_str(&attachment.name);
    }
    if message.incomplete {
        section.push_str("\n\n*(incomplete)*");
    }
    section.push('\n');
    section
}
