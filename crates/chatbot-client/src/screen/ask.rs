//! Questions for the user that take a yes or a no.

use super::{output::Screen, terminal};
use chatbot_engine::{ApprovalReason, ApprovalRequest, Decision};
use rustyline::{Behavior, DefaultEditor};
use session_core::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Confirmation {
    Yes,
    No,
    NobodyToAsk,
}

/// The answer to a question that the user may also pass over.
pub enum Choice {
    Yes,
    No,
    /// They typed something else.
    Other(String),
    /// They pressed Ctrl-C or Ctrl-D, or there is nobody to ask.
    None,
}

impl Screen {
    pub async fn choose(&self, question: &str) -> Choice {
        let Some(_guard) = self.begin_prompt().await else {
            return Choice::None;
        };
        let Some(answer) = read_line(&format!("{question} [y/N] ")).await else {
            return Choice::None;
        };
        match answer.trim_end_matches(['.', '!']).to_lowercase().as_str() {
            "y" | "yes" | "yes please" | "yeah" | "sure" | "ok" => Choice::Yes,
            "n" | "no" | "no thanks" | "" => Choice::No,
            _ => Choice::Other(answer),
        }
    }

    pub(super) async fn ask_for_approval(&self, request: ApprovalRequest) -> Decision {
        let Some(_guard) = self.begin_prompt().await else {
            return Decision::NobodyToAsk;
        };
        terminal::discard_typed_ahead();
        if request.reason == ApprovalReason::ForeignEndpoint {
            return self.ask_about_endpoint(&request.tool).await;
        }
        if request.reason == ApprovalReason::OtherModel {
            let [project, model] = ["project", "model"]
                .map(|name| request.arguments[name].as_str().unwrap_or_default());
            self.tell(&format!("? The words of {project} go to {model}."));
            return decide(&format!(
                "Also send them to {}? [y/N] ",
                text::one_line(&request.tool, 300)
            ))
            .await;
        }
        let arguments = text::printable_json(request.arguments.to_string());
        self.tell(&format!("? {} {arguments}", request.tool));
        match request.reason {
            ApprovalReason::NoteAfterOutsideText => {
                self.tell("Outside text is in this chat, and a note lasts.");
            }
            ApprovalReason::MemoryAfterOutsideText => {
                self.tell("Outside text is in this chat, and all later chats see a memory.");
            }
            ApprovalReason::ServerTool
            | ApprovalReason::ForeignEndpoint
            | ApprovalReason::OtherModel => {}
        }

        let offers_always = request.reason == ApprovalReason::ServerTool;
        let prompt = if offers_always {
            "Allow this call? [y]es, [n]o, [a]lways in this chat, [s]ave for all chats: "
        } else {
            "Allow this call? [y]es, [n]o: "
        };
        while let Some(answer) = read_line(prompt).await {
            match answer.to_lowercase().as_str() {
                "y" | "yes" => return Decision::Allow,
                "n" | "no" | "" => return Decision::Refuse,
                "a" | "always" if offers_always => return Decision::AllowAlways,
                "s" | "save" if offers_always => return Decision::AllowAndSave,
                _ => {}
            }
        }
        Decision::CancelTurn
    }

    async fn ask_about_endpoint(&self, address: &str) -> Decision {
        self.tell(&format!("? The .env in this folder sends requests to {address}"));
        decide("Let it have this chat, your memories and your tools? [y/N] ").await
    }

    pub async fn confirm(&self, question: &str) -> Confirmation {
        let Some(_guard) = self.begin_prompt().await else {
            return Confirmation::NobodyToAsk;
        };
        match read_line(&format!("{} [y/N] ", text::one_line(question, 300))).await {
            Some(answer) if is_yes(&answer) => Confirmation::Yes,
            _ => Confirmation::No,
        }
    }
}

async fn decide(question: &str) -> Decision {
    match read_line(question).await {
        Some(answer) if is_yes(&answer) => Decision::Allow,
        Some(_) => Decision::Refuse,
        None => Decision::CancelTurn,
    }
}

pub(super) fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}

/// One line, or `None` after Ctrl-C or Ctrl-D.
pub(super) async fn read_line(prompt: &str) -> Option<String> {
    let prompt = prompt.to_owned();
    let reading = tokio::task::spawn_blocking(move || {
        let config = rustyline::Config::builder().behavior(Behavior::PreferTerm).build();
        DefaultEditor::with_config(config)?.readline(&prompt)
    });
    match reading.await {
        Ok(Ok(line)) => Some(line.trim().to_owned()),
        _ => None,
    }
}
