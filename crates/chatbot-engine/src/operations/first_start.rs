//! The question, asked once, whether chats should remember the user from one to the next.

use crate::{
    chat::Chat,
    config::Recall,
    engine::Engine,
    error::{Error, ErrorKind, Result},
};
use chatbot_env::files;
use std::path::PathBuf;

impl Engine {
    /// Whether `config.json` names no scope of recall, and the user has never been asked.
    pub fn is_recall_undecided(&self) -> bool {
        self.default_recall().is_none() && !self.declined_mark().exists()
    }

    /// Changes no setting, but the user is not asked again.
    pub fn decline_recall_of_all(&self) -> Result<()> {
        let path = self.declined_mark();
        files::replace(&path, b"").map_err(|cause| {
            Error::new(ErrorKind::File, format!("cannot write {}: {cause}", path.display()))
        })
    }

    fn declined_mark(&self) -> PathBuf {
        self.home().join("state").join("declined-recall")
    }
}

impl Chat {
    /// Whether nothing has chosen its scope of recall, and the user has never been asked.
    pub fn is_recall_undecided(&self) -> bool {
        let agents_own = self.agent.as_ref().and_then(|agent| agent.recall);
        self.setup.options.recall.or(agents_own).is_none() && self.engine().is_recall_undecided()
    }

    /// Recalls from all of the user's sessions, in this chat and in later ones. Returns the path of
    /// the `config.json` that now says so.
    pub fn accept_recall_of_all(&mut self) -> Result<PathBuf> {
        self.recall = Recall::All;
        self.engine().save_recall(Recall::All)
    }
}
