//! The surroundings that both programs share: the home folder, `.env`, private files, HTTP
//! clients and logging.
//!
//! A program begins with [`Settings::load`], and asks it for every variable.
//!
//! ```no_run
//! use chatbot_env::{Settings, config_text};
//!
//! let settings = Settings::load()?;
//! let config = config_text::load(&settings.home().join("config.json"))?;
//! let model = settings.get("OPENAI_MODEL");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod config_draft;
pub mod config_text;
mod dotenv;
pub mod download;
pub mod files;
mod logging;
pub mod net;
mod repository;
mod settings;
pub mod user_files;

pub use logging::init_logging;
pub use repository::{project_named, project_root};
pub use settings::{OPENAI_URL, Settings, SettingsError, command_words, expand_tilde};
