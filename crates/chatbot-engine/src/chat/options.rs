//! What the user chose for a chat.

use crate::{
    config::{Limits, Recall},
    context::LaterInstruction,
    reply_schema::ReplySchema,
};
use chatbot_models::{Demands, Feature, Sampling, ToolSpec};

/// The user's own choices. Each beats what the agent and `config.json` say. Start from the default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ChatOptions {
    /// The name of an agent in `config.json`. A stored session otherwise keeps its own.
    pub agent: Option<String>,
    /// A model's label. A stored session otherwise keeps the one that wrote its last reply.
    pub model: Option<String>,
    /// As `model`, but the model of a chat's project beats it. It suits a server of many chats.
    pub usual_model: Option<String>,
    /// The project of a new chat: a name, an id or the whole path of a folder. A stored session keeps its own.
    pub project: Option<String>,
    /// What the model may remember.
    pub recall: Option<Recall>,
    /// Whether the model may search the web.
    pub web: Option<bool>,
    /// As `web`, but a chat's project and agent beat it. It suits a server of many chats.
    pub usual_web: Option<bool>,
    /// How replies are drawn.
    pub sampling: Sampling,
    /// Which tool calls are asked about.
    pub approval: ApprovalPolicy,
    /// What a turn may spend.
    pub limits: Limits,
    /// With this, each turn's [`Outcome::reply`](crate::Outcome::reply) is JSON that fits it, or the
    /// turn fails. No text is shown as it comes, since it may yet be refused.
    pub schema: Option<ReplySchema>,
}

/// Which tool calls the user is asked about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ApprovalPolicy {
    /// Those with an [`ApprovalReason`](crate::ApprovalReason), unless `autoApprove` covers them.
    #[default]
    Ask,
    /// None: every call runs.
    AllowAll,
}

/// What a program gives with each request, beside its messages.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Its system prompt. It follows an agent's own, and takes the place of the default one.
    pub instructions: Option<String>,
    /// The tools that it runs itself.
    pub tools: Vec<ToolSpec>,
    /// Its further fields.
    pub demands: Demands,
    /// Its system messages that follow others.
    pub(crate) later_instructions: Vec<LaterInstruction>,
    /// Its last message is neither a user's nor a result, and that is as it means it.
    pub(crate) asks_no_question: bool,
    /// What is stored with the reply.
    pub(crate) reply_fields: serde_json::Map<String, serde_json::Value>,
}

impl Program {
    /// If it forces a call or forbids any, that is about its own tools, and ours are not offered.
    pub(crate) fn steers_calls(&self) -> bool {
        self.demands.parameters.get("tool_choice").is_some_and(|choice| choice != "auto")
    }

    pub(crate) fn rules_out_search(&self) -> bool {
        self.steers_calls() && !self.demands.features.contains(&Feature::WebSearch)
    }
}
