//! The tree that Claude Code's records make, each by naming the one before it, and the rewinds in it.
//!
//! After a rewind, a record gets a second child. Two terminals on one session do the same. Newer versions
//! then mark the rewind. In older logs, the branch of the other terminal shows itself by growing on.

use super::stored::Digest;
use std::collections::HashMap;

/// Stands for the parent of the records that have none.
const ROOT: usize = 0;
/// Bounds the work on a log in which all records have one parent.
const MOST_SIBLINGS: usize = 64;

/// What a record is to the tree.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A prompt or a command.
    Input,
    /// A part of a reply, a tool's result or a compaction. These branch without any rewind.
    Step,
    Other,
}

struct Node {
    kind: Kind,
    last_child: Option<usize>,
    older_sibling: Option<usize>,
    message_ids: Vec<String>,
    /// The place of the rewind that has left it.
    left_by: Option<usize>,
}

#[derive(Default)]
struct Rewind {
    message_ids: Vec<String>,
    has_grown_on: bool,
}

pub(super) struct Chain {
    nodes: Vec<Node>,
    places: HashMap<Digest, usize>,
    /// The last record that began a second branch.
    last_fork: Option<usize>,
    unmarked: Vec<Rewind>,
    /// The log is of a version that marks its rewinds.
    pub has_marks: bool,
    pub last_record: Option<Digest>,
}

impl Chain {
    pub fn after(last_record: Option<Digest>) -> Self {
        Self {
            nodes: vec![Node::new(Kind::Other, None)],
            places: HashMap::new(),
            last_fork: None,
            unmarked: Vec::new(),
            has_marks: false,
            last_record,
        }
    }

    pub fn add(&mut self, uuid: &str, parent: Option<&str>, kind: Kind) {
        let (own, place) = (Digest::of(uuid), self.nodes.len());
        self.last_record = Some(own);
        if self.places.contains_key(&own) {
            return;
        }
        let parent = parent.map_or(Some(ROOT), |uuid| self.places.get(&Digest::of(uuid)).copied());
        self.places.insert(own, place);
        let older_sibling = parent.and_then(|parent| self.nodes[parent].last_child.replace(place));
        self.nodes.push(Node::new(kind, older_sibling));

        let left_by = parent.and_then(|parent| self.nodes[parent].left_by);
        if let Some(rewind) = left_by.and_then(|place| self.unmarked.get_mut(place)) {
            rewind.has_grown_on = true;
        }
        if kind == Kind::Step || older_sibling.is_none() {
            return;
        }
        self.last_fork = Some(place);
        let replaces_input =
            self.older_siblings(place).any(|older| self.nodes[older].kind == Kind::Input);
        // Many kinds of record have no parent.
        if !self.has_marks && kind == Kind::Input && replaces_input && parent != Some(ROOT) {
            let message_ids = self.leave_branches_before(place, self.unmarked.len());
            self.unmarked.push(Rewind { message_ids, has_grown_on: false });
        }
    }

    /// The last record has given a message.
    pub fn note(&mut self, message_id: Option<String>) {
        if let Some(&place) = self.last_record.and_then(|last| self.places.get(&last)) {
            self.nodes[place].message_ids.extend(message_id);
        }
    }

    /// The messages that a mark undoes. It follows the first records of the new branch.
    pub fn marked_rewind(&mut self) -> Vec<String> {
        let Some(fork) = self.last_fork.take() else { return Vec::new() };
        self.leave_branches_before(fork, usize::MAX)
    }

    /// The messages of the branches that were left without a mark, and of those that only seemed to be.
    pub fn unmarked_rewinds(&mut self) -> (Vec<String>, Vec<String>) {
        let (mut undone, mut alive) = (Vec::new(), Vec::new());
        for rewind in self.unmarked.drain(..) {
            if rewind.has_grown_on { &mut alive } else { &mut undone }.extend(rewind.message_ids);
        }
        (undone, alive)
    }

    /// Back to the last one that an earlier rewind has left.
    fn older_siblings(&self, place: usize) -> impl Iterator<Item = usize> {
        let older = |place: &usize| self.nodes[*place].older_sibling;
        std::iter::successors(older(&place), older)
            .take_while(|older| self.nodes[*older].left_by.is_none())
            .take(MOST_SIBLINGS)
    }

    fn leave_branches_before(&mut self, fork: usize, rewind: usize) -> Vec<String> {
        let mut message_ids = Vec::new();
        let mut unvisited = Vec::from_iter(self.older_siblings(fork));
        while let Some(place) = unvisited.pop() {
            let node = &mut self.nodes[place];
            node.left_by = Some(rewind);
            message_ids.append(&mut node.message_ids);
            if let Some(child) = node.last_child {
                let children =
                    std::iter::successors(Some(child), |child| self.nodes[*child].older_sibling);
                unvisited.extend(children.filter(|child| self.nodes[*child].left_by.is_none()));
            }
        }
        message_ids
    }
}

impl Node {
    fn new(kind: Kind, older_sibling: Option<usize>) -> Self {
        Self { kind, last_child: None, older_sibling, message_ids: Vec::new(), left_by: None }
    }
}
