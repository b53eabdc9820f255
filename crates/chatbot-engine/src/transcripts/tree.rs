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

/// The other branches that have all of `own`'s messages before `index`, and another one there. Those
/// that are older than `own`'s come first.
pub(super) fn branches_parting_at(
    family: &[Branch],
    own: SessionId,
    index: u64,
) -> (Vec<SessionId>, Vec<SessionId>) {
    let sessions = || family.iter().map(|branch| &branch.session);
    let mut forks = Vec::from_iter(sessions().filter(|fork| fork.filing.forked_at == Some(index)));
    if forks.is_empty() {
        return Default::default();
    }
    let common = |id| writer_of(family, id, index.checked_sub(1));
    let shared = common(own);
    forks.retain(|fork| common(fork.info.session_id) == shared);
    forks.sort_by_key(|fork| fork.info.created_at);

    let parting = sessions().filter(|one| one.info.session_id == shared).chain(forks);
    let parting = parting.filter(|one| one.info.count > index).map(|one| one.info.session_id);
    let own_writer = writer_of(family, own, Some(index));
    let mut older = Vec::from_iter(parting);
    let Some(place) = older.iter().position(|id| *id == own_writer) else {
        return Default::default();
    };
    let newer = older.split_off(place + 1);
    older.pop();
    (older, newer)
}

/// The session in which `id`'s message at `index` was first stored. With no index, its first original.
fn writer_of(family: &[Branch], mut id: SessionId, index: Option<u64>) -> SessionId {
    for _ in 0..family.len() {
        let own = family.iter().find(|branch| branch.session.info.session_id == id);
        match own.map(|own| (own.session.filing.forked_from, own.session.filing.forked_at)) {
            Some((Some(original), Some(copied))) if index < Some(copied) => id = original,
            _ => break,
        }
    }
    id
}
