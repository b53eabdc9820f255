//! A project's settings, each of which is a system message of its session.

use crate::{Message, Role};
use serde::{Deserialize, Serialize};

pub(crate) const SETTING: &str = "setting";

/// The latest message of each holds its value, and retracts those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Setting {
    Instructions,
    Model,
    Endpoint,
    Personal,
    Me,
    Learn,
    Web,
}

impl Setting {
    pub fn message(self, value: &str) -> Message {
        let mut message = Message::bare(Role::System, value);
        message.extra.insert(SETTING.to_owned(), serde_json::json!(self));
        message
    }

    pub fn of(message: &Message) -> Option<Self> {
        Self::deserialize(message.extra.get(SETTING)?).ok()
    }
}
