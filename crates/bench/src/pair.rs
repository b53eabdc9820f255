//! Our build beside a baseline.

use crate::{measure::Sample, report::Verdict};

/// Ours may take this many times as long as the baseline.
const ALLOWED_RATIO: f64 = 1.1;

/// The same thing twice: once for our build, and once for the baseline.
pub struct Pair<T> {
    pub ours: T,
    pub baseline: T,
}

impl<T> Pair<T> {
    pub fn new(ours: T, baseline: T) -> Self {
        Self { ours, baseline }
    }

    /// Makes something from each side, in the same way.
    pub fn map<U>(&self, make: impl Fn(&T) -> U) -> Pair<U> {
        Pair::new(make(&self.ours), make(&self.baseline))
    }

    /// Times `work`, which returns milliseconds, on both sides. Prints the ratio of the medians,
    /// ours over the baseline's, and the spread of the ratios of single rounds.
    pub fn compare(&mut self, what: &str, rounds: usize, work: impl Fn(&mut T) -> f64) {
        self.compare_within(ALLOWED_RATIO, what, rounds, work);
    }

    /// As [`Self::compare`], where ours may take `allowed` times as long.
    pub fn compare_within(
        &mut self,
        allowed: f64,
        what: &str,
        rounds: usize,
        work: impl Fn(&mut T) -> f64,
    ) {
        let times = self.take_turns(rounds, work);
        let by_round = times.ours.iter().zip(&times.baseline).map(|(ours, theirs)| ours / theirs);
        let spread = Sample::of(by_round.collect()).spread();

        let ours = Sample::of(times.ours).show("ours", "ms");
        let baseline = Sample::of(times.baseline).show("the baseline", "ms");
        let ratio = ours / baseline;
        let line = format!("{what}: {ratio:.3} (at most {allowed:.3}; rounds {spread})");
        Verdict::on_cost(ratio, allowed).print(&line);
    }

    /// The sides swap places at each round, because going first may cost or save something.
    fn take_turns(&mut self, rounds: usize, work: impl Fn(&mut T) -> f64) -> Pair<Vec<f64>> {
        let mut times = Pair::new(Vec::new(), Vec::new());
        for round in 0..rounds {
            if round.is_multiple_of(2) {
                times.ours.push(work(&mut self.ours));
                times.baseline.push(work(&mut self.baseline));
            } else {
                times.baseline.push(work(&mut self.baseline));
                times.ours.push(work(&mut self.ours));
            }
        }
        times
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[test]
    fn the_sides_swap_places_and_keep_their_own_times() {
        let step = Cell::new(0.0);
        let times = Pair::new(100.0, 200.0).take_turns(3, |side| {
            step.set(step.get() + 1.0);
            *side + step.get()
        });

        assert_eq!(times.ours, [101.0, 104.0, 105.0]);
        assert_eq!(times.baseline, [202.0, 203.0, 206.0]);
    }
}
