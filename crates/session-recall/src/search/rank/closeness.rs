//! How close in meaning to the query passages and their sessions are.

use crate::search::semantic::MOST_SIMILAR;
use session_store::index::{Key, Similar};
use std::collections::HashMap;

/// Below this cosine, two texts have nothing to do with each other.
const UNRELATED: f64 = 0.2;

/// Empty when search by meaning is off.
pub(super) struct Closeness {
    cosines: HashMap<Key, f64>,
    /// The cosine that every message is taken to have, and so is worth nothing.
    floor: f64,
    /// The strength of each session's closest message, by the session's number.
    sessions: HashMap<i64, f64>,
}

impl Closeness {
    /// `similar` is closest first.
    pub fn new(similar: Vec<Similar>) -> Self {
        // Those beyond the list are taken to be as close as its last, so that the cut makes no
        // step.
        let floor = match similar.get(MOST_SIMILAR - 1) {
            Some(last) => last.cosine.max(UNRELATED),
            None => UNRELATED,
        };

        let mut cosines = HashMap::new();
        let mut sessions = HashMap::new();
        for Similar { key, cosine } in similar {
            if cosine > UNRELATED {
                cosines.insert(key, cosine);
                let best: &mut f64 = sessions.entry(key.session()).or_default();
                *best = best.max(cosine - floor);
            }
        }
        Self { cosines, floor, sessions }
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.cosines.keys().copied()
    }

    pub fn cosine(&self, key: Key) -> Option<f64> {
        self.cosines.get(&key).copied()
    }

    /// By how much a message is closer than any other would be.
    pub fn strength(&self, key: Key) -> f64 {
        self.cosine(key).map_or(0.0, |cosine| cosine - self.floor)
    }

    pub fn session_strength(&self, session: i64) -> f64 {
        self.sessions.get(&session).copied().unwrap_or(0.0)
    }
}
