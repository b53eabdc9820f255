//! Which passages lend one their words, and how much.

use session_store::index::{Document, Key};

const PREVIOUS_MESSAGE_SHARE: f64 = 0.5;
const NEXT_MESSAGE_SHARE: f64 = 0.35;
const SECOND_PREVIOUS_SHARE: f64 = 0.35;
const SECOND_NEXT_SHARE: f64 = 0.25;
const SAME_MESSAGE_SHARE: f64 = 0.3;

/// A passage near another.
#[derive(Clone, Copy)]
pub(super) struct Neighbour {
    pub key: Key,
    /// The share of a term's strength that it lends.
    pub share: f64,
    /// It opens the message just before.
    pub is_previous: bool,
}

/// A passage's neighbours are those beside it in its message. A message's first passage also has
/// the first passages of the messages around.
pub(super) fn neighbours(key: Key, document: &Document) -> Vec<Neighbour> {
    let mut found = Vec::with_capacity(5);
    let mut add = |other: Option<Key>, share| {
        if let Some(other) = other {
            found.push(Neighbour {
                key: other,
                share,
                is_previous: other.index() + 1 == key.index(),
            });
        }
    };

    add(key.part_at(-1), SAME_MESSAGE_SHARE);
    if key.part() + 1 < document.parts {
        add(key.part_at(1), SAME_MESSAGE_SHARE);
    }
    if key.part() == 0 {
        add(key.message_at(-1), PREVIOUS_MESSAGE_SHARE);
        add(key.message_at(1), NEXT_MESSAGE_SHARE);
        add(key.message_at(-2), SECOND_PREVIOUS_SHARE);
        add(key.message_at(2), SECOND_NEXT_SHARE);
    }
    found
}
