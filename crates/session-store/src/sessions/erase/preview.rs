//! Naming what a survey has marked, by its title or its words.

use super::{
    message_texts::{excerpt, hidden_texts, open_texts},
    survey::Survey,
};
use crate::error::{Result, unless_gone};
use session_core::{
    Message, SessionId, SessionKind, Source,
    erasure::{Change, Found, FoundKind, Phrase, Preview, Shown},
    text,
};

/// Of sessions and labels, of memories, and of messages.
const MOST_OF_A_KIND: usize = 100;
const EXCERPT_CHARS: usize = 120;

impl Survey<'_> {
    pub fn into_preview(mut self) -> Result<Preview> {
        let repeats = self.find_repeats()?;
        let (mut memories, mut messages) = (Vec::new(), Vec::new());
        for (id, changes) in self.plan.changes.iter().filter(|(id, _)| self.is_within_reach(**id)) {
            let places = if id.is_memories() { &mut memories } else { &mut messages };
            places.extend(changes.iter().map(|(index, change)| (*id, *index, *change)));
        }
        messages.sort_by_key(|(id, ..)| self.infos.get(id).map(|info| info.updated_at));

        let mut found = self.describe_sessions();
        found.retain(|found| self.is_within_reach(found.source.session_id));
        let total = found.len() + memories.len() + messages.len();
        found.truncate(MOST_OF_A_KIND);
        for places in [memories, messages] {
            for (id, index, change) in places.into_iter().take(MOST_OF_A_KIND) {
                found.extend(self.describe_message(id, index, change, self.phrase.as_ref())?);
            }
        }

        let lengths =
            self.touched().into_iter().filter_map(|id| Some((id, self.infos.get(&id)?.count)));
        Ok(Preview {
            erasure: self.counted(),
            more: (total - found.len()) as u64,
            found,
            repeats,
            shown: self.shown.cloned().unwrap_or_else(|| Shown(lengths.collect())),
            typed: self.typed(),
        })
    }

    fn describe_sessions(&self) -> Vec<Found> {
        let mut found = Vec::new();
        for (id, info) in self.infos.iter().filter(|(id, _)| self.deleted.contains(id)) {
            let count = info.count.min(self.shown_length(*id));
            let kind = match id.kind() {
                SessionKind::Facts => continue,
                SessionKind::Project => FoundKind::Project,
                SessionKind::File | SessionKind::Picture => FoundKind::File,
                SessionKind::Chat if info.parent.is_some() => FoundKind::Delegate,
                SessionKind::Chat | SessionKind::Memories => FoundKind::Chat(count),
            };
            found.push(self.describe_label(*id, kind, ""));
        }
        found.sort_by_key(|found| {
            (found.kind != FoundKind::Project, found.kind == FoundKind::Delegate)
        });

        for id in &self.plan.titles {
            found.push(self.describe_label(*id, FoundKind::Title, &self.infos[id].title));
        }
        for id in &self.unfiled {
            let filing = &self.filings[id];
            let tags = filing.tags.iter().map(|tag| (FoundKind::Tag, tag));
            for (kind, label) in
                tags.chain(filing.folder.iter().map(|path| (FoundKind::Folder, path)))
            {
                if self.phrase.as_ref().is_some_and(|phrase| phrase.is_in(label)) {
                    found.push(self.describe_label(*id, kind, label));
                }
            }
        }
        found
    }

    pub fn describe_label(&self, id: SessionId, kind: FoundKind, label: &str) -> Found {
        let title = self.infos.get(&id).map(|info| info.title.clone()).unwrap_or_default();
        let excerpt = text::one_line(label, EXCERPT_CHARS);
        Found { kind, source: Source::new(id, 0), title, excerpt }
    }

    /// With its words from around `phrase`, if it holds that. `None` if it has gone meanwhile.
    pub fn describe_message(
        &self,
        id: SessionId,
        index: u64,
        change: Change,
        phrase: Option<&Phrase>,
    ) -> Result<Option<Found>> {
        let entry = unless_gone(self.sessions.store().entry(self.sessions.user(), id, index))?;
        let Some(entry) = entry.flatten() else { return Ok(None) };
        let message = &entry.message;

        let (kind, texts) = if id.is_memories() {
            (FoundKind::Memory(entry.key().into_owned()), vec![message.content.clone()])
        } else if id.is_facts() {
            // Its further lines are requests, which would read as part of it.
            let lines = message.content.lines().map(str::to_owned);
            (FoundKind::Fact, lines.chain(open_texts(message)).collect())
        } else if change == Change::Strip {
            (FoundKind::Calls, [calls_of(message), hidden_texts(message)].concat())
        } else {
            let texts = [open_texts(message), calls_of(message), hidden_texts(message)];
            (FoundKind::Message(message.role), texts.concat())
        };

        let start = texts.iter().find(|text| !text.trim().is_empty());
        let start = if id.is_facts() { Some(message.fact()) } else { start.map(String::as_str) };
        let around = phrase.and_then(|phrase| excerpt(&texts, phrase));
        let mut found =
            self.describe_label(id, kind, around.as_deref().or(start).unwrap_or_default());
        found.source.index = index;
        Ok(Some(found))
    }
}

fn calls_of(message: &Message) -> Vec<String> {
    message.tool_calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect()
}
