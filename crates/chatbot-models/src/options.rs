//! How a model is opened.

use std::{path::PathBuf, time::Duration};

/// Settings that hold for all of a model's requests. Start from the default.
#[derive(Clone, Debug)]
pub struct ModelOptions {
    /// The window in tokens. It beats what a provider's configuration says.
    pub context_tokens: Option<usize>,
    /// The window to use where neither `context_tokens` nor the provider's configuration has one.
    pub fallback_context_tokens: Option<usize>,
    /// Whether replies are asked for piece by piece.
    pub streams: bool,
    /// How long a reply may be silent. Before its first word it may be so five times as long.
    pub stall_timeout: Duration,
    /// Where to keep what is learned about each model from run to run. It may be deleted.
    pub state_file: Option<PathBuf>,
}

impl Default for ModelOptions {
    fn default() -> Self {
        Self {
            context_tokens: None,
            fallback_context_tokens: None,
            streams: true,
            stall_timeout: Duration::from_secs(60),
            state_file: None,
        }
    }
}
