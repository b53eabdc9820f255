//! Finding other people's programs.

use crate::report;
use std::{
    path::{Path, PathBuf},
    process::Command,
};
use testkit::{Home, Run};

/// A program on the `PATH`. If it is not there, that is reported.
pub fn find(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    for folder in std::env::split_paths(&folders) {
        let path = folder.join(program);
        if path.is_file() {
            return Some(path);
        }
    }
    report::skipped(&format!("{program} is not installed"));
    None
}

/// Runs a script of `peers/`. If Python lacks the module that it needs, that is reported.
pub fn python(home: &Home, module: &str, script: &str) -> Option<Command> {
    let python = find("python3")?;
    let import = Run::of(home.command(&python).args(["-c", &format!("import {module}")]), "");
    if import.code != 0 {
        report::skipped(&format!("Python cannot import {module}"));
        return None;
    }

    let mut command = home.command(python);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(script));
    Some(command)
}
