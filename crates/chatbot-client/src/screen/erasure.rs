//! What an erasure would take, and what came of one.

use super::output::Screen;
use anyhow::{Result, ensure};
use session_core::{
    Source,
    erasure::{Erasure, Found, Preview, Target},
};

const ALWAYS_OUT_OF_REACH: &str =
    "Backups, exports and what a provider was sent are out of our reach.";

impl Screen {
    pub fn show_preview(&self, preview: &Preview) {
        if preview.found.is_empty() {
            return;
        }
        self.tell("This goes:");
        self.list_found(&preview.found);
        if preview.more > 0 {
            self.tell(&format!("  and {} more", preview.more));
        }
    }

    fn list_found(&self, all: &[Found]) {
        for found in all {
            let colon = if found.excerpt.is_empty() { "" } else { ": " };
            self.tell(&format!("  {}{colon}{}", found.place(), found.excerpt));
        }
    }

    /// Says that it is erased only if that is true, and otherwise fails with what is left.
    pub fn show_erasure(
        &self,
        target: &Target,
        preview: &Preview,
        erasure: &Erasure,
    ) -> Result<()> {
        if preview.found.is_empty() {
            self.tell("Nothing holds that.");
        } else if erasure.unfinished.is_empty() {
            let done = match target {
                Target::Session(_) if erasure.newer > 0 => "What was shown is erased.".to_owned(),
                Target::Session(id) => format!("Deleted {id}."),
                Target::Message(source) => format!("Message #{} is erased.", source.index),
                Target::Memory(_) => "The memory is erased.".to_owned(),
                Target::Title(_) => "The title is erased.".to_owned(),
                Target::Text(_) => "The text is erased.".to_owned(),
            };
            self.notice(&format!("{done} That took {}.", preview.summary()));
            self.notice(ALWAYS_OUT_OF_REACH);
        }

        if let Some(newer) = erasure.newer_in_words() {
            self.warn(&newer);
        }
        for place in &erasure.out_of_reach {
            self.warn(place);
        }
        ensure!(
            erasure.unfinished.is_empty(),
            "the text is not gone yet: {}. We try again while we run, and at each start",
            erasure.unfinished.join("; ")
        );
        Ok(())
    }

    pub fn show_repeats(&self, repeats: &[Found]) {
        self.tell("This has some of the same words, and stays:");
        self.list_found(repeats);
    }

    pub fn show_how_to_erase(&self, repeats: &[Found]) {
        let command = match repeats.first().map(Found::target) {
            Some(Target::Message(Source { session_id, index })) => {
                format!("/resume {} and /forget {index}", session_id.short())
            }
            Some(Target::Memory(id)) => format!("/memory drop {id}"),
            _ => "/resume that chat and /rename it".to_owned(),
        };
        let which = if repeats.len() == 1 { "that too" } else { "the first of those too" };
        self.tell(&format!("To erase {which}, {command}. /forget TEXT erases a text everywhere."));
    }
}
