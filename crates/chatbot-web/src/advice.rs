//! The engine's advice, for someone who has the page or the API, and no terminal.

use chatbot_engine::{Advice, Notice};

/// A notice or an error, with its way out if one can be taken from here.
pub(crate) fn word(notice: impl Into<Notice>) -> String {
    notice.into().worded(clause_for)
}

fn clause_for(advice: &Advice) -> Option<String> {
    let clause = match advice {
        Advice::RaiseMaxCalls | Advice::RaiseMaxTime => "send another message to have it go on",
        Advice::RaiseMaxTokens => "try again, or choose another model",
        Advice::RaiseTimeout => "try again, or choose a quicker model",
        Advice::SetWindow => "the window can be set in Settings",
        Advice::SetKey { .. } => "add that provider in Settings",
        Advice::CheckKey { .. } => "the key was refused, so add the provider again in Settings",
        Advice::ChooseModel => "you can go on with another model",
        Advice::ReturnToModel { label } => &format!("choosing {label} keeps it there"),
        Advice::ChooseAgent => "restore it, or choose another agent",
        Advice::ContinueReply => "ask the model to go on with it",
        Advice::DropNotes => "remove some of them",
        Advice::LogIn { server } => &format!("log in to {server} in Settings"),
        Advice::WithdrawApproval { .. } => "you can take that back in Settings",
        Advice::TrustEndpoint => "send it again and allow it, or choose another model",
        Advice::UseProjectsModel { label } => &format!("choose {label}"),
        Advice::AddSearchServer => {
            "choose another model, or add a search server among the tools in Settings"
        }
        Advice::SetUpTranscription => "Settings has a place for that, under Speech",
        Advice::ListProjects
        | Advice::SetUpModel
        | Advice::ListPrompts
        | Advice::ListServers
        | Advice::ApproveInAdvance
        | Advice::RestoreErased
        | Advice::StopWaiting
        | Advice::FinishIndexing
        | Advice::FinishEmbedding => return None,
    };
    Some(clause.to_owned())
}
