//! What every subcommand needs, and what the common flags mean.

use super::args::CommonArgs;
use crate::{misuse::Misuse, screen::Screen, signals::Signals};
use anyhow::Result;
use chatbot_engine::{Config, ServerCommand, Transcripts};
use chatbot_env::{Settings, net};
use session_core::UserId;
use std::sync::Arc;

/// With this first argument the executable is the transcript server, so that installing the
/// client alone is enough and the two can never differ in version.
pub const AS_SERVER: &str = "--as-server";

const USER_WITH_SERVER: &str = "on a shared server the token says whose sessions these are; \
    leave --user out, and set CHATBOT_TOKEN to a token of that user";

pub(super) struct App {
    pub common: CommonArgs,
    pub screen: Arc<Screen>,
    pub signals: Signals,
}

impl App {
    pub fn load_config(&self, settings: &Settings) -> Result<Config> {
        let config = Config::load(self.common.config.as_deref(), settings)?;
        for warning in config.warnings.iter().chain(config.broken_servers.values()) {
            self.screen.warn(warning);
        }
        Ok(config)
    }

    pub fn user(&self, settings: &Settings) -> Result<Option<UserId>, Misuse> {
        let Some(name) = self.common.user.clone().or_else(|| settings.get("CHATBOT_USER")) else {
            return Ok(None);
        };
        match UserId::try_from(name) {
            Ok(user) => Ok(Some(user)),
            Err(error) => Err(Misuse::new(error.to_string())),
        }
    }

    /// The project that a flag or the environment names, as the user typed it.
    pub fn typed_project(&self, settings: &Settings) -> Option<String> {
        self.common
            .project
            .clone()
            .or_else(|| settings.get("CHATBOT_PROJECT"))
            .filter(|name| !name.is_empty())
    }

    /// The same as the server is to be told it.
    pub async fn project(
        &self,
        settings: &Settings,
        transcripts: &Transcripts,
    ) -> Result<Option<String>> {
        let Some(typed) = self.typed_project(settings) else { return Ok(None) };
        Ok(Some(transcripts.project_typed(&typed).await?))
    }

    /// Starts connecting to the transcript server: our own executable, unless another is named.
    pub fn connect_transcripts(&self, settings: &Settings) -> Result<Transcripts> {
        let user = self.user(settings)?.unwrap_or_default();
        Ok(self.connect(settings)?.with_home(settings.home(), &user))
    }

    fn connect(&self, settings: &Settings) -> Result<Transcripts> {
        let mut command = match self.named_server(settings) {
            Some(url) if url.starts_with("http://") || url.starts_with("https://") => {
                if self.common.user.is_some() {
                    return Err(Misuse::new(USER_WITH_SERVER).into());
                }
                return Ok(self.connect_over_http(&url, settings));
            }
            Some(command_line) => parse_server_command(command_line)?,
            None => ServerCommand::this_program(AS_SERVER)?,
        };
        command.store.clone_from(&self.common.store);
        command.user = self.user(settings)?;
        Ok(Transcripts::spawn(command))
    }

    /// A flag beats the environment, so `--store` also beats `CHATBOT_SERVER`.
    pub fn named_server(&self, settings: &Settings) -> Option<String> {
        if self.common.server.is_some() || self.common.store.is_some() {
            return self.common.server.clone();
        }
        settings.get("CHATBOT_SERVER")
    }

    /// The store that a flag or the environment names.
    pub fn named_store(&self, settings: &Settings) -> Option<String> {
        self.common.store.clone().or_else(|| settings.get("CHATBOT_STORE"))
    }

    /// Tells apart the places that [`Self::connect_transcripts`] may reach. It holds the token.
    pub fn place_of_transcripts(&self, settings: &Settings) -> String {
        if let Some(server) = self.named_server(settings) {
            let store = self.common.store.as_deref().unwrap_or_default();
            let token = settings.get("CHATBOT_TOKEN").unwrap_or_default();
            return format!("{server} {store} {token}");
        }
        self.named_store(settings).unwrap_or_else(|| settings.default_store().display().to_string())
    }

    fn connect_over_http(&self, url: &str, settings: &Settings) -> Transcripts {
        let token = settings.get("CHATBOT_TOKEN");
        if token.is_some() && url.starts_with("http://") && !net::is_loopback(url) {
            let place = net::shown_url(url);
            self.screen.warn(&format!(
                "your token goes to {place} over plain HTTP, where others can read it; use https://"
            ));
        }
        Transcripts::connect(url, token.as_deref())
    }
}

fn parse_server_command(command_line: String) -> Result<ServerCommand, Misuse> {
    let words = chatbot_env::command_words(&command_line)
        .map_err(|error| Misuse::new(format!("--server: {error}")))?;
    let Some((program, arguments)) = words.split_first() else {
        return Err(Misuse::new("--server needs a URL or a command"));
    };
    let program = chatbot_env::expand_tilde(program).display().to_string();
    Ok(ServerCommand::new(program, arguments.to_vec()))
}
