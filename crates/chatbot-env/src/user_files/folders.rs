//! Where each of a user's files lies, and erasing from them.

use super::{
    matching::Matcher,
    spool::{AbandonedReply, ReplySpool, text_of_spool},
    turn_mark::TurnMark,
    uploads::remove_abandoned_uploads,
};
use crate::files;
use session_core::{
    Message, SessionId, UserId,
    erasure::{Given, Phrase, Typed},
    limits::PATH_BYTES,
};
use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

/// The first line of the line editor's file. Each further line is an entry.
const HISTORY_HEADING: &str = "#V2";

#[derive(Clone, Copy)]
enum Kind {
    Line,
    Unsent,
    Reply,
}

#[derive(Clone, Debug)]
pub struct UserFiles {
    home: PathBuf,
    user: UserId,
    is_unused: bool,
}

impl UserFiles {
    pub fn new(home: &Path, user: &UserId) -> Self {
        Self { home: home.to_owned(), user: user.clone(), is_unused: false }
    }

    /// For a chat that must leave nothing on disk. No file is read, written or erased.
    pub fn none() -> Self {
        Self { home: PathBuf::new(), user: UserId::default(), is_unused: true }
    }

    /// The line editor's input history.
    pub fn history(&self) -> PathBuf {
        if self.user == UserId::default() {
            return self.home.join("history");
        }
        self.hashed("history")
    }

    /// The file that records how far other agents' logs were read into the store or server `place`.
    pub fn sync_state(&self, place: &str) -> PathBuf {
        self.folder("sync").join(SessionId::derived_from(place).to_string())
    }

    /// Records that a version of a project's standing file was read from `path` on this machine. The store
    /// does not say, or whoever can write to it could have us read any file.
    pub fn note_attached(&self, file: SessionId, path: &Path) -> io::Result<()> {
        if self.is_unused {
            return Ok(());
        }
        files::replace(&self.record_of_attached(file), path.to_string_lossy().as_bytes())
    }

    pub fn attached_from(&self, file: SessionId) -> Option<PathBuf> {
        let record = Some(self.record_of_attached(file)).filter(|_| !self.is_unused)?;
        files::read_text(&record, PATH_BYTES).ok()?.map(PathBuf::from)
    }

    fn record_of_attached(&self, file: SessionId) -> PathBuf {
        self.folder("attached").join(file.to_string())
    }

