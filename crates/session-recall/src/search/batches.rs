//! Reads sessions into the batches that an index takes.

use super::documents::{documents_of, family_of};
use session_core::{SessionId, limits::MIB};
use session_store::{Corpus, Error, Head, ListedSession, Result, Span, index::Batch};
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
            let Group { batches, sessions_done, ends_a_session, .. } = group?;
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
    bytes: usize,
    sessions_done: usize,
    ends_a_session: bool,
}

impl Group {
    fn push(&mut self, batch: Batch) {
        let words: usize = batch.documents.iter().map(|(_, document)| document.terms.len()).sum();
        self.bytes += SESSION_BYTES + words;
        self.batches.push(batch);
    }
}

/// It ends when nobody listens any more.
fn read_groups(corpus: &Corpus, sessions: &[ListedSession], sender: &SyncSender<Result<Group>>) {
    let mut group = Group::default();
    let mut done = 0;
    let mut from = 0;
    while let Some(listed) = sessions.get(done) {
        match read_on(corpus, listed.id, from) {
            Ok((batch, next)) => {
                from = next.unwrap_or(0);
                group.push(batch);
            }
            // It is tried again by itself, and reported then.
            Err(error) if matches!(error, Error::NotFound(_)) || error.concerns_one_file() => {
                from = 0;
            }
            Err(error) => {
                let _ = sender.send(Err(error));
                return;
            }
        }
        group.ends_a_session = from == 0;
        done += usize::from(group.ends_a_session);
        group.sessions_done = done;

        let is_ready = group.bytes > GROUP_BYTES || done == sessions.len();
        if is_ready && sender.send(Ok(std::mem::take(&mut group))).is_err() {
            return;
        }
    }
}

/// A session's next batch, and where the one after it starts, if there is one.
fn read_on(corpus: &Corpus, id: SessionId, from: u64) -> Result<(Batch, Option<u64>)> {
    let head = corpus.head(id)?;
    let batch = read_batch(corpus, &head, from)?;
    let has_more = from < batch.to && batch.to < head.info.count;
    let next = has_more.then_some(batch.to);
    Ok((batch, next))
}

pub(super) fn read_batch(corpus: &Corpus, head: &Head, from: u64) -> Result<Batch> {
    let id = head.info.session_id;
    let span = Span::starting(from, BATCH_MESSAGES, BATCH_BYTES);
    let page = corpus.read(id, &span)?;

    let mut documents = Vec::new();
    let mut retracted = Vec::new();
    for entry in &page.messages {
        documents.extend(documents_of(entry, head));
        for key in &entry.message.retracts {
            if let Some(index) = corpus.index_of_key(id, key)? {
                retracted.push(index);
            }
        }
    }

    let to = page.messages.last().map_or(page.count, |last| last.index + 1);
    let version = if to == head.info.count { head.version } else { 0 };
    let family = page.messages.first().map_or(0, |first| family_of(&first.message));
    Ok(Batch { id, revision: page.revision, version, from, to, family, documents, retracted })
}
