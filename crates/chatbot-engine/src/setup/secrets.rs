//! The keys of what is added to `config.json`. That file only names them, since people share it.

use crate::{
    engine::Engine,
    error::{Error, ErrorKind, Result},
};
use chatbot_env::net;

const NAME_CHARS: usize = 40;
const IN_THE_CLEAR: &str = "that address begins with http://, so anyone on the network could read the key. \
    Use https://, or allow it to be sent unencrypted";

/// Whether a key may cross a network unencrypted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlainHttp {
    /// Only to this machine.
    #[default]
    Refused,
    /// The user has said yes.
    Allowed,
}

impl PlainHttp {
    pub(super) fn check(self, url: &str) -> Result<()> {
        if self == Self::Refused && net::is_in_the_clear(url) {
            return Err(invalid(IN_THE_CLEAR));
        }
        Ok(())
    }
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

/// What someone has typed, as the name of a provider or a server.
pub(super) fn plain_name(typed: &str) -> Result<String> {
    let words = typed.split(|letter: char| !letter.is_ascii_alphanumeric());
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-").to_lowercase();
    if !(1..=NAME_CHARS).contains(&name.len()) {
        return Err(invalid(format!(
            "give it a name of 1 to {NAME_CHARS} Latin letters or digits"
        )));
    }
    Ok(name)
}

/// The start of the variables that belong to one provider or server. No name has two `_` together.
pub(super) fn variable_prefix(kind: &str, name: &str) -> String {
    format!("CHATBOT_{kind}_{}__", name.to_uppercase().replace('-', "_"))
}

pub(super) fn check_secret(secret: &str) -> Result<()> {
    if secret.contains(|letter: char| letter.is_control() || letter == '\'') {
        return Err(invalid("a key has no quotation marks or line breaks; paste it alone"));
    }
    Ok(())
}

impl Engine {
    /// Saves the variables and then runs `save_rest`. If that fails, they are as they were.
    pub(super) fn save_secrets(
        &self,
        variables: &[(String, Option<String>)],
        save_rest: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let saved = |name: &String| (name.clone(), self.providers().settings.saved(name));
        let before = Vec::from_iter(variables.iter().map(|(name, _)| saved(name)));
        if before == variables {
            return save_rest();
        }
        self.write_variables(variables)?;
        save_rest().inspect_err(|_| drop(self.write_variables(&before)))
    }

    /// The changes that remove all saved variables with that start.
    pub(super) fn removal_of(&self, prefix: &str) -> Vec<(String, Option<String>)> {
        let mut names = self.providers().settings.saved_names();
        names.retain(|name| name.starts_with(prefix));
        names.into_iter().map(|name| (name, None)).collect()
    }

    fn write_variables(&self, variables: &[(String, Option<String>)]) -> Result<()> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.:/".contains(letter);
        let quoted = |value: &String| {
            if value.chars().all(is_plain) { value.clone() } else { format!("'{value}'") }
        };
        let values = Vec::from_iter(variables.iter().map(|(_, value)| value.as_ref().map(quoted)));
        let names = variables.iter().map(|(name, _)| name.as_str());
        let lines = Vec::from_iter(names.zip(values.iter().map(Option::as_deref)));
        self.change_settings(|settings| settings.save_all(&lines)).map(drop)
    }
}
