//! What a chat model is asked, and what it answers.

use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Prompt {
    /// Each is a role and a text.
    pub messages: Vec<(String, String)>,
    /// Words with which the reply has begun. They may spell control tokens, and are not written out.
    pub reply_start: String,
    pub purpose: Purpose,
}

impl Prompt {
    pub fn new(messages: Vec<(String, String)>) -> Self {
        Self { messages, ..Self::default() }
    }
}

/// Each has an attention cache of its own, so that an aside does not make the chat be read again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Purpose {
    #[default]
    Chat,
    Aside {
        /// So many of the first messages are the same in later runs. Their cache is kept on disk, so
        /// they must hold nothing that was said in a chat.
        fixed_messages: usize,
    },
}

/// How a reply's tokens are chosen. Start from the default, and set what you need.
#[derive(Clone, Debug)]
pub struct Sampling {
    /// At 0 each token is the likeliest. Higher values vary more.
    pub temperature: f32,
    pub max_tokens: usize,
    /// A reply that is not cut is JSON that fits it.
    pub schema: Option<Value>,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 0.3, max_tokens: 1_024, schema: None }
    }
}

#[derive(Clone, Debug)]
pub struct Completion {
    /// The tokens of the messages, in the model's chat template.
    pub prompt: Vec<u32>,
    /// How many of the prompt's tokens were in the cache.
    pub reused: usize,
    /// The reply's tokens, without the one that ended it.
    pub reply: Vec<u32>,
    /// It ended at `max_tokens` or at the end of the window.
    pub is_cut: bool,
}

/// One of several given replies.
#[derive(Clone, Debug)]
pub struct Choice {
    /// Its place among them.
    pub index: usize,
    /// How likely the model takes it to be, among those alone.
    pub probability: f32,
    /// Its reply ends with the token that settled the choice.
    pub completion: Completion,
}
