//! Ids for calls that every provider accepts, whoever made them.

use crate::{dialect::Dialect, quirk::Quirk};
use session_core::SessionId;
use std::collections::{HashSet, VecDeque};

const LONGEST_CALL_ID: usize = 40;
const SHORT_CALL_ID: usize = 9;

/// The ids under which a request's calls go out.
#[derive(Default)]
pub(super) struct CallIds {
    used: HashSet<String>,
    /// For the results, which follow their calls in order.
    unanswered: VecDeque<String>,
}

impl CallIds {
    /// The call's own id if it is acceptable and unused, and otherwise nine letters and digits
    /// that are the same in every request.
    pub fn assign(&mut self, own_id: &str, dialect: &Dialect) -> String {
        let mut id = own_id.to_owned();
        while !is_acceptable_id(&id, dialect) || self.used.contains(&id) {
            let hash = SessionId::derived_from(&format!("{id}{}", self.used.len()));
            id = hash.to_string().replace('-', "");
            id.truncate(SHORT_CALL_ID);
        }
        self.used.insert(id.clone());
        self.unanswered.push_back(id.clone());
        id
    }

    /// The id of the call that the next result answers.
    pub fn answer(&mut self) -> String {
        self.unanswered.pop_front().unwrap_or_default()
    }
}

fn is_acceptable_id(id: &str, dialect: &Dialect) -> bool {
    if dialect.has(Quirk::ShortCallIds) {
        return id.len() == SHORT_CALL_ID && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    }
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    is_plain && (1..=LONGEST_CALL_ID).contains(&id.len())
}
