//! Stored things as files: a message's text, an attachment, an export.

use crate::{
    failure::{Failure, Result},
    visitor::Visitor,
};
use axum::{
    body::Body,
    extract::{Path, Query},
    http::header,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use session_core::{Attachment, Message, SessionId, Source, project::ProjectId};
use session_transfer::{Format, Selection};
use std::io::Seek;
use tokio_util::io::ReaderStream;

#[derive(Deserialize)]
pub(super) struct Export {
    /// With neither, it is everything.
    session: Option<SessionId>,
    project: Option<ProjectId>,
    format: String,
}

pub(super) async fn text(
    visitor: Visitor,
    Path((id, index)): Path<(SessionId, u64)>,
) -> Result<String> {
    let text = visitor.transcripts().whole_text(&Source::new(id, index)).await?;
    text.ok_or_else(no_message)
}

pub(super) async fn attachment(
    visitor: Visitor,
    Path((id, index, place)): Path<(SessionId, u64, usize)>,
) -> Result<Response> {
    let Some(file) = message(&visitor, id, index).await?.attachments.into_iter().nth(place) else {
        return Err(Failure::not_found("that message has no such file"));
    };
    let Some(data) = &file.data else { return Ok(file.text.unwrap_or_default().into_response()) };

    let bytes = BASE64_STANDARD.decode(data).map_err(Failure::internal)?;
    if file.is_pdf() {
        let saved = (header::CONTENT_DISPOSITION, "attachment; filename=\"scan.pdf\"");
        return Ok(([(header::CONTENT_TYPE, Attachment::PDF), saved], bytes).into_response());
    }
    // A transcript may come from anyone, so no other type that it names is believed.
    let image_type = Attachment::IMAGE_TYPES.into_iter().find(|known| *known == file.media_type);
    Ok(([(header::CONTENT_TYPE, image_type.unwrap_or("text/plain"))], bytes).into_response())
}

pub(super) async fn export(visitor: Visitor, Query(export): Query<Export>) -> Result<Response> {
    let format: Format = export.format.parse().map_err(Failure::invalid)?;
    let visitor = visitor.about_chat(export.session).await;
    let transcripts = visitor.transcripts();
    let (sessions, name) = match export.session {
        Some(id) => {
            (Selection::Only(vec![transcripts.session(id).await?]), format!("chat-{}", id.short()))
        }
        None => (transcripts.everything(export.project).await?, "chats".to_owned()),
    };

    // Written whole before it is sent, so that a failure is a message and not half a file.
    let mut file = tempfile::tempfile()?;
    transcripts.export(sessions, format, file.try_clone()?).await.map_err(Failure::internal)?;
    file.rewind()?;

    let extension = match format {
        Format::Markdown => "md",
        Format::Html => "html",
        Format::Json => "json",
    };
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, format!(r#"attachment; filename="{name}.{extension}""#)),
    ];
    let body = Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file)));
    Ok((headers, body).into_response())
}

async fn message(visitor: &Visitor, id: SessionId, index: u64) -> Result<Message> {
    let message = visitor.transcripts().source(&Source::new(id, index)).await?;
    message.ok_or_else(no_message)
}

fn no_message() -> Failure {
    Failure::not_found("there is no such message")
}
