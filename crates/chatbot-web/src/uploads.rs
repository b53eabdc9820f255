//! The files that wait for their message. They are only in memory.

use crate::{
    failure::{Failure, Result},
    secret::random_secret,
};
use parking_lot::Mutex;
use session_core::{Attachment, limits::MIB};
use std::collections::VecDeque;

const WAITING_BYTES: usize = 32 * MIB;
const WAITING_FILES: usize = 100;

/// Oldest first, each with its id.
#[derive(Default)]
pub(crate) struct Uploads(Mutex<VecDeque<(String, Attachment)>>);

impl Uploads {
    /// Returns its id. The oldest make room for it.
    pub fn add(&self, attachment: Attachment) -> String {
        let id = random_secret();
        let mut waiting = self.0.lock();
        waiting.push_back((id.clone(), attachment));
        while waiting.len() > WAITING_FILES
            || waiting.iter().map(|(_, file)| size_of_content(file)).sum::<usize>() > WAITING_BYTES
        {
            waiting.pop_front();
        }
        id
    }

    /// They stay until they are removed, since their message may yet be refused.
    pub fn get(&self, ids: &[&str]) -> Result<Vec<Attachment>> {
        let waiting = self.0.lock();
        let found = waiting.iter().filter(|(id, _)| ids.contains(&id.as_str()));
        let files = Vec::from_iter(found.map(|(_, file)| file.clone()));
        if files.len() < ids.len() {
            return Err(Failure::invalid(
                "an attached file is no longer here; remove it, and attach it again",
            ));
        }
        Ok(files)
    }

    pub fn remove(&self, ids: &[&str]) {
        self.0.lock().retain(|(id, _)| !ids.contains(&id.as_str()));
    }
}

fn size_of_content(file: &Attachment) -> usize {
    file.text.iter().chain(&file.data).map(String::len).sum()
}
