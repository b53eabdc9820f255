//! What the engine tells whoever shows a chat.

use crate::{error::Error, notice::Notice, spending::Spending, tools::outcome::CallOutcome};
use serde::{Deserialize, Serialize};
use session_core::{Citation, Entry, ToolCall, WebSearch};
use std::path::PathBuf;

/// One thing that happened. As JSON it is an object whose `type` names the variant.
///
/// Its texts come from models, tools and files, so a front end must show them as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// The turn's input is stored.
    Began {
        /// The session's length then. All that the turn adds comes after that.
        count: u64,
    },
    /// Nothing will show for a while. The next event other than a notice, a warning or a call's
    /// progress ends the wait.
    Waiting {
        /// What is waited for.
        reason: String,
    },
    /// A long step, such as a download, has come further.
    Progress {
        /// What is being done.
        doing: String,
        /// How far it has come, if that is known.
        percent: Option<u64>,
    },
    /// The next piece of a reply.
    Text {
        /// Markdown, cut anywhere.
        text: String,
    },
    /// The next piece of the model's reasoning.
    Reasoning {
        /// Plain text, cut anywhere.
        text: String,
    },
    /// The model has stopped writing, for now. After tool calls it writes again.
    ReplyEnded {},
    /// The provider has searched the web for the model.
    Searched {
        /// What for, and what it found.
        search: WebSearch,
    },
    /// The model was asked without a field of an [`Exchange`](crate::Exchange), because it takes none such.
    LeftOut {
        /// Its name in Chat Completions.
        field: String,
    },
    /// The reply that has just ended draws on these pages.
    Cited {
        /// In the provider's order, to which numbers in the text refer.
        citations: Vec<Citation>,
    },
    /// Something that the engine did by itself.
    Notice(Notice),
    /// Something went wrong, and the engine goes on.
    Warning(Notice),
    /// A tool call began. Several may run at once.
    CallStarted {
        /// Unique among the calls that are running.
        call_id: String,
        /// The tool's name, after that of the delegate that calls it.
        tool: String,
    },
    /// A tool's server says how far a call has come.
    CallProgress {
        /// As in [`Event::CallStarted`].
        call_id: String,
        /// In a unit of the server's choice.
        done: f64,
        /// In the same unit.
        total: Option<f64>,
        /// What it is doing.
        message: Option<String>,
    },
    /// A tool call ended, or was not run.
    CallEnded {
        /// As in [`Event::CallStarted`].
        call_id: String,
        /// As in [`Event::CallStarted`].
        tool: String,
        /// Whether the result reports a failure.
        failed: bool,
        /// How it ended.
        outcome: CallOutcome,
        /// What the model is told.
        result: String,
    },
    /// Others have written in the session since this chat's last turn. The model sees that too.
    Added {
        /// What they said, and were answered.
        messages: Vec<Entry>,
    },
    /// The model has saved a memory.
    Remembered {
        /// The memory's id.
        id: String,
        /// What it says.
        text: String,
    },
    /// The last event of every turn. All that could be stored has been.
    Finished {
        /// What the turn also returns.
        outcome: Outcome,
    },
}

impl Event {
    pub(crate) fn waiting(reason: &str) -> Self {
        Self::Waiting { reason: reason.to_owned() }
    }

    pub(crate) fn notice(notice: impl Into<Notice>) -> Self {
        Self::Notice(notice.into())
    }

    pub(crate) fn warning(notice: impl Into<Notice>) -> Self {
        Self::Warning(notice.into())
    }

    /// What a front end sees of a model's event, if anything.
    pub(crate) fn from_model(event: chatbot_models::ModelEvent) -> Option<Self> {
        use chatbot_models::ModelEvent;
        match event {
            ModelEvent::Text(text) => Some(Self::Text { text }),
            ModelEvent::Reasoning(text) => Some(Self::Reasoning { text }),
            ModelEvent::Progress { doing, percent } => Some(Self::Progress { doing, percent }),
            ModelEvent::Warning(text) => Some(Self::warning(text)),
            ModelEvent::Searched(search) => Some(Self::Searched { search }),
            ModelEvent::LeftOut(field) => Some(Self::LeftOut { field }),
            ModelEvent::ToolCall(_)
            | ModelEvent::ProviderFields(_)
            | ModelEvent::Usage(_)
            | ModelEvent::UsageDetails(_)
            | ModelEvent::Citation(_)
            | ModelEvent::Stopped(_) => None,
        }
    }
}

/// What came of a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The text of all of the turn's replies, also if it then failed or was cancelled.
    pub reply: String,
    /// The pages that those replies draw on.
    pub citations: Vec<Citation>,
    /// What the turn took, with its delegates and summaries.
    pub usage: Spending,
    /// The provider's reason, if it cut the last reply short.
    pub cut_reason: Option<String>,
    /// The calls to the tools of an [`Exchange`](crate::Exchange), which its caller must now run.
    pub calls: Vec<ToolCall>,
    /// How the turn ended.
    pub ending: Ending,
    /// Where the words are that the store did not take. It is `None` if all were stored.
    pub unstored: Option<Unstored>,
}

/// How a turn ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    /// The model gave its answer.
    #[default]
    Answered,
    /// The model called `end_session`.
    SessionEnded,
    /// The caller cancelled it. What had come is stored, marked as incomplete.
    Cancelled,
    /// It could not go on.
    Failed(Error),
}

/// What became of messages that the store did not take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Unstored {
    /// The chat holds them, and sends them again with the next turn or retry.
    Queued,
    /// Their text is in this file.
    InFile(PathBuf),
    /// No file could be written either. This is their text, and the only copy of it.
    Text(String),
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn events_cross_json_and_come_back_equal() {
        let ending = Ending::Failed(Error::cancelled());
        let outcome = Outcome { reply: "Half".into(), ending, ..Outcome::default() };
        let started = Event::CallStarted { call_id: "c".into(), tool: "sky".into() };
        assert_eq!(json!(started), json!({"type": "callStarted", "callId": "c", "tool": "sky"}));

        let warning = Event::warning(Notice::new("cut", session_core::Advice::ContinueReply));
        for event in [started, warning, Event::ReplyEnded {}, Event::Finished { outcome }] {
            assert_eq!(serde_json::from_value::<Event>(json!(event)).unwrap(), event);
        }
    }
}
