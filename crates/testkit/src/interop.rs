//! Other people's clients and servers, which `interop/install` puts in place.

use crate::{home::Home, skip::skip};
use std::{
    path::{Path, PathBuf},
    process::Command,
};

/// Where a path that starts at the repository's root is.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn installed(path: &str) -> Option<PathBuf> {
    let path = in_repository(path);
    if !path.exists() {
        skip("the official SDKs are not installed; run interop/install");
        return None;
    }
    Some(path)
}

/// A Python script of the repository, with the official SDK.
pub fn python(home: &Home, script: &str) -> Option<Command> {
    let mut command = home.command(installed("interop/.venv/bin/python")?);
    command.arg(in_repository(script));
    Some(command)
}

/// A program of one of the official npm packages, kept to loopback.
pub fn node(home: &Home, program: &str) -> Option<Command> {
    node_script(home, &format!("interop/node_modules/.bin/{program}"))
}

/// A script of the repository, with those packages.
pub fn node_script(home: &Home, script: &str) -> Option<Command> {
    installed("interop/node_modules")?;
    let own_node = in_repository("interop/tools/bin/node");
    let node = if own_node.exists() { own_node } else { PathBuf::from("node") };

    let mut command = home.command(node);
    command.arg("--require").arg(in_repository("interop/loopback.cjs")).arg(in_repository(script));
    Some(command)
}
