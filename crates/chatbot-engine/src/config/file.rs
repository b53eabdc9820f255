//! Reads the file, so that a mistake spoils only its own entry.

use super::{
    agent::{Agent, Recall},
    limits::Limits,
    spelling,
};
use crate::error::{Error, ErrorKind, Result};
use chatbot_env::{Settings, config_text};
use chatbot_models::Sampling;
use mcp_manager::{ConfigError, ServerConfig};
use serde::Deserialize;
use serde_json::{Map, Value};
use session_core::noticing::Learn;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// The settings at the top of the file.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Defaults {
    pub model: Option<String>,
    /// The instructions of a chat that has no agent.
    pub system: Option<String>,
    pub recall: Option<Recall>,
    pub learn: Option<Learn>,
    pub web: Option<bool>,
    /// The label of the model that turns speech into text.
    pub transcription: Option<String>,
    pub context_tokens: Option<usize>,
    #[serde(flatten)]
    pub sampling: Sampling,
    #[serde(flatten)]
    pub limits: Limits,
}

/// What `config.json` holds. The default is that of an empty file.
#[derive(Clone, Default)]
pub struct Config {
    /// The MCP servers that offer tools. An [`Engine`](crate::Engine) connects to the enabled ones.
    pub servers: Vec<ServerConfig>,
    /// The servers whose entries cannot be used, and why.
    pub broken_servers: BTreeMap<String, String>,
    /// Each agent by its name, or why its entry cannot be used.
    pub agents: BTreeMap<String, Result<Agent, String>>,
    /// About keys that look misspelt.
    pub warnings: Vec<String>,
    /// Where it was read from, or would have been.
    pub(crate) path: Option<PathBuf>,
    pub(crate) defaults: Defaults,
    /// That of `CHATBOT_LEARN`, which beats all others.
    pub(crate) learn_variable: Option<Learn>,
    pub(crate) providers: chatbot_models::providers::Configured,
}

impl Config {
    /// Reads `path`, or else the home's `config.json` if there is one.
    pub fn load(path: Option<&Path>, settings: &Settings) -> Result<Self> {
        let usual = settings.home().join("config.json");
        let file = path.unwrap_or(&usual);
        let config = match config_text::load(file) {
            Ok(Some(root)) => Self::read(root, &|name| settings.get(name)),
            Ok(None) if path.is_none() => Ok(Self::default()),
            Ok(None) => Err("there is no such file".to_owned()),
            Err(cause) => Err(cause),
        };
        let named = |name: String| {
            Learn::named(&name).ok_or_else(|| mistake("CHATBOT_LEARN must be auto or off".into()))
        };
        let learn_variable = settings.get("CHATBOT_LEARN").map(named).transpose()?;

        match config {
            Ok(config) => Ok(Self { path: Some(file.to_owned()), learn_variable, ..config }),
            Err(cause) => Err(mistake(format!("cannot use {}: {cause}", file.display()))),
        }
    }

    pub(crate) fn read(
        mut root: Map<String, Value>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let mut config = Self::default();
        for server in mcp_manager::read_servers(&root, variable) {
            match server {
                Ok(server) => config.servers.push(server),
                Err(ref error @ ConfigError::Entry { ref server, .. }) => {
                    config.broken_servers.insert(server.clone(), error.to_string());
                }
                Err(error) => return Err(error.to_string()),
            }
        }

        // In a bare map of servers, a server may be called "model".
        let server_names = config.server_names();
        root.retain(|name, value| !(value.is_object() && server_names.contains(&name.as_str())));

        config.warnings = spelling::warnings(&root);
        config.providers = config_text::entries(&root, "providers")?;
        config.agents = config_text::entries(&root, "agents")?;
        config.defaults = config_text::typed(&Value::Object(root))?;
        for (name, agent) in &mut config.agents {
            if let Ok(agent) = agent {
                agent.name.clone_from(name);
            }
        }
        Ok(config)
    }

    /// The `recall` setting, if the file has one.
    pub fn recall(&self) -> Option<Recall> {
        self.defaults.recall
    }

