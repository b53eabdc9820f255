//! How far each log has been read. It only saves time: without it, every log is read again, and
//! nothing is added twice. It holds no text, and no path but as a hash.

use super::folders::LogFile;
use crate::logs::Progress;
use chatbot_env::files;
use serde::{Deserialize, Serialize};
use session_core::limits::MIB;
use std::{
    collections::HashMap,
    fs::File,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

const STATE_BYTES: usize = 256 * MIB;
/// Raise it when the readers keep more of a log, so that each is read again before its program deletes it.
pub(super) const READER_VERSION: u32 = 2;
/// So many bytes before a place show whether the file is still the one that was read.
const CHECKED_BYTES: u64 = 256;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// Tells the archive from one that was later made in its place.
    pub archive: String,
    #[serde(default)]
    pub reader_version: u32,
    /// By the hash of each log's path.
    pub logs: HashMap<u64, LogState>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct LogState {
    /// A hash of its size and time, when it was read.
    pub version: u64,
    #[serde(rename = "next", skip_serializing_if = "Option::is_none")]
    pub resume: Option<Resume>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Resume {
    pub progress: Progress,
    check: u64,
}

impl State {
    /// `None` if there is none that can be read.
    pub fn load(path: &Path) -> Option<Self> {
        serde_json::from_slice(&files::read_bounded(File::open(path).ok()?, STATE_BYTES).ok()?).ok()
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        files::replace(path, &serde_json::to_vec(self)?)
    }
}

impl LogFile {
    pub fn key(&self) -> u64 {
        hash(self.path.as_os_str())
    }

    pub fn version(&self) -> u64 {
        hash((self.size, self.modified, &self.thread_name))
    }
}

impl Resume {
    pub fn at(progress: Progress, path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let start = progress.offset().saturating_sub(CHECKED_BYTES);
        file.seek(SeekFrom::Start(start)).ok()?;
        let mut before = vec![0; (progress.offset() - start) as usize];
        file.read_exact(&mut before).ok()?;
        let born = file.metadata().ok()?.created().ok();
        Some(Self { progress, check: hash((before, born)) })
    }

    /// A log that has changed without growing was rewritten.
    pub fn holds_for(self, log: &LogFile) -> bool {
        log.size > self.progress.offset()
            && Self::at(self.progress, &log.path).is_some_and(|now| now.check == self.check)
    }
}

/// A build that hashes in another way only reads the logs once more.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
