//! The model and its settings: `/model`, `/set` and `/web`.

use super::action::Action;
use crate::{choices::parse_temperature, repl::state::Repl, screen::advice};
use anyhow::{Context, Result, anyhow, bail};
use chatbot_engine::Sampling;

const WEB_IS_ON: &str =
    "Web search is on. The model writes the searches, from anything that it sees in this chat.";

pub async fn model(repl: &mut Repl, label: &str) -> Result<Action> {
    let model = match label {
        "" => repl.chat.model().clone(),
        label => repl.chat.engine().model(label)?,
    };
    // `groq:` alone asks what that provider has.
    if !label.is_empty() && !label.ends_with(':') {
        repl.chat.set_model(model);
        repl.screen.notice(&format!("The model is now {label}."));
        return Ok(Action::Nothing);
    }

    let current = repl.chat.model().label();
    repl.screen.say(&format!("The model is {current}. {} has:", model.address()));
    repl.screen.list_models(&model.provider_models().await?);
    Ok(Action::Nothing)
}

pub async fn set(repl: &mut Repl, words: &str) -> Result<Action> {
    let (name, value) = words.split_once([' ', '=']).unwrap_or((words, ""));
    let value = match value.trim() {
        "" | "default" => None,
        value => Some(value),
    };
    let mut sampling = repl.chat.sampling().clone();
    change(&mut sampling, name, value)?;

    repl.screen.list_item("temperature", &shown(sampling.temperature));
    repl.screen.list_item("max-tokens", &shown(sampling.max_tokens));
    repl.screen.list_item("reasoning-effort", &shown(sampling.reasoning_effort.as_ref()));
    repl.chat.set_sampling(sampling);
    Ok(Action::Nothing)
}

/// With no word, it switches.
pub async fn web(repl: &mut Repl, switch: &str) -> Result<Action> {
    let is_on = match switch {
        "" => !repl.chat.searches_web(),
        "on" | "off" => switch == "on",
        _ => bail!("use /web, /web on or /web off"),
    };
    repl.chat.set_web(is_on);
    match repl.chat.lack_of_search() {
        Some(lack) => repl.screen.warn(&advice::word(lack)),
        None => repl.screen.notice(if is_on { WEB_IS_ON } else { "Web search is off." }),
    }
    Ok(Action::Nothing)
}

/// With no value, the setting goes back to the provider's default.
fn change(sampling: &mut Sampling, name: &str, value: Option<&str>) -> Result<()> {
    match name.replace(['-', '_'], "").to_lowercase().as_str() {
        "" => {}
        "temperature" => {
            let parsed = value.map(parse_temperature).transpose();
            sampling.temperature = parsed.map_err(|cause| anyhow!(cause))?;
        }
        "maxtokens" => {
            let parsed = value.map(str::parse).transpose();
            sampling.max_tokens = parsed.context("max-tokens is a whole number, 1 or more")?;
        }
        "reasoningeffort" => sampling.reasoning_effort = value.map(str::to_owned),
        _ => {
            bail!("use /set temperature, max-tokens or reasoning-effort, with a value or `default`")
        }
    }
    Ok(())
}

fn shown(value: Option<impl ToString>) -> String {
    match value {
        Some(value) => value.to_string(),
        None => "default".to_owned(),
    }
}
