//! Gets one reply from the model, and stores however much of it came.

use super::{arriving::ArrivingReply, controls::TurnControls};
use crate::{
    chat::{Chat, Program},
    context::FittedPrompt,
    error::Result,
    event::{Event, Outcome},
    notice::Notice,
    reply_schema::ReplySchema,
    spending::{self, Spending},
};
use chatbot_models::{ModelEvent, Reply, ReplyEnding, Request, Retries};
use session_core::Advice;

pub(super) async fn ask_model(
    chat: &Chat,
    fitted: &FittedPrompt,
    retries: Retries,
    arriving: &ArrivingReply,
    controls: &TurnControls,
) -> Reply {
    let account = &controls.account;
    let mut request = Request::new(&fitted.prompt, &chat.sampling);
    request.estimated_tokens = fitted.tokens;
    request.retries = retries;
    request.schema = chat.schema().map(ReplySchema::json);
    request.web_search =
        chat.searches_web() && !chat.program.as_ref().is_some_and(Program::rules_out_search);
    request.call_budget = Some(&account.call_budget);
    request.demands = chat.program.as_ref().map(|program| &program.demands);

    show(chat, Event::waiting(chat.model.label()), controls);
    let mut on_event = |event| {
        if let ModelEvent::Text(text) = &event {
            arriving.push(text);
        }
        if let Some(event) = Event::from_model(event) {
            show(chat, event, controls);
        }
    };
    let downloading = chat.model.needs_download().then(|| account.call_budget.pause());
    let mut reply =
        arriving.saving(chat.model.complete(&request, &mut on_event, &controls.cancel)).await;
    drop(downloading);
    show(chat, Event::ReplyEnded {}, controls);

    // Its provider may have only now refused the tool.
    if let Some(warning) = chat.lack_of_search() {
        chat.setup.warn_once(&*controls.frontend, warning);
    }

    // What an image or a search costs says nothing about text.
    let has_images = fitted.prompt.messages.iter().any(|message| !message.images.is_empty());
    // The built-in model also counts the prompt in which it chose a tool.
    let has_choice = chat.model.is_built_in() && !fitted.prompt.tools.is_empty();
    if !has_images
        && !request.web_search
        && !has_choice
        && let Some(usage) = reply.usage
    {
        chat.model.calibrate(fitted.tokens, usage.prompt_tokens);
    }
    reply.usage_details = spending::details_of(&reply, &chat.model, fitted.tokens);
    account.add(Spending::of(reply.usage, &reply.usage_details));

    if !reply.citations.is_empty() {
        show(chat, Event::Cited { citations: reply.citations.clone() }, controls);
    }
    if let Some(reason) = &reply.cut_reason {
        let text = format!("the provider stopped the reply early ({reason})");
        let advice = (!reason.starts_with("refusal")).then_some(Advice::ContinueReply);
        controls.show(Event::Warning(Notice::new(text, advice)));
    }
    reply
}

/// A delegate's words are for its parent, not for the user. Its warnings and searches are for both. A reply that
/// must fit a schema is not shown before it has been checked.
fn show(chat: &Chat, event: Event, controls: &TurnControls) {
    let is_shown = match event {
        Event::Warning(_) | Event::Searched { .. } => true,
        Event::Text { .. } if chat.schema().is_some() => false,
        _ => !chat.is_delegate(),
    };
    if is_shown {
        controls.show(event);
    }
}

pub(super) fn has_text(reply: &Reply) -> bool {
    !reply.text.trim().is_empty()
}

pub(super) fn add_to_outcome(reply: &Reply, outcome: &mut Outcome) {
    outcome.cut_reason.clone_from(&reply.cut_reason);
    outcome.citations.extend_from_slice(&reply.citations);
    if has_text(reply) {
        if !outcome.reply.is_empty() {
            outcome.reply += "\n\n";
        }
        outcome.reply += &reply.text;
    }
}

pub(super) async fn store(chat: &mut Chat, reply: &Reply, arriving: ArrivingReply) -> Result<()> {
    if !has_text(reply) && reply.tool_calls.is_empty() {
        arriving.discard();
        return Ok(());
    }
    let is_finished = matches!(reply.ending, ReplyEnding::Finished);
    chat.has_seen_outside_text |= !reply.citations.is_empty() || !reply.searches.is_empty();

    let mut message = arriving.blank();
    message.content.clone_from(&reply.text);
    message.tool_calls.clone_from(&reply.tool_calls);
    message.provider_fields = reply.provider_fields.clone().map(Box::new);
    message.citations.clone_from(&reply.citations);
    message.searches.clone_from(&reply.searches);
    message.outside = chat.has_seen_outside_text;
    message.incomplete = !is_finished || reply.cut_reason.is_some();
    if reply.tool_calls.is_empty() {
        message.record_recall(&chat.recalled);
    }
    spending::charge(&mut message, reply.usage, &reply.usage_details);
    arriving.store(chat, message).await
}
