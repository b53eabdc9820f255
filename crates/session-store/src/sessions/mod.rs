//! What a user can do with their sessions, the same on every store.
//!
//! `handle` defines [`Sessions`], and most of the other files add a group of its methods.

mod bookmarks;
mod browse;
mod context;
mod drafts;
mod erase;
mod filing;
mod handle;
mod importing;
mod memories;
mod read;
mod search;
mod tombstones;
mod write;

pub(crate) use {
    bookmarks::Bookmarks,
    erase::{Change, finish_at_start, unfinished_erasures},
    handle::Shared,
    tombstones::Tombstones,
};
pub use {bookmarks::Listing, handle::Sessions, memories::NewMemory};
