//! A reply on disk while it arrives, so that a killed process loses next to none of it.
//!
//! The file is a line with the message as JSON, and then its text. Its writer holds its lock, so one
//! that can be locked has been abandoned. An erasure of some of its text removes it.
//!
//! Rewriting the reply in the store would change its session's revision at each step, and make every
//! reader and the index start again. The price is that a shared server gets a cut reply only at that
//! client's next start. The file is not synced, so it outlives a killed process but perhaps not a
//! power cut.

use crate::files;
use session_core::{Message, SessionId, erasure::Given, limits::MESSAGE_BYTES, text};
use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::PathBuf,
};

/// The field of the first line that says what the model was given.
const GIVEN: &str = "given";

/// Holds the text of one reply until it is stored. If it is only dropped, its file is abandoned.
#[derive(Debug)]
pub struct ReplySpool {
    /// `None` if nothing may be saved.
    path: Option<PathBuf>,
    /// Made at the first flush, so that a quick reply costs nothing.
    file: Option<File>,
    heading: String,
    unwritten: String,
}

impl ReplySpool {
    pub(super) fn new(path: Option<PathBuf>, reply: &Message, given: &Given) -> Self {
        let mut heading = reply.clone();
        heading.extra.insert(GIVEN.to_owned(), serde_json::json!(given));
        Self { path, file: None, heading: heading.to_json() + "\n", unwritten: String::new() }
    }

    /// Whether an erasure has found its text here, so that the reply must not be stored.
    pub fn was_erased(&self) -> bool {
        self.file.is_some() && self.path.as_ref().is_some_and(|path| !path.exists())
    }

    /// Adds text, which [`Self::flush`] writes.
    pub fn push(&mut self, text: &str) {
        self.unwritten += text;
    }

    /// Hands the text so far to the system, where it outlives this process.
    pub fn flush(&mut self) -> io::Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| !self.unwritten.is_empty()) else {
            return Ok(());
        };
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                files::create_dir(path.parent().unwrap_or(path))?;
                let file = files::options().create(true).truncate(true).open(path)?;
                file.lock()?;
                self.unwritten.insert_str(0, &self.heading);
                self.file.insert(file)
            }
        };
        file.write_all(std::mem::take(&mut self.unwritten).as_bytes())
    }

    /// Call it once the reply is stored.
    pub fn remove(&mut self) {
        if let Some((path, _)) = self.path.as_ref().zip(self.file.as_ref()) {
            // One that stays is stored again under the same id, which adds nothing.
            let _ = fs::remove_file(path);
        }
        self.file = None;
        self.unwritten.clear();
    }
}

pub(super) fn text_of_spool(file: &str) -> &str {
    file.split_once('\n').map_or("", |(_, text)| text)
}

/// What came of a reply before its process died.
#[derive(Debug)]
pub struct AbandonedReply {
    /// The session that it belongs to, which may be in another store.
    pub session: SessionId,
    /// Marked as incomplete.
    pub message: Message,
    /// What its model was given, some of which may have been erased since.
    pub given: Given,
    path: PathBuf,
}

impl AbandonedReply {
    pub(super) fn take(path: PathBuf, session: SessionId) -> Option<Self> {
        let file = files::take_if_unlocked(&path).ok()??;
        let mut bytes = Vec::new();
        file.take(MESSAGE_BYTES as u64).read_to_end(&mut bytes).ok()?;
        let whole = String::from_utf8_lossy(&bytes);
        let (heading, content) = whole.split_once('\n')?;

        let mut message: Message = serde_json::from_str(heading).ok()?;
        let given = serde_json::from_value(message.extra.remove(GIVEN).unwrap_or_default());
        message.content = content.to_owned();
        message.incomplete = true;
        while message.validate().is_err() && !message.content.is_empty() {
            let kept = text::head(&message.content, message.content.len() * 9 / 10).len();
            message.content.truncate(kept);
        }
        Some(Self { session, message, given: given.unwrap_or_default(), path })
    }

    /// Call it once the message is stored, or refused for good.
    pub fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use crate::user_files::UserFiles;
    use session_core::{Message, Role, SessionId, UserId};
    use testkit::Home;

    #[test]
    fn a_reply_is_abandoned_only_once_its_writer_is_gone() {
        let home = Home::default();
        let files = UserFiles::new(&home.path(""), &UserId::default());
        let session = SessionId::random();
        let mut spool =
            files.spool(session, &Message::bare(Role::Assistant, ""), &Default::default());
        for piece in ["one\n", "two"] {
            spool.push(piece);
            spool.flush().unwrap();
        }
        assert!(files.abandoned_replies().is_empty());

        drop(spool);
        let [reply] = files.abandoned_replies().try_into().unwrap();
        assert_eq!(reply.session, session);
        assert_eq!(reply.message.content, "one\ntwo");
        assert!(reply.message.incomplete);

        reply.remove();
        assert!(files.abandoned_replies().is_empty());
    }
}
