//! Asks the transcript server what bears on the turn, and puts that into the request.

use super::prepare::section_inputs;
use crate::{
    chat::Chat,
    config::Recall,
    context::{FittedPrompt, Plan, system_message, tokens},
    frontend::Frontend,
    notice::Notice,
    open_webui::own_words,
    time,
};
use session_core::{
    Advice, Message, Role,
    limits::{QUERY_BYTES, RECALL_BYTES},
    recall::{Reason, Recollection},
    text,
    tools::RecallDetails,
};

/// Of a message that is mostly a pasted document, this much at each end is taken for the question.
const QUESTION_BYTES: usize = 300;
/// The built-in model takes seconds to read these, and is led astray by the weaker ones.
const BUILT_IN_QUOTATION_BYTES: usize = 1_200;
const NOT_ALL_INDEXED: &str = "your chats are being indexed in the background, \
    and until that is done recall may miss some";
const NOT_ALL_EMBEDDED: &str = "search by meaning is still reading your chats, \
    and until that is done some are found only by their words";

/// What bears on the latest user message and is out of view. A failure is a warning.
pub(super) async fn for_turn(chat: &Chat, plan: &Plan, frontend: &dyn Frontend) -> Recollection {
    let messages = &chat.view.context.messages;
    let question = messages.iter().rfind(|entry| entry.message.role == Role::User);
    let cut_message = plan.cut_question();
    let is_all_sent = chat.view.context.start == 0
        && messages.first().is_none_or(|first| first.index >= plan.first_index());

    let has_more_of_its_own = has_session(chat) && !(is_all_sent && cut_message.is_none());
    let has_somewhere_to_look = match chat.recall_in_force() {
        Recall::Off => false,
        Recall::Session => has_more_of_its_own || chat.project.larger_files().next().is_some(),
        Recall::All => true,
    };
    if !has_somewhere_to_look {
        return Recollection::default();
    }

    let request = RecallDetails {
        cut_message: cut_message.filter(|_| chat.view.is_stored),
        query: question.map(|question| match cut_message {
            Some(_) => question_in(&question.message),
            None => text::head(own_words(&question.message.content).trim(), QUERY_BYTES).to_owned(),
        }),
        ..RecallDetails::default()
    };
    ask(chat, plan, request, frontend).await
}

fn has_session(chat: &Chat) -> bool {
    chat.view.is_stored || !chat.is_new
}

/// What is in view whatever the user asks.
pub async fn standing(chat: &Chat, plan: &Plan, frontend: &dyn Frontend) -> Recollection {
    if chat.recall_in_force() != Recall::All {
        return Recollection::default();
    }
    ask(chat, plan, RecallDetails::default(), frontend).await
}

async fn ask(
    chat: &Chat,
    plan: &Plan,
    mut request: RecallDetails,
    frontend: &dyn Frontend,
) -> Recollection {
    let is_for_cut_message = request.cut_message.is_some();
    let budget = chat.budget();
    let room = if is_for_cut_message {
        budget.recall_from_cut_message()
    } else {
        budget.recall(chat.recall_in_force())
    };
    request.max_bytes = Some(if is_for_cut_message {
        tokens::usual_bytes(room).max(1) as u64
    } else {
        recall_bytes(room)
    });
    request.named_bytes = Some(tokens::usual_bytes(budget.recall_with_named_parts()) as u64);
    request.now = Some(time::now_with_zone());
    if has_session(chat) {
        request.session_id = Some(chat.id());
        request.in_view_from = Some(plan.first_index());
    }
    request.project = Some(chat.project().id.to_string());
    request.files_of = chat.project.guide_id();
    request.files_in_view = chat.project.files_in_view();
    request.only_session = chat.recall_in_force() != Recall::All;

    let message = request.query.clone().unwrap_or_default();
    let mut recalled = match chat.transcripts().recall(request).await {
        Ok(recalled) => recalled,
        Err(error) => {
            chat.setup.warn_once(frontend, format!("going on without recall: {error}"));
            return Recollection::default();
        }
    };
    if recalled.unindexed > 0 {
        chat.setup.warn_once(frontend, Notice::new(NOT_ALL_INDEXED, Advice::FinishIndexing));
    }
    if recalled.unembedded > 0 {
        chat.setup.warn_once(frontend, Notice::new(NOT_ALL_EMBEDDED, Advice::FinishEmbedding));
    }
    if chat.model.is_built_in() && !is_for_cut_message {
        recalled.keep_best_quotations(&message, BUILT_IN_QUOTATION_BYTES);
    }
    let room_for = |recalled: &Recollection| {
        let has_named = recalled.quotations.iter().any(|one| one.reason == Reason::Named);
        if has_named { budget.recall_with_named_parts() } else { room }
    };
    // The server counts bytes, and some scripts take more tokens for each.
    while tokens_of(&recalled, chat) > room_for(&recalled) && recalled.drop_last() {}
    recalled
}

/// What is asked of the server, where there is room for so many tokens.
pub fn recall_bytes(tokens: usize) -> u64 {
    tokens::usual_bytes(tokens).clamp(1, RECALL_BYTES) as u64
}

fn tokens_of(recalled: &Recollection, chat: &Chat) -> usize {
    tokens::of_text(&(recalled.standing_prose() + &recalled.turn_prose(Some(chat.id()))))
}

/// People put their question before a document, or after it.
fn question_in(message: &Message) -> String {
    let content = own_words(&message.content).trim();
    if !message.attachments.is_empty() && content.len() <= QUERY_BYTES {
        return content.to_owned();
    }

    let first_paragraph = content.split("\n\n").next().unwrap_or_default();
    let mut question = text::head(first_paragraph, QUESTION_BYTES).to_owned();
    if content.ends_with(text::QUESTION_MARKS) {
        let last_line = content.lines().next_back().unwrap_or_default();
        let start = last_line.ceil_char_boundary(last_line.len().saturating_sub(QUESTION_BYTES));
        question += &format!("\n{}", &last_line[start..]);
    }
    question
}

/// What stands goes into the system message, where providers' caches keep it.
pub fn add_standing(plan: &mut Plan, chat: &Chat, recalled: &Recollection) {
    let about_user = recalled.standing_prose();
    if !about_user.is_empty() {
        plan.set_system(system_message(&section_inputs(chat, &about_user), plan.budget));
    }
}

/// The rest rides with the user's message.
pub(super) fn into_request(mut plan: Plan, chat: &Chat) -> FittedPrompt {
    add_standing(&mut plan, chat, &chat.recalled);

    if chat.model.is_built_in() {
        return plan.into_request(&chat.recalled.plain_turn_prose());
    }
    let mut before_message = chat.recalled.turn_prose(Some(chat.id()));
    if let Some(index) = plan.cut_question()
        && chat.recall_in_force() != Recall::Off
        && chat.model.takes_tools()
    {
        before_message += &format!(
            "[The message below is #{index}, and is cut short. \
             search_messages and read_messages reach all of it.]\n\n"
        );
    }
    plan.into_request(&before_message)
}
