//! The engine's advice, for someone who has the page or the API, and no terminal.

use chatbot_engine::{Advice, Notice};

/// A notice or an error, with its way out if one can be taken from here.
pub(crate) fn word(notice: impl Into<Notice>) -> String {
    notice.into().worded(clause_for)
}

fn clause_for(advice: &Advice) -> Option<String> {
    let clause = match advice {
        Advice::RaiseMaxCalls => "\"maxCalls\" in the server's config.json raises the limit",
        Advice::RaiseMaxTime => "\"maxTime\" in the server's config.json raises the limit",
        Advice::RaiseMaxTokens => "try again, or allow a longer reply",
        Advice::RaiseTimeout => "try again, or choose a quicker model",
        Advice::SetWindow => "\"contextTokens\" in the server's config.json sets the window",
        Advice::ChooseModel => "you can go on with another model",
        Advice::ReturnToModel { label } => &format!("choosing {label} keeps it there"),
        Advice::ChooseAgent => "restore it, or choose another agent",
        Advice::ContinueReply => "ask the model to go on with it",
        Advice::DropNotes => "remove some of them",
        Advice::LogIn { server } => {
            &format!("whoever runs this server does that with `chatbot-client mcp login {server}`")
        }
        Advice::ApproveInAdvance => "\"autoApprove\" in the server's config.json allows it",
        Advice::TrustEndpoint => "to trust it, move OPENAI_BASE_URL to the home's .env",
        Advice::RestoreErased => "`chatbot-client import --restore` brings back what you erased",
        Advice::UseProjectsModel { label } => &format!("choose {label}"),
        Advice::ListProjects
        | Advice::SetUpModel
        | Advice::ListPrompts
        | Advice::ListServers
        | Advice::WithdrawApproval { .. }
        | Advice::StopWaiting
        | Advice::FinishIndexing
        | Advice::FinishEmbedding => return None,
    };
    Some(clause.to_owned())
}
