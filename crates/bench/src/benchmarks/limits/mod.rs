//! The limits that are too large for a test: each from just below and from far above, under a cap
//! on memory and processor time.

mod generated;
mod imports;
mod requests;
mod verdict;

use crate::{builds::Build, options::Options};

pub fn run(_: &Options, build: &Build) {
    requests::try_lines(build);
    requests::try_transcripts(build);
    imports::try_imports(build);
}
