//! Files that the page sends or names: attachments and imports.

use super::frame::{Page, dialog};
use crate::{
    failure::{Failure, Result},
    importing::ImportState,
    visitor::Visitor,
};
use askama::Template;
use axum::{
    Form, Json,
    body::{Body, HttpBody},
    extract,
    extract::Query,
    http::StatusCode,
};
use chatbot_engine::{Access, Reach, attach_url};
use chatbot_env::user_files::UploadFolder;
use chatbot_files::{Attached, FILE_BYTES, Reader, Scans};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use session_core::{
    project::{Project, ProjectId},
    text,
};
use std::path::PathBuf;
use tokio::io::{AsyncWrite, AsyncWriteExt};

const IMPORT_BYTES: u64 = 8 << 30;
const NAME_CHARS: usize = 120;
const BROKE_OFF: &str = "the upload broke off; choose the file again";

#[derive(Deserialize)]
pub(super) struct Named {
    name: String,
}

#[derive(Deserialize)]
pub(super) struct Link {
    url: String,
}

#[derive(Template)]
#[template(path = "attach_link.html")]
struct LinkForm;

#[derive(Serialize)]
pub(super) struct Upload {
    id: String,
    name: String,
    warnings: Vec<String>,
}

pub(super) async fn attach(
    visitor: Visitor,
    Query(file): Query<Named>,
    body: Body,
) -> Result<Json<Upload>> {
    keep(&visitor, read_upload(&visitor, &file.name, reader_for_chat(&visitor), body).await?)
}

pub(super) async fn ask_for_link(visitor: Visitor) -> Result<Page> {
    dialog(&visitor, "Add a web page", &LinkForm).await
}

pub(super) async fn attach_link(visitor: Visitor, Form(link): Form<Link>) -> Result<Json<Upload>> {
    visitor.require(Access::Write)?;
    let _place = visitor.account.file_readers.acquire().await;
    let reach = if visitor.is_operator() { Reach::AnyNamed } else { Reach::Public };
    keep(&visitor, attach_url(reader_for_chat(&visitor), &link.url, reach).await?)
}

/// The model and the project are known only when the message is sent.
fn reader_for_chat(visitor: &Visitor) -> Reader {
    visitor.site.options.reader.clone().with_scans(Scans::Kept).with_recordings()
}

fn keep(
    visitor: &Visitor,
    Attached { mut attachments, mut warnings }: Attached,
) -> Result<Json<Upload>> {
    let file = attachments.pop().unwrap_or_default();
    if file.is_recording() {
        visitor.site.engine.transcriber()?;
        warnings.push("It is turned into text when you send your message.".to_owned());
        warnings.extend(visitor.site.receiver_of_sound(&Project::default()));
    }
    Ok(Json(Upload { name: file.name.clone(), id: visitor.account.uploads.add(file), warnings }))
}

/// Answers with the warnings.
pub(super) async fn attach_to_project(
    visitor: Visitor,
    extract::Path(project): extract::Path<ProjectId>,
    Query(file): Query<Named>,
    body: Body,
) -> Result<Json<Vec<String>>> {
    let reader = visitor.site.options.reader.clone();
    let Attached { mut attachments, warnings } =
        read_upload(&visitor, &file.name, reader, body).await?;
    visitor
        .transcripts()
        .attach_upload(&project.to_string(), attachments.pop().unwrap_or_default())
        .await?;
    Ok(Json(warnings))
}

async fn read_upload(
    visitor: &Visitor,
    name: &str,
    reader: Reader,
    body: Body,
) -> Result<Attached> {
    visitor.require(Access::Write)?;
    let _place = visitor.account.file_readers.acquire().await;
    let mut bytes = Vec::new();
    receive(body, FILE_BYTES as u64, &mut bytes).await?;

    let name = text::one_line(name, NAME_CHARS);
    let reading = tokio::task::spawn_blocking(move || reader.attach_upload(&name, &bytes));
    reading.await?.map_err(|error| Failure::invalid(error.to_string()))
}

pub(super) async fn import_state(visitor: Visitor) -> Json<ImportState> {
    Json(visitor.account.import.state())
}

/// Answers once the file is here. The import goes on from there.
pub(super) async fn import(
    visitor: Visitor,
    Query(file): Query<Named>,
    body: Body,
) -> Result<StatusCode> {
    visitor.require(Access::Write)?;
    let import = visitor.account.import.clone();
    if !import.begin() {
        return Err(Failure::new(StatusCode::CONFLICT, "an import is running; wait for it to end"));
    }
    let saved = save(&visitor, &file.name, body).await;
    let (folder, path) = saved.inspect_err(|_| import.end(String::new()))?;

    let site = visitor.site.clone();
    site.tasks.spawn(async move {
        let running = import.run(visitor.transcripts(), &path, visitor.site.options.reader.clone());
        let report = visitor.site.shutdown.run_until_cancelled(running).await;
        drop(folder);
        import.end(report.unwrap_or_default());
    });
    Ok(StatusCode::ACCEPTED)
}

/// Dropping the folder removes the file.
async fn save(visitor: &Visitor, name: &str, body: Body) -> Result<(UploadFolder, PathBuf)> {
    let folder = UploadFolder::new(visitor.site.engine.home())?;
    let path = folder.path().join(plain_name(name));
    receive(body, IMPORT_BYTES, &mut tokio::fs::File::create(&path).await?).await?;
    Ok((folder, path))
}

pub(super) async fn receive(
    body: Body,
    limit: u64,
    output: &mut (impl AsyncWrite + Unpin),
) -> Result<()> {
    let too_large = || Failure::too_large("the file", limit as usize);
    if body.size_hint().lower() > limit {
        return Err(too_large());
    }
    let mut chunks = body.into_data_stream();
    let mut received = 0;
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Failure::invalid(BROKE_OFF))?;
        received += chunk.len() as u64;
        if received > limit {
            return Err(too_large());
        }
        output.write_all(&chunk).await?;
    }
    Ok(output.flush().await?)
}

/// An importer may take a session's id from its file's name, so as much as is safe of it stays.
fn plain_name(name: &str) -> String {
    let is_plain =
        |character: &char| character.is_ascii_alphanumeric() || "-_.".contains(*character);
    let plain = String::from_iter(name.chars().filter(is_plain).take(NAME_CHARS));
    if plain.starts_with(|first: char| first != '.') { plain } else { format!("upload{plain}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder() {
        assert_eq!(plain_name("../../a b.zip"), "upload....ab.zip");
        assert_eq!(plain_name("会話"), "upload");
        assert_eq!(plain_name("conversations.json"), "conversations.json");
    }
}
