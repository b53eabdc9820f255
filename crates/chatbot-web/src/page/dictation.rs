//! The microphone. The sound is only in memory, and only until its provider has answered.

use super::receiving::receive;
use crate::{failure::Result, visitor::Visitor};
use axum::{Json, body::Body};
use chatbot_engine::{Access, Recording};
use chatbot_files::RECORDING_BYTES;

/// The body is bare samples, as [`Recording::of_samples`] takes them. The answer is their words.
pub(super) async fn transcribe(visitor: Visitor, body: Body) -> Result<Json<String>> {
    visitor.require(Access::Write)?;
    visitor.site.engine.transcriber()?;
    let _place = visitor.account.file_readers.acquire().await;
    let mut samples = Vec::new();
    receive(body, RECORDING_BYTES as u64, &mut samples).await?;
    Ok(Json(visitor.site.engine.transcribe(Recording::of_samples(&samples)).await?))
}
