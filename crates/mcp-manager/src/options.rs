//! What a caller can set for all servers, and for one call.

use crate::elicit::Questioner;
use std::{path::PathBuf, sync::Arc, time::Duration};

/// What all servers share.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Answers the questions of calls that have no [`CallOptions::questioner`], and those that come
    /// outside any call. Without one, servers are told that we cannot ask the user.
    pub questioner: Option<Questioner>,
    /// Where OAuth tokens are kept. Without one, there is no login.
    pub token_folder: Option<PathBuf>,
}

/// How one call differs from the usual. Start from the default, and set what you need.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CallOptions {
    /// Hears the server's progress reports. Of several at once it may get only the last.
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// In place of the server's `timeout`, for the answer only.
    pub timeout: Option<Duration>,
    /// Answers the questions that this call causes, in place of [`Options::questioner`]. That one
    /// must be set too, if only to decline, or servers are told that nobody can be asked.
    ///
    /// Before revision 2026-07-28, a question does not say which call caused it. It goes to the
    /// questioner that all calls running on that server share, and is declined if they do not all
    /// share one. So give the calls of one user clones of one `Arc`. A call that was dropped or
    /// timed out no longer counts as running, even if its server goes on with it.
    pub questioner: Option<Questioner>,
}

/// How far a call has come, as its server reports it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// How much is done, in a unit of the server's choice.
    pub done: f64,
    /// How much there is to do, if the server knows.
    pub total: Option<f64>,
    /// What the server is doing.
    pub message: Option<String>,
}
