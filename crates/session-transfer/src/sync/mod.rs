//! Keeps an archive level with the agents' logs: `folders` finds them, `state` remembers how far
//! each was read, and `syncer` reads the rest.

mod folders;
mod state;
mod syncer;

pub use {
    folders::{AgentFolders, FoundLogs},
    syncer::Syncer,
};
