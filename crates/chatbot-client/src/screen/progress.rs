//! A progress bar for a subcommand.

use super::output::Screen;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

impl Screen {
    /// A function that is told how much of how much is done. The bar is gone when it is dropped.
    pub fn progress_bar(&self, doing: &'static str) -> impl Fn(u64, u64) + Send + 'static {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%");
        let bar = match style {
            Ok(style) if !self.options.quiet => ProgressBar::new(1).with_style(style),
            _ => ProgressBar::hidden(),
        };
        let bar = bar.with_message(doing).with_finish(ProgressFinish::AndClear);
        move |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        }
    }
}
