//! The exit status.

use crate::misuse::Misuse;
use chatbot_engine::ErrorKind;
use chatbot_env::SettingsError;

#[derive(Clone, Copy)]
pub enum Status {
    Done = 0,
    Failed = 1,
    Misused = 2,
    Interrupted = 130,
}

impl Status {
    pub fn of_error(error: &anyhow::Error) -> Self {
        let kind = error.downcast_ref().map(chatbot_engine::Error::kind);
        if kind == Some(ErrorKind::Cancelled) {
            return Self::Interrupted;
        }
        let is_misconfigured = matches!(
            kind,
            Some(ErrorKind::NoModel | ErrorKind::Configuration | ErrorKind::UnknownProject)
        );
        if is_misconfigured || error.is::<Misuse>() || error.is::<SettingsError>() {
            return Self::Misused;
        }
        Self::Failed
    }
}
