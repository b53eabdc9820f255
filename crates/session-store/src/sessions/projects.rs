//! Making a project, and reading and changing its settings.

use super::{
    handle::{NamedProject, Sessions},
    write::ONE_SESSION,
};
use crate::{
    error::{Error, Result, unless_gone},
    store::{NewSession, WholeSession},
    token::TokenRole,
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, Role, SessionId,
    limits::{INSTRUCTIONS_CHARS, TITLE_CHARS},
    noticing::Learn,
    project::{Place, Project, ProjectId, ProjectName, Setting},
    tools::SaveProject,
    view,
};

const NO_PROJECT: &str = "\"none\" is no project, and has no settings or files; name one.";
const NOT_AN_END_USER: &str =
    "only an end user's project, such as user:sam, can be said to be yours.";
const NOT_AN_OWNER: &str =
    "only an owner's token can change a project that another has set up; ask an owner.";

impl Sessions {
    /// The project in which this handle makes chats.
    pub fn project(&self) -> Result<Project> {
        let named = self.scope.project.clone().unwrap_or_default();
        let mut project = self.settings_of(named.id)?;
        project.name = self.name_of(&named)?;
        project.files = self.files_of(named.id)?;
        Ok(project)
    }

    pub fn place_of(&self, chat: SessionId) -> Result<Place> {
        let project = self.narrowed(None, Some(chat))?.project()?;
        let standing = super::wall::Wall::new(self)?.standing_of(chat)?;
        Ok(Place { project, private: standing.is_some_and(|standing| standing.is_private) })
    }

    /// Makes a project or changes one, and returns it as it then is.
    pub fn save_project(&self, change: &SaveProject) -> Result<Project> {
        // Otherwise whoever is behind a wall could ask for the personal memories, or for another model.
        self.check_has_all_projects()?;
        let values = values_in(change)?;
        let is_given_name = matches!(ProjectName::of(&change.project), ProjectName::Given(_));
        let within = if change.create && is_given_name {
            self.within(self.new_project(&change.project)?)
        } else {
            self.narrowed(Some(&change.project), None)?
        };
        let id = within.project_id();
        let session = id.session().ok_or_else(|| Error::Invalid(NO_PROJECT.into()))?;
        if change.me.is_some() && !id.is_end_users() {
            return Err(Error::Invalid(NOT_AN_END_USER.into()));
        }
        if change.create && self.title_of(id)?.is_some() {
            return Err(is_taken(&change.project));
        }
        let new_name =
            change.name.as_deref().map(|name| self.free_name(name, Some(id))).transpose()?;

        within.make_project()?;
        self.check_may_change(session)?;
        let in_force = self.setting_entries(id)?;
        let mut messages = Vec::new();
        for (setting, value) in values {
            let old = in_force.iter().filter(|entry| Setting::of(&entry.message) == Some(setting));
            let retracts = old.map(|entry| entry.key().into_owned()).collect();
            messages.push(Message { retracts, ..setting.message(value) });
        }
        if !messages.is_empty() {
            self.append(session, messages)?;
        }
        if let Some(name) = new_name {
            self.rename(session, name)?;
        }
        within.project()
    }

    fn new_project(&self, name: &str) -> Result<NamedProject> {
        let name = self.free_name(name, None)?;
        let mut id = ProjectName::Given(&name).id();
        // The tokens of a deleted project must not reach its namesake.
        let erasures = self.erasures()?;
        if self.title_of(id)?.is_some()
            || id.session().is_some_and(|session| erasures.is_deleted(session))
        {
            id = ProjectId::random();
        }
        Ok(NamedProject { id, title: Some(name) })
    }

    /// The name as it is stored, if no project but `own` has it.
    fn free_name(&self, name: &str, own: Option<ProjectId>) -> Result<String> {
        let name =
            ProjectName::checked(name).map_err(|cause| Error::Invalid(format!("{cause}.")))?;
        match self.find_project(&name)? {
            Some(other) if Some(other.id) != own => Err(is_taken(&name)),
            _ => Ok(name),
        }
    }

    /// Makes the project of this handle, unless it is there or is none.
    pub(super) fn make_project(&self) -> Result<()> {
        let Some(project) = &self.scope.project else { return Ok(()) };
        if let Some(WholeSession { session, messages }) = self.project_to_make(project)? {
            self.charge(ONE_SESSION)?;
            if self.store().create(&self.user, &session)? {
                self.store().append(&self.user, session.id, &messages, Timestamp::now())?;
            }
        }
        Ok(())
    }

