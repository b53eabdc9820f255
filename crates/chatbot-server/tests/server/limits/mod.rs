//! Limits from just below and from far above, in a server whose memory and processor time are
//! capped. The `limits` benchmark tries those that are too large for a test.

mod requests;
mod stored;

use crate::site::{SERVER, Site};
use std::process::Command;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

fn capped(site: &Site) -> Command {
    site.home.capped(SERVER)
}
