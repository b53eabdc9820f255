//! How much memory processes hold, in MiB. It comes from `/proc`, so it is 0 except on Linux.

use std::{
    process::{Command, Stdio},
    time::Duration,
};
use testkit::Run;

const SAMPLING_PERIOD: Duration = Duration::from_micros(300);

/// One of the ways below to size a process, given its id.
pub type Gauge = fn(u32) -> f64;

/// The peak resident size of one process so far.
pub fn own_peak(pid: u32) -> f64 {
    read_size(pid, "status", "VmHWM:").unwrap_or(0.0)
}

/// The same, summed over the process and all that it started.
pub fn peak(pid: u32) -> f64 {
    sum_over_family(pid, own_peak)
}

/// What they hold now, with each shared page counted once.
pub fn proportional(pid: u32) -> f64 {
    sum_over_family(pid, |pid| read_size(pid, "smaps_rollup", "Pss:").unwrap_or(0.0))
}

/// `None` also for a process that has just ended.
fn read_size(pid: u32, file: &str, label: &str) -> Option<f64> {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    let field = text.lines().find_map(|line| line.strip_prefix(label))?;
    let kib: f64 = field.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kib / 1024.0)
}

fn sum_over_family(pid: u32, gauge: Gauge) -> f64 {
    let mut sum = gauge(pid);
    for child in children(pid) {
        sum += sum_over_family(child, gauge);
    }
    sum
}

fn children(pid: u32) -> Vec<u32> {
    let Ok(threads) = std::fs::read_dir(format!("/proc/{pid}/task")) else { return Vec::new() };
    let mut children = Vec::new();
    for thread in threads.flatten() {
        let listed = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children.extend(listed.split_whitespace().map(|child| child.parse::<u32>().unwrap()));
    }
    children
}

/// A program that has run to its end, and the largest size that it was seen to have.
pub struct Watched {
    pub run: Run,
    pub peak_mib: f64,
}

/// Runs a program. Its output is read only at its end, so it must be short.
pub fn watch(command: &mut Command, gauge: Gauge) -> Watched {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();

    let mut peak_mib = 0.0_f64;
    while child.try_wait().unwrap().is_none() {
        peak_mib = peak_mib.max(gauge(child.id()));
        std::thread::sleep(SAMPLING_PERIOD);
    }
    Watched { run: child.wait_with_output().unwrap().into(), peak_mib }
}
