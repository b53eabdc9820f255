//! A set that a chat shares with its delegates, which run side by side.

use std::{
    collections::HashSet,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// Clones are the same set.
#[derive(Clone)]
pub struct SharedSet<T>(Arc<Mutex<HashSet<T>>>);

impl<T> Default for SharedSet<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Clone + Eq + Hash> SharedSet<T> {
    /// Says whether it is new.
    pub fn insert(&self, item: T) -> bool {
        self.lock().insert(item)
    }

    pub fn contains(&self, item: &T) -> bool {
        self.lock().contains(item)
    }

    /// A set with the same items, which changes apart from this one.
    pub fn separate_copy(&self) -> Self {
        Self(Arc::new(Mutex::new(self.lock().clone())))
    }

    fn lock(&self) -> MutexGuard<'_, HashSet<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
