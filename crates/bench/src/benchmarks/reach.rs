//! Reach and recall@10 on each data set, through the real programs.
//!
//! The weights were chosen on the stores at even places of each set, so each figure
//! is also given for the two halves.

use crate::{
    data_set::Conversation,
    filler,
    measure::mean,
    options::Options,
    reach::Store,
    report::{Verdict, at_least, no_more_than},
};

const SMALL_TALK: [&str; 2] = ["Thanks", "Good morning!"];
const PLAIN_QUESTIONS: [&str; 2] = ["What is 12 × 12?", "What is the capital of France?"];
const MOST_PLAIN_BYTES: f64 = 1_000.0;
const MOST_LOSS_WHEN_BURIED: f64 = 0.03;

/// A data set, and what must be reached on it. A target of 0 is none.
struct Targets {
    set: &'static str,
    reach: f64,
    recall_at_10: f64,
}

const BY_WORDS: [Targets; 4] = [
    Targets { set: "locomo", reach: 0.84, recall_at_10: 0.78 },
    Targets { set: "beam", reach: 0.69, recall_at_10: 0.55 },
    Targets { set: "memdaily", reach: 0.94, recall_at_10: 0.0 },
    Targets { set: "prefeval", reach: 0.0, recall_at_10: 0.0 },
];
const WITH_MEANING: [Targets; 3] = [
    Targets { set: "prefeval", reach: 0.82, recall_at_10: 0.0 },
    Targets { set: "locomo", reach: 0.90, recall_at_10: 0.82 },
    Targets { set: "beam", reach: 0.72, recall_at_10: 0.0 },
];

/// One score for each question, for the stores at even places and for those at odd ones.
#[derive(Default)]
struct Scores([Vec<f64>; 2]);

impl Scores {
    fn add(&mut self, store_place: usize, score: f64) {
        self.0[store_place % 2].push(score);
    }

    fn mean(&self) -> f64 {
        mean(&self.0.concat())
    }

    fn report(&self, what: &str, target: f64) {
        let [tuned_on, held_out] = &self.0;
        let mut what = what.to_owned();
        if !held_out.is_empty() {
            what += &format!(" (tuned on {:.3}, held out {:.3})", mean(tuned_on), mean(held_out));
        }
        if target > 0.0 {
            at_least(&what, self.mean(), target);
        } else {
            println!("       {what}: {:.3}", self.mean());
        }
    }
}

fn measure(conversations: &[Conversation], targets: &Targets, model: Option<&str>) {
    let mut reach = Scores::default();
    let mut recall = Scores::default();
    let (mut small_talk_bytes, mut plain_bytes) = (0, 0);
    for (place, conversation) in conversations.iter().enumerate() {
        let mut store = Store::holding(&conversation.sessions);
        if let Some(model) = model {
            store.embed_with(model);
        }
        for question in &conversation.questions {
            reach.add(place, store.reach(conversation, question));
            recall.add(place, store.recall_at_10(question));
        }
        for (small_talk, plain) in SMALL_TALK.into_iter().zip(PLAIN_QUESTIONS) {
            small_talk_bytes = small_talk_bytes.max(store.bytes_recalled_for(small_talk));
            plain_bytes = plain_bytes.max(store.bytes_recalled_for(plain));
        }
    }

    let set = format!("{}{}", targets.set, if model.is_some() { " with meaning" } else { "" });
    reach.report(&format!("reach on {set}"), targets.reach);
    recall.report(&format!("recall@10 on {set}"), targets.recall_at_10);
    no_more_than(&format!("bytes quoted for small talk on {set}"), small_talk_bytes as f64, 0.0);
    no_more_than(
        &format!("bytes quoted for a plain question on {set}"),
        plain_bytes as f64,
        MOST_PLAIN_BYTES,
    );
}

pub fn by_words(options: &Options) {
    for targets in &BY_WORDS {
        if let Some(conversations) = options.data_set(targets.set) {
            measure(&conversations, targets, None);
        }
    }
}

pub fn with_meaning(options: &Options) {
    for targets in &WITH_MEANING {
        if let Some(conversations) = options.data_set(targets.set) {
            measure(&conversations, targets, Some("local"));
        }
    }
}

/// Each of the two English sets is buried among sentences of the other.
pub fn buried(options: &Options) {
    let (Some(locomo), Some(beam)) = (options.data_set("locomo"), options.data_set("beam")) else {
        return;
    };
    for (set, conversations, others) in [("locomo", &locomo, &beam), ("beam", &beam, &locomo)] {
        let mut alone = Scores::default();
        let mut buried = Scores::default();
        for (place, conversation) in conversations.iter().enumerate() {
            let chats = filler::chats_from(others, conversation, options.size(100_000));
            let mut small = Store::holding(&conversation.sessions);
            let mut large = Store::holding(filler::bury(conversation, &chats));
            for question in &conversation.questions {
                alone.add(place, small.reach(conversation, question));
                buried.add(place, large.reach(conversation, question));
            }
        }

        buried.report(&format!("reach on {set} among 100,000 messages"), 0.0);
        let loss = alone.mean() - buried.mean();
        let is_met = alone.mean() > 0.0 && loss <= MOST_LOSS_WHEN_BURIED;
        let verdict = if is_met { Verdict::Met } else { Verdict::Missed };
        verdict.print(&format!(
            "the loss on {set} when it is buried: {loss:.3} (at most {MOST_LOSS_WHEN_BURIED:.3})"
        ));
    }
}
