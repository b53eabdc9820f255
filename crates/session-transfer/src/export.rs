//! Sessions as JSON that imports back equal, or as Markdown to read.

use crate::{Archive, Error, formats::FORMAT};
use serde_json::json;
use session_core::{Entry, Role, text::printable, view, wire::SessionInfo};
use std::io::{BufWriter, Write};

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Format {
    Json,
    Markdown,
}

impl std::str::FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_lowercase().as_str() {
            "json" => Ok(Self::Json),
            "markdown" | "md" => Ok(Self::Markdown),
            _ => Err("use json or markdown"),
        }
    }
}

/// Writes `sessions`, oldest first. Damaged ones are left out, and named in the error at the end.
pub fn export(
    archive: &dyn Archive,
    mut sessions: Vec<SessionInfo>,
    format: Format,
    out: impl Write,
) -> Result<(), Error> {
    let damaged: Vec<String> =
        sessions.iter().filter_map(|session| session.damage.clone()).collect();
    sessions.retain(|session| session.damage.is_none());
    // Parents come before the sessions that they delegated.
    sessions.sort_by_key(|session| (session.created_at, session.session_id));
    let mut out = BufWriter::new(out);
    match format {
        Format::Json => {
            write!(out, "[")?;
            for (place, session) in sessions.iter().enumerate() {
                writeln!(out, "{}", if place > 0 { "," } else { "" })?;
                write_json(archive, session, &mut out)?;
            }
            writeln!(out, "\n]")?;
        }
        Format::Markdown => {
            sessions.iter().try_for_each(|session| write_markdown(archive, session, &mut out))?
        }
    }
    out.flush()?;
    if damaged.is_empty() { Ok(()) } else { Err(Error::LeftOut(damaged.join("\n"))) }
}

fn each_entry(
    archive: &dyn Archive,
    session: &SessionInfo,
    mut visit: impl FnMut(Entry) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut from = 0;
    while from < session.count {
        let page = archive.page(session.session_id, from).map_err(Error::Archive)?.messages;
        from = page.last().map_or(session.count, |last| last.index + 1);
        page.into_iter().filter(|entry| entry.index < session.count).try_for_each(&mut visit)?;
    }
    Ok(())
}

fn write_json(
    archive: &dyn Archive,
    session: &SessionInfo,
    out: &mut impl Write,
) -> Result<(), Error> {
    let head = json!(session).to_string();
    write!(out, "{{\"chatbotExport\":{FORMAT},{},\"messages\":[", &head[1..head.len() - 1])?;
    each_entry(archive, session, |entry| {
        let json = session_core::text::printable_json(entry.message.to_json());
        Ok(write!(out, "{}\n{json}", if entry.index > 0 { "," } else { "" })?)
    })?;
    Ok(write!(out, "]}}")?)
}

fn write_markdown(
    archive: &dyn Archive,
    session: &SessionInfo,
    out: &mut impl Write,
) -> Result<(), Error> {
    let title = if session.title.is_empty() { "Untitled" } else { &session.title };
    writeln!(
        out,
        "# {}\n\nSession {}, begun {:.0}\n",
        printable(title),
        session.session_id,
        session.created_at
    )?;
    let mut entries = Vec::new();
    each_entry(archive, session, |entry| {
        entries.push(entry);
        Ok(())
    })?;
    for Entry { message, .. } in view::plain(entries) {
        let role = match message.role {
            Role::User => "User",
            Role::System => "Note",
            Role::Assistant | Role::Tool => "Assistant",
        };
        let time = message.time().map(|time| format!(" ({time:.0})")).unwrap_or_default();
        let files: String =
            message.attachments.iter().map(|file| format!("\n\nAttached: {}", file.name)).collect();
        let cut = if message.incomplete { "\n\n*(incomplete)*" } else { "" };
        let section = format!(
            "## {}{time}\n\n{}{files}{cut}\n",
            message.name.as_deref().unwrap_or(role),
            message.content
        );
        writeln!(out, "{}", printable(&section))?;
    }
    Ok(())
}
