//! Bringing back what was taken back. A transcript only grows, so that adds copies, which every
//! release reads as the conversation.

use super::turns::retraction_of;
use crate::{
    chat::Chat,
    error::{Error, ErrorKind, Result},
};
use session_core::{Entry, Message, Role};

/// One reply to the latest user message.
#[derive(Clone, Debug)]
pub struct Alternative {
    /// What it says.
    pub text: String,
    /// Whether it is the one in view.
    pub is_chosen: bool,
    /// With its tool traffic.
    entries: Vec<Entry>,
}

/// The undone turns are looked for in this many.
const TURNS_READ: u64 = 20;

impl Chat {
    /// Takes back the last undo, if nothing was said since, and returns that turn's user message.
    pub async fn redo(&mut self) -> Result<Entry> {
        let entries = self.recent_messages(TURNS_READ).await?;
        let is_since_last_said = |entry: &&Entry| {
            let message = &entry.message;
            message.role == Role::System || message.restores().is_some()
        };
        let start = entries.len() - entries.iter().rev().take_while(is_since_last_said).count();

        let mut undone: Vec<Vec<Entry>> = Vec::new();
        for Entry { message, .. } in &entries[start..] {
            let is_retracted =
                |entry: &&Entry| message.retracts.iter().any(|key| *key == entry.key());
            let turn: Vec<Entry> = entries.iter().filter(is_retracted).cloned().collect();
            if message.role == Role::User {
                undone.pop();
            } else if turn.first().is_some_and(|first| first.message.role == Role::User) {
                undone.push(turn);
            }
        }
        let Some(turn) = undone.pop().filter(|turn| !turn[0].message.forgotten) else {
            return Err(Error::new(ErrorKind::NotFound, "there is no undo to take back"));
        };
        self.restore(Vec::new(), &turn).await?;
        Ok(turn[0].clone())
    }

    /// The replies that the latest user message has had, oldest first.
    pub async fn alternatives(&mut self) -> Result<Vec<Alternative>> {
        let last_turn = self.last_turn().await?;
        let mut later =
            self.transcripts().read_from(self.id(), last_turn.question.index + 1).await?;
        // Turns that came after it and were undone are not replies to it.
        let mut is_in_other_turn = false;
        later.retain(|entry| {
            is_in_other_turn |= entry.message.role == Role::User;
            is_in_other_turn &= entry.message.retracts.is_empty();
            !is_in_other_turn && entry.message.summary.is_none()
        });

        let mut all: Vec<Alternative> = Vec::new();
        for entries in later.split(|entry| !entry.message.retracts.is_empty()) {
            let mut replies = entries.iter().filter(|entry| entry.message.role == Role::Assistant);
            let text = Vec::from_iter(replies.clone().map(|entry| entry.message.content.as_str()))
                .join("\n");
            let is_chosen =
                replies.any(|entry| last_turn.reply_keys.iter().any(|key| *key == entry.key()));
            if let Some(known) = all.iter_mut().find(|known| known.text == text.trim()) {
                known.is_chosen |= is_chosen;
            } else if !text.trim().is_empty() {
                // A note after the reply is not part of it.
                let length = entries
                    .iter()
                    .rposition(|entry| !entry.message.is_note())
                    .map_or(0, |last| last + 1);
                all.push(Alternative {
                    text: text.trim().to_owned(),
                    is_chosen,
                    entries: entries[..length].to_vec(),
                });
            }
        }
        Ok(all)
    }

    /// Makes one of the [alternatives](Self::alternatives) the reply.
    pub async fn choose(&mut self, alternative: &Alternative) -> Result<()> {
        if alternative.is_chosen {
            return Ok(());
        }
        let retraction = retraction_of(self.last_turn().await?.reply_keys);
        self.restore(retraction, &alternative.entries).await
    }

    /// Goes on from the version of the conversation that ends with the message at `last`. If more than the
    /// last turn would have to make way for it, this chat stays as it is, and a new branch is returned.
    pub async fn go_on_from(&mut self, last: u64) -> Result<Option<Self>> {
        let Some(way_back) = self.transcripts().way_back_to(self.id(), last).await? else {
            return self.fork(Some(last.saturating_add(1))).await.map(Some);
        };
        let mut entries = Vec::new();
        for index in way_back.restored {
            entries.extend(self.transcripts().read_page(self.id(), index, Some(1)).await?.messages);
        }
        let replaced = match way_back.first_replaced {
            None => Vec::new(),
            Some(Role::User) => self.last_turn().await?.all_keys(),
            Some(_) => self.last_turn().await?.reply_keys,
        };
        self.restore(retraction_of(replaced), &entries).await.map(|()| None)
    }

    async fn restore(&mut self, mut messages: Vec<Message>, entries: &[Entry]) -> Result<()> {
        messages.extend(entries.iter().map(Entry::restored));
        self.view.queue(messages).map_err(|refused| refused.error)?;
        self.view.send_unsent().await
    }
}
