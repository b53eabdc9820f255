//! The limits that are too large for a test: each from just below and from far above, under a cap
//! on memory and processor time.

mod generated;
mod imports;
mod requests;
mod verdict;

use crate::options::Options;

pub fn run(_: &Options) {
    requests::try_lines();
    requests::try_transcripts();
    imports::try_imports();
}
