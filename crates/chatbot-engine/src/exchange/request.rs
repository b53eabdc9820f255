//! A program's request.

use super::projects::Projects;
use crate::chat::Program;
use session_core::{Message, SessionId};

/// What a program sends.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    /// The conversation as the program has it, with no system messages. It ends with a user's
    /// message or a tool's result. Results must have no `name`.
    pub messages: Vec<Message>,
    /// The session that it belongs to, all of which the model then sees. Without one, the model sees
    /// `messages` alone.
    pub session: Option<SessionId>,
    /// Where it is held. [`Projects::settle`] finds that out.
    pub projects: Projects,
    /// Nothing is written, and what is stored is still recalled.
    pub is_unstored: bool,
    /// Its system prompt, tools and parameters.
    pub program: Program,
}
