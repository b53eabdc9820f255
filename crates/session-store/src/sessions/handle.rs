//! The handle on one user's sessions, and what all handles on a store share.

use super::bookmarks::Bookmarks;
use crate::{backend::Backend, index::Index, search::SemanticSearch, store::Store};
use session_core::UserId;
use std::sync::Arc;

/// What there is one of for each open store.
pub(crate) struct Shared {
    pub backend: Arc<Backend>,
    pub semantic: Arc<SemanticSearch>,
    pub bookmarks: Bookmarks,
}

/// One user's sessions in one store, from
/// [`SessionStore::sessions`](crate::SessionStore::sessions). Clones are cheap.
///
/// A call that names a session fails with [`Error::NotFound`](crate::Error::NotFound) unless this
/// user has it.
#[derive(Clone)]
pub struct Sessions {
    pub(super) shared: Arc<Shared>,
    pub(super) user: UserId,
    pub(super) author: Option<String>,
}

impl Sessions {
    pub(crate) fn new(shared: Arc<Shared>, user: UserId) -> Self {
        Self { shared, user, author: None }
    }

    /// Records `author`, such as the name of the caller's token, on each message that is added.
    #[must_use]
    pub fn with_author(mut self, author: String) -> Self {
        self.author = Some(author);
        self
    }

    /// Whose sessions these are.
    pub fn user(&self) -> &UserId {
        &self.user
    }

    /// Opens now what the first call would have to. It only saves time.
    pub fn warm_up(&self) {
        self.store().warm_up(&self.user);
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.shared.backend.store
    }

    pub(crate) fn index(&self) -> Arc<dyn Index> {
        self.shared.backend.indexes.of(&self.user)
    }
}
