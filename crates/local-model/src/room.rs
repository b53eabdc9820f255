//! Checks for disk and memory, made before the work that would run out of them.

use crate::{Error, Result};
use std::path::Path;

fn require(what: String, needed: u64, free: Option<u64>) -> Result<()> {
    match free {
        Some(free) if free < needed => {
            Err(Error::NoRoom { what, needed_mb: needed / 1_000_000, free_mb: free / 1_000_000 })
        }
        _ => Ok(()),
    }
}

pub fn on_disk(folder: &Path, needed: u64) -> Result<()> {
    #[cfg(unix)]
    #[allow(clippy::useless_conversion, reason = "the types are narrower on macOS")]
    let free = nix::sys::statvfs::statvfs(folder)
        .ok()
        .map(|disk| u64::from(disk.blocks_available()) * u64::from(disk.fragment_size()));
    #[cfg(not(unix))]
    let free = None;
    require(format!("disk space in {}", folder.display()), needed, free)
}

/// Where the system does not say what is free, anything passes.
pub fn in_memory(needed: u64) -> Result<()> {
    let number = |path: &str, label: &str| {
        let text = std::fs::read_to_string(path).ok()?;
        text.lines().find_map(|line| {
            line.strip_prefix(label)?.split_whitespace().next()?.parse::<u64>().ok()
        })
    };
    let limits = [
        number("/proc/meminfo", "MemAvailable:").map(|kib| kib * 1024),
        number("/sys/fs/cgroup/memory.max", ""),
        number("/proc/self/limits", "Max address space"),
    ];
    require("memory".into(), needed, limits.into_iter().flatten().min())
}

#[cfg(test)]
mod tests {
    #[test]
    fn too_little_disk_is_named() {
        let error = super::on_disk(&std::env::temp_dir(), u64::MAX).unwrap_err().to_string();
        assert!(error.contains("too little disk space"), "{error}");
    }
}
