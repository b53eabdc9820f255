//! A transcript only grows, so its edits, retries and undos are retractions and copies. Read in order,
//! they make a tree in which the versions of a turn are siblings.

use session_core::{Entry, Role};

/// A message, with all of its restored copies.
pub(super) struct Node {
    /// As it was first stored.
    pub entry: Entry,
    /// The places of that and of its copies, in order.
    pub indexes: Vec<u64>,
    /// That of its latest copy.
    key: String,
    original_key: String,
    parent: Option<usize>,
}

impl Node {
    /// The place of its latest copy.
    pub fn index(&self) -> u64 {
        self.indexes.last().copied().unwrap_or(self.entry.index)
    }

    pub fn is_question(&self) -> bool {
        self.entry.message.role == Role::User
    }
}

/// Nodes are named by their places in `nodes`.
#[derive(Default)]
pub(super) struct VersionTree {
    pub nodes: Vec<Node>,
    /// The conversation as the model has it.
    pub in_force: Vec<usize>,
    /// The notes and summaries between turns, which belong to no version.
    pub asides: Vec<Entry>,
}

impl VersionTree {
    /// `entries` are in order.
    pub fn of(entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut tree = Self::default();
        entries.into_iter().for_each(|entry| tree.add(entry));
        tree
    }

    fn add(&mut self, entry: Entry) {
        let message = &entry.message;
        if !message.retracts.is_empty() {
            self.in_force.retain(|node| !message.retracts.contains(&self.nodes[*node].key));
            self.asides.retain(|aside| !message.retracts.iter().any(|key| *key == aside.key()));
            return;
        }
        let parent = self.in_force.last().copied();
        let awaits_result = parent.is_some_and(|parent| {
            let before = &self.nodes[parent].entry.message;
            !before.tool_calls.is_empty() || before.role == Role::Tool
        });
        if message.role == Role::System && !(message.is_note() && awaits_result) {
            self.asides.push(entry);
            return;
        }

        let key = entry.key().into_owned();
        let original_key = message.restores().unwrap_or(&key).to_owned();
        let is_original = |node: &Node| node.original_key == original_key && node.parent == parent;
        if let Some(known) = self.nodes.iter().position(is_original) {
            self.nodes[known].key = key;
            self.nodes[known].indexes.push(entry.index);
            self.in_force.push(known);
        } else {
            self.in_force.push(self.nodes.len());
            self.nodes.push(Node { indexes: vec![entry.index], entry, key, original_key, parent });
        }
    }

    pub fn node_at(&self, index: u64) -> Option<usize> {
        self.nodes.iter().position(|node| node.indexes.contains(&index))
    }

    /// The conversation that leads to `node`, and goes on from it as it last did.
    pub fn path_through(&self, node: usize) -> Vec<usize> {
        if self.in_force.contains(&node) {
            return self.in_force.clone();
        }
        let mut path =
            Vec::from_iter(std::iter::successors(Some(node), |node| self.nodes[*node].parent));
        path.reverse();
        path.extend(std::iter::successors(self.latest_child(Some(node)), |node| {
            self.latest_child(Some(*node))
        }));
        path
    }

    /// Oldest first, with `node` among them.
    pub fn versions_of(&self, node: usize) -> Vec<usize> {
        let own = &self.nodes[node];
        let is_alike = |other: &usize| self.nodes[*other].is_question() == own.is_question();
        self.children(own.parent).filter(is_alike).collect()
    }

    /// What came after the conversation's present end, and was taken back.
    pub fn undone(&self) -> Option<usize> {
        self.latest_child(self.in_force.last().copied())
    }

    fn latest_child(&self, parent: Option<usize>) -> Option<usize> {
        self.children(parent).max_by_key(|child| self.nodes[*child].index())
    }

    fn children(&self, parent: Option<usize>) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |node| self.nodes[*node].parent == parent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use session_core::Message;

    /// Capitals are questions. `-ab` takes `a` and `b` back, and `+a` restores `a`.
    fn tree_of(script: &str) -> VersionTree {
        let mut entries: Vec<Entry> = Vec::new();
        for (index, word) in (0..).zip(script.split(' ')) {
            let latest = |text: char| {
                entries.iter().rfind(|entry| entry.message.content == text.to_string()).unwrap()
            };
            let message = if let Some(texts) = word.strip_prefix('-') {
                Message::retraction(texts.chars().map(|text| latest(text).key().into()).collect())
            } else if let Some(text) = word.strip_prefix('+') {
                latest(text.parse().unwrap()).restored()
            } else {
                let is_question = word.starts_with(char::is_uppercase);
                Message::bare(if is_question { Role::User } else { Role::Assistant }, word)
            };
            entries.push(Entry { message, index });
        }
        VersionTree::of(entries)
    }

    fn texts(tree: &VersionTree, nodes: &[usize]) -> String {
        nodes.iter().map(|node| tree.nodes[*node].entry.message.content.as_str()).collect()
    }

    #[test]
    fn retries_and_edits_are_versions_and_a_restored_one_counts_once() {
        let tree = tree_of("A a -a b -Ab B c -c d -d +c");
        assert_eq!(texts(&tree, &tree.in_force), "Bc");
        assert_eq!(texts(&tree, &tree.versions_of(tree.in_force[0])), "AB");
        assert_eq!(texts(&tree, &tree.versions_of(tree.in_force[1])), "cd");
        assert_eq!(texts(&tree, &tree.path_through(0)), "Ab");
        assert_eq!(tree.undone(), None);
    }

    #[test]
    fn two_undone_turns_are_one_version() {
        let tree = tree_of("A a B b C c -Cc -Bb");
        assert_eq!(texts(&tree, &tree.path_through(tree.undone().unwrap())), "AaBbCc");

        let tree = tree_of("A a B b C c -Cc -Bb D d");
        assert_eq!(texts(&tree, &tree.versions_of(tree.in_force[2])), "BD");
    }
}
