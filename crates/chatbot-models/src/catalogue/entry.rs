//! All that is known of one model, corrected by what its provider reports, counts and refuses.

use super::{
    families::Assumed,
    report::Report,
    state_file::{Learned, ModelStateFile},
    window::{Window, WindowSource},
};
use crate::{
    learned_limits::{LearnedLimit, LearnedLimits},
    options::ModelOptions,
    providers::{Api, ModelFacts, Provider},
    quirk::Quirk,
};
use jiff::Timestamp;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// No model's window is so small, so an overflow below it was about something else.
const SMALLEST_GUESS: usize = 600;
const SMALLEST_WINDOW: usize = 256;
const LOWEST_RATIO: f64 = 0.8;
const HIGHEST_RATIO: f64 = 4.0;
/// A lower count than this means a cached or cut prompt.
const LOWEST_HONEST_RATIO: f64 = 0.6;

pub(crate) struct CatalogueEntry {
    assumed: Assumed,
    /// Its window is the one that was chosen, whether by a flag or in the configuration.
    pub configured: ModelFacts,
    /// `None` until the provider has been asked.
    report: Mutex<Option<Report>>,
    learned: Mutex<Learned>,
    file: Option<ModelStateFile>,
}

impl CatalogueEntry {
    /// `address` and `name` together tell the model from all others.
    pub fn new(
        assumed: Assumed,
        provider: Option<&Provider>,
        address: &str,
        name: &str,
        options: &ModelOptions,
    ) -> Self {
        let configured = configured_facts(provider, name, options);
        let key = format!("{address} {name}");
        let file = options.state_file.clone().map(|path| ModelStateFile { path, key });

        let mut learned = file.as_ref().map(ModelStateFile::read).unwrap_or_default();
        if let Some(now_chosen) = configured.context_tokens {
            learned.learned_limits.retain(|limit| match limit {
                LearnedLimit::Window { chosen, .. } => *chosen == Some(now_chosen),
                _ => true,
            });
        }
        Self { assumed, configured, report: Mutex::default(), learned: Mutex::new(learned), file }
    }

    /// Those in force now.
    pub fn learned_limits(&self) -> LearnedLimits {
        let mut learned = locked(&self.learned);
        learned.learned_limits.expire(Timestamp::now());
        learned.learned_limits.clone()
    }

    pub fn facts(&self) -> ModelFacts {
        let reported = self.report().unwrap_or_default().facts;
        let mut facts = self.configured.clone().or(&reported).or(&self.assumed.facts);
        facts.context_tokens = Some(self.window().tokens);

        let learned_limits = self.learned_limits();
        for limit in learned_limits.iter() {
            if let LearnedLimit::OutputTokens(tokens) = limit {
                facts.output_tokens = Some(*tokens);
            }
        }
        let has = |quirk| learned_limits.contains(&LearnedLimit::Quirk(quirk));
        if self.configured.api.is_none() && has(Quirk::NeedsResponses) && !has(Quirk::NoResponses) {
            facts.api = Some(Api::Responses);
        }
        if has(Quirk::NoPdfs) || has(Quirk::NoImages) {
            facts.pdfs = Some(false);
        }
        facts
    }

    pub fn window(&self) -> Window {
        let learned_limits = self.learned_limits();
        let mut window = self.window_before_errors(&learned_limits);
        for limit in learned_limits.iter() {
            let limit = match *limit {
                LearnedLimit::Window { tokens, .. } => {
                    Window { tokens, source: WindowSource::Overflow }
                }
                LearnedLimit::Rate(tokens) => Window { tokens, source: WindowSource::RateLimit },
                _ => continue,
            };
            if limit.tokens < window.tokens {
                window = limit;
            }
        }
        window.tokens = window.tokens.max(SMALLEST_WINDOW);
        window
    }

    fn window_before_errors(&self, learned_limits: &LearnedLimits) -> Window {
        if let Some(tokens) = self.configured.context_tokens
            && self.served_below_chosen().is_none()
        {
            return Window { tokens, source: WindowSource::Chosen };
        }
        let last_loaded = learned_limits.iter().find_map(|limit| match limit {
            LearnedLimit::LoadedWindow(tokens) => Some(*tokens),
            _ => None,
        });
        match self.reported_window().or(last_loaded) {
            Some(tokens) => Window { tokens, source: WindowSource::Reported },
            None => self.assumed.window,
        }
    }

    /// The window that the model was loaded with, if a larger one was chosen in vain.
    pub fn served_below_chosen(&self) -> Option<usize> {
        let report = self.report().filter(|report| report.loads_on_demand)?;
        let served = report.facts.context_tokens?;
        (served < self.configured.context_tokens?).then_some(served)
    }

    pub fn token_ratio(&self) -> f64 {
        match locked(&self.learned).ratio {
            Some(ratio) if ratio.is_finite() => ratio.clamp(LOWEST_RATIO, HIGHEST_RATIO),
            _ => 1.0,
        }
    }

    pub fn report(&self) -> Option<Report> {
        locked(&self.report).clone()
    }

    pub fn wants_report(&self) -> bool {
        self.report().is_none_or(|report| !report.is_final())
    }

