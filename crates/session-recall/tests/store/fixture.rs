//! A store in a scratch folder, and short ways to say what goes into it.

use jiff::Timestamp;
use serde_json::{Value, json};
use session_core::{
    Entry, Message, Role, SessionId, UserId,
    recall::{Reason, Recollection},
    tools::SaveProject,
    wire::Hit,
};
use session_recall::{RecallRequest, SearchFilter, Searcher};
use session_store::{Error, Location, NewSession, Result, SessionStore, Sessions};
use std::{
    fmt::Debug,
    fs,
    path::{Path, PathBuf},
};
use tempfile::TempDir;

/// A word that is its own stem, so that an index holds it as it is.
pub const SECRET: &str = "hunter2xyzzy";

pub struct StoreFixture {
    pub store: SessionStore,
    /// The default user's.
    pub sessions: Sessions,
    pub searcher: Searcher,
    pub location: Location,
    folder: TempDir,
}

pub fn on_each_store(test: impl Fn(&StoreFixture)) {
    for fixture in [StoreFixture::json(), StoreFixture::sqlite()] {
        // Shown only if the test fails.
        println!("on {}", fixture.location);
        test(&fixture);
    }
}

impl StoreFixture {
    pub fn json() -> Self {
        let folder = TempDir::new().unwrap();
        Self::open(Location::folder(folder.path()), folder)
    }

    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        let text = format!("sqlite:{}", folder.path().join("chat.db").display());
        Self::open(Location::parse(&text, &|_| None).unwrap(), folder)
    }

    fn open(location: Location, folder: TempDir) -> Self {
        let store = SessionStore::open(&location).unwrap();
        let searcher = Searcher::new(store.clone(), Default::default());
        Self { sessions: store.sessions(UserId::default()), store, searcher, location, folder }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A JSON folder's `catalog` or `search`.
    pub fn cache(&self, name: &str) -> PathBuf {
        let is_it = |path: &PathBuf| {
            let file = path.file_name().unwrap().to_string_lossy();
            file.starts_with(name) && file.ends_with(".db")
        };
        files_under(&self.path(".chatbot/cache")).into_iter().find(is_it).unwrap()
    }

    pub fn sessions_of(&self, name: &str) -> Sessions {
        self.store.sessions(user_named(name))
    }

    pub fn start(&self, messages: impl IntoIterator<Item = Message>) -> SessionId {
        self.start_as(NewSession::new(), messages)
    }

    pub fn start_as(
        &self,
        session: NewSession,
        messages: impl IntoIterator<Item = Message>,
    ) -> SessionId {
        let id = self.sessions.start(session).unwrap();
        self.append(id, messages);
        id
    }

    /// Starts a session whose messages are stored as they are, and which was last used on `date`.
    pub fn start_on(&self, date: &str, messages: impl IntoIterator<Item = Message>) -> SessionId {
        let session = NewSession { created_at: Some(noon(date)), ..NewSession::new() };
        let id = self.sessions.start(session).unwrap();
        self.sessions.restore(id, messages.into_iter().collect(), noon(date)).unwrap();
        id
    }

    pub fn append(&self, id: SessionId, messages: impl IntoIterator<Item = Message>) -> u64 {
        self.sessions.append(id, messages.into_iter().collect()).unwrap().count
    }

    pub fn entries(&self, id: SessionId) -> Vec<Entry> {
        self.sessions.read(id, 0, u64::MAX, usize::MAX).unwrap().messages
    }

    pub fn contents(&self, id: SessionId) -> Vec<String> {
        contents_of(&self.entries(id))
    }

    pub fn revision(&self, id: SessionId) -> String {
        self.sessions.read(id, 0, 0, 0).unwrap().revision
    }

    pub fn title(&self, id: SessionId) -> String {
        self.sessions.info(id).unwrap().title
    }

    pub fn search(&self, query: &str, filter: &SearchFilter, limit: usize) -> Result<Vec<Hit>> {
        Ok(self.searcher.search(&self.sessions, query, filter, limit)?.hits)
    }

    pub fn recall_for(&self, request: &RecallRequest) -> Result<Recollection> {
        self.searcher.recall(&self.sessions, request)
    }

    pub fn recall(&self, query: &str) -> Recollection {
        self.recall_for(&request(query)).unwrap()
    }

    pub fn add_project(&self, name: &str) {
        self.sessions
            .save_project(&SaveProject {
                project: name.to_owned(),
                create: true,
                ..SaveProject::default()
            })
            .unwrap();
    }

    /// All that a model is shown for a message.
    pub fn prose(&self, query: &str) -> String {
        self.recall(query).prose(None)
    }

    /// The contents of the hits, best first.
    pub fn find(&self, query: &str) -> Vec<String> {
        let hits = self.search(query, &SearchFilter::default(), 10).unwrap();
        hits.into_iter().map(|hit| hit.content).collect()
    }

    /// Looks at the bytes of every file, with the logs and indexes.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let mut files = files_under(self.folder.path());
        files.retain(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text));
        files
    }

    /// Has the secret indexed, and makes sure that it can be seen on disk while it is there.
    #[track_caller]
    pub fn assert_secret_is_stored(&self) {
        assert!(!self.find(SECRET).is_empty());
        assert!(self.files_holding(SECRET).len() >= 2);
    }

    /// This must come before any search, which would bring the index up to date by itself.
    #[track_caller]
    pub fn assert_secret_is_gone(&self) {
        assert_eq!(self.files_holding(SECRET), Vec::<PathBuf>::new());
        assert_eq!(self.find(SECRET), Vec::<String>::new());
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files
}

