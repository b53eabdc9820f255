//! Where a setting comes from: the environment, then the working folder's `.env` (for `OPENAI_*`
//! only), then the home's `.env`.

use crate::{
    dotenv::{self, DotEnv},
    files,
};
use std::{
    io,
    path::{Path, PathBuf},
};

const DOTENV_BYTES: usize = 1 << 20;
const KEY: &str = "OPENAI_API_KEY";
const URL: &str = "OPENAI_BASE_URL";

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    #[error("there is no folder for this user's data; set CHATBOT_HOME")]
    NoHome,
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

/// The home folder and the variables in force. It never changes the process's environment.
pub struct Settings {
    home: PathBuf,
    trusted: DotEnv,
    foreign: DotEnv,
    warnings: Vec<String>,
}

impl Settings {
    pub fn load() -> Result<Self, SettingsError> {
        let home = match from_environment("CHATBOT_HOME") {
            Some(home) => expand_tilde(&home),
            None => dirs::data_dir().ok_or(SettingsError::NoHome)?.join("chatbot"),
        };
        let home = std::path::absolute(&home).unwrap_or(home);
        let mut warnings = Vec::new();
        let path = home.join(".env");
        let trusted = DotEnv::parse(&read(&path)?);
        // Only the number is shown: the line may hold a key.
        warnings.extend(trusted.bad_lines.iter().map(|line| {
            format!("line {line} of {} is not NAME=value, and is skipped", path.display())
        }));
        let at_home = Path::new(".").canonicalize().ok() == home.canonicalize().ok();
        let mut foreign = DotEnv::default();
        // Another project's `.env` may be anything, such as a Python environment.
        if !at_home && Path::new(".env").is_file() {
            foreign = DotEnv::parse(&read(Path::new(".env")).unwrap_or_default());
            foreign.values.retain(|(name, _)| name.starts_with("OPENAI_"));
        }
        Ok(Self { home, trusted, foreign, warnings })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Problems that did not stop the loading.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// A variable's value. A blank one counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let from_files = || self.foreign.get(name).or_else(|| self.trusted.get(name));
        from_environment(name).or_else(|| from_files().map(str::to_owned))
    }

    /// The default endpoint and the key that may be sent to it. An endpoint that the working
    /// folder's `.env` names gets only that file's key.
    pub fn openai_endpoint(&self, url_flag: Option<&str>) -> (Option<String>, Option<String>) {
        let chosen = url_flag.map(str::to_owned).or_else(|| from_environment(URL));
        match (chosen, self.foreign.get(URL)) {
            (None, Some(url)) => (Some(url.to_owned()), self.foreign.get(KEY).map(str::to_owned)),
            (chosen, _) => (chosen.or_else(|| self.get(URL)), self.get(KEY)),
        }
    }

    /// Sets a variable in the home's `.env`, which becomes private, and returns that file's path.
    pub fn save(&mut self, name: &str, value: &str) -> Result<PathBuf, SettingsError> {
        let path = self.home.join(".env");
        let old = read(&path)?;
        let others = old.lines().filter(|line| dotenv::setting(line).is_none_or(|s| s.0 != name));
        let text: String =
            others.chain([&*format!("{name}={value}")]).flat_map(|l| [l, "\n"]).collect();
        match files::replace(&path, text.as_bytes()) {
            Ok(()) => self.trusted = DotEnv::parse(&text),
            Err(cause) => return Err(SettingsError::File { path, cause }),
        }
        Ok(path)
    }
}

fn read(path: &Path) -> Result<String, SettingsError> {
    let text = files::read_text(path, DOTENV_BYTES).map(Option::unwrap_or_default);
    text.map_err(|cause| SettingsError::File { path: path.to_owned(), cause })
}

fn from_environment(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Expands a leading `~`, which hosts that start us without a shell pass on as it is.
pub fn expand_tilde(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