    pub fn record_report(&self, report: Report) {
        let window = report.facts.context_tokens;
        let loads_on_demand = report.loads_on_demand;
        *locked(&self.report) = Some(report);
        let Some(window) = window else {
            return;
        };

        self.change(|learned| {
            learned.learned_limits.retain(|limit| match limit {
                LearnedLimit::Window { reported: Some(earlier), .. } => *earlier == window,
                _ => true,
            });
        });
        // The next run may find the model unloaded, and must not fold a chat that fits.
        let loaded = LearnedLimit::LoadedWindow(window);
        if loads_on_demand && !self.learned_limits().contains(&loaded) {
            self.learn(loaded);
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
        self.change(|learned| learned.ratio = Some(with_margin));
    }

    pub fn record_overflow(&self, named_limit: Option<usize>, estimated_tokens: usize) {
        let window = self.window().tokens;
        let ratio = self.token_ratio();
        let sent = (estimated_tokens as f64 * ratio) as usize;

        if let Some(limit) = named_limit {
            if limit < window && limit < sent * 2 {
                self.learn_window(limit);
                return;
            }
            // The window is as we thought, so it is the estimate that is low.
            if ratio < HIGHEST_RATIO {
                let shortfall = (limit as f64 / sent.max(1) as f64).max(1.0);
                self.change(|learned| learned.ratio = Some(ratio * shortfall * 1.15));
                self.learn_window(limit);
                return;
            }
        }
        if sent >= SMALLEST_GUESS {
            self.learn_window(window.min(sent) * 3 / 4);
        }
    }

    /// The provider counted `requested` tokens where we estimated some, and allows `limit`.
    pub fn record_rate(&self, limit: usize, requested: usize, estimated_tokens: usize) {
        let sent = estimated_tokens as f64 * self.token_ratio();
        let by_our_count = (sent * limit as f64 / requested as f64) as usize;
        self.learn(LearnedLimit::Rate(limit.min(by_our_count).max(limit / 4)));
    }

    pub fn learn(&self, limit: LearnedLimit) {
        self.change(|learned| learned.learned_limits.add(limit, Timestamp::now()));
    }

    fn learn_window(&self, tokens: usize) {
        let chosen = self.configured.context_tokens;
        self.learn(LearnedLimit::Window { tokens, reported: self.reported_window(), chosen });
    }

    fn change(&self, change: impl FnOnce(&mut Learned)) {
        let to_store = |learned: &Learned| Learned {
            learned_limits: learned.learned_limits.stored(),
            ..*learned
        };
        let mut learned = locked(&self.learned);
        let before = to_store(&learned);
        change(&mut learned);
        let after = to_store(&learned);
        // Other chats must not wait for the disk.
        drop(learned);

        if let Some(file) = &self.file
            && after != before
        {
            file.write(after);
        }
    }

    fn reported_window(&self) -> Option<usize> {
        locked(&self.report).as_ref()?.facts.context_tokens
    }
}

/// A flag beats the model's entry, which beats the provider's, which beats the top of the file.
fn configured_facts(provider: Option<&Provider>, name: &str, options: &ModelOptions) -> ModelFacts {
    let mut facts = ModelFacts::default();
    if let Some(provider) = provider {
        facts = provider.models.get(name).cloned().unwrap_or_default();
        facts.api = facts.api.or(provider.api);
        facts.context_tokens = facts.context_tokens.or(provider.context_tokens);
    }
    facts.context_tokens =
        options.context_tokens.or(facts.context_tokens).or(options.fallback_context_tokens);
    facts
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::assumed_of;
    use testkit::Home;

    fn entry(home: &Home, context_tokens: Option<usize>) -> CatalogueEntry {
        let state_file = Some(home.path("models.json"));
        let options = ModelOptions { context_tokens, state_file, ..ModelOptions::default() };
        CatalogueEntry::new(assumed_of(None, "m"), None, "here", "m", &options)
    }

    fn report_of(window: usize) -> Report {
        let mut report = Report::default();
        report.facts.context_tokens = Some(window);
        report
    }

    #[test]
    fn a_named_limit_lasts_until_another_window_is_chosen() {
        let home = Home::default();
        entry(&home, None).record_overflow(Some(2_000), 3_000);

        let learned = Window { tokens: 2_000, source: WindowSource::Overflow };
        assert_eq!(entry(&home, None).window(), learned);
        assert_eq!(entry(&home, Some(5_000)).window().tokens, 5_000);
    }

    #[test]
    fn a_limit_that_has_expired_or_never_would_is_not_used() {
        let home = Home::default();
        let limit = r#"{"lesson": {"window": {"tokens": 4030}}, "until": "UNTIL"}"#;
        let state = format!(r#"{{"here m": {{"limit": 4030, "lessons": [{limit}]}}}}"#);
        for (until, tokens) in [("2100-01-01T00:00Z", 4_030), ("2020-01-01T00:00Z", 8_192)] {
            home.write("models.json", state.replace("UNTIL", until));
            assert_eq!(entry(&home, None).window().tokens, tokens);
        }
    }

    #[test]
    fn a_limit_is_dropped_when_the_provider_reports_another_window() {
        let home = Home::default();
        let first_run = entry(&home, None);
        first_run.record_report(report_of(4_000));
        first_run.record_overflow(None, 2_000);
        assert_eq!(first_run.window().tokens, 1_500);

        let second_run = entry(&home, None);
        second_run.record_report(report_of(16_000));
        assert_eq!(second_run.window(), Window { tokens: 16_000, source: WindowSource::Reported });
    }

    #[test]
    fn an_overflow_at_the_known_window_raises_the_ratio() {
        let home = Home::default();
        let entry = entry(&home, None);
        entry.record_overflow(Some(8_192), 4_096);
        assert_eq!(entry.window().tokens, 8_192);
        assert_eq!(entry.token_ratio(), 2.3);
    }

    #[test]
    fn a_cached_prompt_does_not_lower_the_ratio() {
        let home = Home::default();
        let entry = entry(&home, None);
        entry.calibrate(1_000, 2_000);
        assert_eq!(entry.token_ratio(), 2.06);
        entry.calibrate(1_000, 100);
        assert_eq!(entry.token_ratio(), 2.06);
    }
}
