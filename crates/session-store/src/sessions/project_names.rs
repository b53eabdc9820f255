//! From a name to its project, and from a project to the name that means it alone.
//!
//! A project's id follows from its folder, its end user or its first name, so most are found without a
//! look at the others.

use super::handle::{NamedProject, Sessions};
use crate::error::{Error, Result, unless_gone};
use session_core::{
    SessionId, SessionKind,
    limits::TITLE_CHARS,
    project::{ListedProject, ProjectId, ProjectName},
    text,
};
use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

const SEPARATORS: [char; 2] = ['/', '\\'];
/// A folder with no more separators than this, such as a home, holds unrelated projects.
const DEPTH_OF_A_HOME: usize = 2;

impl Sessions {
    /// Every project within reach, by name. A chat that has outlived its project still has one here.
    pub fn projects(&self) -> Result<Vec<ListedProject>> {
        self.place_logs();

        let mut chats: HashMap<ProjectId, u64> = HashMap::new();
        let is_counted =
            |id: SessionId| matches!(id.kind(), SessionKind::Chat | SessionKind::Project);
        for session in self.placed_within_reach(is_counted)? {
            if let Some(project) =
                session.placement.project.filter(|project| *project != ProjectId::NONE)
            {
                let is_chat = session.listed.id.is_chat() && session.placement.parent.is_none();
                *chats.entry(project).or_default() += u64::from(is_chat);
            }
        }
        self.with_names(chats.into_iter().collect())
    }

    /// The newest that are no end user's, by name. Their chats are not counted.
    pub fn latest_projects(&self, most: usize) -> Result<Vec<ListedProject>> {
        let ids = self.project_sessions()?.into_iter().filter_map(ProjectId::of_part);
        let mut own = Vec::from_iter(
            ids.filter(|id| !id.is_end_users() && self.reaches_project(*id)).map(|id| (id, 0)),
        );
        // A database does not tell the directory of deletions.
        let sessions = Vec::from_iter(own.iter().filter_map(|(id, _)| id.session()));
        let there = self.store().placements(&self.user, &sessions)?;
        let there: HashSet<_> = there.into_iter().map(|(session, _)| Some(session)).collect();
        own.retain(|(id, _)| there.contains(&id.session()));
        own.truncate(most);
        self.with_names(own)
    }

    fn with_names(&self, projects: Vec<(ProjectId, u64)>) -> Result<Vec<ListedProject>> {
        let sessions = Vec::from_iter(projects.iter().filter_map(|(id, _)| id.session()));
        let mut titled = Vec::new();
        let mut namesakes: HashMap<String, usize> = HashMap::new();
        for ((id, chats), head) in
            projects.into_iter().zip(self.store().heads(&self.user, &sessions))
        {
            let title = match head {
                Ok(head) => head.info.title,
                Err(error) if matches!(error, Error::NotFound(_)) || error.concerns_one_file() => {
                    String::new()
                }
                Err(error) => return Err(error),
            };
            let name = name_from(id, &title);
            *namesakes.entry(name.to_lowercase()).or_default() += 1;
            titled.push((ListedProject { name, chats, id }, title));
        }

        let mut listed = Vec::new();
        for (mut project, title) in titled {
            let keeps_name = namesakes[&project.name.to_lowercase()] == 1
                || ProjectName::of(&project.name).id() == project.id;
            if !keeps_name {
                let is_its_folder = ProjectName::of(&title).id() == project.id;
                project.name = if is_its_folder {
                    title
                } else {
                    format!("{} ({})", project.name, short(project.id))
                };
            }
            listed.push(project);
        }
        listed
            .sort_by_cached_key(|project| (project.id.is_end_users(), project.name.to_lowercase()));
        Ok(listed)
    }

    /// What a project is called, which another may be too. It is empty for none.
    pub(super) fn name_of(&self, project: &NamedProject) -> Result<String> {
        if project.id == ProjectId::NONE {
            return Ok(String::new());
        }
        let title = self.title_of(project.id)?.or(project.title.clone());
        Ok(name_from(project.id, &title.unwrap_or_default()))
    }

