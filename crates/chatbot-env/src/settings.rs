//! Where a setting comes from: the environment, then the working folder's `.env` (for `OPENAI_*`
//! only), then the home's `.env`.

use crate::{
    dotenv::{DotEnv, Variable},
    files,
};
use std::{
    io,
    path::{Path, PathBuf},
};

const DOTENV_BYTES: usize = 1 << 20;
const KEY_VARIABLE: &str = "OPENAI_API_KEY";
const URL_VARIABLE: &str = "OPENAI_BASE_URL";
/// The server that the key in the home's `.env` was given for. Neither is used without the other.
const KEY_URL_VARIABLE: &str = "CHATBOT_KEY_URL";
/// Where the default endpoint is if no setting names one.
pub const OPENAI_URL: &str = "https://api.openai.com/v1";

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    /// The system names no folder for the user's data, and `CHATBOT_HOME` is unset.
    #[error("there is no folder for this user's data; set CHATBOT_HOME")]
    NoHome,
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

/// The home folder and the variables in force. It never changes the process's environment.
pub struct Settings {
    home: PathBuf,
    /// The home's `.env`.
    trusted: DotEnv,
    /// The working folder's, which may be another project's.
    foreign: DotEnv,
    warnings: Vec<String>,
}

impl Settings {
    /// Finds the home, and reads its `.env` and the working folder's.
    pub fn load() -> Result<Self, SettingsError> {
        let mut settings = Self::load_from(&find_home()?)?;
        settings.foreign = read_working_folder(&settings.home);
        Ok(settings)
    }

    /// For a program with a home of its own. The working folder's `.env` is not read.
    pub fn load_from(home: &Path) -> Result<Self, SettingsError> {
        let path = home.join(".env");
        let trusted = DotEnv::parse(&read(&path)?);
        let warnings = trusted.bad_lines.iter().map(|&line| skipped_line(&path, line)).collect();
        Ok(Self { home: home.to_owned(), trusted, foreign: DotEnv::default(), warnings })
    }

    /// The folder that holds `.env`, `config.json` and, by default, the sessions.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The folder of transcripts, where no other store is named.
    pub fn default_store(&self) -> PathBuf {
        self.home.join("sessions")
    }

    /// Problems that did not stop the loading.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// A variable's value. A blank one counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        if let Some(value) = from_environment(name) {
            return Some(value);
        }
        let value = self.foreign.get(name).or_else(|| self.trusted.get(name))?;
        Some(value.to_owned())
    }

    /// Where [`Self::get`] finds a variable, in words for the user.
    pub fn source_of(&self, name: &str) -> Option<String> {
        if from_environment(name).is_some() {
            Some(format!("{name} in the environment"))
        } else if self.foreign.get(name).is_some() {
            Some(format!("{name} in the working folder's .env"))
        } else {
            self.trusted.get(name).map(|_| format!("{name} in .env"))
        }
    }

    /// The default endpoint and the key that may be sent to it. An endpoint that the working
    /// folder's `.env` names gets only that file's key, and a key that is saved with a URL goes to no other.
    pub fn openai_endpoint(&self, url_flag: Option<&str>) -> (Option<String>, Option<String>) {
        let chosen_url = url_flag.map(str::to_owned).or_else(|| from_environment(URL_VARIABLE));
        if chosen_url.is_some() {
            let saved = self.trusted.get(URL_VARIABLE).or(self.trusted.get(KEY_URL_VARIABLE));
            let is_for_another = saved.is_some() && saved != chosen_url.as_deref();
            let key = if is_for_another { self.outside_key() } else { self.get(KEY_VARIABLE) };
            return (chosen_url, key);
        }
        if let Some(url) = self.foreign.get(URL_VARIABLE) {
            let key = self.foreign.get(KEY_VARIABLE);
            return (Some(url.to_owned()), key.map(str::to_owned));
        }
        let url = self.trusted.get(URL_VARIABLE);
        if url.is_some() && url == self.trusted.get(KEY_URL_VARIABLE) {
            return (url.map(str::to_owned), self.trusted.get(KEY_VARIABLE).map(str::to_owned));
        }
        (self.get(URL_VARIABLE), self.get(KEY_VARIABLE))
    }

    /// The key that does not come from the home's `.env`.
    fn outside_key(&self) -> Option<String> {
        from_environment(KEY_VARIABLE).or_else(|| self.foreign.get(KEY_VARIABLE).map(str::to_owned))
    }

    /// The default endpoint that the home's `.env` names, and its key there.
    pub fn saved_endpoint(&self) -> (Option<&str>, Option<&str>) {
        (self.trusted.get(URL_VARIABLE), self.trusted.get(KEY_VARIABLE))
    }

    /// The variables that make `url` the default endpoint, with that key. No URL means OpenAI.
    pub fn endpoint_variables<'a>(
        url: Option<&'a str>,
        key: Option<&'a str>,
    ) -> [(&'static str, Option<&'a str>); 3] {
        let key_url = url.or(key.map(|_| OPENAI_URL));
        [(KEY_URL_VARIABLE, key_url), (URL_VARIABLE, url), (KEY_VARIABLE, key)]
    }

    /// Saves the default endpoint and its key together, so that neither is ever used with what was
    /// there before. No URL means OpenAI.
    pub fn save_endpoint(
        &mut self,
        url: Option<&str>,
        key: Option<&str>,
    ) -> Result<PathBuf, SettingsError> {
        self.save_all(&Self::endpoint_variables(url, key))
    }

    /// Whether the environment names the default endpoint, so that saving another has no effect.
    pub fn has_fixed_endpoint(&self) -> bool {
        from_environment(URL_VARIABLE).is_some()
    }

    /// The default endpoint, if it is one that the working folder's `.env` names and the user has
    /// not.
    pub fn foreign_endpoint(&self) -> Option<&str> {
        let url = self.foreign.get(URL_VARIABLE)?;
        let is_users_own =
            from_environment(URL_VARIABLE).is_some() || self.trusted.get(URL_VARIABLE) == Some(url);
        (!is_users_own).then_some(url)
    }

    /// As [`Self::get`], without the working folder's `.env`.
    pub fn get_own(&self, name: &str) -> Option<String> {
        from_environment(name).or_else(|| self.trusted.get(name).map(str::to_owned))
    }

    /// What the home's `.env` says, whatever the environment does.
    pub fn saved(&self, name: &str) -> Option<String> {
        self.trusted.get(name).map(str::to_owned)
    }

    /// The variables of the home's `.env`.
    pub fn saved_names(&self) -> Vec<String> {
        self.trusted.variables.iter().map(|variable| variable.name.clone()).collect()
    }

    /// Sets a variable in the home's `.env`, which becomes private, and returns that file's path.
    pub fn save(&mut self, name: &str, value: &str) -> Result<PathBuf, SettingsError> {
        self.save_all(&[(name, Some(value))])
    }

    /// The same for several at once. One with no value is removed.
    pub fn save_all(
        &mut self,
        variables: &[(&str, Option<&str>)],
    ) -> Result<PathBuf, SettingsError> {
        let path = self.home.join(".env");
        let mut text = read(&path)?;
        for (name, value) in variables {
            text = with_variable(&text, name, *value);
        }
        if let Err(cause) = files::replace(&path, text.as_bytes()) {
            return Err(SettingsError::File { path, cause });
        }

        self.trusted = DotEnv::parse(&text);
        Ok(path)
    }
}

