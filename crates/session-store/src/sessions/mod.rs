//! What a user can do with their sessions, the same on every store.
//!
//! `handle` defines [`Sessions`], and most of the other files add a group of its methods.

mod bookmarks;
mod browse;
mod context;
mod directory;
mod drafts;
mod erase;
mod filing;
mod handle;
mod importing;
mod memories;
mod merge;
mod moving;
mod noticed;
mod outdated;
mod project_files;
mod project_names;
mod projects;
mod read;
mod readings;
mod reconcile;
mod record;
mod relabelling;
mod retracting;
mod scope;
mod undoing;
mod wall;
mod withheld;
mod write;

pub(crate) use {
    bookmarks::Bookmarks,
    directory::Directory,
    erase::{Due, ERASE_USER, finish_at_start, unfinished_erasures},
    handle::{REVOKE_TOKEN, Shared},
    merge::Merge,
    relabelling::Relabellings,
};
pub use {
    bookmarks::Listing,
    directory::ChatQuery,
    handle::Sessions,
    memories::{NewMemory, Remembered, StoredMemory},
    wall::{Member, first_message_key},
    withheld::Withheld,
};
