//! Cargo builds `test-mcp-server` for this test, and so the other crates' tests find it too.

use serde_json::json;
use std::process::Command;
use testkit::{Mcp, Rpc};

#[test]
fn the_fake_server_keeps_state() {
    let mut server = Rpc::start(&mut Command::new(env!("CARGO_BIN_EXE_test-mcp-server")));

    assert_eq!(server.text("count", json!({})), "1");
    assert_eq!(server.text("count", json!({})), "2");
}
