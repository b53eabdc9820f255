//! What the model sees and what it costs: `/recall`, `/context`, `/compact` and `/usage`.

use super::action::Action;
use crate::{
    choices::RecallChoice,
    repl::state::Repl,
    screen::{Screen, advice},
};
use anyhow::{Result, bail};
use chatbot_engine::{ContextReport, Recall, time};
use chatbot_models::Window;
use clap::ValueEnum;
use session_core::text;

const MESSAGES_SHOWN: usize = 6;

pub async fn recall(repl: &mut Repl, scope: &str) -> Result<Action> {
    if !scope.is_empty() {
        let ignores_case = true;
        let Ok(choice) = RecallChoice::from_str(scope, ignores_case) else {
            bail!("use /recall off, session or all");
        };
        repl.chat.set_recall(choice.into());
    }
    repl.screen.say(describe(repl.chat.recall()));
    Ok(Action::Nothing)
}

fn describe(recall: Recall) -> &'static str {
    match recall {
        Recall::Off => "Recall is off: nothing is quoted, and the model cannot search.",
        Recall::Session => "Recall draws on this session.",
        Recall::All => "Recall draws on all of your sessions.",
    }
}

pub async fn context(repl: &mut Repl, _: &str) -> Result<Action> {
    let screen = &*repl.screen;
    let report = repl.chat.context(screen).await?;

    let Window { tokens, source } = report.window;
    let source = advice::word(source);
    screen.say(&format!("Window: {tokens} tokens ({source}). The figures below are estimates."));
    for learnt in repl.chat.model().learned_limits() {
        let until = time::local(learnt.until).strftime("%Y-%m-%d %H:%M");
        screen.say(&format!("Learnt from an error, until {until}: the model {}.", learnt.text));
    }
    show_system_message(screen, &report);
    let tools = report.prompt.tools.len();
    screen.say(&format!("\nTools: {tools}, {} tokens. /tools lists them.", report.tool_tokens));
    show_recent_messages(screen, &report);
    show_quotations(screen, &report, repl.chat.recall());
    Ok(Action::Nothing)
}

fn show_system_message(screen: &Screen, report: &ContextReport) {
    screen.say(&format!(
        "\nSystem message, {} tokens. It holds memories, notes and the summary:",
        report.system_tokens
    ));
    for line in report.prompt.system.lines() {
        screen.say(&format!("  | {line}"));
    }
}

fn show_recent_messages(screen: &Screen, report: &ContextReport) {
    let ContextReport { first_index, message_tokens, message_room, .. } = report;
    let messages = &report.prompt.messages;
    let count = messages.len();
    screen.say(&format!(
        "\nRecent messages: {count} from #{first_index} on, {message_tokens} tokens. \
         Past {message_room}, older ones are summarised."
    ));
    for message in &messages[count.saturating_sub(MESSAGES_SHOWN)..] {
        let gist = message.tool_calls.first().map_or(&message.content, |call| &call.name);
        screen.say(&format!("  | {}: {}", message.role.as_str(), text::one_line(gist, 64)));
    }
}

fn show_quotations(screen: &Screen, report: &ContextReport, recall: Recall) {
    let memories = report.recalled.memories.len();
    let quotations = report.recalled.quotations.len();
    screen.say(&format!(
        "\n{} For your last message, memories: {memories}, quotations: {quotations}.",
        describe(recall)
    ));
    screen.list_recalled(&report.recalled);
}

pub async fn compact(repl: &mut Repl, _: &str) -> Result<Action> {
    let has_folded = repl.chat.compact(&*repl.screen, &repl.signals.shutdown).await?;
    if !has_folded {
        repl.screen.notice("There is nothing to fold: the last turn always stays.");
    }
    Ok(Action::Nothing)
}

pub async fn usage(repl: &mut Repl, _: &str) -> Result<Action> {
    let usage = repl.chat.usage().await?;
    repl.screen.say(&format!("Last reply: {}", usage.last_reply));
    repl.screen.say(&format!("This session: {}", usage.session));

    let report = repl.chat.context(&*repl.screen).await?;
    let used = report.corrected_tokens;
    let Window { tokens, source } = report.window;
    let source = advice::word(source);
    let percent = 100.0 * used as f64 / tokens as f64;
    let line = format!("Context: about {used} of {tokens} tokens ({source}), {percent:.0}% full");
    repl.screen.say(&line);
    Ok(Action::Nothing)
}
