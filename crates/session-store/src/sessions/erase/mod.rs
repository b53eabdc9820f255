//! Erasing. One routine serves a message, a text, a memory, a session, a prune and a user.
//!
//! `entry` has its doors. A `survey` only reads: it marks what was asked for, follows its `turns`
//! and finds what is `derived` from it elsewhere. That gives a `plan` of places, with no text. The
//! `journal` records the plan, carries it out, and finishes it after a crash.

mod derived;
mod entry;
mod holding;
mod journal;
mod needles;
mod plan;
mod survey;
mod synced;
mod turns;

pub(crate) use {
    journal::{finish_at_start, unfinished_erasures},
    plan::Change,
};
