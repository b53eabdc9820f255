//! What the model sees. It is derived, by pure functions, from the transcript, the agent, the
//! budget, what was recalled and the date.

mod budget;
pub mod later_instructions;
mod origin;
mod plan;
mod rounds;
mod sections;
mod summary;
pub(crate) mod tokens;

pub(crate) use budget::Budget;
pub use later_instructions::LaterInstruction;
pub(crate) use origin::Origin;
pub(crate) use plan::{FittedPrompt, Plan};
pub(crate) use sections::{ProjectSection, SectionInputs, system_message};
pub(crate) use summary::Compaction;
