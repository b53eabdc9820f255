//! The flags that shape the workloads.

use crate::{
    data_set::{self, Conversation},
    report,
};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// Multiplies the size of each workload
    #[arg(long, default_value_t = 1.0)]
    pub scale: f64,
    /// A folder of data sets in our own format, for `reach` and the benchmarks named after it
    #[arg(long, value_name = "DIR")]
    pub recall_data: Option<PathBuf>,
    /// A file for `pdf`, in place of the one that it makes
    #[arg(long, value_name = "PATH")]
    pub pdf: Option<PathBuf>,
    /// The model for `local`, which must be downloaded already
    #[arg(long, value_name = "NAME", default_value = local_model::DEFAULT_CHAT_MODEL)]
    pub local_model: String,
}

impl Options {
    /// One of the data sets, by its file's stem. If it is not there, that is reported.
    pub fn data_set(&self, name: &str) -> Option<Vec<Conversation>> {
        Some(data_set::read(&self.data_file(name)?))
    }

    pub fn data_file(&self, name: &str) -> Option<PathBuf> {
        let path = self.recall_data.as_ref().map(|folder| folder.join(format!("{name}.json")));
        let path = path.filter(|path| path.exists());
        if path.is_none() {
            report::skipped(&format!("give --recall-data, a folder with {name}.json"));
        }
        path
    }

    /// A workload's size at this scale. It is never 0, which would measure nothing.
    pub fn size(&self, usual: usize) -> usize {
        let scaled = usual as f64 * self.scale;
        (scaled as usize).max(1)
    }
}
