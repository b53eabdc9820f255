//! The model, its settings, and what it has cost.

use super::{Flow, Repl};
use anyhow::{Context, Result, anyhow, bail};
use session_core::Usage;

pub async fn model(repl: &mut Repl<'_>, label: &str) -> Result<Flow> {
    // `groq:` alone asks what that provider has.
    let lists = label.is_empty() || label.ends_with(':');
    let model =
        if label.is_empty() { repl.chat.model.clone() } else { repl.engine.model(label)? };
    if lists {
        repl.screen.say(&format!(
            "The model is {}. {} has:",
            repl.chat.model.label(),
            model.address()
        ));
        model
            .provider_models()
            .await?
            .iter()
            .for_each(|name| repl.screen.say(&format!("  {name}")));
    } else {
        repl.chat.model = model;
        repl.screen.notice(&format!("The model is now {label}."));
    }
    Ok(Flow::Stay)
}

pub async fn set(repl: &mut Repl<'_>, setting: &str) -> Result<Flow> {
    let sampling = &mut repl.chat.sampling;
    let (name, value) = setting.split_once([' ', '=']).unwrap_or((setting, ""));
    let value = Some(value.trim()).filter(|value| !matches!(*value, "" | "default"));
    match name.replace(['-', '_'], "").to_lowercase().as_str() {
        "" => {}
        "temperature" => {
            sampling.temperature = value
                .map(crate::cli::parse_temperature)
                .transpose()
                .map_err(|cause| anyhow!(cause))?
        }
        "maxtokens" => {
            sampling.max_tokens = value
                .map(str::parse)
                .transpose()
                .context("max-tokens is a whole number, 1 or more")?
        }
        "reasoningeffort" => sampling.reasoning_effort = value.map(str::to_owned),
        _ => {
            bail!("use /set temperature, max-tokens or reasoning-effort, with a value or `default`")
        }
    }
    let values = [
        sampling.temperature.map(|value| value.to_string()),
        sampling.max_tokens.map(|value| value.to_string()),
        sampling.reasoning_effort.clone(),
    ];
    for (name, value) in ["temperature", "max-tokens", "reasoning-effort"].into_iter().zip(values) {
        repl.screen.list_item(name, value.as_deref().unwrap_or("default"));
    }
    Ok(Flow::Stay)
}

pub async fn usage(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    let entries = repl.engine.history.read_rest(repl.chat.id(), 0).await?;
    let (mut total, mut last) = (Usage::default(), Usage::default());
    for usage in entries.iter().filter_map(|entry| entry.message.usage) {
        total += usage;
        last = usage;
    }
    for (what, usage) in [("Last reply", last), ("This session", total)] {
        repl.screen.say(&format!(
            "{what}: {} tokens in, {} out",
            usage.prompt_tokens, usage.completion_tokens
        ));
    }
    repl.chat.model.ask_for_window().await;
    let used = repl.engine.plan(&mut repl.chat).await?.0.fit(None, false).tokens as f64
        * repl.chat.model.token_ratio();
    let chatbot_models::Window { tokens: window, source, .. } = repl.chat.model.window();
    repl.screen.say(&format!(
        "Context: about {used:.0} of {window} tokens ({source}), {:.0}% full",
        100.0 * used / window as f64
    ));
    Ok(Flow::Stay)
}
