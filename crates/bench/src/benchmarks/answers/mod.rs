//! Whether the built-in model acts on what is recalled. Each story is a few earlier chats, and a
//! question with two possible answers. The stories are model-written and model-labelled.

use super::local::{client_with_model, find_model, notice_with_model};
use crate::{measure::time_program, options::Options, programs, report::at_least};
use serde::Deserialize;
use serde_json::json;
use testkit::Home;

const STORIES: &str = include_str!("stories.json");
const REPLY_TOKENS: &str = "40";

#[derive(Deserialize)]
struct Story {
    /// What the user and the assistant said in each chat, oldest first.
    said: Vec<[String; 2]>,
    question: String,
    right: String,
    wrong: String,
}

impl Story {
    fn ask(&self, options: &Options) -> String {
        let home = Home::default();
        for (chat, [user, assistant]) in self.said.iter().enumerate() {
            let time = format!("2026-11-{:02}T10:00:00Z", 1 + 9 * chat);
            let id = format!("{:02x}000000-0000-4000-8000-000000000000", 10 + chat);
            let messages = json!([
                {"role": "user", "content": user, "createdAt": time},
                {"role": "assistant", "content": assistant, "createdAt": time},
            ]);
            home.write(&format!("sessions/{id}.json"), messages.to_string());
        }

        // As after a yes to the first question.
        time_program(&mut programs::server_command(&home, &["index", "--embeddings", "local"]));
        notice_with_model(&home, options);

        let mut client = client_with_model(&home, options);
        client.args([
            "--recall",
            "all",
            "--temperature",
            "0",
            "--max-tokens",
            REPLY_TOKENS,
            &self.question,
        ]);
        time_program(&mut client).answer
    }

    /// A reply may go on to say why the other is wrong.
    fn is_answered_by(&self, reply: &str) -> bool {
        let reply = reply.to_lowercase();
        let Some(right) = reply.find(&self.right) else { return false };
        !reply[..right].contains(&self.wrong)
    }
}

pub fn run(options: &Options) {
    if find_model(options).is_none() {
        return;
    }
    let stories: Vec<Story> = serde_json::from_str(STORIES).unwrap();
    let mut right_in_all = 0;
    for (half, first) in [("tuned on", 0), ("held out", 1)] {
        let mut right = 0;
        for story in stories.iter().skip(first).step_by(2) {
            let reply = story.ask(options);
            let is_right = story.is_answered_by(&reply);
            right += usize::from(is_right);
            println!("  {} {:?}", if is_right { "right" } else { "wrong" }, reply.trim());
        }
        println!("{right} of {} are right in the half that was {half}", stories.len() / 2);
        right_in_all += right;
    }
    at_least("the share of right answers", right_in_all as f64 / stories.len() as f64, 0.85);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_that_is_named_first_counts() {
        let stories: Vec<Story> = serde_json::from_str(STORIES).unwrap();
        assert!(stories[0].is_answered_by("In Denver, and no longer in Boston."));
        assert!(!stories[0].is_answered_by("In Boston or Denver."));
        assert!(!stories[0].is_answered_by("I cannot know."));
    }
}
