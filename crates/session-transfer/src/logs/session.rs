//! The session that a log is being made into.

use super::{
    known::Lineage,
    line_ids::LineIds,
    stored::{Digest, LogPlace, Stored},
};
use crate::versions::{retraction, revised_id};
use jiff::Timestamp;
use session_core::{Message, Role, conversation::Conversation, limits::MESSAGE_BYTES};
use std::{collections::HashMap, mem};

#[derive(Clone, Default)]
pub(super) struct Said {
    pub role: Role,
    pub text: String,
    /// The log's own id for it. Without one, it is known by its line.
    pub id: Option<String>,
    pub line: u64,
    pub time: Option<Timestamp>,
    /// It is a further line of the reply before it.
    pub continues: bool,
    /// The user said it within a turn, as an answer is. A rollback does not count it.
    pub is_within_turn: bool,
    pub place: Option<LogPlace>,
}

pub(super) struct Session {
    /// With the messages that are not yet handed on.
    pub part: Conversation,
    pub part_bytes: usize,
    pub has_start_time: bool,
    /// How many messages come before those.
    pub count: u64,
    /// What the archive had before this reading, by id.
    pub stored: HashMap<Digest, Stored>,
    pub first_stored_time: Option<Timestamp>,
    /// What a fork may still be repeating of its original. It is read at the first need.
    pub inherited: Option<Lineage>,
    pub has_own_message: bool,
    pub line_ids: LineIds,
    /// All that was said and not rewound.
    pub live: Vec<Live>,
    /// Those that an earlier reading took for rewound, in case this one knows better.
    pub rewound_before: Vec<Message>,
}

pub(super) struct Live {
    pub opens_turn: bool,
    /// Its id in this session, unless it is a copy.
    pub id: Option<String>,
}

impl Said {
    pub fn live(&self, id: Option<String>) -> Live {
        Live { opens_turn: self.role == Role::User && !self.is_within_turn, id }
    }
}

impl Session {
    /// Says whether it did. A reply that was archived when it had got this far is left as it is.
    pub fn join_to_last(&mut self, said: &Said) -> bool {
        let Some(last) = self.part.messages.last_mut().filter(|_| said.continues) else {
            return false;
        };
        let stored = self.stored.get(&Digest::of(last.id.as_deref().unwrap_or_default()));
        let ends_here = stored.is_some_and(|stored| stored.text == Some(Digest::of(&last.content)));
        // In JSON a character may take six bytes.
        if ends_here || last.content.len() + said.text.len() > MESSAGE_BYTES / 8 {
            return false;
        }
        last.content += "\n\n";
        last.content += &said.text;
        self.part_bytes += said.text.len();
        true
    }

    /// The id and the state of a message's latest version in the archive.
    pub fn latest_version(&self, own_id: &str) -> Option<(String, Stored)> {
        self.stored.get(&Digest::of(own_id))?;
        let ids = std::iter::once(own_id.to_owned())
            .chain((1..).map(|number| revised_id(own_id, number)));
        ids.map_while(|id| self.stored.get(&Digest::of(&id)).map(|stored| (id, *stored))).last()
    }

    /// Says again, as their next versions, those of `ids` that an earlier reading took for rewound.
    pub fn revive(&mut self, ids: &[String]) {
        for mut message in mem::take(&mut self.rewound_before) {
            let Some(own_id) = message.id.take().filter(|id| ids.contains(id)) else { continue };
            let mut free = (1..).map(|number| revised_id(&own_id, number));
            message.id = free.find(|id| !self.stored.contains_key(&Digest::of(id)));
            self.part.messages.push(message);
        }
    }

    pub fn retract(&mut self, ids: Vec<String>, time: Timestamp) {
        if !ids.is_empty() {
            self.part.messages.push(retraction(ids, time));
        }
    }

    /// Says whether it did. A message whose text the log has changed since replaces its earlier
    /// version, unless that was erased.
    pub fn add_unless_stored(&self, mut message: Message, new: &mut Vec<Message>) -> bool {
        let own_id = message.id.clone().unwrap_or_default();
        let mut outdated = Vec::new();
        let mut id = own_id.clone();
        while let Some(stored) = self.stored.get(&Digest::of(&id)) {
            if stored.may_say(&message.content) {
                return false;
            }
            outdated.push(id);
            id = revised_id(&own_id, outdated.len());
        }
        if let Some(latest) = outdated.pop() {
            new.push(retraction(vec![latest], message.time().unwrap_or(self.part.updated_at)));
        }
        message.id = Some(id);
        new.push(message);
        true
    }
}
