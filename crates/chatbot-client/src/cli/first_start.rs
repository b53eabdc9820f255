//! The questions of the first interactive chat: whether to remember, and whether by meaning too.

use super::{app::App, meaning};
use crate::screen::{Choice, advice};
use anyhow::Result;
use chatbot_engine::Chat;

const REMEMBER: &str = "Should I remember you from one chat to the next?";
const WHAT_THAT_MEANS: &str = "I can remember you, by sending the model what you said in other chats when it \
    matters. Every model that you use gets it, on this machine or at a provider. \
    Projects and private chats stay apart.";
const DECLINED: &str = "Each chat stands alone. To change that, use --recall all or /recall all.";
const BY_MEANING: &str = "Also search by meaning?";
const WHAT_MEANING_TAKES: &str = "Search by meaning finds \"our beagle\" when you ask about your dog. \
    It downloads a model of 91 MB once, and runs on this machine.";

/// Returns a line that the user typed in place of an answer, and so meant for the chat.
pub(super) async fn ask(app: &App, chat: &mut Chat) -> Result<Option<String>> {
    let screen = &app.screen;
    screen.tell(WHAT_THAT_MEANS);
    match screen.choose(REMEMBER).await {
        Choice::Yes => {}
        Choice::No => {
            screen.notice(DECLINED);
            if let Err(error) = chat.engine().decline_recall_of_all() {
                screen.warn(&error.to_string());
            }
            return Ok(None);
        }
        Choice::Other(line) => return Ok(Some(line)),
        Choice::None => return Ok(None),
    }

    match chat.accept_recall_of_all() {
        Ok(path) => screen.notice(&format!("Saved \"recall\": \"all\" in {}.", path.display())),
        Err(error) => screen.warn(&error.to_string()),
    }
    if cfg!(feature = "local") { offer_meaning(app, chat).await } else { Ok(None) }
}

async fn offer_meaning(app: &App, chat: &Chat) -> Result<Option<String>> {
    app.screen.tell(WHAT_MEANING_TAKES);
    match app.screen.choose(BY_MEANING).await {
        Choice::Yes => {
            if let Err(error) = meaning::set_up(app, chat.transcripts(), None).await {
                app.screen.warn(&advice::word(&error));
            }
        }
        Choice::Other(line) => return Ok(Some(line)),
        Choice::No | Choice::None => {
            app.screen.notice("`chatbot-client memory embeddings` turns it on later.");
        }
    }
    Ok(None)
}
