//! The one trait that every wire format implements.

use crate::{
    demands::{Demands, Feature},
    event::EventSink,
    failure::Failure,
    providers::ModelFacts,
    recording::Recording,
    request::Request,
};
use serde::Serialize;
use std::{future::ready, pin::Pin};

/// A future that can be returned from a trait object and moved between threads.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ListedModel {
    /// A backend gives the provider's own name for it, and a [`Model`](crate::Model) the label.
    pub name: String,
    #[serde(flatten)]
    pub facts: ModelFacts,
}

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

    /// Whether it heeds [`Request::web_search`].
    fn can_search_web(&self) -> bool {
        false
    }

    /// The name of a demand that it cannot meet.
    fn unmet(&self, demands: &Demands) -> Option<String> {
        demands.first_unmet(|feature| feature == Feature::Tools && self.takes_tools(), |_, _| false)
    }

    /// The words in a recording.
    fn transcribe(&self, _recording: Recording) -> BoxFuture<'_, Result<String, Failure>> {
        Box::pin(ready(Err(Failure::new("this model cannot turn speech into text"))))
    }

    /// Whether the first use would start a download.
    fn needs_download(&self) -> bool {
        false
    }

    /// Does the slow work that the first reply would otherwise wait for.
    fn load<'a>(&'a self, _emit: &'a mut EventSink<'_>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(ready(Ok(())))
    }

    /// The models that can be had from the same place.
    fn list_models(&self) -> BoxFuture<'_, Result<Vec<ListedModel>, Failure>> {
        Box::pin(ready(Ok(Vec::new())))
    }

    /// Fails if the provider does not take its key.
    fn try_key(&self) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(ready(Ok(())))
    }

    /// Asks the provider about the model, if that could tell more than is known.
    fn ask_for_facts<'a>(&'a self, _emit: &'a mut EventSink<'_>) -> BoxFuture<'a, ()> {
        Box::pin(ready(()))
    }
}
