//! Which project an imported conversation goes to.

use crate::uploads::DocumentReader;
use session_core::{
    conversation::{Conversation, Erased},
    project::{Project, ProjectId},
};
use std::{collections::HashMap, sync::Arc};

/// How an import is done.
#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// Whether what the user has erased comes back.
    pub erased: Erased,
    /// The project of all chats and memories that it brings, in place of their own.
    pub into: Option<Project>,
    /// Reads the documents among an export's uploads.
    pub reader: Option<Arc<dyn DocumentReader>>,
}

pub(crate) struct Placer {
    pub into: Option<Project>,
    /// The top of each folder's project. The store may be on another machine, and cannot tell.
    roots: HashMap<String, String>,
}

impl Placer {
    pub fn new(into: Option<Project>) -> Self {
        Self { into, roots: HashMap::new() }
    }

    pub fn place(&mut self, conversation: &mut Conversation) {
        let Conversation { id, filing, project_name, .. } = conversation;
        if let Some(project) = self.into.as_ref().filter(|_| id.is_chat() || id.is_facts()) {
            (filing.project_id, filing.placed_at) = (Some(project.id), None);
            *project_name = Some(project.name.clone());
        } else if let (None, Some(folder)) = (filing.project_id, &filing.folder) {
            let root = self
                .roots
                .entry(folder.clone())
                .or_insert_with(|| chatbot_env::project_root(folder));
            filing.project_id = Some(ProjectId::of_folder(root));
            *project_name = Some(root.clone());
        }
    }
}
