//! A chat's flags as the engine's options.

use super::args::{ChatArgs, ChoiceArgs, CommonArgs, ModelArgs};
use crate::attaching;
use chatbot_engine::{ApprovalPolicy, ChatOptions, EngineOptions, Error, Recall, ReplySchema};
use chatbot_models::built_in_label;
use std::time::Duration;

pub(super) fn model_options(args: &ModelArgs) -> EngineOptions {
    let mut options = EngineOptions::default();
    options.base_url.clone_from(&args.base_url);
    options.model.context_tokens = args.context_tokens.map(|tokens| tokens as usize);
    options
}

pub(super) fn engine_options(args: &ChatArgs) -> EngineOptions {
    let mut options = model_options(&args.choices.model);
    options.keeps_no_state = args.no_save;
    options.file_reader = Some(attaching::reader());
    options.model.streams = !args.no_stream;
    options.model.stall_timeout = Duration::from_secs(args.timeout.into());
    options
}

pub(super) fn chat_options(args: &ChatArgs, common: &CommonArgs) -> Result<ChatOptions, Error> {
    let mut options = choice_options(&args.choices);
    options.schema = args.schema.as_deref().map(ReplySchema::read).transpose()?;
    if common.yes {
        options.approval = ApprovalPolicy::AllowAll;
    }
    Ok(options)
}

pub(super) fn choice_options(args: &ChoiceArgs) -> ChatOptions {
    let mut options = ChatOptions::default();
    options.agent.clone_from(&args.agent);
    options.model = model_label(&args.model);
    options.recall = args.recall.map(Recall::from);
    options.web = args.web.then_some(true);
    options.sampling.temperature = args.sampling.temperature;
    options.sampling.max_tokens = args.sampling.max_tokens;
    options.sampling.reasoning_effort.clone_from(&args.sampling.reasoning_effort);
    options.sampling.show_reasoning = args.sampling.show_reasoning.then_some(true);
    options.limits.compact_at = args.compact_at;
    options.limits.max_calls = args.max_calls;
    options.limits.max_time = args.max_time;
    options
}

pub(super) fn model_label(args: &ModelArgs) -> Option<String> {
    if args.local {
        return Some(built_in_label(args.model.as_deref()));
    }
    match args.model.as_deref() {
        None | Some("") => None,
        Some(label) => Some(label.to_owned()),
    }
}
