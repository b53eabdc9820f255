//! Reads sessions into the batches that an index takes.

use super::{
    corpus::Corpus,
    documents::{documents_of, family_of},
    marks,
};
use crate::{
    error::{Error, Result},
    index::Batch,
    store::{Head, ListedSession, Span},
};
use session_core::limits::MIB;
use std::{
    sync::mpsc::{self, SyncSender},
    thread,
};

const BATCH_MESSAGES: u64 = 5_000;
const BATCH_BYTES: usize = MIB;
const GROUP_BYTES: usize = 2 * MIB;
/// What a session counts for in a group, beside its words.
const SESSION_BYTES: usize = 500;

/// One thread reads sessions and splits their words, while this one writes the index. Says whether
/// it was stopped.
pub(super) fn index_in_bulk(
    corpus: &Corpus,
    sessions: &[ListedSession],
    go_on: &mut dyn FnMut(usize) -> bool,
) -> Result<bool> {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(0);
        scope.spawn(move || read_groups(corpus, sessions, &sender));
        for group in receiver {
            let Group { batches, sessions_done, ends_a_session } = group?;
            corpus.index.extend(&batches)?;
            if ends_a_session && !go_on(sessions_done) && sessions_done < sessions.len() {
                return Ok(true);
            }
        }
        Ok(false)
    })
}

/// What is written to the index in one transaction.
#[derive(Default)]
struct Group {
    batches: Vec<Batch>,
    sessions_done: usize,
    ends_a_session: bool,
}

/// It ends when nobody listens any more.
fn read_groups(corpus: &Corpus, sessions: &[ListedSession], sender: &SyncSender<Result<Group>>) {
    let mut batches = Vec::new();
    let mut bytes = 0;
    for (done, listed) in sessions.iter().enumerate() {
        let mut from = 0;
        loop {
            let head = corpus.store.head(corpus.user, listed.id);
            let read =
                head.and_then(|head| Ok((read_batch(corpus, &head, from)?, head.info.count)));
            let (batch, count) = match read {
                Ok(read) => read,
                // It is tried again by itself, and reported then.
                Err(error) if matches!(error, Error::NotFound(_)) || error.concerns_one_file() => {
                    break;
                }
                Err(error) => return drop(sender.send(Err(error))),
            };
            let ends_a_session = batch.to >= count || batch.to == from;
            from = batch.to;
            bytes += SESSION_BYTES
                + batch.documents.iter().map(|(_, one)| one.terms.len()).sum::<usize>();
            batches.push(batch);

            if bytes > GROUP_BYTES {
                let batches = std::mem::take(&mut batches);
                let sessions_done = done + usize::from(ends_a_session);
                if sender.send(Ok(Group { batches, sessions_done, ends_a_session })).is_err() {
                    return;
                }
                bytes = 0;
            }
            if ends_a_session {
                break;
            }
        }
    }
    let _ = sender.send(Ok(Group { batches, sessions_done: sessions.len(), ends_a_session: true }));
}

pub(super) fn read_batch(corpus: &Corpus, head: &Head, from: u64) -> Result<Batch> {
    let id = head.info.session_id;
    let span = Span::starting(from, BATCH_MESSAGES, BATCH_BYTES);
    let page = corpus.store.read(corpus.user, id, &span)?;

    let project_mark = head.filing.project.as_deref().map(marks::of_project);
    let mut documents = Vec::new();
    let mut retracted = Vec::new();
    for entry in &page.messages {
        documents.extend(documents_of(entry, &head.info, project_mark.as_deref()));
        for key in &entry.message.retracts {
            if let Some(index) = corpus.store.index_of_key(corpus.user, id, key)? {
                retracted.push(index);
            }
        }
    }

    let to = page.messages.last().map_or(page.count, |last| last.index + 1);
    let version = if to == head.info.count { head.version } else { 0 };
    let family = page.messages.first().map_or(0, |first| family_of(&first.message));
    Ok(Batch { id, revision: page.revision, version, from, to, family, documents, retracted })
}
