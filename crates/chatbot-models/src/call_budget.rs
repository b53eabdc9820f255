//! One budget of calls and time, which many requests can share.

use crate::active_time;
use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};
use tokio::time::{Instant, sleep};

/// While the clock stands still, a call that runs meanwhile looks at it no more often than this.
const SHORTEST_SLEEP: Duration = Duration::from_millis(50);
/// A sleep that ends later than this was interrupted, as by Ctrl-Z.
const LONGEST_DELAY: Duration = Duration::from_secs(1);

/// How many calls to models may still be made, retries included, and for how long.
#[derive(Debug)]
pub struct CallBudget(Mutex<State>);

#[derive(Debug)]
struct State {
    calls_left: u32,
    /// As of `since`.
    time_left: Duration,
    since: Instant,
    pauses: usize,
}

/// While it lives, a [`CallBudget`]'s time does not run.
#[derive(Debug)]
pub struct Pause<'a>(&'a CallBudget);

impl CallBudget {
    /// Its time runs from now.
    pub fn new(calls: u32, time: Duration) -> Self {
        Self(Mutex::new(State {
            calls_left: calls,
            time_left: time,
            since: Instant::now(),
            pauses: 0,
        }))
    }

    /// Stops the clock, as while the user is asked something.
    pub fn pause(&self) -> Pause<'_> {
        self.current().pauses += 1;
        Pause(self)
    }

    /// Says whether there was a call left.
    pub(crate) fn take_call(&self) -> bool {
        let mut state = self.current();
        let had_one = state.calls_left > 0;
        state.calls_left = state.calls_left.saturating_sub(1);
        had_one
    }

    /// Returns when the time is up.
    pub(crate) async fn run_out(&self) {
        loop {
            let time_left = self.current().time_left;
            if time_left.is_zero() {
                return;
            }
            let slice = time_left.clamp(SHORTEST_SLEEP, active_time::SLICE);
            let started = Instant::now();
            sleep(slice).await;

            let was_process_stopped = started.elapsed() > slice + LONGEST_DELAY;
            if was_process_stopped {
                self.current().time_left = time_left.saturating_sub(slice);
            }
        }
    }

    fn current(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        if state.pauses == 0 {
            state.time_left = state.time_left.saturating_sub(now - state.since);
        }
        state.since = now;
        state
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.current().pauses -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_time_of_a_pause_does_not_count() {
        let started = Instant::now();
        let call_budget = CallBudget::new(1, Duration::from_secs(10));
        let pause = call_budget.pause();
        sleep(Duration::from_secs(100)).await;
        drop(pause);

        call_budget.run_out().await;
        assert_eq!(started.elapsed().as_secs(), 110);
    }
}
