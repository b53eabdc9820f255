//! Gets one reply from the model, and stores however much of it came.

use super::controls::TurnControls;
use crate::{
    chat::Chat,
    context::FittedPrompt,
    error::Result,
    event::{Event, Outcome},
};
use chatbot_models::{Reply, ReplyEnding, Request, Retries};
use session_core::{Message, Role};

pub(super) async fn ask_model(
    chat: &Chat,
    fitted: &FittedPrompt,
    retries: Retries,
    controls: &TurnControls,
) -> Reply {
    let mut request = Request::new(&fitted.prompt, &chat.sampling);
    request.estimated_tokens = fitted.tokens;
    request.retries = retries;

    show_unless_delegated(chat, Event::waiting(chat.model.label()), controls);
    let mut on_event = |event| {
        if let Some(event) = Event::from_model(event) {
            show_unless_delegated(chat, event, controls);
        }
    };
    let reply = chat.model.complete(&request, &mut on_event, &controls.cancel).await;
    show_unless_delegated(chat, Event::ReplyEnded {}, controls);

    // What an image costs says nothing about text.
    let has_images = fitted.prompt.messages.iter().any(|message| !message.images.is_empty());
    if !has_images && let Some(usage) = reply.usage {
        chat.model.calibrate(fitted.tokens, usage.prompt_tokens);
    }
    if let Some(reason) = &reply.cut_reason {
        controls.show(Event::warning(format!("the provider stopped the reply early ({reason})")));
    }
    reply
}

/// A delegate's words are for its parent, not for the user. Its warnings are for both.
fn show_unless_delegated(chat: &Chat, event: Event, controls: &TurnControls) {
    if !chat.is_delegate() || matches!(event, Event::Warning { .. }) {
        controls.show(event);
    }
}

pub(super) fn has_text(reply: &Reply) -> bool {
    !reply.text.trim().is_empty()
}

pub(super) fn add_to_outcome(reply: &Reply, outcome: &mut Outcome) {
    if let Some(usage) = reply.usage {
        *outcome.usage.get_or_insert_default() += usage;
    }
    if has_text(reply) {
        if !outcome.reply.is_empty() {
            outcome.reply += "\n\n";
        }
        outcome.reply += &reply.text;
    }
}

pub(super) async fn store(chat: &mut Chat, reply: &Reply) -> Result<()> {
    if !has_text(reply) && reply.tool_calls.is_empty() {
        return Ok(());
    }
    let is_finished = matches!(reply.ending, ReplyEnding::Finished);

    let mut message = Message::bare(Role::Assistant, &reply.text);
    if !reply.tool_calls.is_empty() {
        message.tool_calls.clone_from(&reply.tool_calls);
        message.provider_fields = reply.provider_fields.clone().map(Box::new);
    }
    // It may repeat that text, in this chat after a resume or quoted in another.
    message.outside = chat.has_seen_outside_text;
    message.incomplete = !is_finished || reply.cut_reason.is_some();
    message.model = Some(chat.model.label().to_owned());
    message.usage = reply.usage;
    chat.view.store(message).await
}
