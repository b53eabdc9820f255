//! The libraries' advice, in the terminal's flags and commands.

use chatbot_engine::{Advice, Error, Notice};

/// A notice or an error of the engine's, with its way out.
pub fn word(notice: impl Into<Notice>) -> String {
    notice.into().worded(|advice| Some(clause_for(advice)))
}

/// An error with all of its causes, and the way out of the innermost.
pub fn explain(error: &anyhow::Error) -> String {
    let of_server = error.downcast_ref::<mcp_manager::Error>().cloned().map(Error::from);
    let advice = error.downcast_ref().or(of_server.as_ref()).and_then(Error::advice);
    word(Notice::new(format!("{error:#}"), advice.cloned()))
}

fn clause_for(advice: &Advice) -> String {
    let clause = match advice {
        Advice::RaiseMaxCalls => "--max-calls, or \"maxCalls\" in config.json, raises the limit",
        Advice::RaiseMaxTime => "--max-time, or \"maxTime\" in config.json, raises the limit",
        Advice::RaiseMaxTokens => "try again, or raise --max-tokens if it is set",
        Advice::RaiseTimeout => "for a slow model, raise --timeout",
        Advice::SetWindow => "set --context-tokens",
        Advice::SetUpModel => {
            "name a provider, as in -m ollama:qwen3; or use the built-in model with --local"
        }
        Advice::ChooseModel => {
            "`chatbot-client models` lists the others, and -m NAME or /model NAME goes on with one"
        }
        Advice::ReturnToModel { label } => &format!("-m {label} keeps it there"),
        Advice::ChooseAgent => "restore it, or choose one with --agent",
        Advice::ContinueReply => "/continue goes on with it",
        Advice::DropNotes => "drop some with /notes",
        Advice::ListPrompts => "/prompts lists them",
        Advice::ListServers => "`chatbot-client mcp health` names them",
        Advice::LogIn { server } => &format!("`chatbot-client mcp login {server}` does that"),
        Advice::ApproveInAdvance => "use a terminal, --yes or autoApprove",
        Advice::SetKey { variable } => &format!("set {variable}"),
        Advice::CheckKey { variable } => &format!("check the API key in {variable}"),
        Advice::WithdrawApproval { server, tool } => {
            &format!("`chatbot-client mcp disallow {server} {tool}` withdraws it")
        }
        Advice::TrustEndpoint => {
            "to trust it, pass --yes or --base-url, or move OPENAI_BASE_URL to the home's .env"
        }
        Advice::StopWaiting => "Ctrl-C gives up, and keeps what you wrote",
        Advice::FinishIndexing => "any `chatbot-client search` finishes it",
        Advice::FinishEmbedding => "`chatbot-client memory embeddings` finishes it",
        Advice::UseProjectsModel { label } => {
            &format!("-m {label} or /model {label} uses its own, and --yes allows another")
        }
        Advice::ListProjects => {
            "`chatbot-client project` lists them, and `project add NAME` makes one"
        }
        Advice::AddSearchServer => {
            "an MCP server can search for it, as \"Web search\" in docs/models.md shows"
        }
        Advice::SetUpTranscription => {
            "`chatbot-client config set transcription PROVIDER:MODEL` names a model for it, such as \
             openai:gpt-transcribe or groq:whisper-large-v3-turbo"
        }
        Advice::RestoreErased => "`import --restore` brings back what you erased",
    };
    clause.to_owned()
}
