//! Notes, search, recall, compaction and forgetting.

use super::{Flow, Repl, number};
use crate::{config::Recall, repl::input, screen::listing};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use serde_json::json;
use session_core::{Message, limits::QUERY_BYTES, text};

pub async fn note(repl: &mut Repl<'_>, note: &str) -> Result<Flow> {
    ensure!(!note.is_empty(), "give the note: /note TEXT");
    repl.add_note(note).await?;
    repl.screen.notice("Noted.");
    Ok(Flow::Stay)
}

pub async fn notes(repl: &mut Repl<'_>, action: &str) -> Result<Flow> {
    repl.chat.sync().await?;
    let notes = &repl.chat.view.notes;
    if action.is_empty() {
        (1..).zip(notes).for_each(|(place, note)| {
            repl.screen.say(&format!("{place}. {}", note.message.content))
        });
        repl.screen.notice(if notes.is_empty() {
            "There are no notes. Add one with /note TEXT."
        } else {
            "Drop one with /notes drop N."
        });
        return Ok(Flow::Stay);
    }
    let place = match action.split_once(' ') {
        Some(("drop" | "rm" | "remove" | "delete", place)) => {
            number(place.trim(), "/notes drop N")?
        }
        _ => bail!("use /notes, or /notes drop N"),
    };
    let note = notes
        .get((place as usize).wrapping_sub(1))
        .with_context(|| format!("there is no note {place}; /notes lists them"))?;
    repl.chat.store([Message::retraction(vec![note.key().into_owned()])]).await?;
    repl.screen.notice("Dropped.");
    Ok(Flow::Stay)
}

pub async fn search(repl: &mut Repl<'_>, query: &str) -> Result<Flow> {
    ensure!(!query.is_empty(), "give some words: /search WORDS");
    repl.screen.list_hits(&repl.engine.history.search(json!({"query": query})).await?, true);
    Ok(Flow::Stay)
}

pub async fn recall(repl: &mut Repl<'_>, scope: &str) -> Result<Flow> {
    if !scope.is_empty() {
        repl.chat.recall = Recall::from_str(scope, true)
            .map_err(|_| anyhow!("use /recall off, session or all"))?;
    }
    repl.screen.say(describe(repl.chat.recall));
    Ok(Flow::Stay)
}

fn describe(recall: Recall) -> &'static str {
    match recall {
        Recall::Off => "Recall is off: nothing is quoted, and the model cannot search.",
        Recall::Session => "Recall draws on this session.",
        Recall::All => "Recall draws on all of your sessions.",
    }
}

pub async fn context(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    repl.chat.model.ask_for_window().await;
    let (plan, _) = repl.engine.plan(&mut repl.chat).await?;
    let (chat, screen) = (&repl.chat, &repl.screen);
    let chatbot_models::Window { tokens: window, source, .. } = chat.model.window();
    let (tool_tokens, system_tokens, turn_tokens, room) =
        (plan.tool_tokens, plan.system_tokens, plan.turn_tokens(), plan.room);
    let fitted = plan.fit(None, false);
    screen.say(&format!("Window: {window} tokens ({source}). The figures below are estimates."));
    screen.say(&format!("\nSystem message, {system_tokens} tokens. It holds the notes, which are always sent, and the summary:"));
    fitted.prompt.system.lines().for_each(|line| screen.say(&format!("  | {line}")));
    screen.say(&format!(
        "\nTools: {}, {tool_tokens} tokens. /tools lists them.",
        fitted.prompt.tools.len()
    ));
    screen.say(&format!("\nRecent messages: {} from #{} on, {turn_tokens} tokens. Past {room}, older ones are summarised.", fitted.prompt.messages.len(), fitted.first_index));
    let recent = &fitted.prompt.messages[fitted.prompt.messages.len().saturating_sub(6)..];
    recent.iter().for_each(|message| {
        screen.say(&format!(
            "  | {}: {}",
            message.role.as_str(),
            text::one_line(
                message.tool_calls.first().map_or(&message.content, |call| &call.name),
                64
            )
        ))
    });
    screen.say(&format!(
        "\n{} Quoted for your last message: {}.",
        describe(chat.recall),
        chat.recalled.hits.len()
    ));
    for hit in &chat.recalled.hits {
        screen.say(&format!(
            "  | #{}, with {:.0}% of its words: {}",
            hit.index,
            hit.coverage * 100.0,
            text::one_line(&hit.snippet, 200)
        ));
    }
    Ok(Flow::Stay)
}

pub async fn compact(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    let (plan, _) = repl.engine.plan(&mut repl.chat).await?;
    if !repl.engine.compact(&mut repl.chat, &plan, 0, &repl.signals.shutdown).await? {
        repl.screen.notice("There is nothing to fold: the last turn always stays.");
    }
    Ok(Flow::Stay)
}

pub async fn forget(repl: &mut Repl<'_>, index: &str) -> Result<Flow> {
    let index = number(index, "/forget N, as /history shows it")?;
    let (history, id) = (&repl.engine.history, repl.chat.id());
    let entry =
        history.read(id, index, Some(1)).await?.messages.pop().with_context(|| {
            format!("there is no message #{index}; /history shows their numbers")
        })?;
    let words = entry.message.content;
    if !repl.engine.choices.approves_all
        && repl.screen.confirm(&format!("Erase \"{}\" for good?", text::one_line(&words, 50))).await
            == Some(false)
    {
        return Ok(Flow::Stay);
    }
    history.call("forget_message", json!({"sessionId": id, "index": index})).await?;
    repl.chat.recalled = Default::default();
    match &mut repl.input {
        Some(input) => input.forget(&words),
        None => input::forget_in_file(&repl.history_path, &words),
    }
    .context("the message is erased, but the input history could not be rewritten")?;
    repl.screen.notice(&format!("Message #{index} is erased, with the summaries that covered it."));
    if !words.trim().is_empty() {
        let mut echoes = history.search(json!({"query": text::head(&words, QUERY_BYTES)})).await?;
        echoes.retain(|hit| hit.coverage >= 0.5);
        for hit in echoes {
            repl.screen.warn(&format!(
                "message #{0} of \"{1}\" has the same words; to erase it too, /resume {2} and /forget {0}", hit.index, hit.title, listing::short_id(hit.session_id)
            ));
        }
    }
    Ok(Flow::Stay)
}
