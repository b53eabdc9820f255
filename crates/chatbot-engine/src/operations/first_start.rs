//! The one question whether to remember the user, and what a yes turns on.

use crate::{Chat, Embedding, Engine, Error, ErrorKind, Recall, Transcripts, error::Result};
use chatbot_env::files;
use session_core::noticing::Learn;
use std::path::PathBuf;
use tokio_util::task::AbortOnDropHandle;

const SENT: &str = "What you said in other chats is sent to the model when it matters. Every model that you use \
    gets it, on this machine or at a provider. Projects and private chats stay apart.";
const READ: &str = "The model that holds a chat also reads what you typed in it once more, to notice facts such as an \
    allergy. That is one more request for each chat or for every ten messages, at its usual price. You can review \
    what it notices, and no model is told that any of it is true.";
const DOWNLOADED: &str = "To search by meaning, a model of 91 MB is downloaded from Hugging Face, and one of 220 MB \
    if you write in another language than English. They run on this machine.";

/// The user has not said yes to all that remembering now does.
const DECLINED: &str = "declined-recall";
/// They have, so a model for their language may be downloaded.
const ACCEPTED: &str = "accepted-memory";

/// What the user is yet to be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryQuestion {
    /// Whether to remember them at all.
    First,
    /// They said yes when that meant less.
    Again,
}

impl MemoryQuestion {
    /// The question itself.
    pub fn text(self) -> &'static str {
        match self {
            Self::First => "Should I remember you from one chat to the next?",
            Self::Again => {
                "I remember you from one chat to the next. Should I also notice facts, and search by meaning?"
            }
        }
    }
}

/// What a set-up in the background may change.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Any,
    /// The same, and the user's wish for it is their yes to the download.
    Asked,
    /// Search by meaning stays off, if it is.
    OfLanguage,
}

fn can_download(transcripts: &Transcripts) -> bool {
    cfg!(feature = "local") && transcripts.can_choose_embeddings()
}

impl Engine {
    /// `None` if the user has answered, or `config.json` does so for them.
    pub fn memory_question(&self) -> Option<MemoryQuestion> {
        if self.mark(DECLINED).exists() || self.mark(ACCEPTED).exists() {
            return None;
        }
        match self.default_recall() {
            None => Some(MemoryQuestion::First),
            Some(Recall::All)
                if self.config().learn_variable.or(self.default_learn()).is_none() =>
            {
                Some(MemoryQuestion::Again)
            }
            Some(Recall::All | Recall::Session | Recall::Off) => None,
        }
    }

    /// What a yes has sent, read and downloaded, a paragraph for each.
    pub fn memory_terms(&self, transcripts: &Transcripts) -> Vec<&'static str> {
        let stays_off = self.config().learn_variable == Some(Learn::Off)
            || (self.default_learn() == Some(Learn::Off) && !self.mark(DECLINED).exists());
        let terms = [
            Some(SENT),
            (!stays_off).then_some(READ),
            can_download(transcripts).then_some(DOWNLOADED),
        ];

        terms.into_iter().flatten().collect()
    }

    /// Turns on recall from all chats, and noticing. Returns the path of the `config.json` that now says
    /// so. Search by meaning follows with [`set_up_meaning`](Self::set_up_meaning).
    pub fn accept_memory(&self) -> Result<PathBuf> {
        let path = self.save_recall(Recall::All)?;
        if self.default_learn() == Some(Learn::Off) && self.mark(DECLINED).exists() {
            self.save_learn(Learn::Auto)?;
        }

        self.set_mark(ACCEPTED)?;
        Ok(path)
    }

    /// Answers the question if it is open, and otherwise turns recall from other chats off.
    pub fn stop_remembering(&self) -> Result<()> {
        if self.default_recall() == Some(Recall::All) && self.memory_question().is_none() {
            return self.save_recall(Recall::Session).map(drop);
        }
        self.decline_memory()
    }

    /// The user is not asked again. One who was asked [again](MemoryQuestion::Again) keeps recall, without
    /// noticing.
    pub fn decline_memory(&self) -> Result<()> {
        if self.memory_question() == Some(MemoryQuestion::Again) {
            self.save_learn(Learn::Off)?;
        }
        self.set_mark(DECLINED)
    }

    /// After a yes: downloads the model for the user's language, unless the store has one that suits it.
    pub async fn set_up_meaning(&self, transcripts: &Transcripts, when: Embedding) -> Result<()> {
        if self.may_download(transcripts) {
            transcripts.set_up_embeddings(None, when, |_, _| {}).await?;
        }
        Ok(())
    }

    /// The same in the background.
    pub fn set_up_meaning_later(&self, transcripts: &Transcripts) {
        self.spawn_set_up(transcripts, Change::Any);
    }

    /// Turns search by meaning on in the background, because the user asks for just that.
    pub fn turn_on_meaning(&self, transcripts: &Transcripts) {
        self.spawn_set_up(transcripts, Change::Asked);
    }

    /// Has the store search by words alone.
    pub async fn turn_off_meaning(&self, transcripts: &Transcripts) -> Result<()> {
        *self.meaning_set_up() = Default::default();
        transcripts.set_up_embeddings(Some("off"), Embedding::Silently, |_, _| {}).await.map(drop)
    }

    /// Whether those two can do anything.
    pub fn can_choose_meaning(&self, transcripts: &Transcripts) -> bool {
        can_download(transcripts)
    }

    /// Fetches the multilingual model in the background, if the user has said yes and has come to write in
    /// another language. Call it only where a person is present, since nothing downloads in a script.
    pub fn suit_meaning_to_language(&self, transcripts: &Transcripts) {
        self.spawn_set_up(transcripts, Change::OfLanguage);
    }

    fn spawn_set_up(&self, transcripts: &Transcripts, change: Change) {
        let mut set_up = self.meaning_set_up();
        if set_up.is_running()
            || (change == Change::OfLanguage && set_up.failure.is_some())
            || !(self.may_download(transcripts)
                || (change == Change::Asked && can_download(transcripts)))
        {
            return;
        }

        let (engine, transcripts) = (self.clone(), transcripts.clone());
        set_up.failure = None;
        set_up.task = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            if change != Change::OfLanguage
                || transcripts.needs_multilingual_model().await.unwrap_or(false)
            {
                let setting_up =
                    transcripts.set_up_embeddings(None, Embedding::Silently, |_, _| {});
                let outcome = setting_up.await;
                engine.meaning_set_up().failure = outcome.err();
            }
        })));
    }

    /// Whether that is still going on, or else why it failed.
    pub fn is_setting_up_meaning(&self) -> Result<bool> {
        let set_up = self.meaning_set_up();

        set_up.failure.clone().map_or(Ok(set_up.is_running()), Err)
    }

    fn may_download(&self, transcripts: &Transcripts) -> bool {
        can_download(transcripts) && self.mark(ACCEPTED).exists()
    }

    fn mark(&self, name: &str) -> PathBuf {
        self.home().join("state").join(name)
    }

    fn set_mark(&self, name: &str) -> Result<()> {
        let path = self.mark(name);

        files::replace(&path, b"").map_err(|cause| {
            Error::new(ErrorKind::File, format!("cannot write {}: {cause}", path.display()))
        })
    }
}

impl Chat {
    /// What its user is yet to be asked, unless a flag or its agent has chosen its scope of recall.
    pub fn memory_question(&self) -> Option<MemoryQuestion> {
        let agents_own = self.agent.as_ref().and_then(|agent| agent.recall);

        self.engine()
            .memory_question()
            .filter(|_| self.setup.options.recall.or(agents_own).is_none())
    }
}
