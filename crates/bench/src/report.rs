//! The lines that say whether a target was met.

use crate::known_misses;
use std::sync::Mutex;

static NEW_MISSES: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Met,
    Missed,
}

impl Verdict {
    pub fn print(self, line: &str) {
        match self {
            Self::Met => println!("met    {line}"),
            Self::Missed if known_misses::includes(line) => println!("known  {line}"),
            Self::Missed => {
                println!("MISSED {line}");
                NEW_MISSES.lock().unwrap().push(line.to_owned());
            }
        }
    }

    /// No work is free, so a cost of 0 means that it was not measured.
    fn on_cost(cost: f64, limit: f64) -> Self {
        if cost > 0.0 && cost <= limit { Self::Met } else { Self::Missed }
    }

    /// An infinite gain comes from dividing by what was not measured.
    fn on_gain(gain: f64, floor: f64) -> Self {
        if gain.is_finite() && gain >= floor { Self::Met } else { Self::Missed }
    }
}

pub fn at_most(what: &str, cost: f64, limit: f64) {
    Verdict::on_cost(cost, limit).print(&format!("{what}: {cost:.3} (at most {limit:.3})"));
}

pub fn at_least(what: &str, gain: f64, floor: f64) {
    Verdict::on_gain(gain, floor).print(&format!("{what}: {gain:.3} (at least {floor:.3})"));
}

/// For a count, which may rightly be 0.
pub fn no_more_than(what: &str, count: f64, limit: f64) {
    let verdict = if count <= limit { Verdict::Met } else { Verdict::Missed };
    verdict.print(&format!("{what}: {count} (at most {limit})"));
}

/// The lines so far that fail the run.
pub fn new_misses() -> Vec<String> {
    NEW_MISSES.lock().unwrap().clone()
}

pub fn skipped(because: &str) {
    println!("skipped: {because}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_miss_that_is_not_known_fails_the_run() {
        at_most("one turn against aichat", 2.0, 1.0);
        at_most("one turn against llm", 0.5, 1.0);
        at_most("one turn against mods", 2.0, 1.0);
        assert_eq!(new_misses(), ["one turn against mods: 2.000 (at most 1.000)"]);
    }

    #[test]
    fn what_was_not_measured_meets_no_target() {
        assert_eq!(Verdict::on_cost(1.0, 1.1), Verdict::Met);
        assert_eq!(Verdict::on_cost(1.2, 1.1), Verdict::Missed);
        assert_eq!(Verdict::on_cost(0.0, 1.1), Verdict::Missed);
        assert_eq!(Verdict::on_cost(f64::NAN, 1.1), Verdict::Missed);

        assert_eq!(Verdict::on_gain(6.0, 5.0), Verdict::Met);
        assert_eq!(Verdict::on_gain(4.0, 5.0), Verdict::Missed);
        assert_eq!(Verdict::on_gain(f64::INFINITY, 5.0), Verdict::Missed);
    }
}
