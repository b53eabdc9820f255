//! OpenAI's Chat Completions, as the many servers that copy it really speak it.

mod backend;
mod calls;
mod lenient;
mod quirk;
mod reader;
mod refusal;
mod request;

pub(super) use backend::ChatCompletions;
