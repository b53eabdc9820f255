//! A store, and the search indexes that were opened beside it.

use crate::{
    index::Indexes,
    store::{JsonStore, Store, SyncedFolder},
};
use session_core::UserId;
use std::sync::Arc;

pub(crate) struct Backend {
    pub store: Arc<dyn Store>,
    pub indexes: Box<dyn Indexes>,
    /// The same store, if it is one that a file-sync tool can share.
    folder: Option<Arc<JsonStore>>,
}

impl Backend {
    pub fn of_database(store: impl Store + 'static, indexes: impl Indexes + 'static) -> Self {
        Self { store: Arc::new(store), indexes: Box::new(indexes), folder: None }
    }

    pub fn of_folder(store: JsonStore, indexes: impl Indexes + 'static) -> Self {
        let store = Arc::new(store);
        Self { store: store.clone(), indexes: Box::new(indexes), folder: Some(store) }
    }

    pub fn synced_folder(&self, user: &UserId) -> Option<SyncedFolder> {
        Some(self.folder.as_ref()?.synced_folder(user))
    }
}
