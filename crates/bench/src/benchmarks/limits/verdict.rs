//! Whether an attempt came to what it should.

use crate::{measure::Timed, report::Verdict};

/// What an attempt should come to.
pub enum Expected {
    /// It is taken, and its answer shows this many sessions or messages.
    Count(usize),
    /// It is refused with words that name this limit.
    Refusal(&'static str),
}

/// The count that the answer showed, or the words of the refusal.
pub type Outcome = Result<usize, String>;

pub fn judge(outcome: &Outcome, expected: &Expected) -> Verdict {
    match (outcome, expected) {
        (Ok(count), Expected::Count(wanted)) if count == wanted => Verdict::Met,
        (Err(refusal), Expected::Refusal(limit)) if refusal.contains(limit) => Verdict::Met,
        _ => Verdict::Missed,
    }
}

/// Prints what an attempt cost, and whether it came to what it should.
pub fn report(what: &str, attempt: Timed<Outcome>, peak_mib: f64, expected: &Expected) {
    let outcome = match &attempt.answer {
        Ok(count) => format!("taken (a count of {count})"),
        Err(refusal) => format!("refused ({:.150})", refusal.trim()),
    };
    let seconds = attempt.milliseconds / 1e3;
    let line = format!("{what}: {seconds:.2} s, {peak_mib:.0} MiB, {outcome}");
    judge(&attempt.answer, expected).print(&line);
}