    /// Keeps text that the store did not take, and returns the file's path.
    pub fn save_unsent(&self, session: SessionId, text: &str) -> io::Result<PathBuf> {
        if self.is_unused {
            return Err(io::Error::other("nothing of this chat is saved"));
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let path = self.folder("unsent").join(format!("{session}-{}.txt", now.as_millis()));
        files::replace(&path, text.as_bytes())?;
        Ok(path)
    }

    /// A place for the text of `reply` while it arrives. It must have the id that it will be stored
    /// under.
    pub fn spool(&self, session: SessionId, reply: &Message, given: &Given) -> ReplySpool {
        let name = format!("{session}-{}", SessionId::random().short());
        ReplySpool::new((!self.is_unused).then(|| self.folder("replies").join(name)), reply, given)
    }

    /// Hold it while a turn runs. `None` if nothing may be saved, or can be.
    pub fn mark_turn(&self, session: SessionId) -> Option<TurnMark> {
        TurnMark::new(self.path_of_turn_mark(session)?).ok()
    }

    /// The text so far of the reply that some program is writing in that session, if one is.
    pub fn arriving_reply(&self, session: SessionId) -> Option<String> {
        self.path_of_turn_mark(session).filter(|path| TurnMark::is_held(path))?;
        let spools = files::paths_in(&self.folder("replies")).unwrap_or_default();
        let own = spools.iter().find(|path| session_of(path) == Some(session));
        let spool = own.and_then(|path| read_lossily(path).ok()?).unwrap_or_default();
        Some(text_of_spool(&spool).to_owned())
    }

    fn path_of_turn_mark(&self, session: SessionId) -> Option<PathBuf> {
        (!self.is_unused).then(|| self.folder("turns").join(session.to_string()))
    }

    /// The replies whose process died before it had stored them.
    pub fn abandoned_replies(&self) -> Vec<AbandonedReply> {
        let mut replies = Vec::new();
        if self.is_unused {
            return replies;
        }
        for path in files::paths_in(&self.folder("replies")).unwrap_or_default() {
            if let Some(session) = session_of(&path) {
                replies.extend(AbandonedReply::take(path, session));
            }
        }
        replies
    }

    /// A line from each typed line, unsent message and unfinished reply that holds the phrase.
    pub fn excerpts(&self, phrase: &Phrase) -> io::Result<Vec<String>> {
        let mut texts = Vec::new();
        if self.is_unused {
            return Ok(texts);
        }
        for path in self.histories() {
            texts.extend(read_lossily(&path)?.unwrap_or_default().lines().map(unescape));
        }
        for path in files::paths_in(&self.folder("unsent"))? {
            texts.extend(read_lossily(&path)?);
        }
        for path in files::paths_in(&self.folder("replies"))? {
            texts.extend(read_lossily(&path)?.map(|spool| text_of_spool(&spool).to_owned()));
        }
        Ok(texts.iter().filter_map(|text| phrase.excerpt(text)).collect())
    }

    /// Removes the lines that repeat what is being erased. Unsent input and an unfinished reply are
    /// stored nowhere else, so a likeness does not remove those.
    pub fn erase(&self, typed: &Typed) -> io::Result<()> {
        let matcher = Matcher::new(typed);
        self.erase_where(&typed.sessions, &|kind, text| match kind {
            Kind::Line => matcher.matches(text),
            Kind::Unsent => matcher.is_erased(text),
            Kind::Reply => matcher.holds_phrase(text_of_spool(text)),
        })
    }

    /// Removes all of the user's words. `sessions` are all of theirs.
    pub fn erase_all(&self, sessions: &[SessionId]) -> io::Result<()> {
        self.erase_where(sessions, &|_, _| true)
    }

    /// The default user's second file is from a run that named that user.
    fn histories(&self) -> BTreeSet<PathBuf> {
        [self.history(), self.hashed("history")].into()
    }

    fn erase_where(
        &self,
        deleted: &[SessionId],
        must_go: &dyn Fn(Kind, &str) -> bool,
    ) -> io::Result<()> {
        if self.is_unused {
            return Ok(());
        }
        for path in self.histories() {
            erase_from_history(&path, &|line| must_go(Kind::Line, line))
                .map_err(|cause| naming(&path, &cause))?;
        }

        remove_abandoned_uploads(&self.home)?;
        for file in deleted.iter().filter(|id| id.is_file()) {
            files::if_found(fs::remove_file(self.record_of_attached(*file)))?;
        }

        let is_of_deleted = |path: &Path| session_of(path).is_some_and(|id| deleted.contains(&id));
        for (kind, name) in [(Kind::Unsent, "unsent"), (Kind::Reply, "replies")] {
            let folder = self.folder(name);
            files::remove_abandoned(&folder)?;
            remove_files(&folder, &|path| {
                Ok(is_of_deleted(path)
                    || read_lossily(path)?.is_some_and(|text| must_go(kind, &text)))
            })?;
        }
        // In a home of format 1, every user's unsent input is in the default user's folder.
        remove_files(&self.home.join("state").join("unsent"), &|path| Ok(is_of_deleted(path)))
    }

    fn folder(&self, name: &str) -> PathBuf {
        if self.user == UserId::default() {
            return self.home.join("state").join(name);
        }
        self.hashed(name)
    }

    /// A user's name may be anything, and so cannot be a file's.
    fn hashed(&self, name: &str) -> PathBuf {
        let hash = SessionId::derived_from(self.user.as_str());
        self.home.join("state").join(format!("{name}-{hash}"))
    }
}

/// The name of each file begins with its session's id.
fn session_of(path: &Path) -> Option<SessionId> {
    let (id, _) = path.file_name()?.to_str()?.rsplit_once('-')?;
    id.parse().ok()
}

fn read_lossily(path: &Path) -> io::Result<Option<String>> {
    let bytes = files::if_found(fs::read(path))?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

fn remove_files(folder: &Path, must_go: &dyn Fn(&Path) -> io::Result<bool>) -> io::Result<()> {
    for path in files::paths_in(folder)? {
        if path.is_file() && must_go(&path).map_err(|cause| naming(&path, &cause))? {
            files::if_found(fs::remove_file(&path)).map_err(|cause| naming(&path, &cause))?;
        }
    }
    Ok(())
}

/// The file stays even if it is left empty: a running editor would write a missing one anew, from
/// its memory.
fn erase_from_history(path: &Path, must_go: &dyn Fn(&str) -> bool) -> io::Result<()> {
    let Some(old) = read_lossily(path)? else { return Ok(()) };
    files::remove_abandoned(path.parent().unwrap_or(path))?;

    let mut new = String::new();
    for (place, line) in old.split_inclusive('\n').enumerate() {
        let is_heading = place == 0 && line.trim_end() == HISTORY_HEADING;
        if is_heading || !must_go(&unescape(line)) {
            new += line;
        }
    }
    if new.len() == old.len() {
        return Ok(());
    }
    files::replace(&path.canonicalize()?, new.as_bytes())
}

fn unescape(line: &str) -> String {
    let parts: Vec<String> = line.split(r"\\").map(|part| part.replace(r"\n", "\n")).collect();
    parts.join(r"\")
}

fn naming(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use testkit::Home;

    #[test]
    fn only_the_users_own_matching_lines_and_files_go() {
        let home = Home::default();
        let own = UserFiles::new(&home.path(""), &UserId::default());
        let other = UserFiles::new(&home.path(""), &"ada".parse().unwrap());
        home.write("history", "#V2\nkept\ntwo\\nlines\nC:\\\\new\n");
        home.write(".tmpAb12Cd", "#V2\ntwo\\nlines\n");
        let deleted = SessionId::random();
        let of_deleted = own.save_unsent(deleted, "anything").unwrap();
        let repeating = own.save_unsent(SessionId::random(), "Two\nlines").unwrap();
        let unrelated = own.save_unsent(SessionId::random(), "else").unwrap();
        let of_other = other.save_unsent(SessionId::random(), "two\nlines").unwrap();

        let mut typed = Typed::of_phrase(r"c:\new");
        typed.texts.push("two\nlines".into());
        typed.sessions.push(deleted);
        own.erase(&typed).unwrap();

        assert_eq!(home.read("history"), "#V2\nkept\n");
        assert!(!home.path(".tmpAb12Cd").exists());
        assert!(!of_deleted.exists());
        assert!(!repeating.exists());
        assert!(unrelated.exists());
        assert!(of_other.exists());

        own.erase_all(&[]).unwrap();
        assert_eq!(home.read("history"), "#V2\n");
        assert!(!unrelated.exists());
        assert!(of_other.exists());
    }
}
