//! A stretch of a chat as a reader wants it, with the other versions of each turn. It costs no more in a
//! long chat.

use super::{
    connection::Transcripts,
    tree::{Branch, branches_parting_at},
    versions::{Node, VersionTree},
};
use crate::{error::Result, spending::Spending};
use session_core::{Entry, Message, Role, SessionId, Source, text, view, wire::SessionInfo};
use std::ops::Range;

const THREAD_MESSAGES: u64 = 60;
/// A retraction follows soon after what it takes back, so it is looked for this far on.
const MESSAGES_LOOKED_AHEAD: u64 = 60;
/// The earlier versions of the first turn are looked for this far back.
const MESSAGES_LOOKED_BACK: u64 = 600;
/// A [`Step`] has at most this much of its message's text.
pub const SHOWN_TEXT_BYTES: usize = 100_000;

/// A stretch of one version of a chat.
#[derive(Clone, Debug)]
pub struct Thread {
    /// The session itself.
    pub session: SessionInfo,
    /// Its messages, in order.
    pub steps: Vec<Step>,
    /// The index of a message before the stretch, if there is one.
    pub earlier: Option<u64>,
    /// The same after it.
    pub later: Option<u64>,
    /// If this version was taken back, the index of its last message, for
    /// [`Chat::go_on_from`](crate::Chat::go_on_from).
    pub taken_back: Option<u64>,
    /// The index of what followed the last message, and was taken back.
    pub undone: Option<u64>,
    /// The chat with all of its branches.
    pub branches: Vec<Branch>,
}

/// One message. A reply that was cut and then continued is one too.
#[derive(Clone, Debug)]
pub struct Step {
    /// Its place in the session.
    pub index: u64,
    /// Its attachments have their names and types, and no content.
    pub message: Message,
    /// It is the one that was asked for.
    pub is_target: bool,
    /// Its text was cut for its length.
    pub is_shortened: bool,
    /// What writing it took.
    pub spending: Spending,
    /// The versions before it, oldest first. Some may be in other branches.
    pub older_versions: Vec<Source>,
    /// Those after it.
    pub newer_versions: Vec<Source>,
}

pub(crate) struct WayBack {
    /// The role of the first message that makes way, if any does.
    pub first_replaced: Option<Role>,
    /// The indexes of the messages that come back, in order.
    pub restored: Vec<u64>,
}

/// What was read for a thread.
struct Stretch {
    tree: VersionTree,
    /// The indexes that are shown.
    shown: Range<u64>,
    /// Nothing is stored after what was read.
    reaches_end: bool,
}

impl Transcripts {
    /// The messages around an index, in the version that has that message, or else the last ones.
    pub async fn thread(&self, id: SessionId, target: Option<u64>) -> Result<Thread> {
        let (session, branches) = futures::try_join!(self.session(id), self.branches(id))?;
        let Stretch { tree, shown, .. } = self.stretch(&session, target).await?;
        let target_node = target.and_then(|index| tree.node_at(index));
        let path = target_node.map_or(tree.in_force.clone(), |node| tree.path_through(node));
        let is_in_force = path == tree.in_force;

        let mut steps = Vec::new();
        let mut first_unparted = shown.start;
        for &node in &path {
            let index = tree.nodes[node].index();
            if index < shown.start || (is_in_force && index >= shown.end) {
                continue;
            }
            let mut step = step_of(&tree, node, id);
            step.is_target = Some(node) == target_node;
            if tree.in_force.contains(&node) {
                step.add_branches(&branches, id, first_unparted..index + 1);
                first_unparted = index + 1;
            }
            steps.push(step);
        }
        if is_in_force {
            let asides = tree.asides.iter().filter(|aside| shown.contains(&aside.index));
            steps.extend(asides.map(|aside| Step::of(aside, target)));
            steps.sort_by_key(|step| step.index);
        }

        let later = (is_in_force && shown.end < session.count).then_some(shown.end);
        Ok(Thread {
            steps: with_continuations_joined(steps),
            earlier: shown.start.checked_sub(1),
            later,
            taken_back: path.last().filter(|_| !is_in_force).map(|last| tree.nodes[*last].index()),
            undone: tree
                .undone()
                .filter(|_| is_in_force && later.is_none())
                .map(|node| tree.nodes[node].index()),
            session,
            branches,
        })
    }

    /// How the version that ends at `last` becomes the conversation again. `None` if more than the last
    /// turn would have to make way.
    pub(crate) async fn way_back_to(&self, id: SessionId, last: u64) -> Result<Option<WayBack>> {
        let Stretch { tree, reaches_end, .. } =
            self.stretch(&self.session(id).await?, Some(last)).await?;
        let Some(node) = tree.node_at(last).filter(|_| reaches_end) else { return Ok(None) };
        let path = tree.path_through(node);
        let shared =
            path.iter().zip(&tree.in_force).take_while(|(one, other)| one == other).count();

        let mut replaced = tree.in_force[shared..].iter().map(|node| &tree.nodes[*node]);
        let first_replaced = replaced.next().map(|node| node.entry.message.role);
        let restored = path[shared..].iter().map(|node| tree.nodes[*node].index()).collect();
        Ok((!replaced.any(Node::is_question)).then_some(WayBack { first_replaced, restored }))
    }

