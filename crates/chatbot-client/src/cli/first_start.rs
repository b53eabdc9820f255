//! The question of the first interactive chat: whether to remember the user.

use super::app::App;
use crate::screen::{Choice, advice};
use chatbot_engine::{Chat, Embedding, MemoryQuestion, Recall};

const DECLINED: &str = "Each chat stands alone. To change that, use --recall all or /recall all.";
const DECLINED_AGAIN: &str =
    "Saved \"learn\": \"off\". Recall goes on as before, and nothing is downloaded.";

/// Returns a line that the user typed in place of an answer, and so meant for the chat.
pub(super) async fn ask(app: &App, chat: &mut Chat, question: MemoryQuestion) -> Option<String> {
    let (screen, engine) = (&app.screen, chat.engine().clone());
    screen.tell(&engine.memory_terms(chat.transcripts()).join("\n\n"));

    let saved = match screen.choose(question.text()).await {
        Choice::Yes => accept(app, chat).await,
        Choice::No => {
            let words = if question == MemoryQuestion::First { DECLINED } else { DECLINED_AGAIN };
            engine.decline_memory().map(|()| screen.notice(words))
        }
        Choice::Other(line) => return Some(line),
        Choice::None => Ok(()),
    };
    if let Err(error) = saved {
        screen.warn(&advice::word(&error));
    }
    None
}

async fn accept(app: &App, chat: &mut Chat) -> Result<(), chatbot_engine::Error> {
    chat.set_recall(Recall::All);
    let path = chat.engine().accept_memory()?;
    app.screen.notice(&format!("Saved \"recall\": \"all\" in {}.", path.display()));

    chat.engine().set_up_meaning(chat.transcripts(), Embedding::Later).await
}
