//! An import that goes on whether or not a page watches it.

use crate::advice;
use chatbot_engine::Transcripts;
use chatbot_files::Reader;
use parking_lot::Mutex;
use serde::Serialize;
use session_transfer::ImportOptions;
use std::{
    path::{MAIN_SEPARATOR, Path},
    sync::Arc,
};

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ImportState {
    pub is_running: bool,
    pub percent: u64,
    /// What is being done, or what came of it.
    pub text: String,
}

/// An account's latest import.
#[derive(Clone, Default)]
pub(crate) struct Import(Arc<Mutex<ImportState>>);

impl Import {
    pub fn state(&self) -> ImportState {
        self.0.lock().clone()
    }

    /// Says no if one is running.
    pub fn begin(&self) -> bool {
        let mut state = self.0.lock();
        let is_free = !state.is_running;
        if is_free {
            *state =
                ImportState { is_running: true, percent: 0, text: "Receiving the file".to_owned() };
        }
        is_free
    }

    pub fn end(&self, text: String) {
        *self.0.lock() = ImportState { is_running: false, percent: 100, text };
    }

    /// Returns what came of it.
    pub async fn run(&self, transcripts: &Transcripts, file: &Path, reader: Reader) -> String {
        let options = ImportOptions {
            reader: Some(chatbot_engine::upload_reader(reader)),
            ..ImportOptions::default()
        };
        let mut text =
            match transcripts.import(file.to_owned(), options, self.reporter("Importing")).await {
                Ok(report) => advice::word(&report),
                Err(error) => error.to_string(),
            };
        if let Err(error) = transcripts.embed(self.reporter("Preparing search by meaning")).await {
            text += &format!("\nIt is not yet found by meaning: {error}");
        }
        let folder = file.parent().unwrap_or(file).display();
        text.replace(&format!("{folder}{MAIN_SEPARATOR}"), "")
    }

    fn reporter(&self, doing: &'static str) -> impl Fn(u64, u64) + Send + 'static {
        let state = self.0.clone();
        move |done, total| {
            let percent = done.saturating_mul(100) / total.max(1);
            *state.lock() = ImportState { is_running: true, percent, text: doing.to_owned() };
        }
    }
}
