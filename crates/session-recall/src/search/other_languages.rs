//! Whether a user writes in another language than English, and so needs a multilingual embedding model.

use crate::language::foreign::is_foreign;
use session_core::{Role, limits::MIB, text};
use session_store::{Corpus, Result, Span, unless_gone};
use std::cmp::Reverse;

const CHATS: usize = 20;
const MESSAGES_OF_A_CHAT: u64 = 10;
const START_BYTES: usize = 400;
/// One message in this many is a habit, and not a text to translate.
const ONE_IN: usize = 5;

pub(crate) fn has_other_languages(corpus: &Corpus) -> Result<bool> {
    let mut chats = Vec::from_iter(
        corpus.list()?.into_iter().map(|(listed, _)| listed).filter(|listed| listed.id.is_chat()),
    );
    chats.sort_unstable_by_key(|listed| Reverse(listed.updated_at));

    let (mut all, mut foreign) = (0, 0);
    for chat in chats.iter().take(CHATS) {
        let page =
            match unless_gone(corpus.read(chat.id, &Span::starting(0, MESSAGES_OF_A_CHAT, MIB))) {
                Err(error) if error.concerns_one_file() => None,
                page => page?,
            };
        for entry in page
            .iter()
            .flat_map(|page| &page.messages)
            .filter(|entry| entry.message.role == Role::User)
        {
            all += 1;
            foreign += usize::from(is_foreign(text::head(&entry.message.content, START_BYTES)));
        }
    }
    Ok(foreign > 0 && foreign * ONE_IN >= all)
}
