//! A store, and the search indexes that were opened beside it.

use crate::{index::Indexes, store::Store};

pub(crate) struct Backend {
    pub store: Box<dyn Store>,
    pub indexes: Box<dyn Indexes>,
}

impl Backend {
    pub fn new(store: impl Store + 'static, indexes: impl Indexes + 'static) -> Self {
        Self { store: Box::new(store), indexes: Box::new(indexes) }
    }
}
