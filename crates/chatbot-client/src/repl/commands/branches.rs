//! Moving between a story's forks, and between the replies to one message.

use super::action::{Action, parse_number};
use crate::repl::state::Repl;
use anyhow::{Context, Result};
use session_core::text;

const REPLY_CHARS: usize = 200;

pub async fn branches(repl: &mut Repl, number: &str) -> Result<Action> {
    let family = repl.chat.branches().await?;
    if !number.is_empty() {
        let id = numbered(&family, number, "/branches")?.session.info.session_id;
        let chat = repl.chat.open_another(id).await?;
        repl.switch_to(chat).await?;
        return Ok(Action::Nothing);
    }
    for (number, branch) in (1..).zip(&family) {
        let is_this = branch.session.info.session_id == repl.chat.id();
        repl.screen.print_branch(&label(number, is_this), branch);
    }
    repl.screen.notice("/branches N switches to one, and /fork makes another.");
    Ok(Action::Nothing)
}

pub async fn replies(repl: &mut Repl, number: &str) -> Result<Action> {
    let all = repl.chat.alternatives().await?;
    if !number.is_empty() {
        let chosen = numbered(&all, number, "/replies")?;
        repl.chat.choose(chosen).await?;
        repl.screen
            .notice(&format!("The reply is now: {}", text::one_line(&chosen.text, REPLY_CHARS)));
        return Ok(Action::Nothing);
    }
    for (number, reply) in (1..).zip(&all) {
        let start = text::one_line(&reply.text, REPLY_CHARS);
        repl.screen.say(&format!("{}  {start}", label(number, reply.is_chosen)));
    }
    repl.screen.notice("/replies N chooses one, and /retry asks for another.");
    Ok(Action::Nothing)
}

fn label(number: usize, is_current: bool) -> String {
    format!("{} {number}", if is_current { '*' } else { ' ' })
}

fn numbered<'a, T>(all: &'a [T], number: &str, command: &str) -> Result<&'a T> {
    let place = parse_number(number, &format!("{command} N"))?.checked_sub(1);
    let found = place.and_then(|place| all.get(usize::try_from(place).ok()?));
    found.with_context(|| format!("there is no number {number}; {command} lists them"))
}
