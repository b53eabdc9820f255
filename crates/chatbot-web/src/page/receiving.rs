//! Files that the page sends, each as the whole body of a request: attachments and imports.

use crate::{
    failure::{Failure, Result},
    importing::ImportState,
    visitor::Visitor,
};
use axum::{
    Json,
    body::{Body, HttpBody},
    extract,
    extract::Query,
    http::StatusCode,
};
use chatbot_engine::Access;
use chatbot_env::user_files::UploadFolder;
use chatbot_files::{FILE_BYTES, Scans};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use session_core::{Attachment, project::ProjectId, text};
use std::path::PathBuf;
use tokio::io::{AsyncWrite, AsyncWriteExt};

const IMPORT_BYTES: u64 = 8 << 30;
const NAME_CHARS: usize = 120;
const BROKE_OFF: &str = "the upload broke off; choose the file again";

#[derive(Deserialize)]
pub(super) struct Named {
    name: String,
}

#[derive(Serialize)]
pub(super) struct Upload {
    id: String,
    warnings: Vec<String>,
}

pub(super) async fn attach(
    visitor: Visitor,
    Query(file): Query<Named>,
    body: Body,
) -> Result<Json<Upload>> {
    // The model is known only when the message is sent.
    let (attachment, warnings) = read_upload(&visitor, &file.name, Scans::Kept, body).await?;
    Ok(Json(Upload { id: visitor.account.uploads.add(attachment), warnings }))
}

/// Answers with the warnings.
pub(super) async fn attach_to_project(
    visitor: Visitor,
    extract::Path(project): extract::Path<ProjectId>,
    Query(file): Query<Named>,
    body: Body,
) -> Result<Json<Vec<String>>> {
    let (attachment, warnings) = read_upload(&visitor, &file.name, Scans::Refused, body).await?;
    visitor.transcripts().attach_upload(&project.to_string(), attachment).await?;
    Ok(Json(warnings))
}

async fn read_upload(
    visitor: &Visitor,
    name: &str,
    scans: Scans,
    body: Body,
) -> Result<(Attachment, Vec<String>)> {
    visitor.require(Access::Write)?;
    let _place = visitor.account.file_readers.acquire().await;
    let mut bytes = Vec::new();
    receive(body, FILE_BYTES as u64, &mut bytes).await?;

    let reader = visitor.site.options.reader.clone().with_scans(scans);
    let name = text::one_line(name, NAME_CHARS);
    let reading = tokio::task::spawn_blocking(move || reader.attach_upload(&name, &bytes));
    let mut attached = reading.await?.map_err(|error| Failure::invalid(error.to_string()))?;
    Ok((attached.attachments.pop().unwrap_or_default(), attached.warnings))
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

async fn receive(body: Body, limit: u64, output: &mut (impl AsyncWrite + Unpin)) -> Result<()> {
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