    /// An agent whose servers and delegates all exist.
    pub fn agent(&self, name: &str) -> Result<&Agent> {
        let Some(entry) = self.agents.get(name) else {
            return Err(mistake(format!("there is no agent \"{name}\"; {}", self.agent_choices())));
        };
        let checked = match entry {
            Ok(agent) => self.check_references(agent).map(|()| agent),
            Err(cause) => Err(cause.clone()),
        };
        checked.map_err(|cause| mistake(format!("agent \"{name}\" in config.json: {cause}")))
    }

    fn check_references(&self, agent: &Agent) -> Result<(), String> {
        let servers = self.server_names();
        for server in &agent.servers {
            if !servers.contains(&server.as_str()) {
                let choices = choices("servers", &servers);
                return Err(format!("there is no MCP server \"{server}\"; {choices}"));
            }
        }
        for delegate in &agent.delegates {
            if !self.agents.contains_key(delegate) {
                let choices = self.agent_choices();
                return Err(format!("there is no agent \"{delegate}\" to delegate to; {choices}"));
            }
        }
        Ok(())
    }

    /// Those of all MCP servers, also the disabled and the broken ones.
    pub fn server_names(&self) -> Vec<&str> {
        let usable = self.servers.iter().map(|server| &server.name);
        usable.chain(self.broken_servers.keys()).map(String::as_str).collect()
    }

    fn agent_choices(&self) -> String {
        let names: Vec<&str> = self.agents.keys().map(String::as_str).collect();
        choices("agents", &names)
    }
}

pub(super) fn mistake(message: String) -> Error {
    Error::new(ErrorKind::Configuration, message)
}

fn choices(kind: &str, names: &[&str]) -> String {
    if names.is_empty() {
        format!("config.json has no {kind}")
    } else {
        format!("the {kind} are: {}", names.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WITH_MISTAKES: &str = r#"{
        "recal": "all",
        "mcpServers": {"s": {"command": "x"}},
        "providers": {"p": {"headers": "sk-secret"}},
        "agents": {"good": {"servers": ["s"]}, "lost": {"servers": ["t"]}, "odd": {"servers": 1}}
    }"#;
    const WITH_EVERYTHING: &str = r#"{"recall":"all","maxTokens":5,/* c */
        "mcpServers":{"s":{"command":"${A:-x}","args":[1],"env":{"N":2},"timeout":3.5},
        "u":{"url":"http://h/sse","oauth":{"clientId":"~"}}},"providers":{"p":{"baseUrl":"x"}},
        "agents":{"a":{"servers":["s"],"delegates":["a"]}},}"#;

    fn read(text: &str) -> Result<Config, String> {
        let root = mcp_manager::parse_jsonc(text).map_err(|error| error.to_string())?;
        Config::read(root, &|_| None)
    }

    fn name_of_agent(text: &str, name: &str) -> Result<String, String> {
        match read(text)?.agent(name) {
            Ok(agent) => Ok(agent.name.clone()),
            Err(error) => Err(error.to_string()),
        }
    }

    #[test]
    fn mistakes_are_named_and_spoil_only_their_entry() {
        assert_eq!(name_of_agent(WITH_MISTAKES, "good").unwrap(), "good");
        let lost = name_of_agent(WITH_MISTAKES, "lost").unwrap_err();
        assert!(lost.ends_with("no MCP server \"t\"; the servers are: s"), "{lost}");
        let odd = name_of_agent(WITH_MISTAKES, "odd").unwrap_err();
        assert!(odd.contains("\"servers\" is wrong"), "{odd}");

        let config = read(WITH_MISTAKES).unwrap();
        let provider = config.providers["p"].as_ref().err().unwrap();
        assert_eq!(provider, "\"headers\" is wrong: expected a map");
        let misspelt =
            "config.json: \"recal\" in the top level is ignored; did you mean \"recall\"?";
        assert_eq!(config.warnings, [misspelt]);
    }

    #[test]
    fn fuzz_a_config_is_read_or_explained() {
        assert_eq!(name_of_agent(WITH_EVERYTHING, "a").unwrap(), "a");
        testkit::fuzz(&[WITH_EVERYTHING], |text| {
            match name_of_agent(&String::from_utf8_lossy(text), "a") {
                Ok(name) => assert_eq!(name, "a"),
                Err(cause) => assert_ne!(cause, ""),
            }
        });
    }
}
