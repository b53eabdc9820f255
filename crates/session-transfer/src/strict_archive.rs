//! An archive for tests.

use crate::{Archive, ArchiveError};
use jiff::Timestamp;
use session_core::{
    Message, SessionId,
    conversation::{Conversation, Erased, Imported},
    erasure::{Erasure, ErasureList, ErasureRecord},
    filing::FiledSession,
    wire::Page,
};
use std::collections::BTreeMap;

/// Holds nothing, and panics on a message that a store would refuse, or could not read back.
pub(crate) struct StrictArchive;

impl Archive for StrictArchive {
    fn create(&self, _: &Conversation, _: Option<SessionId>) -> Result<u64, ArchiveError> {
        Ok(0)
    }

    fn add(&self, _: SessionId, messages: Vec<Message>, _: Timestamp) -> Result<u64, ArchiveError> {
        for message in &messages {
            message.validate().unwrap();
            serde_json::from_str::<Message>(&message.to_json()).unwrap();
        }
        Ok(messages.len() as u64)
    }

    fn add_all(&self, all: &[Conversation], _: Erased) -> Result<Vec<Imported>, ArchiveError> {
        let added =
            |one: &Conversation| self.add(one.id, one.messages.clone(), one.updated_at).ok();
        Ok(all.iter().map(|one| Imported { added: added(one), ..Imported::default() }).collect())
    }

    fn start_draft(&self, _: SessionId) -> Result<Option<SessionId>, ArchiveError> {
        Ok(None)
    }

    fn last_used(&self, _: SessionId) -> Result<Timestamp, ArchiveError> {
        Ok(Timestamp::UNIX_EPOCH)
    }

    fn sessions(&self) -> Result<Vec<FiledSession>, ArchiveError> {
        Ok(Vec::new())
    }

    fn erasures(&self, _: Option<SessionId>) -> Result<ErasureList, ArchiveError> {
        Ok(ErasureList::default())
    }

    fn add_erasures(
        &self,
        _: BTreeMap<SessionId, ErasureRecord>,
    ) -> Result<Option<Erasure>, ArchiveError> {
        Ok(None)
    }

    fn page(&self, _: SessionId, _: u64) -> Result<Page, ArchiveError> {
        Err("an import never reads".into())
    }
}
