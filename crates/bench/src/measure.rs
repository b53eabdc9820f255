//! Medians, spread and ratios.

use std::{
    process::{Command, Output, Stdio},
    time::Instant,
};

/// Measurements of one thing, sorted.
pub struct Sample(Vec<f64>);

impl Sample {
    pub fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        Self(values)
    }

    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }

    /// Prints the median, with the 10th and 90th percentiles, and returns it.
    pub fn show(&self, what: &str, unit: &str) -> f64 {
        let (low, high) = (self.0[self.0.len() / 10], self.0[self.0.len() * 9 / 10]);
        println!("  {what:<58} {:>10.3} {unit}  ({low:.3} to {high:.3})", self.median());
        self.median()
    }
}

pub fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e3
}

/// Takes turns between the contenders, so that a slow moment hits all alike. Prints and returns their medians.
pub fn alternate<const N: usize>(
    rounds: usize,
    unit: &str,
    mut contenders: [(&str, &mut dyn FnMut() -> f64); N],
) -> [f64; N] {
    let mut values = [const { Vec::new() }; N];
    for _ in 0..rounds {
        contenders
            .iter_mut()
            .zip(&mut values)
            .for_each(|((_, measure), values)| values.push(measure()));
    }
    let mut samples = values.into_iter().map(Sample::of);
    contenders.map(|(name, _)| samples.next().expect("one for each").show(name, unit))
}

pub fn at_most(what: &str, value: f64, limit: f64) {
    println!(
        "{} {what}: {value:.3} (at most {limit:.3})",
        if value <= limit { "met   " } else { "MISSED" }
    );
}

pub fn at_least(what: &str, value: f64, floor: f64) {
    println!(
        "{} {what}: {value:.3} (at least {floor:.3})",
        if value >= floor { "met   " } else { "MISSED" }
    );
}

pub fn skipped(what: &str) {
    println!("skipped: {what}");
}

/// A size in one of the process's files under `/proc`, in MiB. Linux only; 0 elsewhere.
fn size(pid: u32, file: &str, label: &str) -> f64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let size = text
        .lines()
        .find_map(|line| line.strip_prefix(label)?.trim().strip_suffix(" kB")?.parse().ok());
    size.unwrap_or(0.0) / 1024.0
}

/// The sum over a process and all that it started.
fn of_family(pid: u32, measure: fn(u32) -> f64) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String = threads
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    measure(pid) + children.map(|child| of_family(child, measure)).sum::<f64>()
}

/// The peak resident memory of one process so far.
pub fn own_peak(pid: u32) -> f64 {
    size(pid, "status", "VmHWM:")
}

/// The same, summed over the process and all that it started.
pub fn peak(pid: u32) -> f64 {
    of_family(pid, own_peak)
}

/// What they hold now, with each shared page counted once.
pub fn proportional(pid: u32) -> f64 {
    of_family(pid, |pid| size(pid, "smaps_rollup", "Pss:"))
}

/// Runs a program to its end, and returns the last peak that was seen and its output.
pub fn watch(command: &mut Command, measure: fn(u32) -> f64) -> (f64, Output) {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let mut highest = 0.0_f64;
    while child.try_wait().unwrap().is_none() {
        highest = highest.max(measure(child.id()));
        std::thread::sleep(std::time::Duration::from_micros(300));
    }
    (highest, child.wait_with_output().unwrap())
}

/// The same for a program that must succeed, with its stdout.
pub fn peak_of(command: &mut Command, measure: fn(u32) -> f64) -> (f64, String) {
    let (highest, output) = watch(command, measure);
    assert!(output.status.success());
    (highest, String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_median_ignores_an_outlier() {
        assert_eq!(super::Sample::of(vec![900.0, 1.0, 2.0]).median(), 2.0);
    }
}
