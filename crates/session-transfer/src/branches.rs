//! A later export may show another branch of a chat than the one that was imported.

use crate::{
    archive::walk,
    error::Error,
    loader::Loader,
    versions::{self, retraction, revised_id},
};
use session_core::conversation::Conversation;
use std::collections::{HashMap, HashSet};

/// Retracts the archived messages that are now on `other_branches`, so that they become an earlier version.
pub(crate) fn follow(
    conversation: &mut Conversation,
    other_branches: &HashSet<&str>,
    loader: &mut Loader,
) -> Result<(), Error> {
    if other_branches.is_empty() || !loader.has_session(conversation.id)? {
        return Ok(());
    }
    loader.flush()?;
    let mut ids = Vec::new();
    let mut retracted = HashMap::new();
    let mut erased = HashSet::new();
    let walked = walk(loader.archive, conversation.id, |message| {
        let is_by_import = versions::is_by_import(&message);
        retracted.extend(message.retracts.into_iter().map(|key| (key, is_by_import)));
        erased.extend(
            message
                .id
                .as_deref()
                .filter(|_| message.forgotten)
                .map(|id| first_version(id).to_owned()),
        );
        ids.extend(message.id);
    });
    // Storing it reports that the session is damaged.
    if walked.is_err() {
        return Ok(());
    }

    // What a message brings along has its id, and then a colon.
    let is_left = |id: &&String| {
        let own = first_version(id);
        let brought_by = own.rsplit_once(':').map_or(own, |(message, _)| message);
        !retracted.contains_key(*id)
            && (other_branches.contains(own) || other_branches.contains(brought_by))
    };
    let left = Vec::from_iter(ids.iter().filter(is_left).cloned());
    if left.is_empty() {
        return Ok(());
    }

    let stored: HashSet<&String> = ids.iter().collect();
    for message in &mut conversation.messages {
        // The user has gone back to a branch that an earlier import had left.
        let Some(own_id) = message.id.clone().filter(|id| !erased.contains(id)) else { continue };
        let mut versions = (1..).map(|number| revised_id(&own_id, number));
        while message.id.as_ref().is_some_and(|id| retracted.get(id) == Some(&true)) {
            message.id = versions.next();
        }
    }
    let is_new = |id: &String| !stored.contains(id);
    let first_new =
        conversation.messages.iter().position(|message| message.id.as_ref().is_some_and(is_new));
    let place = first_new.unwrap_or(conversation.messages.len());
    let time = conversation.messages.get(place).and_then(|message| message.time());
    conversation.messages.insert(place, retraction(left, time.unwrap_or(conversation.updated_at)));
    Ok(())
}

fn first_version(id: &str) -> &str {
    id.split('~').next().unwrap_or_default()
}
