//! A program's request.

use super::{projects::Projects, reply_id::ReplyId};
use crate::chat::Program;
use session_core::{Message, SessionId};

/// What a program sends.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    /// The conversation as the program has it. Results must have no `name`. If it ends in a reply, the model
    /// goes on with that.
    pub messages: Vec<Message>,
    /// The places in `messages` of replies whose text the program names, and does not send.
    pub references: Vec<(usize, ReplyId)>,
    /// The session that it belongs to, all of which the model then sees. Without this or `previous`, the model
    /// sees `messages` alone.
    pub session: Option<SessionId>,
    /// The reply that `messages` follow. The model sees that chat up to there.
    pub previous: Option<ReplyId>,
    /// A later request may name its reply as `previous`, and then has the system messages of this one too.
    pub may_be_continued: bool,
    /// Where it is held. [`Projects::settle`] finds that out.
    pub projects: Projects,
    /// Nothing is written, and what is stored is still recalled.
    pub is_unstored: bool,
    /// Its tools and parameters, and any instructions that come before its system messages.
    pub program: Program,
}

impl Exchange {
    /// The stored chat that it names, in any way.
    pub fn named_session(&self) -> Option<SessionId> {
        let referred_to = self.references.last().map(|(_, reply)| reply.session);
        self.previous.map(|reply| reply.session).or(self.session).or(referred_to)
    }
}
