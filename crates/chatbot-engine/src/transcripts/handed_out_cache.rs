//! The provider's fields of the latest replies whose calls went to a program. They are only in memory.

use session_core::{ProviderFields, SessionId, limits::MIB};
use std::collections::VecDeque;

const MOST_REPLIES: usize = 1_024;
const MOST_BYTES: usize = 16 * MIB;

#[derive(Default)]
pub(super) struct HandedOutCache {
    /// Oldest first, each with its key and its size.
    replies: VecDeque<(SessionId, usize, Box<ProviderFields>)>,
    erasure_count: u64,
}

impl HandedOutCache {
    /// Reasoning may repeat anything, so any erasure takes all of it.
    pub fn clear_if_erased(&mut self, erasure_count: u64) {
        if std::mem::replace(&mut self.erasure_count, erasure_count) != erasure_count {
            self.replies.clear();
        }
    }

    pub fn add(&mut self, key: SessionId, fields: Box<ProviderFields>) {
        self.replies.push_back((key, serde_json::json!(fields).to_string().len(), fields));
        while self.replies.len() > MOST_REPLIES
            || self.replies.iter().map(|(_, bytes, _)| bytes).sum::<usize>() > MOST_BYTES
        {
            self.replies.pop_front();
        }
    }

    pub fn get(&self, key: SessionId) -> Option<&ProviderFields> {
        self.replies.iter().rfind(|(own, ..)| *own == key).map(|(.., fields)| &**fields)
    }
}