fn find_home() -> Result<PathBuf, SettingsError> {
    let home = match from_environment("CHATBOT_HOME") {
        Some(home) => expand_tilde(&home),
        None => dirs::data_dir().ok_or(SettingsError::NoHome)?.join("chatbot"),
    };
    Ok(std::path::absolute(&home).unwrap_or(home))
}

/// Only the number is shown: the line may hold a key.
fn skipped_line(path: &Path, number: usize) -> String {
    format!("line {number} of {} is not NAME=value, and is skipped", path.display())
}

/// The `OPENAI_*` variables of the working folder's `.env`, unless that is the home's.
fn read_working_folder(home: &Path) -> DotEnv {
    let path = Path::new(".env");
    let is_at_home = Path::new(".").canonicalize().ok() == home.canonicalize().ok();
    // Another project's `.env` may be anything, such as a Python environment.
    if is_at_home || !path.is_file() {
        return DotEnv::default();
    }

    let mut file = DotEnv::parse(&read(path).unwrap_or_default());
    file.variables.retain(|variable| variable.name.starts_with("OPENAI_"));
    file
}

/// The text of a `.env`, with `name` set in its last line and in no other.
fn with_variable(old_text: &str, name: &str, value: Option<&str>) -> String {
    let mut text = String::new();
    for line in old_text.lines() {
        let sets_it =
            Variable::parse(line).is_some_and(|variable| variable.name.eq_ignore_ascii_case(name));
        if !sets_it {
            text += line;
            text.push('\n');
        }
    }
    text + &value.map(|value| format!("{name}={value}\n")).unwrap_or_default()
}

/// A missing file reads as an empty one.
fn read(path: &Path) -> Result<String, SettingsError> {
    match files::read_text(path, DOTENV_BYTES) {
        Ok(text) => Ok(text.unwrap_or_default()),
        Err(cause) => Err(SettingsError::File { path: path.to_owned(), cause }),
    }
}

fn from_environment(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    let value = value.trim();
    if value.is_empty() {
        return None;
    }
    Some(value.to_owned())
}

/// Expands a leading `~`, which hosts that start us without a shell pass on as it is.
pub fn expand_tilde(path: &str) -> PathBuf {
    if let Ok(rest) = Path::new(path).strip_prefix("~")
        && let Some(home) = dirs::home_dir()
    {
        return home.join(rest);
    }
    path.into()
}

/// The program and the arguments that a setting names. A program's path may have spaces in it.
pub fn command_words(command_line: &str) -> Result<Vec<String>, shell_words::ParseError> {
    if Path::new(command_line).is_file() {
        return Ok(vec![command_line.to_owned()]);
    }
    shell_words::split(command_line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saving_replaces_one_variable_and_keeps_the_other_lines() {
        let text = with_variable("# keys\r\nexport A=old\nAB=kept", "A", Some("new"));
        assert_eq!(text, "# keys\nAB=kept\nA=new\n");
    }
}
