//! Projects: the walls between a user's chats, files and memories.
//!
//! A project is stored as sessions of reserved [kinds](crate::SessionKind), so whatever stores,
//! copies, exports or erases sessions carries it too.

mod details;
mod id;
mod name;
mod setting;

pub(crate) use setting::SETTING;
pub use {
    details::{ListedProject, Place, Project, ProjectFile},
    id::ProjectId,
    name::{HERE, InvalidName, ProjectName, end_user_name},
    setting::Setting,
};
