//! Keeps what the store would not take, where the user can get it back.

use crate::{chat::Chat, event::Unstored};
use jiff::Timestamp;
use session_core::Message;

pub(super) fn save_aside(chat: &Chat, messages: &[Message]) -> Unstored {
    let mut texts: Vec<&str> = messages.iter().map(|message| message.content.as_str()).collect();
    texts.retain(|text| !text.is_empty());
    let text = texts.join("\n\n");

    let name = format!("{}-{}.txt", chat.id(), Timestamp::now().as_millisecond());
    let path = chat.engine().home().join("state").join("unsent").join(name);
    match chatbot_env::files::replace(&path, text.as_bytes()) {
        Ok(()) => Unstored::InFile(path),
        Err(_) => Unstored::Text(text),
    }
}
