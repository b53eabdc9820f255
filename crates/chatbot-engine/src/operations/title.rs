//! A short title for a new chat, from its own model.

use crate::{chat::Chat, context::tokens, error::Result, spending};
use askama::Template;
use chatbot_models::{CancellationToken, Model, Prompt, PromptMessage, Request, Retries, Sampling};
use jiff::Timestamp;
use session_core::{Role, Source, noticing::ReadingCost, text, tools::SuggestTitle, view};
use std::num::NonZeroU32;

/// A first message of up to this many characters is its own title.
const SHORT_MESSAGE_CHARS: usize = 40;
const SENT_BYTES: usize = 1_000;
/// A model that reasons needs room for that.
const REPLY_TOKENS: u32 = 300;
/// In US dollars for a million tokens of output. With the two limits above, a title costs under a cent.
const HIGHEST_PRICE: f64 = 25.0;
const TITLE_CHARS: usize = 60;

#[derive(Template)]
#[template(path = "title.txt")]
struct Instructions;

impl Chat {
    /// Has the model that wrote the first reply name the chat, if nobody has and that costs little. It is
    /// sent only the start of the first message, which it has had before. The work borrows nothing, so the
    /// chat can go on meanwhile.
    pub fn write_title(&self) -> impl Future<Output = Result<()>> + use<> {
        let (transcripts, model, id) = (self.transcripts().clone(), self.model.clone(), self.id());
        let context = &self.view.context;
        let mut questions =
            context.messages.iter().filter(|entry| entry.message.role == Role::User);
        let only = questions.next().filter(|_| context.start == 0 && questions.next().is_none());
        let only = only.map(|question| (question.index, view::title_from(&question.message)));
        async move {
            let Some((index, start)) = only.filter(|_| !transcripts.is_unsaved) else {
                return Ok(());
            };
            if index > 0 {
                // The first message has been replaced, and its words must not go on naming the chat.
                let suggestion = SuggestTitle { session_id: id, title: start, cost: None };
                return transcripts.suggest_title(suggestion).await;
            }
            let first = transcripts.source(&Source::new(id, 0)).await?;
            let Some(first) = first.filter(|_| is_cheap(&model)) else { return Ok(()) };
            let is_untitled = start == Some(transcripts.session(id).await?.title);
            if !is_untitled || first.content.trim().chars().count() <= SHORT_MESSAGE_CHARS {
                return Ok(());
            }

            let (title, cost) = ask(&model, text::head(first.content.trim(), SENT_BYTES)).await;
            transcripts
                .suggest_title(SuggestTitle { session_id: id, title, cost: Some(cost) })
                .await
        }
    }
}

/// The built-in model would keep the user's next turn waiting.
fn is_cheap(model: &Model) -> bool {
    !model.is_built_in() && model.facts().price.is_none_or(|price| price.output <= HIGHEST_PRICE)
}

async fn ask(model: &Model, message: &str) -> (Option<String>, ReadingCost) {
    let instructions = Instructions.to_string();
    let estimate = tokens::of_text(&instructions) + tokens::of_text(message);
    let mut prompt = Prompt::new(instructions);
    prompt.messages.push(PromptMessage::new(Role::User, message));
    let sampling = Sampling { max_tokens: NonZeroU32::new(REPLY_TOKENS), ..Sampling::default() };
    let request = Request { retries: Retries::Never, ..Request::new(&prompt, &sampling) };

    let reply = model.complete(&request, &mut |_| {}, &CancellationToken::new()).await;
    let cost = ReadingCost {
        at: Timestamp::now(),
        model: model.label().to_owned(),
        usage: reply.usage,
        details: spending::details_of(&reply, model, estimate),
    };
    let is_whole =
        matches!(reply.ending, chatbot_models::ReplyEnding::Finished) && reply.cut_reason.is_none();
    (title_in(&reply.text).filter(|_| is_whole), cost)
}

/// `None` if the model has answered the message instead.
fn title_in(reply: &str) -> Option<String> {
    let marks = ['"', '“', '”', '*', '#', '.', '。', ' '];
    let title = reply.trim().trim_matches(marks);
    let title = title.strip_prefix("Title:").unwrap_or(title).trim_matches(marks);
    let is_title = (1..=TITLE_CHARS).contains(&title.chars().count()) && !title.contains('\n');
    is_title.then(|| title.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_loses_its_marks_and_an_answer_is_no_title() {
        assert_eq!(title_in("**Title: \"Oslo in March.\"**\n").unwrap(), "Oslo in March");
        for answer in ["", "Sure!\nHere is a plan", &"word ".repeat(20)] {
            assert_eq!(title_in(answer), None, "{answer}");
        }
    }
}
