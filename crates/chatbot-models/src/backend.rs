//! The one trait that every wire format implements.

use crate::{event::EventSink, failure::Failure, request::Request};
use std::{future::ready, pin::Pin};

/// A future that can be returned from a trait object and moved between threads.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// One model, reached through one wire format.
///
/// A backend makes single attempts. Retries, cancellation and the window are the work of
/// [`Model`](crate::Model), and so are the same for all formats. A backend of your own must keep
/// its keys out of its failures.
pub trait Backend: Send + Sync {
    /// Makes one attempt at a reply, and emits it as it arrives. Dropping the future must stop
    /// the work. What was emitted before a failure or a drop is kept.
    fn complete<'a>(
        &'a self,
        request: &'a Request<'a>,
        emit: &'a mut EventSink<'_>,
    ) -> BoxFuture<'a, Result<(), Failure>>;

    /// Whether the model can be offered tools.
    fn takes_tools(&self) -> bool {
        true
    }

    /// Whether the first use would start a download.
    fn needs_download(&self) -> bool {
        false
    }

    /// Does the slow work that the first reply would otherwise wait for.
    fn load<'a>(&'a self, _emit: &'a mut EventSink<'_>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(ready(Ok(())))
    }

    /// The names of the models that can be had from the same place.
    fn list_models(&self) -> BoxFuture<'_, Result<Vec<String>, Failure>> {
        Box::pin(ready(Ok(Vec::new())))
    }

    /// The model's window in tokens, if its provider will tell.
    fn report_window(&self) -> BoxFuture<'_, Option<usize>> {
        Box::pin(ready(None))
    }
}
