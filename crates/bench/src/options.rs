//! The flags that shape the workloads.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// Multiplies the size of each workload
    #[arg(long, default_value_t = 1.0)]
    pub scale: f64,
    /// LoCoMo's locomo10.json, or conversations in our own format, for `recall`
    #[arg(long, value_name = "PATH")]
    pub locomo: Option<PathBuf>,
    /// The model for `local`, which must be downloaded already
    #[arg(long, value_name = "NAME", default_value = local_model::DEFAULT_CHAT_MODEL)]
    pub local_model: String,
}

impl Options {
    /// A workload's size at this scale. It is never 0, which would measure nothing.
    pub fn size(&self, usual: usize) -> usize {
        let scaled = usual as f64 * self.scale;
        (scaled as usize).max(1)
    }
}
