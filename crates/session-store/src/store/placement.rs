//! All that decides who may see a session.

use super::records::ListedSession;
use serde::{Deserialize, Serialize};
use session_core::{SessionId, filing::Filing, project::ProjectId};

/// It holds only ids, so a cache may keep it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Placement {
    /// `None` for a log that is not placed yet. No project has that.
    pub project: Option<ProjectId>,
    pub is_private: bool,
    pub parent: Option<SessionId>,
    pub forked_from: Option<SessionId>,
    pub family: Option<SessionId>,
}

impl Placement {
    /// For a session whose labels cannot be read.
    pub const UNKNOWN: Self =
        Self { project: None, is_private: true, parent: None, forked_from: None, family: None };

    pub fn of(id: SessionId, parent: Option<SessionId>, filing: &Filing) -> Self {
        Self {
            project: ProjectId::of_part(id).or(filing.project()),
            is_private: filing.is_private(),
            parent,
            forked_from: filing.forked_from,
            family: filing.family,
        }
    }
}

pub(crate) struct PlacedSession {
    pub listed: ListedSession,
    pub placement: Placement,
}

/// Which of a user's sessions to list.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Among {
    All,
    Project(ProjectId),
    Unplaced,
}

impl Among {
    pub fn admits(self, placement: &Placement) -> bool {
        match self {
            Self::All => true,
            Self::Project(project) => placement.project == Some(project),
            Self::Unplaced => placement.project.is_none(),
        }
    }
}
