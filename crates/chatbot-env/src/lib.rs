//! The surroundings that both programs share: the home folder, `.env`, private files, HTTP clients and logging.

pub mod config_text;
mod dotenv;
pub mod files;
mod logging;
pub mod net;
mod settings;

pub use logging::init_logging;
pub use settings::{Settings, SettingsError, expand_tilde};
