//! `/project` and `/private`.

use super::action::Action;
use crate::{
    repl::state::Repl,
    screen::projects::{name_of, now_in},
};
use anyhow::{Result, bail};
use chatbot_engine::Recall;

const PRIVATE: &str =
    "This chat is private: no model is given it in another chat. /private off changes that.";
const NOT_PRIVATE: &str =
    "This chat is not private: other chats of its project may recall it. /private on changes that.";

pub async fn project(repl: &mut Repl, typed: &str) -> Result<Action> {
    let transcripts = repl.chat.transcripts().clone();
    if typed.is_empty() {
        let project = transcripts.place_of(repl.chat.id()).await?.project;
        repl.screen.say(&format!("This chat is in {}. /project NAME moves it.", name_of(&project)));
        repl.screen.list_projects(&transcripts.projects().await?);
        return Ok(Action::Nothing);
    }
    repl.chat.move_to(&transcripts.project_typed(typed).await?).await?;
    repl.screen.notice(&now_in(repl.chat.project()));
    if repl.chat.project().model.is_some() {
        repl.screen.notice(&format!("Its model is {}.", repl.chat.model().label()));
    }
    Ok(Action::Nothing)
}

pub async fn private(repl: &mut Repl, switch: &str) -> Result<Action> {
    match switch {
        "" => {}
        "on" | "off" => repl.chat.set_private(switch == "on").await?,
        _ => bail!("use /private on, or /private off"),
    }
    let is_private = repl.chat.transcripts().place_of(repl.chat.id()).await?.private;
    repl.screen.say(if is_private { PRIVATE } else { NOT_PRIVATE });
    if !is_private && repl.chat.recall() == Recall::Off {
        repl.screen.notice("Its next turn under /recall off makes it private.");
    }
    Ok(Action::Nothing)
}
