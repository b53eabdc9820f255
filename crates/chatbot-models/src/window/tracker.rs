//! Corrects one model's window and token ratio by what its provider reports, counts and refuses.

use super::{
    size::{Window, WindowSource},
    state_file::{Learned, ModelStateFile},
};
use std::{
    path::PathBuf,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

/// No model's window is so small, so an overflow below it was about something else.
const SMALLEST_GUESS: usize = 600;
const SMALLEST_WINDOW: usize = 256;
const LOWEST_RATIO: f64 = 0.8;
const HIGHEST_RATIO: f64 = 4.0;
/// A lower count than this means a cached or cut prompt.
const LOWEST_HONEST_RATIO: f64 = 0.6;

pub(crate) struct WindowTracker {
    assumed: Window,
    chosen: Option<usize>,
    /// Empty until the provider has been asked.
    reported: OnceLock<Option<usize>>,
    learned: Mutex<Learned>,
    file: Option<ModelStateFile>,
}

impl WindowTracker {
    pub fn new(
        assumed: Window,
        chosen: Option<usize>,
        state_path: Option<PathBuf>,
        state_key: String,
    ) -> Self {
        let file = state_path.map(|path| ModelStateFile { path, key: state_key });
        let mut learned = file.as_ref().map(ModelStateFile::read).unwrap_or_default();
        if chosen.is_some() && chosen != learned.chosen {
            learned.limit = None;
        }
        Self { assumed, chosen, reported: OnceLock::new(), learned: Mutex::new(learned), file }
    }

    pub fn current(&self) -> Window {
        let mut window = match (self.chosen, self.reported()) {
            (Some(tokens), _) => Window { tokens, source: WindowSource::Chosen },
            (None, Some(tokens)) => Window { tokens, source: WindowSource::Reported },
            (None, None) => self.assumed,
        };
        if let Some(limit) = self.learned().limit
            && limit < window.tokens
        {
            window = Window { tokens: limit, source: WindowSource::Overflow };
        }
        window.tokens = window.tokens.max(SMALLEST_WINDOW);
        window
    }

    pub fn token_ratio(&self) -> f64 {
        match self.learned().ratio {
            Some(ratio) if ratio.is_finite() => ratio.clamp(LOWEST_RATIO, HIGHEST_RATIO),
            _ => 1.0,
        }
    }

    pub fn wants_report(&self) -> bool {
        self.chosen.is_none() && self.reported.get().is_none()
    }

    pub fn record_report(&self, report: Option<usize>) {
        // Of two chats that asked at once, the first answer counts.
        let report = *self.reported.get_or_init(|| report);
        let earlier = self.learned().reported;
        if report.is_some() && earlier.is_some() && report != earlier {
            self.learn(|learned| {
                learned.limit = None;
                learned.reported = None;
            });
        }
    }

    pub fn calibrate(&self, estimated_tokens: usize, counted_tokens: u64) {
        let ratio = counted_tokens as f64 / estimated_tokens.max(1) as f64;
        let change = ratio.clamp(LOWEST_RATIO, HIGHEST_RATIO) / self.token_ratio();
        // Small changes are not worth a write, but counting too few is the dangerous side.
        let is_small_change = (0.85..=1.03).contains(&change);
        if ratio < LOWEST_HONEST_RATIO || is_small_change {
            return;
        }
        let with_margin = (ratio * 103.0).ceil() / 100.0;
        self.learn(|learned| learned.ratio = Some(with_margin));
    }

    pub fn record_overflow(&self, named_limit: Option<usize>, estimated_tokens: usize) {
        let window = self.current().tokens;
        let ratio = self.token_ratio();
        let sent = (estimated_tokens as f64 * ratio) as usize;

        if let Some(limit) = named_limit {
            if limit < window && limit < sent * 2 {
                self.learn_limit(limit, None);
                return;
            }
            // The window is as we thought, so it is the estimate that is low.
            if ratio < HIGHEST_RATIO {
                let shortfall = (limit as f64 / sent.max(1) as f64).max(1.0);
                self.learn_limit(limit, Some(ratio * shortfall * 1.15));
                return;
            }
        }
        if sent >= SMALLEST_GUESS {
            self.learn_limit(window.min(sent) * 3 / 4, None);
        }
    }

    fn learn_limit(&self, limit: usize, new_ratio: Option<f64>) {
        self.learn(|learned| {
            learned.limit = Some(limit);
            learned.reported = self.reported();
            learned.chosen = self.chosen;
            learned.ratio = new_ratio.or(learned.ratio);
        });
    }

    fn learn(&self, change: impl FnOnce(&mut Learned)) {
        let mut learned = self.lock_learned();
        let before = *learned;
        change(&mut learned);
        let after = *learned;
        // Other chats must not wait for the disk.
        drop(learned);

        if let Some(file) = &self.file
            && after != before
        {
            file.write(after);
        }
    }

    fn reported(&self) -> Option<usize> {
        *self.reported.get()?
    }

    fn learned(&self) -> Learned {
        *self.lock_learned()
    }

    fn lock_learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use testkit::Home;

    fn tracker(home: &Home, chosen: Option<usize>) -> WindowTracker {
        let assumed = Window { tokens: 8_000, source: WindowSource::CautiousDefault };
        WindowTracker::new(assumed, chosen, Some(home.path("models.json")), "key".into())
    }

    #[test]
    fn a_named_limit_lasts_until_another_window_is_chosen() {
        let home = Home::default();
        tracker(&home, None).record_overflow(Some(2_000), 3_000);

        let learned = Window { tokens: 2_000, source: WindowSource::Overflow };
        assert_eq!(tracker(&home, None).current(), learned);
        assert_eq!(tracker(&home, Some(5_000)).current().tokens, 5_000);
    }

    #[test]
    fn a_limit_is_dropped_when_the_provider_reports_another_window() {
        let home = Home::default();
        let first_run = tracker(&home, None);
        first_run.record_report(Some(4_000));
        first_run.record_overflow(None, 2_000);
        assert_eq!(first_run.current().tokens, 1_500);

        let second_run = tracker(&home, None);
        second_run.record_report(Some(16_000));
        assert_eq!(second_run.current(), Window { tokens: 16_000, source: WindowSource::Reported });
    }

    #[test]
    fn an_overflow_at_the_known_window_raises_the_ratio() {
        let home = Home::default();
        let tracker = tracker(&home, None);
        tracker.record_overflow(Some(8_000), 4_000);
        assert_eq!(tracker.current().tokens, 8_000);
        assert_eq!(tracker.token_ratio(), 2.3);
    }

    #[test]
    fn a_cached_prompt_does_not_lower_the_ratio() {
        let home = Home::default();
        let tracker = tracker(&home, None);
        tracker.calibrate(1_000, 2_000);
        assert_eq!(tracker.token_ratio(), 2.06);
        tracker.calibrate(1_000, 100);
        assert_eq!(tracker.token_ratio(), 2.06);
    }
}
