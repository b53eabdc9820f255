//! A chat's memories, and having it read for facts.

use crate::{
    Chat, ChatOptions, Engine, Recall, Transcripts, chat::ChatSetup, context::Budget,
    error::Result, noticing::Held, turn::recall::recall_bytes,
};
use session_core::{
    Role, SessionId,
    memory::Memory,
    noticing::Learn,
    project::{Project, ProjectId},
};

impl Chat {
    /// The memories of its project, oldest first. Each says whether its window leaves it out of view.
    pub async fn memories(&self) -> Result<Vec<Memory>> {
        self.transcripts()
            .memories_within(
                self.project().id,
                Some(recall_bytes(self.budget().recall(Recall::All))),
            )
            .await
    }

    /// Whether its model reads it for facts in the background.
    pub fn is_read_for_facts(&self) -> bool {
        let engine = self.engine();
        let agents_own = self.agent.as_ref().and_then(|agent| agent.learn);
        let learn = engine
            .config()
            .learn_variable
            .or(self.project().learn)
            .or(agents_own)
            .or(engine.default_learn());
        let is_kept = self.view.is_stored && !self.transcripts().is_unsaved;

        learn != Some(Learn::Off)
            && self.recall_in_force() == Recall::All
            && is_kept
            && !self.is_private()
            && !self.is_delegate()
    }

    /// Has it read for facts now, in the background, because the user goes on to another chat.
    pub fn read_for_facts(&self) {
        self.engine().noticing().leave(self.transcripts(), |chat, _| chat == self.id());
    }

    /// Has its model read, in the background, some chats that earlier runs have left to it.
    pub fn catch_up_on_facts(&self) {
        if self.is_read_for_facts() && !self.model.needs_download() {
            self.engine().noticing().catch_up(self.transcripts().clone(), self.model.clone());
        }
    }

    pub(crate) fn queue_turn_for_facts(&self) {
        let question =
            self.view.context.messages.iter().rfind(|entry| entry.message.role == Role::User);

        if let Some(question) = question.filter(|_| self.is_read_for_facts()) {
            self.engine().noticing().add(Held {
                transcripts: self.transcripts().clone(),
                model: self.model.clone(),
                chat: self.id(),
                project: self.project().id,
                index: question.index,
            });
        }
    }
}

impl Engine {
    /// A project's memories, oldest first. Each says whether a new chat with these options has it out of view.
    pub async fn memories(
        &self,
        transcripts: &Transcripts,
        options: ChatOptions,
        project: &Project,
    ) -> Result<Vec<Memory>> {
        let model =
            ChatSetup::new(self, transcripts, options).choose_model(None, project, None).ok();
        let budget =
            model.map(|model| Budget::new(model.window().tokens, None, model.token_ratio()));

        transcripts
            .memories_within(
                project.id,
                budget.map(|budget| recall_bytes(budget.recall(Recall::All))),
            )
            .await
    }

    /// Has a user's other chats read for facts in the background, because they have gone on to the chat `to`,
    /// or to one that is yet to begin. With a `project`, only those in it.
    pub fn leave_chats(
        &self,
        transcripts: &Transcripts,
        project: Option<ProjectId>,
        to: Option<SessionId>,
    ) {
        self.noticing().leave(transcripts, |chat, own| {
            Some(chat) != to && project.is_none_or(|project| project == own)
        });
    }

    /// Has all chats read that wait for it, and returns when that is done. Call it before a program ends. The
    /// built-in model leaves them to a later run.
    pub async fn finish_noticing(&self) {
        self.noticing().finish().await;
    }
}