    /// `None` if it is there, or is none.
    pub(super) fn project_to_make(&self, project: &NamedProject) -> Result<Option<WholeSession>> {
        let Some(id) = project.id.session() else { return Ok(None) };
        if !self.store().placements(&self.user, &[id])?.is_empty() {
            return Ok(None);
        }
        // Another store carries out a deletion by the ids of messages, so there must be one.
        let first = Message::bare(Role::System, "").stamped(Timestamp::now());
        let session =
            NewSession { title: project.title.clone(), ..NewSession::part(id, project.id) };
        Ok(Some(WholeSession { session, messages: vec![first] }))
    }

    /// For any write to the session of a project's settings.
    pub(super) fn check_may_change(&self, session: SessionId) -> Result<()> {
        self.check_has_all_projects()?;
        let Some(project) = ProjectId::of_part(session).filter(|_| self.role < TokenRole::Owner)
        else {
            return Ok(());
        };
        if self.setting_entries(project)?.iter().any(|entry| entry.message.author != self.author) {
            return Err(Error::Invalid(NOT_AN_OWNER.into()));
        }
        Ok(())
    }

    /// Whether its words go to another model, or to a host, only after a yes.
    pub fn names_model(&self, project: ProjectId) -> Result<bool> {
        Ok(self.settings_of(project)?.model.is_some())
    }

    pub(super) fn sees_personal_memories(&self) -> Result<bool> {
        Ok(self.settings_of(self.project_id())?.personal)
    }

    /// Without its name and its files.
    pub(super) fn settings_of(&self, id: ProjectId) -> Result<Project> {
        let mut project = Project { id, ..Project::default() };
        for Entry { message, .. } in self.setting_entries(id)? {
            let Some(setting) = Setting::of(&message) else { continue };
            let value = Some(message.content).filter(|value| !value.is_empty());
            match setting {
                Setting::Instructions => project.instructions = value,
                Setting::Model => project.model = value,
                Setting::Endpoint => project.endpoint = value,
                Setting::Personal => project.personal = value.is_some(),
                Setting::Me => project.me = value.is_some(),
                Setting::Learn => project.learn = value.as_deref().and_then(Learn::named),
                Setting::Web => project.web = value.and_then(|value| value.parse().ok()),
            }
        }
        Ok(project)
    }

    /// Those that are not retracted, oldest first. Two machines may each have changed one.
    fn setting_entries(&self, project: ProjectId) -> Result<Vec<Entry>> {
        let Some(session) = project.session() else { return Ok(Vec::new()) };
        let mut entries = Vec::new();
        unless_gone(self.walk(session, u64::MAX, |page| {
            entries.extend(page);
            Ok(())
        }))?;
        let retracted = view::retracted(&entries);
        entries.retain(|entry| {
            Setting::of(&entry.message).is_some() && !retracted.contains(entry.key().as_ref())
        });
        entries.sort_by_key(|entry| entry.message.time());
        Ok(entries)
    }
}

/// An empty value takes a setting back.
fn values_in(change: &SaveProject) -> Result<Vec<(Setting, &str)>> {
    let flag = |is_set: Option<bool>| is_set.map(|is_set| if is_set { "true" } else { "" });
    // An address means nothing for another model.
    let endpoint = change.endpoint.as_deref().or(change.model.as_ref().map(|_| ""));
    let learn = change.learn.as_deref().map(|name| match Learn::named(name) {
        Some(learn) => Ok(learn.as_str()),
        None if name == "none" => Ok(""),
        None => Err(Error::Invalid("\"learn\" must be auto, off or none.".into())),
    });
    let web = change.web.as_deref().map(|name| match name {
        "true" | "false" => Ok(name),
        "none" => Ok(""),
        _ => Err(Error::Invalid("\"web\" must be true, false or none.".into())),
    });

    let mut values = Vec::new();
    for (setting, value, most_chars) in [
        (Setting::Instructions, change.instructions.as_deref(), INSTRUCTIONS_CHARS),
        (Setting::Model, change.model.as_deref(), TITLE_CHARS),
        (Setting::Endpoint, endpoint, TITLE_CHARS),
        (Setting::Personal, flag(change.personal), TITLE_CHARS),
        (Setting::Me, flag(change.me), TITLE_CHARS),
        (Setting::Learn, learn.transpose()?, TITLE_CHARS),
        (Setting::Web, web.transpose()?, TITLE_CHARS),
    ] {
        let Some(value) = value.map(str::trim) else { continue };
        if value.chars().count() > most_chars {
            return Err(Error::Invalid(format!(
                "{} is longer than the limit of {most_chars} characters; shorten it, or attach it as a file.",
                serde_json::json!(setting)
            )));
        }
        values.push((setting, value));
    }
    Ok(values)
}

fn is_taken(name: &str) -> Error {
    Error::Invalid(format!("there is already a project named \"{name}\"; choose another name."))
}
