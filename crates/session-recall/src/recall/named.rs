//! The files, pages, sheets and slides that a message names, each to be quoted whole.

use super::{
    RecallRequest,
    mentions::Mentions,
    quoter::{Extent, Quoter},
    selection::Offer,
};
use crate::search::{Eligible, Ranked};
use session_core::{
    Attachment, Message, SessionId,
    located::{self, PartKind},
    recall::Reason,
};
use session_store::{
    Corpus, Result,
    index::{Document, Form, Key, Voice},
};
use std::ops::Range;

/// Files are looked for among this many of the newest messages of the chat and its project's files.
const MESSAGES_LOOKED_AT: usize = 2_000;
/// Each may take megabytes to read.
const MOST_OWN_MESSAGES: usize = 16;
const MOST_FOUND_MESSAGES: usize = 4;

/// Those of the first message with files that has any: the cut message, then the chat's own from the
/// newest on, then its project's, and then those that the message's words have found.
pub(super) fn offers(
    corpus: &Corpus,
    request: &RecallRequest,
    mentions: &Mentions,
    chats: &Eligible,
    ranked: &[Ranked],
    quoter: &mut Quoter,
) -> Result<Vec<Offer>> {
    let asking = chats.covered.with_ids(request.session.as_slice())?.pop();
    let cut = asking.as_ref().zip(request.cut_message);
    let mut keys = Vec::from_iter(cut.map(|(session, index)| Key::new(session.number, index)));
    if mentions.may_name_something() {
        keys.extend(own_messages_with_files(corpus, request.session, chats)?);
    }
    let mut found = Vec::new();
    for one in ranked.iter().filter(|one| one.document.voice == Voice::File) {
        if found.len() < MOST_FOUND_MESSAGES && !found.contains(&one.key.with_part(0)) {
            found.push(one.key.with_part(0));
        }
    }
    keys.extend(found);

    let mut messages = Vec::new();
    for key in keys {
        messages.extend(quoter.read(key)?.map(|read| (key, read)));
    }
    let is_named = |file: &Attachment| {
        mentions.depth_of_path(&file.name) > 0 || mentions.has_stem_of(&file.name)
    };
    let names_a_file =
        messages.iter().flat_map(|(_, read)| &read.entry.message.attachments).any(is_named);

    let mut offers = Vec::new();
    let mut names = Vec::new();
    for (key, read) in &messages {
        // "Page 17" alone is that of the document at hand, and never of one in another chat.
        let is_at_hand = Some(read.session) == request.session || read.session.is_file();
        let takes_any = is_at_hand && !names_a_file && offers.is_empty();
        let is_meant =
            |file: &Attachment| !names.contains(&&file.name) && (takes_any || is_named(file));
        let spans = spans_in(&read.entry.message, mentions, is_meant);
        if spans.is_empty() {
            continue;
        }
        // An older version of a file is not meant.
        names.extend(read.entry.message.attachments.iter().map(|file| &file.name));
        let Some((_, first)) = corpus.index.documents(&[*key])?.pop() else { continue };
        offers.extend(spans.into_iter().map(|bytes| {
            let part = Document {
                terms: String::new(),
                form: Form::Statement,
                voice: Voice::File,
                bytes,
                ..first.clone()
            };
            Offer::new(*key, part, Extent::Whole, Reason::Named)
        }));
    }
    Ok(offers)
}

fn own_messages_with_files(
    corpus: &Corpus,
    asking: Option<SessionId>,
    chats: &Eligible,
) -> Result<Vec<Key>> {
    let standing = Vec::from_iter(corpus.files()?.iter().map(|file| file.id));
    let mut keys = Vec::new();
    for ids in [asking.as_slice(), &standing] {
        let own = Eligible::in_sessions(chats.covered, chats.covered.with_ids(ids)?);
        if own.is_empty() {
            continue;
        }
        let newest = corpus.index.newest(&own.scope, MESSAGES_LOOKED_AT)?;
        let firsts =
            Vec::from_iter(newest.iter().map(|one| one.key).filter(|key| chats.admits(*key)));
        let firsts = corpus.index.documents(&firsts)?;
        let lasts = Vec::from_iter(
            firsts.iter().map(|(key, first)| key.with_part(first.parts.saturating_sub(1))),
        );

        let mut with_files = corpus.index.documents(&lasts)?;
        with_files.retain(|(_, last)| last.voice == Voice::File);
        with_files.sort_unstable_by_key(|(key, _)| std::cmp::Reverse(*key));
        keys.extend(with_files.iter().take(MOST_OWN_MESSAGES).map(|(key, _)| key.with_part(0)));
    }
    Ok(keys)
}

/// The named parts of the files that are meant or, of a file that is named without any, all.
fn spans_in(
    message: &Message,
    mentions: &Mentions,
    is_meant: impl Fn(&Attachment) -> bool,
) -> Vec<Range<usize>> {
    let base_name = |file: &Attachment| file.name.rsplit('/').next().map(str::to_owned);
    let mut spans = Vec::new();
    for (file, whole) in message.file_spans().filter(|(file, _)| is_meant(file)) {
        let depth = mentions.depth_of_path(&file.name);
        let mut namesakes =
            message.attachments.iter().filter(|other| base_name(other) == base_name(file));
        if depth > 0 && namesakes.any(|other| mentions.depth_of_path(&other.name) > depth) {
            continue;
        }

        let text = file.text.as_deref().unwrap_or_default();
        let parts = located::parts(text);
        let spans_before = spans.len();
        for (place, (label, bytes)) in (1..).zip(&parts) {
            if PartKind::of(text)
                .is_some_and(|kind| mentions.names_part(kind, label, place, parts.len()))
            {
                spans.push(whole.start + bytes.start..whole.start + bytes.end);
            }
        }
        if spans.len() == spans_before && depth > 0 && !whole.is_empty() {
            spans.push(whole);
        }
    }
    spans
}
