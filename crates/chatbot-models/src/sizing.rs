//! A model's window and its count of tokens: what we believe, and how that is corrected.

use super::{
    Model,
    failure::Failure,
    window::{self, Learned},
};
use std::time::Duration;

const SMALLEST_GUESS: usize = 600;
const SMALLEST_WINDOW: usize = 256;

impl Model {
    /// The window in tokens, and where that figure comes from.
    pub fn window(&self) -> (usize, &'static str) {
        let candidates = [
            (self.chosen_window, "as set"),
            (self.reported_window.get().flatten(), "reported by the provider"),
            (self.is_at("ollama").then_some(window::OLLAMA), "Ollama's default"),
            (self.remote().is_none().then_some(window::BUILT_IN), "the built-in model's default"),
            (window::known(&self.name), "known for this model"),
        ];
        let believed = candidates.into_iter().find_map(|(window, source)| Some((window?, source)));
        let (window, source) =
            believed.unwrap_or((window::CAUTIOUS, "a cautious default; set --context-tokens"));
        match self.learned.get().limit {
            Some(limit) if limit < window => {
                (limit.max(SMALLEST_WINDOW), "learned from an overflow")
            }
            _ => (window.max(SMALLEST_WINDOW), source),
        }
    }

    /// Asks the provider for the window, once. A short chat fits any, so callers put this off.
    pub async fn ask_window(&self) {
        let is_known = self.chosen_window.is_some() || self.reported_window.get().is_some();
        let Some(remote) = self.remote().filter(|_| !is_known) else { return };
        let patience = Duration::from_secs(3);
        let list = if self.is_at("ollama") {
            remote.loaded_models(patience).await
        } else {
            remote.models(patience).await.ok()
        };
        let reported = list.and_then(|list| window::reported(&list, &self.name));
        self.reported_window.set(Some(reported));
        let learned = self.learned.get();
        if reported.is_some() && learned.reported.is_some_and(|earlier| Some(earlier) != reported) {
            self.learn(Learned { limit: None, reported: None, ..learned });
        }
    }

    /// Real tokens for each estimated one.
    pub fn token_ratio(&self) -> f64 {
        self.learned.get().ratio.filter(|ratio| ratio.is_finite()).unwrap_or(1.0).clamp(0.8, 4.0)
    }

    fn learn(&self, learned: Learned) {
        if self.learned.replace(learned) != learned {
            self.notebook.write(&self.notebook_key(), learned);
        }
    }

    /// Corrects later estimates by what the provider counted.
    pub fn calibrate(&self, estimated: usize, counted: u64) {
        let ratio = counted as f64 / estimated.max(1) as f64;
        let change = ratio.clamp(0.8, 4.0) / self.token_ratio();
        // A far lower count means a cached or cut prompt. Small changes are not worth a write, but
        // counting too few is the dangerous side.
        if ratio >= 0.6 && !(0.85..=1.03).contains(&change) {
            self.learn(Learned {
                ratio: Some((ratio * 103.0).ceil() / 100.0),
                ..self.learned.get()
            });
        }
    }

    pub(super) fn learn_overflow(&self, failure: &Failure, estimated: usize) {
        let (window, learned) = (self.window().0, self.learned.get());
        let sent = (estimated as f64 * self.token_ratio()) as usize;
        let reported = self.reported_window.get().flatten();
        let learned = Learned { reported, chosen: self.chosen_window, ..learned };
        match failure.named_limit() {
            Some(limit) if limit < window && limit < sent * 2 => {
                self.learn(Learned { limit: Some(limit), ..learned })
            }
            // The window is as we thought, so it is the estimate that is low.
            Some(limit) if self.token_ratio() < 4.0 => {
                let ratio =
                    self.token_ratio() * (limit as f64 / sent.max(1) as f64).max(1.0) * 1.15;
                self.learn(Learned { limit: Some(limit), ratio: Some(ratio), ..learned });
            }
            // No model's window is so small, so the error was about something else.
            _ if sent < SMALLEST_GUESS => {}
            _ => self.learn(Learned { limit: Some(window.min(sent) * 3 / 4), ..learned }),
        }
    }
}
