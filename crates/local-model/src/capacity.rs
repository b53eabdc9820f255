//! Checks for disk space and RAM, made before the work that would run out of them. Where the
//! system does not say what is free, anything passes.

use crate::error::{Error, Result};
use std::path::Path;

const MEGABYTE: u64 = 1_000_000;

pub fn require_disk(folder: &Path, needed: u64) -> Result<()> {
    require(format!("disk space in {}", folder.display()), needed, free_disk(folder))
}

pub fn require_ram(needed: u64) -> Result<()> {
    let limits = [
        labelled_number("/proc/meminfo", "MemAvailable:").map(|kibibytes| kibibytes * 1024),
        labelled_number("/sys/fs/cgroup/memory.max", ""),
        labelled_number("/proc/self/limits", "Max address space"),
    ];
    require("memory".into(), needed, limits.into_iter().flatten().min())
}

fn require(what: String, needed: u64, free: Option<u64>) -> Result<()> {
    if let Some(free) = free
        && free < needed
    {
        return Err(Error::NoRoom { what, needed_mb: needed / MEGABYTE, free_mb: free / MEGABYTE });
    }
    Ok(())
}

#[cfg(unix)]
#[allow(clippy::useless_conversion, reason = "the types are narrower on macOS")]
fn free_disk(folder: &Path) -> Option<u64> {
    let disk = nix::sys::statvfs::statvfs(folder).ok()?;
    Some(u64::from(disk.blocks_available()) * u64::from(disk.fragment_size()))
}

#[cfg(not(unix))]
fn free_disk(_: &Path) -> Option<u64> {
    None
}

/// The number that follows `label` at the start of one of the file's lines.
fn labelled_number(path: &str, label: &str) -> Option<u64> {
    let text = std::fs::read_to_string(path).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    rest.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_little_disk_is_named() {
        let error = require_disk(&std::env::temp_dir(), u64::MAX).unwrap_err().to_string();

        assert!(error.contains("too little disk space"), "{error}");
    }
}