pub fn contents_of(entries: &[Entry]) -> Vec<String> {
    entries.iter().map(|entry| entry.message.content.clone()).collect()
}

pub fn user_named(name: &str) -> UserId {
    name.parse().unwrap()
}

pub fn noon(date: &str) -> Timestamp {
    format!("{date}T12:00:00Z").parse().unwrap()
}

pub fn titled(title: &str) -> NewSession {
    NewSession { title: Some(title.to_owned()), ..NewSession::new() }
}

pub fn child_of(parent: SessionId) -> NewSession {
    NewSession { parent: Some(parent), ..NewSession::new() }
}

pub fn message(json: Value) -> Message {
    serde_json::from_value(json).unwrap()
}

pub fn user(content: &str) -> Message {
    Message::bare(Role::User, content)
}

pub fn assistant(content: &str) -> Message {
    Message::bare(Role::Assistant, content)
}

pub fn note(content: &str) -> Message {
    Message::bare(Role::System, content)
}

/// A user's message whose content is also its id.
pub fn with_id(id: &str) -> Message {
    message(json!({"role": "user", "content": id, "id": id}))
}

pub fn summary(content: &str, first_kept: &str) -> Message {
    message(json!({"role": "system", "content": content, "summary": {"firstKept": first_kept}}))
}

pub fn retraction(key: &str) -> Message {
    Message::retraction(vec![key.to_owned()])
}

pub fn tool_result(tool: &str, content: &str) -> Message {
    message(json!({"role": "tool", "name": tool, "toolCallId": "call", "content": content}))
}

/// What the model found by searching.
pub fn lookup(content: &str) -> Message {
    tool_result("search_messages", content)
}

#[track_caller]
pub fn assert_not_found(result: Result<impl Debug>) {
    assert!(matches!(result, Err(Error::NotFound(_))), "{result:?}");
}

#[track_caller]
pub fn assert_invalid(result: Result<impl Debug>, expected: &str) {
    let Err(Error::Invalid(text)) = result else {
        panic!("{result:?}");
    };
    assert!(text.contains(expected), "{text}");
}

/// A reply that calls one tool. [`tool_result`] answers it.
pub fn call(tool: &str, arguments: Value) -> Message {
    let call = json!({"id": "call", "name": tool, "arguments": arguments.to_string()});
    message(json!({"role": "assistant", "content": "", "toolCalls": [call]}))
}

/// A Sunday.
pub const NOW: &str = "2026-12-27T10:00:00-08:00[-08:00]";

pub fn request(query: &str) -> RecallRequest {
    RecallRequest::at(query, NOW.parse().unwrap())
}

pub fn said_at(time: &str, content: &str) -> Message {
    message(json!({"role": "user", "content": content, "createdAt": time}))
}

pub fn said_on(date: &str, content: &str) -> Message {
    said_at(&format!("{date}T20:00:00Z"), content)
}

pub fn quoted(recalled: &Recollection) -> Vec<&str> {
    recalled.quotations.iter().map(|quotation| quotation.text.as_str()).collect()
}

#[track_caller]
pub fn reason_for(recalled: &Recollection, words: &str) -> Reason {
    let found = recalled.quotations.iter().find(|quotation| quotation.text.contains(words));
    found.unwrap_or_else(|| panic!("{words} is not in {:#?}", quoted(recalled))).reason
}
