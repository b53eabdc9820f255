//! One turn: store the input, then call the model and run its tools until it has answered.

mod approval;
mod arriving;
mod caller;
mod calls;
pub(crate) mod compact;
mod controls;
mod delegate;
mod endpoint;
mod lookups;
mod own_tools;
pub(crate) mod prepare;
mod project;
pub(crate) mod recall;
mod reply;
mod result;
mod run;
mod server_call;

pub(crate) use controls::{Account, TurnControls};
pub(crate) use endpoint::check_endpoint;
pub(crate) use project::{
    check_model as check_projects_model, check_transcriber, refresh as refresh_project,
};
pub(crate) use run::run_turn;
