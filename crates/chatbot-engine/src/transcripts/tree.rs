//! Sessions with their forks beneath them.

use session_core::{SessionId, filing::FiledSession};
use std::collections::HashMap;

/// A session in a tree of forks.
#[derive(Clone, Debug)]
pub struct Branch {
    /// The session.
    pub session: FiledSession,
    /// 0 for a session whose original is not among those given.
    pub depth: usize,
}

/// Puts each fork beneath its original, oldest first. A family stands where its first member did.
pub fn as_tree(sessions: Vec<FiledSession>) -> Vec<Branch> {
    let order: Vec<SessionId> = sessions.iter().map(|one| one.info.session_id).collect();
    let mut forks: HashMap<SessionId, Vec<_>> = HashMap::new();
    let mut left = HashMap::new();
    for session in sessions {
        if let Some(original) = session.filing.forked_from {
            forks
                .entry(original)
                .or_default()
                .push((session.info.created_at, session.info.session_id));
        }
        left.insert(session.info.session_id, session);
    }

    let mut tree = Vec::new();
    for id in order {
        let mut unvisited = vec![(root_of(id, &left), 0)];
        while let Some((id, depth)) = unvisited.pop() {
            let Some(session) = left.remove(&id) else { continue };
            tree.push(Branch { session, depth });
            let mut own_forks = forks.remove(&id).unwrap_or_default();
            own_forks.sort();
            unvisited.extend(own_forks.into_iter().rev().map(|(_, fork)| (fork, depth + 1)));
        }
    }
    tree
}

/// The trees of all branches of one chat. There are several where an original has been deleted.
pub(super) fn family_of(id: SessionId, sessions: Vec<FiledSession>) -> Vec<Branch> {
    let all = as_tree(sessions);
    let trees = all.chunk_by(|_, next| next.depth > 0);
    let family = |tree: &[Branch]| {
        let FiledSession { info, filing, .. } = &tree[0].session;
        filing.family.or(filing.forked_from).unwrap_or(info.session_id)
    };
    let own = trees
        .clone()
        .find(|tree| tree.iter().any(|branch| branch.session.info.session_id == id))
        .map(family);
    let mut trees = Vec::from_iter(trees.filter(|tree| Some(family(tree)) == own));
    trees.sort_by_key(|tree| tree[0].session.info.created_at);
    trees.concat()
}

/// Imported sessions may name each other in a circle, so the steps are counted.
fn root_of(mut id: SessionId, sessions: &HashMap<SessionId, FiledSession>) -> SessionId {
    for _ in 0..sessions.len() {
        match sessions.get(&id).and_then(|session| session.filing.forked_from) {
            Some(original) if sessions.contains_key(&original) => id = original,
            _ => break,
        }
    }
    id
}
