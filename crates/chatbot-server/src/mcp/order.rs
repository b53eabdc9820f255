//! Keeps requests in their order of arrival.

use rmcp::{RoleServer, service::RequestContext};
use std::sync::{Arc, Mutex};
use tokio::sync::OwnedSemaphorePermit;

/// rmcp runs requests in any order, so a transport that promises order puts one of these in each
/// request's extensions, and holds back the next request until it is given up.
///
/// Extensions must be `Clone`, and a permit is not; hence the shared slot.
#[derive(Clone)]
pub(crate) struct PlaceInLine(Arc<Mutex<Option<OwnedSemaphorePermit>>>);

impl PlaceInLine {
    pub fn new(permit: OwnedSemaphorePermit) -> Self {
        Self(Arc::new(Mutex::new(Some(permit))))
    }

    /// The next request starts when what this returns is dropped.
    pub(super) fn take(context: &RequestContext<RoleServer>) -> Option<OwnedSemaphorePermit> {
        let place = context.extensions.get::<Self>()?;
        place.0.lock().ok()?.take()
    }

    /// Lets the next request start now.
    pub(super) fn give_up(context: &RequestContext<RoleServer>) {
        drop(Self::take(context));
    }
}
