//! Stores one conversation by itself, in batches, adding only what is new.

use crate::{
    archive::{Archive, walk},
    error::Error,
};
use session_core::{
    Entry, Message, SessionId,
    conversation::{Conversation, Erased},
    filing::Filing,
};

pub(crate) struct SingleSession {
    /// The conversation, without its messages.
    head: Conversation,
    /// Where a new conversation is gathered, so that it appears whole or not at all.
    draft: Option<SessionId>,
    length_before: u64,
    length: u64,
    /// How many of its stored messages with no id the input has not yet repeated, once counted.
    unnamed_left: Option<u64>,
}

impl SingleSession {
    /// It adds no message yet.
    pub fn begin(archive: &dyn Archive, conversation: &Conversation) -> Result<Self, Error> {
        let mut head = Conversation {
            title: conversation.title.clone(),
            agent: conversation.agent.clone(),
            filing: conversation.filing.clone(),
            project_name: conversation.project_name.clone(),
            messages: Vec::new(),
            ..*conversation
        };

        let draft = archive.start_draft(head.id).map_err(Error::Archive)?;
        let mut length = 0;
        if draft.is_none() {
            length = archive.create(&head, None).map_err(Error::Archive)?;
            // It may have been carried on here, and must not then look old enough to prune.
            let last_used = archive.last_used(head.id).map_err(Error::Archive)?;
            head.updated_at = head.updated_at.max(last_used);
        }
        Ok(Self { head, draft, length_before: length, length, unnamed_left: None })
    }

    pub fn add(&mut self, archive: &dyn Archive, offered: Vec<Message>) -> Result<(), Error> {
        let mut batch = Vec::new();
        for message in offered {
            if message.id.is_some() || !self.has_next_unnamed(archive)? {
                batch.push(message);
            }
        }
        if !batch.is_empty() {
            let target = self.draft.unwrap_or(self.head.id);
            self.length =
                archive.add(target, batch, self.head.updated_at).map_err(Error::Archive)?;
        }
        Ok(())
    }

    /// Puts back those of a part's messages that were erased from the stored session. `first_index`
    /// is the place of its first in the whole.
    pub fn fill_markers(
        &self,
        archive: &dyn Archive,
        part: &Conversation,
        first_index: u64,
    ) -> Result<(), Error> {
        if self.length_before == 0 {
            return Ok(());
        }
        let mut part = part.clone();
        for (index, message) in (first_index..).zip(&mut part.messages) {
            message.id.get_or_insert_with(|| Entry::key_for(index));
        }
        archive.add_all(&[part], Erased::Restore).map_err(Error::Archive)?;
        Ok(())
    }

    /// Returns how many messages were new.
    pub fn finish(mut self, archive: &dyn Archive) -> Result<u64, Error> {
        if self.draft.is_some() {
            self.length = archive.create(&self.head, self.draft).map_err(Error::Archive)?;
        }
        if self.head.filing != Filing::default() {
            archive.add_all(&[self.head], Erased::Skip).map_err(Error::Archive)?;
        }
        Ok(self.length.saturating_sub(self.length_before))
    }

    /// A message with no id is known by its place among those. What was said here since has ids.
    fn has_next_unnamed(&mut self, archive: &dyn Archive) -> Result<bool, Error> {
        let left = match self.unnamed_left {
            Some(left) => left,
            None => self.count_unnamed(archive)?,
        };
        self.unnamed_left = Some(left.saturating_sub(1));
        Ok(left > 0)
    }

    fn count_unnamed(&self, archive: &dyn Archive) -> Result<u64, Error> {
        if self.length_before == 0 {
            return Ok(0);
        }
        let mut count = 0;
        walk(archive, self.head.id, |message| count += u64::from(message.id.is_none()))?;
        Ok(count)
    }
}