    /// A message's whole text, with what was added when it was continued.
    pub async fn whole_text(&self, source: &Source) -> Result<Option<String>> {
        let Some(mut message) = self.source(source).await? else { return Ok(None) };
        let mut next = Source::new(source.session_id, source.index + 1);
        while message.incomplete
            && let Some(rest) = self.source(&next).await?.filter(|rest| continues(&message, rest))
        {
            message = joined(&message, rest);
            next.index += 1;
        }
        Ok(Some(message.content))
    }

    async fn stretch(&self, session: &SessionInfo, around: Option<u64>) -> Result<Stretch> {
        let SessionInfo { session_id: id, count, .. } = *session;
        let end =
            around.map_or(count, |index| index.saturating_add(THREAD_MESSAGES / 2).min(count));
        let start = end.saturating_sub(THREAD_MESSAGES);
        let last = count.min(end + MESSAGES_LOOKED_AHEAD);

        // Versions are told apart by what they follow, so it begins with a message that is in force.
        let mut from = start.saturating_sub(1);
        let mut entries = self.shortened(id, from..last).await?;
        let anchor = loop {
            let retracted = view::retracted(&entries);
            let is_anchor = |entry: &&Entry| {
                entry.index < start
                    && entry.message.role != Role::System
                    && !retracted.contains(entry.key().as_ref())
            };
            let anchor = entries.iter().rfind(is_anchor).map(|entry| entry.index);
            if anchor.is_some() || from == 0 || start - from > MESSAGES_LOOKED_BACK {
                break anchor;
            }
            let further = from.saturating_sub(THREAD_MESSAGES);
            entries.splice(..0, self.shortened(id, further..from).await?);
            from = further;
        };
        let shown = anchor.map_or(from, |anchor| anchor + 1)..end;
        Ok(Stretch { tree: VersionTree::of(entries), shown, reaches_end: last == count })
    }

    /// Each keeps a little more text than is shown, by which it is known to be longer.
    async fn shortened(&self, id: SessionId, indexes: Range<u64>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut next = indexes.start;
        while next < indexes.end {
            let page = self.read_page(id, next, Some(indexes.end - next)).await?;
            next = page.messages.last().map_or(indexes.end, |entry| entry.index + 1);
            for mut entry in page.messages {
                let Message { content, attachments, .. } = &mut entry.message;
                *content = text::head(content, SHOWN_TEXT_BYTES + char::MAX.len_utf8()).to_owned();
                for attachment in attachments {
                    (attachment.text, attachment.data) = (None, None);
                }
                entries.push(entry);
            }
        }
        Ok(entries)
    }
}

impl Step {
    fn of(entry: &Entry, target: Option<u64>) -> Self {
        let mut message = entry.message.clone();
        message.content.truncate(text::head(&message.content, SHOWN_TEXT_BYTES).len());
        Self {
            index: entry.index,
            is_target: target == Some(entry.index),
            is_shortened: message.content.len() < entry.message.content.len(),
            spending: Spending::of_message(&message),
            message,
            older_versions: Vec::new(),
            newer_versions: Vec::new(),
        }
    }

    /// Adds the branches that go another way at one of these indexes.
    fn add_branches(&mut self, branches: &[Branch], own: SessionId, indexes: Range<u64>) {
        for index in indexes {
            let (older, newer) = branches_parting_at(branches, own, index);
            // What this chat took back before the parting is older than any branch.
            let place = self.older_versions.iter().take_while(|old| old.index < index).count();
            let at_parting = |branch| Source::new(branch, index);
            self.older_versions.splice(place..place, older.into_iter().map(at_parting));
            self.newer_versions.extend(newer.into_iter().map(at_parting));
        }
    }
}

fn step_of(tree: &VersionTree, node: usize, chat: SessionId) -> Step {
    let mut step = Step::of(&tree.nodes[node].entry, None);
    step.index = tree.nodes[node].index();
    for other in tree.versions_of(node).into_iter().filter(|other| *other != node) {
        let versions =
            if other < node { &mut step.older_versions } else { &mut step.newer_versions };
        versions.push(Source::new(chat, tree.nodes[other].index()));
    }
    step
}

fn with_continuations_joined(steps: Vec<Step>) -> Vec<Step> {
    let mut whole: Vec<Step> = Vec::new();
    for step in steps {
        match whole.last_mut() {
            Some(cut) if continues(&cut.message, &step.message) && !cut.is_shortened => {
                cut.message = joined(&cut.message, step.message);
                cut.is_target |= step.is_target;
                cut.is_shortened = step.is_shortened;
                cut.spending += step.spending;
            }
            _ => whole.push(step),
        }
    }
    whole
}

fn continues(cut: &Message, next: &Message) -> bool {
    let is_reply = |message: &Message| message.role == Role::Assistant && !message.forgotten;
    is_reply(cut) && cut.incomplete && cut.tool_calls.is_empty() && is_reply(next)
}

fn joined(cut: &Message, mut rest: Message) -> Message {
    rest.content = chatbot_markup::join_continued(&cut.content, &rest.content);
    rest.citations.splice(..0, cut.citations.iter().cloned());
    rest.searches.splice(..0, cut.searches.iter().cloned());
    rest
}
