//! What Open WebUI puts before a user's words: documents before the newest message only, and a list of its
//! files before each message that has some.

use session_core::{Attachment, Message, Role};

/// The name of the attachment that holds them, with their template.
pub(crate) const CONTEXT_FILE: &str = "context";
const FILE_LIST: &str = "attached_files";
const FILE_LIST_TAGS: (&str, &str) = ("<attached_files>\n", "</attached_files>");
const TEMPLATE_STARTS: [&str; 3] = ["### Task:", "Use the following context", "<context>"];
const QUERY_TAGS: (&str, &str) = ("<user_query>", "</user_query>");

/// The wrapper, and what the user wrote.
fn split(content: &str) -> Option<(&str, &str)> {
    let (before, after) = content.rsplit_once("</context>")?;
    let (_, documents) = before.split_once("<context>")?;
    let is_known = documents.contains("<source")
        || TEMPLATE_STARTS.iter().any(|start| content.trim_start().starts_with(start));
    if !is_known {
        return None;
    }

    // Some templates repeat the question.
    let (query, rest) = after
        .split_once(QUERY_TAGS.0)
        .and_then(|(_, rest)| rest.split_once(QUERY_TAGS.1))
        .unwrap_or(("", after));
    let words = rest.trim_start_matches(['\r', '\n']);
    if !words.trim().is_empty() {
        return Some((&content[..content.len() - words.len()], words));
    }
    let query = query.trim_matches(['\r', '\n']);
    (!query.trim().is_empty()).then_some((content, query))
}

/// The list of files, and what the user wrote.
pub(crate) fn split_file_list(content: &str) -> Option<(&str, &str)> {
    let (_, after) = content.strip_prefix(FILE_LIST_TAGS.0)?.split_once(FILE_LIST_TAGS.1)?;
    let words = after.trim_start_matches(['\r', '\n']);
    (!words.trim().is_empty()).then_some((&content[..content.len() - after.len()], words))
}

/// What the user wrote of a message that a program sent.
pub(crate) fn own_words(content: &str) -> &str {
    let words = split(content).map_or(content, |(_, words)| words);
    split_file_list(words).map_or(words, |(_, words)| words)
}

/// The message as it is stored. Its wrappers become attachments, and so count as outside text.
pub(crate) fn unwrapped(message: &Message) -> Message {
    let mut stored = message.clone();
    if message.role != Role::User {
        return stored;
    }
    let mut words = message.content.as_str();
    if let Some((documents, rest)) = split(words) {
        stored.attachments.push(Attachment::from_text(CONTEXT_FILE, documents));
        words = rest;
    }
    if let Some((list, rest)) = split_file_list(words) {
        stored.attachments.push(Attachment::from_text(FILE_LIST, list));
        words = rest;
    }
    words.clone_into(&mut stored.content);
    stored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_words_are_found_behind_each_form_of_the_template() {
        let documents = "<context>\n<source id=\"1\">Rent is due.</source>\n</context>";
        let query = "<user_query>\n  When?\n</user_query>";
        for sent in [
            format!("### Task:\nAnswer.\n\n{documents}\n\n  When?"),
            format!("### Task:\nAnswer.\n\n{documents}\n\n{query}\n\n  When?"),
            format!("A template of their own.\n{documents}\n{query}\n"),
        ] {
            let stored = unwrapped(&Message::bare(Role::User, &sent));
            assert_eq!(stored.content, "  When?");
            assert!(stored.attachments[0].text.as_ref().unwrap().contains(documents));
        }
    }

    #[test]
    fn a_message_that_only_mentions_the_tags_is_the_users_own() {
        for sent in ["What does <context>x</context> mean?", "<context>all of it</context>\n"] {
            assert_eq!(own_words(sent), sent);
        }
    }
}
