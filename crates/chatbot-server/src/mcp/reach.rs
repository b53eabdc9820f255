//! Which of a user's projects a host reaches.

use session_core::project::{HERE, ProjectId, ProjectName};
use session_store::{Error, Result, Sessions};
use std::path::Path;

/// Over HTTP, the folder that `?project=here` means.
pub(crate) const FOLDER_HEADER: &str = "X-Chatbot-Folder";
/// On stdio, the folder that `--project here` means, if not the one in which we were started.
pub(crate) const FOLDER_VARIABLE: &str = "CHATBOT_FOLDER";
const NO_FOLDER: &str =
    "project=here needs the header X-Chatbot-Folder, with the whole path of the host's folder.";
const NAMES_A_MODEL: &str = "this folder's project names a model, so no other program gets its words unasked. \
    To allow it, start this server with --project and the project's name.";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reach {
    /// All that the caller's own handle does.
    All,
    /// One that the user has named, by its name, its id or its folder's path.
    Project(String),
    /// That of the folder in which the host works. Nobody has said yes to this very project.
    Here(String),
}

impl Reach {
    pub fn none() -> Self {
        Self::Project(ProjectId::NONE.to_string())
    }

    /// From the value of `--project`.
    pub fn named(typed: &str) -> Self {
        if typed.eq_ignore_ascii_case("all") {
            Self::All
        } else if typed.eq_ignore_ascii_case(HERE) {
            // An editor may start us anywhere. With no folder open, it leaves the variable's placeholder as it is.
            let folder = std::env::var(FOLDER_VARIABLE)
                .ok()
                .filter(|folder| Path::new(folder).is_absolute());
            Self::Here(chatbot_env::project_named(folder.as_deref().unwrap_or(".")))
        } else {
            Self::Project(chatbot_env::project_named(typed))
        }
    }

    /// A host may ask for less than its token reaches, with `?project=NAME`.
    pub(super) fn asked_by(request: &http::request::Parts) -> Result<Self> {
        let mut pairs = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
        Ok(match pairs.find(|(name, _)| name == "project") {
            None => Self::All,
            Some((_, value)) if value == "all" => Self::All,
            Some((_, value)) if value == HERE => {
                let folder = request
                    .headers
                    .get(FOLDER_HEADER)
                    .and_then(|value| str::from_utf8(value.as_bytes()).ok());
                let folder = folder
                    .filter(|folder| matches!(ProjectName::of(folder), ProjectName::Folder(_)));
                Self::Here(folder.ok_or_else(|| Error::Invalid(NO_FOLDER.into()))?.to_owned())
            }
            Some((_, value)) => Self::Project(value.into_owned()),
        })
    }

    /// What names its project. `None` for all.
    pub fn project(&self) -> Option<&str> {
        match self {
            Self::All => None,
            Self::Project(name) | Self::Here(name) => Some(name),
        }
    }

    /// It is done for each call, since a project may be given a model while a host runs.
    pub fn apply_to(&self, sessions: &Sessions) -> Result<Sessions> {
        let Some(name) = self.project() else { return Ok(sessions.clone()) };
        let within = sessions.narrowed(Some(name), None)?.without_private();
        if matches!(self, Self::Here(_)) && within.names_model(within.project_id())? {
            return Err(Error::Invalid(NAMES_A_MODEL.into()));
        }
        Ok(within)
    }

    /// The same with its project's id in place of a name, which may change while a host runs.
    pub fn settled(self, sessions: &Sessions) -> Result<Self> {
        match self {
            Self::Project(name) if matches!(ProjectName::of(&name), ProjectName::Given(_)) => {
                Ok(Self::Project(sessions.narrowed(Some(&name), None)?.project_id().to_string()))
            }
            other => Ok(other),
        }
    }
}
