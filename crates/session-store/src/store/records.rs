//! What a store is told, and what it tells, about a session apart from its messages.

use jiff::Timestamp;
use session_core::{
    Message, SessionId, UserId, filing::Filing, project::ProjectId, wire::SessionInfo,
};
use std::path::PathBuf;

/// A session that is yet to be made.
#[derive(Clone, Debug)]
pub struct NewSession {
    /// Unique among its user's sessions.
    pub id: SessionId,
    /// Without one, the first user message gives it.
    pub title: Option<String>,
    pub agent: Option<String>,
    /// The session that delegated this one, and with which it is deleted.
    pub parent: Option<SessionId>,
    pub filing: Filing,
    /// When it began, if that was elsewhere and not now.
    pub created_at: Option<Timestamp>,
    /// When it was last used, if that was not when it began.
    pub updated_at: Option<Timestamp>,
}

impl NewSession {
    /// An untitled session with a random id.
    pub fn new() -> Self {
        Self {
            id: SessionId::random(),
            title: None,
            agent: None,
            parent: None,
            filing: Filing::default(),
            created_at: None,
            updated_at: None,
        }
    }

    /// The session `id`, which is a part of `project`.
    pub(crate) fn part(id: SessionId, project: ProjectId) -> Self {
        let project_id = Some(project).filter(|project| *project != ProjectId::NONE);
        Self { id, filing: Filing { project_id, ..Filing::default() }, ..Self::new() }
    }

    pub(crate) fn memories_of(project: ProjectId) -> Self {
        Self { title: Some("Memories".to_owned()), ..Self::part(project.memories(), project) }
    }

    pub(crate) fn last_use(&self) -> Timestamp {
        self.updated_at.or(self.created_at).unwrap_or_else(Timestamp::now)
    }
}

impl Default for NewSession {
    fn default() -> Self {
        Self::new()
    }
}

/// A new session with all of its messages, no two of which have the same id.
pub(crate) struct WholeSession {
    pub session: NewSession,
    pub messages: Vec<Message>,
}

/// What can be known of a session without reading it.
#[derive(Clone, Copy)]
pub struct ListedSession {
    pub id: SessionId,
    pub updated_at: Timestamp,
    /// Changes whenever the transcript does.
    pub version: i64,
}

/// What a store can tell of its changes without a look at every session.
#[derive(Default)]
pub struct Changes {
    /// Stands for this moment, in the next such question. `None` if the store cannot keep track.
    pub mark: Option<String>,
    /// At least the sessions whose messages or labels have changed since the mark that was given, apart
    /// from those that were deleted. `None` if they are not known, or too many.
    pub sessions: Option<Vec<SessionId>>,
}

/// The most sessions that [`Changes`] names.
pub(crate) const MOST_CHANGES: usize = 1_000;

pub struct Head {
    pub info: SessionInfo,
    pub filing: Filing,
    /// Whether someone gave the title, which otherwise follows the first message.
    pub is_titled: bool,
    /// Changes whenever the transcript does.
    pub version: i64,
    /// Changes whenever the transcript does other than by growing.
    pub revision: String,
}

impl Head {
    pub fn given_title(&self) -> Option<&str> {
        self.is_titled.then_some(&self.info.title)
    }
}

/// A new value for one of a session's labels. `None` removes it.
#[derive(PartialEq)]
pub(crate) enum Label {
    Title(Option<String>),
    Agent(Option<String>),
    Filing(Filing),
}

/// A kind of record that a store keeps of itself. None holds a message's text.
#[derive(Clone, Copy)]
pub(crate) enum Book {
    /// The erasures that were begun and are not finished.
    Erasures,
    Audit,
    /// What one user has erased. The id is a hash of their name.
    Tombstones(SessionId),
    /// When each label of one user's sessions was last changed.
    Relabelled(SessionId),
    /// How far each of one user's chats has been read for facts.
    Readings(SessionId),
    /// Which of them wait for that, and for which provider.
    Queued(SessionId),
}

impl Book {
    pub fn tombstones_of(user: &UserId) -> Self {
        Self::Tombstones(SessionId::derived_from(user.as_str()))
    }

    pub fn relabelled_of(user: &UserId) -> Self {
        Self::Relabelled(SessionId::derived_from(user.as_str()))
    }

    pub fn readings_of(user: &UserId) -> Self {
        Self::Readings(SessionId::derived_from(user.as_str()))
    }

    pub fn queued_of(user: &UserId) -> Self {
        Self::Queued(SessionId::derived_from(user.as_str()))
    }

    pub fn name(self) -> String {
        match self {
            Self::Erasures => "erasures".to_owned(),
            Self::Audit => "audit".to_owned(),
            Self::Tombstones(user) => format!("tombstones-{user}"),
            Self::Relabelled(user) => format!("relabelled-{user}"),
            Self::Readings(user) => format!("readings-{user}"),
            Self::Queued(user) => format!("queued-{user}"),
        }
    }
}

/// A file that may hold messages, but is not read as a session.
pub(crate) enum Stray {
    /// What a crash left of a write of ours.
    Leftover(PathBuf),
    /// Someone else's, such as a backup.
    Foreign(PathBuf),
}

#[derive(Debug)]
pub struct Finding {
    /// Whether something is wrong. If not, this is only a note.
    pub is_damage: bool,
    /// What it is, and what to do about it.
    pub text: String,
}

impl Finding {
    pub(crate) fn damage(text: String) -> Self {
        Self { is_damage: true, text }
    }

    pub(crate) fn note(text: String) -> Self {
        Self { is_damage: false, text }
    }
}
