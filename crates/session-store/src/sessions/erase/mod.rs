//! Erasing. One routine serves a message, a text, a memory, a title, a session, a prune and a user.
//!
//! `entry` has its doors. A `survey` only reads: it marks what was asked for, follows its `turns`,
//! and finds what is `derived` from it elsewhere. That gives a `plan`, which a `preview` names, with
//! the `repeats` that stay. `recording` turns the plan into ids, and the `journal` carries it out and
//! finishes it after a crash. `enforce` does here what another store's record says.

mod derived;
mod enforce;
mod entry;
mod journal;
mod message_texts;
mod plan;
mod preview;
mod recording;
mod repeats;
mod survey;
mod turns;
mod word_use;

pub(crate) use {
    enforce::Due,
    entry::ERASE_USER,
    journal::{finish_at_start, unfinished_erasures},
};
