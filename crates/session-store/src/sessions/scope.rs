//! Narrowing what a handle reaches. No call widens it again.

use super::{
    handle::{NamedProject, Scope, Sessions},
    project_names::as_title,
    wall::{Member, Wall},
};
use crate::{
    error::{Error, Result},
    store::{Among, ListedSession, PlacedSession},
};
use session_core::{SessionId, project::ProjectId, text, wire::ONE_PROJECT_ONLY};

const SHOWN_NAME_CHARS: usize = 200;

impl Sessions {
    /// The handle of a token that has one project. It reaches nothing private.
    #[must_use]
    pub fn confined_to(mut self, project: ProjectId) -> Self {
        self.scope.project = Some(NamedProject { id: project, title: None });
        self.scope.is_tokens = true;
        self.without_private()
    }

    #[must_use]
    pub fn without_private(mut self) -> Self {
        self.scope.hides_private = true;
        self
    }

    /// A handle on the project of that name, or else on that of the chat that is `asking`, or else on
    /// what this one reaches. With such a chat, it reaches only what that chat's model may see.
    pub fn narrowed(&self, project: Option<&str>, asking: Option<SessionId>) -> Result<Self> {
        let mut narrowed = self.clone();
        if let Some(name) = project {
            narrowed.scope.project = Some(self.project_within_reach(name)?);
        } else if let Some(chat) = asking {
            let id = self.project_of(chat)?;
            self.check_reaches(id).map_err(|_| Error::missing(chat))?;
            narrowed.scope.project = Some(NamedProject { id, title: None });
        }
        if asking.is_some() {
            narrowed.scope.asking = asking;
            narrowed.scope.hides_private = true;
        }
        Ok(narrowed)
    }

    /// As [`narrowed`](Self::narrowed), and it also reaches the standing files of another project that
    /// this handle reaches.
    pub fn narrowed_with_files(
        &self,
        project: Option<&str>,
        asking: Option<SessionId>,
        files_of: Option<ProjectId>,
    ) -> Result<Self> {
        files_of.map_or(Ok(()), |other| self.check_reaches(other))?;
        let mut narrowed = self.narrowed(project, asking)?;
        narrowed.scope.files_of = files_of;
        Ok(narrowed)
    }

    /// Gives the name that this handle's project gets, if it is yet to be made.
    #[must_use]
    pub fn with_project_name(mut self, name: Option<&str>) -> Self {
        if let Some(project) = &mut self.scope.project
            && let Some(name) = name
        {
            project.title = Some(as_title(name));
        }
        self
    }

    /// The project in which this handle makes chats and memories.
    pub fn project_id(&self) -> ProjectId {
        self.scope.project.as_ref().map_or(ProjectId::NONE, |project| project.id)
    }

    /// Fails, as if there were no such session, if it is there and out of reach. The calls that name a
    /// session leave this to their caller, since a copy or an erasure must follow one anywhere.
    pub fn admit(&self, id: SessionId) -> Result<()> {
        if self.reaches_all() || id.is_draft() {
            return Ok(());
        }
        let mut wall = Wall::new(self)?;
        // Read whole, the memories would give away one that came from a private chat.
        if wall.admits(id)? && !(id.is_memories() && self.withholds_memories_of(id, &mut wall)?) {
            return Ok(());
        }
        Err(Error::missing(id))
    }

    /// Every session within reach, of any kind and in any order.
    pub(crate) fn members(&self) -> Result<Vec<ListedSession>> {
        if self.reaches_all() {
            return self.store().list(&self.user);
        }
        self.place_logs();
        let mut members =
            Vec::from_iter(Wall::new(self)?.members()?.into_iter().map(|(listed, _)| listed));
        let has_files = members.iter().any(|listed| listed.id.is_file());
        if self.scope.project.is_some() && (has_files || self.scope.files_of.is_some()) {
            members.retain(|listed| !listed.id.is_file());
            members.extend(self.files_in_scope()?);
        }
        if self.sees_personal_memories()? {
            members.extend(self.listed(SessionId::MEMORIES)?);
        }
        Ok(members)
    }

    /// The same handle, as if no chat asked.
    pub(crate) fn for_any_chat(&self) -> Self {
        Self { scope: Scope { asking: None, ..self.scope.clone() }, ..self.clone() }
    }

