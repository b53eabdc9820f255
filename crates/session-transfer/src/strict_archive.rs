//! An archive for tests.

use crate::{Archive, ArchiveError, Header};
use session_core::{
    Message, SessionId,
    erasure::{Erasure, ErasureList, ErasureRecord},
    wire::Page,
};
use std::collections::BTreeMap;

/// Panics on a message that a store would refuse, or could not read back.
pub(crate) struct StrictArchive;

impl Archive for StrictArchive {
    fn begin(&self, _: &Header) -> Result<u64, ArchiveError> {
        Ok(0)
    }

    fn add(&self, _: &Header, messages: Vec<Message>) -> Result<u64, ArchiveError> {
        for message in &messages {
            message.validate().unwrap();
            serde_json::from_str::<Message>(&message.to_json()).unwrap();
        }
        Ok(messages.len() as u64)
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
