//! Results on stdout, and progress on stderr.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use session_core::text::printable;
use session_store::Progress;
use std::{
    fmt::Display,
    io::{self, Write},
};

/// Prints a line of results. Unlike `println!`, it does not panic on a closed pipe.
pub(super) fn print_line(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(&line.to_string()))
}

/// A bar on stderr, drawn only on a terminal and gone when it is dropped.
pub(super) fn progress_bar(doing: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(1).with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear)
}

pub(super) fn show_progress(bar: &ProgressBar, progress: Progress) {
    if bar.message() != progress.doing {
        bar.set_message(progress.doing.to_owned());
    }
    bar.set_length(progress.total);
    bar.set_position(progress.done);
}
