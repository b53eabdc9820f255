//! The ids of messages to which their log gives none.
//!
//! Such a message is named after its line. A log may be cut or rewritten, which moves its lines, so one that
//! is archived already is recognised by its time.

use super::{
    session::Said,
    stored::{Digest, LINE_ID_OPENING},
};
use jiff::Timestamp;
use session_core::{Message, Role, SessionId};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct LineIds {
    /// The archived messages that this reading has not met yet, by their time.
    unmet: HashMap<Timestamp, Vec<Archived>>,
    taken: HashSet<Digest>,
    has_moved: bool,
}

struct Archived {
    id: String,
    role: Role,
    /// `None` if it was erased.
    text: Option<Digest>,
}

impl LineIds {
    pub fn add(&mut self, message: &Message) {
        let Some(id) = message.id.as_ref().filter(|id| id.starts_with(LINE_ID_OPENING)) else {
            return;
        };
        let text = (!message.forgotten).then(|| Digest::of(&message.content));
        let first_version = id.split('~').next().unwrap_or_default().to_owned();
        let at_time = self.unmet.entry(message.time().unwrap_or_default()).or_default();
        if !self.taken.insert(Digest::of(&first_version)) {
            at_time.retain(|older| older.id != first_version);
        }
        at_time.push(Archived { id: first_version, role: message.role, text });
    }

    /// Whether a later reading can go on from the end of this one, and find its lines' ids free.
    pub fn are_in_place(&self) -> bool {
        !self.has_moved && self.unmet.values().all(Vec::is_empty)
    }

    pub fn id_of(&mut self, said: &Said, session: SessionId) -> String {
        let by_line = format!("{LINE_ID_OPENING}{}:{}", session.short(), said.line);
        let Some(time) = said.time else { return by_line };

        if let Some(at_time) = self.unmet.get_mut(&time) {
            let text = Some(Digest::of(&said.text));
            let likeness =
                |one: &Archived| (one.text == text, one.id == by_line, one.text.is_none());
            let alike = at_time.iter().enumerate().filter(|(_, one)| one.role == said.role);
            let best = alike
                .rev()
                .map(|(place, one)| (place, likeness(one)))
                .max_by_key(|(_, alike)| *alike);
            if let Some((place, _)) = best.filter(|(_, alike)| *alike != (false, false, false)) {
                let id = at_time.remove(place).id;
                self.has_moved |= id != by_line;
                return id;
            }
        }
        if !self.taken.contains(&Digest::of(&by_line)) {
            return by_line;
        }
        self.has_moved = true;
        format!("{by_line}@{}", time.as_millisecond())
    }
}
