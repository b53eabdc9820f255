//! Has the model fold older turns into the summary.

use super::controls::Account;
use crate::{
    chat::Chat,
    context::{Compaction, Origin, Plan, tokens},
    error::{Error, ErrorKind, Result},
    event::Event,
    frontend::Frontend,
    spending::{self, Spending},
};
use chatbot_models::{CancellationToken, ModelEvent, Prompt, Reply, ReplyEnding, Request, Retries};
use session_core::{Message, Role, Summary, recall::Recollection};

/// Folds all but the newest `kept_tokens` of turns. Says whether there was anything to fold.
pub async fn compact(
    chat: &mut Chat,
    plan: &Plan,
    kept_tokens: usize,
    account: &Account,
    frontend: &dyn Frontend,
    cancel: &CancellationToken,
) -> Result<bool> {
    let Some(compaction) = Compaction::of(plan, &chat.view.context, kept_tokens) else {
        return Ok(false);
    };
    frontend.show(Event::waiting("summarising older turns"));

    let mut summary = Message::bare(Role::System, "");
    if let Some(earlier) = &chat.view.context.summary {
        summary.content.clone_from(&earlier.message.content);
    }
    for part in &compaction.parts {
        let prompt = compaction.prompt(&summary.content, part);
        let reply = ask_for_summary(chat, &prompt, account, frontend, cancel).await?;
        summary.content = reply.text.trim().to_owned();
        spending::charge(&mut summary, reply.usage, &reply.usage_details);
    }

    summary.summary = Some(Summary { first_kept: compaction.first_kept });
    summary.model = Some(chat.model.label().to_owned());
    summary.endpoint = Some(chat.model.address());
    summary.outside = compaction.origin == Origin::Outside;
    let given = chat.view.given_with(&Recollection::default());
    chat.view.store_answer(summary, &given).await?;
    frontend.show(Event::notice("Older turns were folded into a summary. They are still stored."));
    Ok(true)
}

async fn ask_for_summary(
    chat: &Chat,
    prompt: &Prompt,
    account: &Account,
    frontend: &dyn Frontend,
    cancel: &CancellationToken,
) -> Result<Reply> {
    let mut request = Request::new(prompt, &chat.sampling);
    request.estimated_tokens = tokens::of_texts(prompt);
    // The turn can go on without a summary, so it does not wait for one.
    request.retries = Retries::Never;
    request.call_budget = Some(&account.call_budget);

    let mut show_warnings = |event| {
        if let ModelEvent::Warning(text) = event {
            frontend.show(Event::warning(text));
        }
    };
    let mut reply = chat.model.complete(&request, &mut show_warnings, cancel).await;
    reply.usage_details = spending::details_of(&reply, &chat.model, request.estimated_tokens);
    account.add(Spending::of(reply.usage, &reply.usage_details));

    if let Some(reason) = &reply.cut_reason {
        frontend.show(Event::warning(format!("the provider stopped the summary early ({reason})")));
    }
    match reply.ending {
        ReplyEnding::Failed(error) => Err(error.into()),
        ReplyEnding::Finished if reply.text.trim().is_empty() => {
            Err(Error::new(ErrorKind::Model, "the model wrote no summary"))
        }
        ReplyEnding::Finished => Ok(reply),
        ReplyEnding::Cancelled => Err(Error::cancelled()),
    }
}
