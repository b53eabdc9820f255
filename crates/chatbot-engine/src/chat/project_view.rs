//! What a chat holds of its project.

use crate::{
    context::{Budget, ProjectSection, tokens},
    error::Result,
    transcripts::Transcripts,
};
use session_core::{
    Attachment, SessionId, SessionKind,
    project::{Place, Project, ProjectFile, ProjectId},
};

const MOST_PICTURES: usize = 8;

#[derive(Default)]
pub(crate) struct ProjectView {
    pub place: Place,
    /// For an end user's chat, the project whose instructions, files and model it has as well.
    pub guide: Option<Project>,
    /// A program holds the chat, or the one that it works for.
    pub is_programs: bool,
    /// The standing files that the model is given whole, by name.
    in_view: Vec<(ProjectFile, Vec<Attachment>)>,
}

impl ProjectView {
    pub fn new(place: Place) -> Self {
        Self { place, ..Self::default() }
    }

    pub fn without_content(&self) -> Self {
        Self { place: self.place.clone(), guide: self.guide.clone(), in_view: Vec::new(), ..*self }
    }

    /// Those whose words the chat is given.
    pub fn projects(&self) -> impl Iterator<Item = &Project> {
        self.guide.iter().chain([&self.place.project]).filter(|project| !project.is_none())
    }

    pub fn guide_id(&self) -> Option<ProjectId> {
        self.guide.as_ref().map(|guide| guide.id)
    }

    pub fn files(&self) -> impl Iterator<Item = &ProjectFile> {
        self.projects().flat_map(|project| &project.files)
    }

    pub fn files_in_view(&self) -> Vec<SessionId> {
        self.in_view.iter().map(|(file, _)| file.id).collect()
    }

    /// Those that reach the model only by passages.
    pub fn larger_files(&self) -> impl Iterator<Item = &ProjectFile> {
        self.files().filter(|file| self.in_view.iter().all(|(shown, _)| shown.id != file.id))
    }

    /// Takes the smallest files that fit. The choice does not follow the turn, so providers' caches hold.
    pub async fn read_small_files(
        &mut self,
        transcripts: &Transcripts,
        budget: Budget,
    ) -> Result<()> {
        let mut files = Vec::from_iter(self.files().cloned());
        files.sort_by_key(|file| file.bytes);
        let mut known = std::mem::take(&mut self.in_view);
        let mut room = budget.standing_files();
        let mut pictures = 0;
        for file in files {
            let is_picture = file.id.kind() == SessionKind::Picture;
            pictures += usize::from(is_picture);
            let may_fit = if is_picture {
                pictures <= MOST_PICTURES
            } else {
                file.bytes as usize <= tokens::usual_bytes(room)
            };
            if !may_fit {
                continue;
            }
            // An erasure changes its size.
            let content = match known.iter().position(|(read, _)| *read == file) {
                Some(place) => known.swap_remove(place).1,
                None => transcripts.content_of(file.id).await?,
            };
            if let Some(left) = room.checked_sub(content.iter().map(tokens::of_attachment).sum()) {
                room = left;
                self.in_view.push((file, content));
            }
        }
        self.in_view.sort_by(|(one, _), (other, _)| one.name.cmp(&other.name));
        Ok(())
    }

    pub fn section(&self) -> ProjectSection<'_> {
        ProjectSection {
            instructions: self
                .projects()
                .filter_map(|project| project.instructions.as_deref())
                .collect(),
            files: self.in_view.iter().flat_map(|(_, content)| content).collect(),
            larger_files: self.larger_files().map(|file| file.name.as_str()).collect(),
        }
    }
}
