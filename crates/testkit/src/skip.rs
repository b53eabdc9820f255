//! Tests that cannot run on this machine.

use std::io::Write;

/// Says that a test cannot run here, past the test runner's capture. In CI it fails instead.
pub fn skip(because: &str) {
    assert!(std::env::var_os("CI").is_none(), "{because}");

    let thread = std::thread::current();
    let test = thread.name().unwrap_or_default();
    let line = format!("SKIPPED {test}: {because}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}
