//! A project's standing files: attaching them, reading them, and keeping them current.

use super::connection::Transcripts;
use crate::{
    error::{Error, ErrorKind, Result},
    notice::Notice,
};
use chatbot_files::Reader;
use jiff::Timestamp;
use session_core::{
    Attachment, SessionId, Source,
    project::{Project, ProjectFile},
    text,
    tools::AttachFile,
};
use std::path::{Path, PathBuf};

impl Transcripts {
    /// Gives a project the file or the folder at `path`, which is read again when it changes. Returns the
    /// name that it has there, and what could not be read.
    pub async fn attach_path(
        &self,
        project: &str,
        path: &Path,
        reader: &Reader,
    ) -> Result<(String, Vec<String>)> {
        let unusable = |cause| {
            Error::new(ErrorKind::File, format!("cannot attach {}: {cause}", path.display()))
        };
        let path = PathBuf::from_iter(std::path::absolute(path).map_err(unusable)?.components());
        let name = self.name_for(&path, &self.project(Some(project)).await?);
        let (_, warnings) = self.read_in(project, &name, &path, reader).await?;
        Ok((name, warnings))
    }

    /// Gives a project a file that came without a path, in place of any with its name.
    pub async fn attach_upload(&self, project: &str, file: Attachment) -> Result<Project> {
        let name = file.name.clone();
        self.ask(AttachFile {
            project: project.to_owned(),
            name,
            attachments: vec![file],
            modified_at: None,
        })
        .await
    }

    /// The file of a project that a name or a path means. Deleting its session detaches it.
    pub fn standing_file<'a>(&self, project: &'a Project, typed: &str) -> Result<&'a ProjectFile> {
        let path = std::path::absolute(chatbot_env::expand_tilde(typed)).ok();
        let by_name = project.files.iter().find(|file| file.name == typed);
        let by_path =
            || project.files.iter().find(|file| path.is_some() && self.path_of(file) == path);
        by_name.or_else(by_path).ok_or_else(|| {
            let names = Vec::from_iter(project.files.iter().map(|file| file.name.as_str()));
            let has = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            Error::new(
                ErrorKind::NotFound,
                format!("{} has no file {typed}; it has {has}", project.name),
            )
        })
    }

    /// Where on this machine a standing file was attached from, if it was.
    pub fn path_of(&self, file: &ProjectFile) -> Option<PathBuf> {
        self.files.as_ref()?.attached_from(file.id)
    }

    /// Reads again those of a project's files that have changed on this machine. Returns a warning for
    /// each that cannot be read, and whose stored text then goes on counting.
    pub async fn keep_files_current(&self, project: &mut Project, reader: &Reader) -> Vec<Notice> {
        let mut warnings = Vec::new();
        for file in project.files.clone() {
            let Some(path) = self.path_of(&file) else { continue };
            if last_change(&path).is_ok_and(|time| time == file.modified_at) {
                continue;
            }
            match self.read_in(&project.id.to_string(), &file.name, &path, reader).await {
                Ok((current, _)) => *project = current,
                Err(error) => warnings.push(Notice::because_of(
                    &format!("{} stays as it was last read", file.name),
                    &error,
                )),
            }
        }
        warnings
    }

    /// It has nothing if it was erased or replaced meanwhile.
    pub(crate) async fn content_of(&self, file: SessionId) -> Result<Vec<Attachment>> {
        Ok(self
            .source(&Source::new(file, 0))
            .await?
            .map(|message| message.attachments)
            .unwrap_or_default())
    }

    /// Another folder's file of the same name must not take the place of one that is there.
    fn name_for(&self, path: &Path, project: &Project) -> String {
        let mut name = String::new();
        for part in path
            .iter()
            .rev()
            .map(|part| text::one_line(&part.to_string_lossy(), usize::from(u8::MAX)))
        {
            name = if name.is_empty() { part } else { format!("{part}/{name}") };
            let namesake = project.files.iter().find(|file| file.name == name);
            if namesake.and_then(|file| self.path_of(file)).is_none_or(|other| other == path) {
                break;
            }
        }
        name
    }

    async fn read_in(
        &self,
        project: &str,
        name: &str,
        path: &Path,
        reader: &Reader,
    ) -> Result<(Project, Vec<String>)> {
        // Taken first, so that a change during the reading is noticed the next time.
        let modified_at = Some(last_change(path)?.to_string());
        let (reader, own_path) = (reader.clone(), path.to_owned());
        let reading = tokio::task::spawn_blocking(move || reader.attach(&own_path));
        let attached =
            reading.await.map_err(|crash| Error::new(ErrorKind::File, crash.to_string()))??;

        let attachments = attached.attachments;
        let project = self
            .ask(AttachFile {
                project: project.to_owned(),
                name: name.to_owned(),
                attachments,
                modified_at,
            })
            .await?;
        if let (Some(files), Some(file)) =
            (&self.files, project.files.iter().find(|file| file.name == name))
        {
            files.note_attached(file.id, path).map_err(|cause| {
                Error::new(
                    ErrorKind::File,
                    format!("{name} is attached, but will not be kept current: {cause}"),
                )
            })?;
        }
        Ok((project, attached.warnings))
    }
}

fn last_change(path: &Path) -> Result<Timestamp> {
    Ok(chatbot_files::last_change(path)?.try_into().unwrap_or_default())
}