    /// All that [`for_any_chat`](Self::for_any_chat) reaches follows from this, but for files and memories.
    pub(crate) fn scope_name(&self) -> String {
        let project =
            self.scope.project.as_ref().map_or("all".to_owned(), |own| own.id.to_string());

        format!("{project}{}", if self.scope.hides_private { "" } else { " with private" })
    }

    /// Those in its project, or in all, that the wall lets through.
    pub(crate) fn own_members(&self) -> Result<Vec<(ListedSession, Member)>> {
        self.place_logs();
        Wall::new(self)?.members()
    }

    /// Those of them that have these ids.
    pub(crate) fn own_members_among(&self, ids: &[SessionId]) -> Result<Vec<Member>> {
        let mut wall = Wall::new(self)?;
        wall.prepare_for(ids.iter().copied())?;

        ids.iter().filter_map(|id| wall.member(*id).transpose()).collect()
    }

    /// The chat that asks, and the one from which all of its branches come.
    pub(crate) fn asking_chat_and_family(&self) -> Result<Option<[SessionId; 2]>> {
        let standing =
            self.scope.asking.map(|asking| Wall::new(self)?.standing_of(asking)).transpose()?;

        Ok(standing.flatten().map(|standing| [standing.chat, standing.family]))
    }

    pub(crate) fn has_project(&self) -> bool {
        self.scope.project.is_some()
    }

    /// The sessions of this handle's project, or of all, before the wall hides any.
    pub(super) fn placed_within_reach(
        &self,
        is_wanted: fn(SessionId) -> bool,
    ) -> Result<Vec<PlacedSession>> {
        let among = self.scope.project.as_ref().map_or(Among::All, |own| Among::Project(own.id));
        self.store().placed(&self.user, among, is_wanted)
    }

    pub(crate) fn reaches_all(&self) -> bool {
        self.scope.project.is_none() && !self.scope.hides_private
    }

    /// For what could open a wall, or reach past one.
    pub(super) fn check_has_all_projects(&self) -> Result<()> {
        if self.scope.project.is_some() {
            Err(Error::Invalid(ONE_PROJECT_ONLY.into()))
        } else {
            Ok(())
        }
    }

    /// For upkeep whose outcome the caller is not shown.
    pub(super) fn unwalled(&self) -> Self {
        Self { scope: Scope::default(), ..self.clone() }
    }

    /// For a project that is known to be within reach.
    pub(super) fn within(&self, project: NamedProject) -> Self {
        Self { scope: Scope { project: Some(project), ..self.scope.clone() }, ..self.clone() }
    }

    pub(super) fn reaches_project(&self, id: ProjectId) -> bool {
        self.scope.project.as_ref().is_none_or(|own| own.id == id)
    }

    fn check_reaches(&self, id: ProjectId) -> Result<()> {
        if self.reaches_project(id) { Ok(()) } else { self.check_has_all_projects() }
    }

    /// Behind a wall, the error does not tell whether there is such a project.
    fn project_within_reach(&self, name: &str) -> Result<NamedProject> {
        let found = self.find_project(name);
        let Some(own) = &self.scope.project else {
            return found?
                .ok_or_else(|| Error::UnknownProject(text::one_line(name, SHOWN_NAME_CHARS)));
        };
        match found {
            Ok(Some(found)) if found.id == own.id => {
                Ok(NamedProject { title: found.title.or(own.title.clone()), ..found })
            }
            Ok(_) | Err(Error::Invalid(_)) => Err(Error::Invalid(ONE_PROJECT_ONLY.into())),
            Err(error) => Err(error),
        }
    }

    fn listed(&self, id: SessionId) -> Result<Option<ListedSession>> {
        let head = crate::error::unless_gone(self.head(id))?;
        Ok(head.map(|head| ListedSession {
            id,
            updated_at: head.info.updated_at,
            version: head.version,
        }))
    }

    pub(crate) fn may_send_out(&self, id: SessionId) -> Result<bool> {
        let Some(standing) = Wall::new(self)?.standing_of(id)? else { return Ok(false) };
        let Some(project) = standing.project.filter(|_| !standing.is_private) else {
            return Ok(false);
        };
        Ok(!self.names_model(project)?)
    }

    pub(crate) fn may_send_query_out(&self) -> Result<bool> {
        match self.scope.asking {
            Some(chat) if !self.may_send_out(chat)? => Ok(false),
            _ => Ok(!self.names_model(self.project_id())?
                && !self.names_model(self.scope.files_of.unwrap_or_default())?),
        }
    }
}