    /// `None` if the project is not there.
    pub(super) fn title_of(&self, id: ProjectId) -> Result<Option<String>> {
        let Some(session) = id.session() else { return Ok(None) };
        Ok(unless_gone(self.head(session))?.map(|head| head.info.title))
    }

    /// A folder and an end user always have a project, which is made at its first use.
    pub(super) fn find_project(&self, name: &str) -> Result<Option<NamedProject>> {
        Ok(match ProjectName::of(name) {
            ProjectName::Id(id) => Some(NamedProject { id, title: None }),
            end_user @ ProjectName::EndUser(_) => {
                Some(NamedProject { id: end_user.id(), title: Some(as_title(name)) })
            }
            ProjectName::Folder(folder) => Some(self.find_by_folder(folder)?),
            ProjectName::Given(name) => {
                self.find_by_given_name(name)?.map(|id| NamedProject { id, title: None })
            }
        })
    }

    /// A token's holder is on another machine, and has traced the folder to its repository there.
    pub(super) fn project_of_folder(&self, folder: &str) -> NamedProject {
        let root = if self.author.is_none() {
            chatbot_env::project_root(folder)
        } else {
            folder.to_owned()
        };
        NamedProject { id: ProjectId::of_folder(&root), title: Some(as_title(&root)) }
    }

    fn find_by_folder(&self, folder: &str) -> Result<NamedProject> {
        let own = self.project_of_folder(folder);
        if self.author.is_some() {
            return Ok(own);
        }
        // Of a repository that is gone from this machine, only its logs tell where its top was.
        let cuts = Vec::from_iter(
            folder.match_indices(SEPARATORS).skip(DEPTH_OF_A_HOME + 1).map(|(cut, _)| cut),
        );
        let around = [folder].into_iter().chain(cuts.into_iter().rev().map(|cut| &folder[..cut]));
        for gone in around.take_while(|folder| !Path::new(folder).exists()) {
            self.place_logs();
            let project = self.project_of_folder(gone);
            if self.title_of(project.id)?.is_some() {
                return Ok(project);
            }
        }
        Ok(own)
    }

    fn find_by_given_name(&self, name: &str) -> Result<Option<ProjectId>> {
        let wanted = name.to_lowercase();
        let account = self.shared.accounts.of(&self.user);
        let found_before = account.project_ids.lock().get(&wanted).copied();
        for id in [ProjectName::Given(name).id()].into_iter().chain(found_before) {
            if self
                .title_of(id)?
                .is_some_and(|title| name_from(id, &title).to_lowercase() == wanted)
            {
                return Ok(Some(id));
            }
        }

        let mut namesakes = Vec::new();
        for project in self.unwalled().projects()? {
            let own = project.name.to_lowercase();
            if own == wanted {
                account.project_ids.lock().insert(wanted, project.id);
                return Ok(Some(project.id));
            }
            if name_from(project.id, &own) == wanted
                || own == format!("{wanted} ({})", short(project.id))
            {
                namesakes.push(project.name);
            }
        }
        if namesakes.is_empty() {
            return Ok(None);
        }
        Err(Error::Invalid(format!(
            "several projects are named \"{name}\"; give one of: {}",
            namesakes.join(", ")
        )))
    }
}

/// A folder's project has the whole path for its title, until it is renamed.
fn name_from(id: ProjectId, title: &str) -> String {
    match ProjectName::of(title) {
        ProjectName::Folder(path) => {
            let last =
                path.trim_end_matches(SEPARATORS).rsplit(SEPARATORS).next().unwrap_or_default();
            ProjectName::checked(last).unwrap_or_else(|_| path.to_owned())
        }
        ProjectName::Id(_) | ProjectName::Given("") => format!("project-{}", short(id)),
        ProjectName::EndUser(name) | ProjectName::Given(name) => name.to_owned(),
    }
}

pub(super) fn as_title(name: &str) -> String {
    text::one_line(name, TITLE_CHARS - 1)
}

fn short(id: ProjectId) -> String {
    id.session().map(SessionId::short).unwrap_or_default()
}
