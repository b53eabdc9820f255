//! Limits from just below and from far above, in a client whose memory and processor time are
//! capped. The `limits` benchmark tries those that are too large for a test.

mod files;
mod providers;
mod turns;

use crate::fixture::ClientFixture;
use testkit::Run;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

fn pipe_to_capped(client: &ClientFixture, arguments: &[&str], stdin: String) -> Run {
    Run::of(&mut client.capped_command(arguments), stdin)
}

fn run_capped(client: &ClientFixture, arguments: &[&str]) -> Run {
    pipe_to_capped(client, arguments, String::new())
}
