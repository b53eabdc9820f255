//! The command line of `project`.

use clap::{Subcommand, ValueEnum, ValueHint};
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum ProjectCommand {
    /// List the projects, as `project` alone does
    List,
    /// Make a project
    Add {
        /// A name, or the path of a folder
        name: String,
        /// What steers every reply in it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        instructions: Option<String>,
        /// The only model that gets its words unasked
        #[arg(short, long)]
        model: Option<String>,
        /// Also let it see the memories that are in no project
        #[arg(long)]
        personal: bool,
    },
    /// Print a project's settings and files
    Show { name: String },
    /// Change a setting; `me true` says that an end user of the API, such as user:sam, is you
    Set {
        name: String,
        #[arg(ignore_case = true)]
        setting: ProjectSetting,
        /// A text, a model, true or false, or auto or off; "" removes a text, a model, learn or web
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Give a project another name
    Rename { old: String, new: String },
    /// Delete a project for good, with its chats, files and memories
    Delete { name: String },
    /// Give a project a standing file or folder, which is read again when it changes
    Attach {
        name: String,
        #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
        paths: Vec<PathBuf>,
    },
    /// Remove a standing file
    Detach { name: String, file: String },
    /// Move a chat, with its branches and the memories that were made in them
    Move {
        /// An id, an id prefix or a title
        session: String,
        #[arg(value_name = "NAME|none")]
        name: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ProjectSetting {
    Instructions,
    Model,
    Personal,
    Me,
    Learn,
    Web,
}
