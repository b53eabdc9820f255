//! Other people's clients and servers, which `interop/install` puts in place.

use crate::Home;
use std::{
    path::{Path, PathBuf},
    process::Command,
};

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn installed(path: &str) -> Option<PathBuf> {
    let path = Some(in_repository(path)).filter(|path| path.exists());
    if path.is_none() {
        crate::skip("the official SDKs are not installed; run interop/install");
    }
    path
}

/// A Python script of the repository, with the official SDK.
pub fn python(home: &Home, script: &str) -> Option<Command> {
    let mut command = home.command(installed("interop/.venv/bin/python")?);
    command.arg(in_repository(script));
    Some(command)
}

/// A program of one of the official npm packages, kept to loopback.
pub fn node(home: &Home, program: &str) -> Option<Command> {
    let own = in_repository("interop/tools/bin/node");
    let mut command = home.command(if own.exists() { own } else { "node".into() });
    command
        .arg("--require")
        .arg(in_repository("interop/loopback.cjs"))
        .arg(installed(&format!("interop/node_modules/.bin/{program}"))?);
    Some(command)
}
