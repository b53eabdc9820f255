//! Timing, medians and spread.

use std::{
    process::{Command, Stdio},
    time::Instant,
};
use testkit::Run;

/// Measurements of one thing, sorted.
pub struct Sample(Vec<f64>);

impl Sample {
    pub fn of(mut values: Vec<f64>) -> Self {
        assert!(!values.is_empty(), "nothing was measured");
        values.sort_by(f64::total_cmp);
        Self(values)
    }

    fn percentile(&self, percent: usize) -> f64 {
        self.0[self.0.len() * percent / 100]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// The 10th and 90th percentiles, in words.
    pub fn spread(&self) -> String {
        format!("{:.3} to {:.3}", self.percentile(10), self.percentile(90))
    }

    /// Prints the median with the spread, and returns it.
    pub fn show(&self, what: &str, unit: &str) -> f64 {
        println!("  {what:<58} {:>10.3} {unit}  ({})", self.median(), self.spread());
        self.median()
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// What some work gave, and how long it took. The answer is for checking, off the clock.
pub struct Timed<T> {
    pub answer: T,
    pub milliseconds: f64,
}

pub fn time<T>(work: impl FnOnce() -> T) -> Timed<T> {
    let started = Instant::now();
    let answer = work();
    Timed { answer, milliseconds: started.elapsed().as_secs_f64() * 1e3 }
}

/// Times a program from its start to its exit. It must succeed, and the answer is its stdout.
pub fn time_program(command: &mut Command) -> Timed<String> {
    let timed = time(|| command.stdin(Stdio::null()).output().unwrap());
    Timed { answer: Run::from(timed.answer).ok().out, milliseconds: timed.milliseconds }
}

/// A label, and the work that gives one measurement.
type Contender<'a> = (&'a str, &'a mut dyn FnMut() -> f64);

/// Takes turns between the contenders, so that a slow moment hits all alike. Prints and returns
/// their medians.
pub fn alternate<const N: usize>(
    rounds: usize,
    unit: &str,
    mut contenders: [Contender; N],
) -> [f64; N] {
    let mut measurements = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (place, (_, measure)) in contenders.iter_mut().enumerate() {
            measurements[place].push(measure());
        }
    }

    let mut medians = [0.0; N];
    for (place, values) in measurements.into_iter().enumerate() {
        let (label, _) = contenders[place];
        medians[place] = Sample::of(values).show(label, unit);
    }
    medians
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_ignores_an_outlier() {
        assert_eq!(Sample::of(vec![900.0, 1.0, 2.0]).median(), 2.0);
    }
}
