//! One turn: store the input, then call the model and run its tools until it has answered.

mod approval;
mod caller;
mod calls;
pub(crate) mod compact;
mod controls;
mod delegate;
mod lookups;
mod own_tools;
pub(crate) mod prepare;
pub(crate) mod recall;
mod reply;
mod result;
mod run;

pub(crate) use controls::TurnControls;
pub(crate) use run::run_turn;
