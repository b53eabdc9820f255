//! Keeps what the store would not take, where the user can get it back.

use crate::{chat::Chat, event::Unstored};
use session_core::Message;

pub(super) fn save_aside(chat: &Chat, messages: &[Message]) -> Unstored {
    let mut texts: Vec<&str> = messages.iter().map(|message| message.content.as_str()).collect();
    texts.retain(|text| !text.is_empty());
    let text = texts.join("\n\n");

    match chat.setup.files.save_unsent(chat.id(), &text) {
        Ok(path) => Unstored::InFile(path),
        Err(_) => Unstored::Text(text),
    }
}
