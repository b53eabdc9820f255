//! `POST /audio/transcriptions`, as OpenAI, Groq and local servers have it.

use super::endpoint::{Endpoint, WHOLE_REPLY_FACTOR, json_from};
use crate::{failure::Failure, recording::Recording};
use async_openai::config::Config;
use reqwest::multipart::{Form, Part};

impl Endpoint {
    pub async fn transcribe(&self, model: &str, recording: Recording) -> Result<String, Failure> {
        // Providers tell the format by the name, and need not learn the user's own.
        let name = format!("recording.{}", recording.media_type.trim_start_matches("audio/"));
        let file = Part::bytes(recording.bytes).file_name(name).mime_str(&recording.media_type);
        let file = file.map_err(|error| Failure::new(error.to_string()))?;
        let form = Form::new().text("model", model.to_owned()).text("response_format", "json");

        let request = self.http.post(self.provider.endpoint("/audio/transcriptions"));
        let request = request.headers(self.provider.headers()).multipart(form.part("file", file));
        let answer = json_from(request, self.stall_timeout * WHOLE_REPLY_FACTOR).await?;
        match answer["text"].as_str() {
            Some(text) => Ok(text.trim().to_owned()),
            // whisper.cpp sends its errors with status 200.
            None => Err(Failure::from_body(None, &answer.to_string())),
        }
    }
}
