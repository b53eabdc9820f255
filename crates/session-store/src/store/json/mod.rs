//! A folder of `<id>.json` files, each one JSON array. `docs/formats.md` describes the layout.

mod bulk;
mod caches;
mod catalog;
mod check;
mod file;
mod folder;
mod labels;
mod leftovers;
mod placement_cache;
mod placements;
mod scan;
mod store;
mod synced;
mod tokens;
mod transcript;
mod watch;

pub(crate) use {
    folder::cache_folder,
    store::JsonStore,
    synced::{ConflictCopy, Stamp, SyncedFolder},
};
