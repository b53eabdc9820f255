//! `config.json`: providers, MCP servers, agents and defaults.

pub use chatbot_models::Sampling;

use crate::Misuse;
use chatbot_env::{Settings, config_text};
use mcp_manager::{ConfigError, ServerConfig};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::{collections::BTreeMap, path::Path};

/// What recall draws on, and what the model's search may reach.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Recall {
    Off,
    #[default]
    Session,
    All,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Agent {
    #[serde(skip)]
    pub name: String,
    pub description: Option<String>,
    pub system: Option<String>,
    pub model: Option<String>,
    pub servers: Vec<String>,
    pub delegates: Vec<String>,
    pub recall: Option<Recall>,
    #[serde(flatten)]
    pub sampling: Sampling,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Defaults {
    pub model: Option<String>,
    pub recall: Option<Recall>,
    pub context_tokens: Option<usize>,
    #[serde(flatten)]
    pub sampling: Sampling,
}

#[derive(Default)]
pub struct Config {
    pub defaults: Defaults,
    pub providers: chatbot_providers::Configured,
    pub agents: BTreeMap<String, Result<Agent, String>>,
    pub servers: Vec<ServerConfig>,
    /// Servers whose entries cannot be used, and why.
    pub broken_servers: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

impl Config {
    /// Reads `path`, or the home's `config.json` if there is one.
    pub fn load(path: Option<&Path>, settings: &Settings) -> Result<Self, Misuse> {
        let file = path.map_or_else(|| settings.home().join("config.json"), Path::to_owned);
        let config = config_text::load(&file).and_then(|root| match root {
            Some(root) => Self::read(root, &|name| settings.get(name)),
            None if path.is_some() => Err("there is no such file".into()),
            None => Ok(Self::default()),
        });
        config.map_err(|cause| Misuse(format!("cannot use {}: {cause}", file.display())))
    }

    fn read(
        root: Map<String, Value>,
        lookup: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let mut config = Self::default();
        for server in mcp_manager::read_servers(&root, lookup) {
            match server {
                Ok(server) => config.servers.push(server),
                Err(ref error @ ConfigError::Entry { ref server, .. }) => {
                    drop(config.broken_servers.insert(server.clone(), error.to_string()))
                }
                Err(error) => return Err(error.to_string()),
            }
        }
        let is_server = |name: &str| {
            config.servers.iter().any(|server| server.name == name)
                || config.broken_servers.contains_key(name)
        };
        // In a bare map of servers, a server may be called "model".
        let rest = Map::from_iter(
            root.into_iter().filter(|(name, value)| !(is_server(name) && value.is_object())),
        );
        config.warnings = unknown_keys("the top level", &rest, TOP_KEYS);
        for (section, keys) in [("providers", PROVIDER_KEYS), ("agents", AGENT_KEYS)] {
            let entries = rest.get(section).and_then(Value::as_object).into_iter().flatten();
            for (name, fields) in
                entries.filter_map(|(name, entry)| Some((name, entry.as_object()?)))
            {
                config.warnings.extend(unknown_keys(&format!("\"{name}\""), fields, keys));
            }
        }
        config.providers = config_text::entries(&rest, "providers")?;
        config.agents = config_text::entries(&rest, "agents")?;
        config.defaults = config_text::typed(&Value::Object(rest))?;
        for (name, agent) in &mut config.agents {
            agent.iter_mut().for_each(|agent| agent.name.clone_from(name));
        }
        Ok(config)
    }

    /// An agent whose servers and delegates all exist.
    pub fn agent(&self, name: &str) -> Result<&Agent, Misuse> {
        let known = || Vec::from_iter(self.agents.keys().map(String::as_str));
        let agent = self.agents.get(name).ok_or_else(|| {
            Misuse(format!("there is no agent \"{name}\"; {}", choices("agents", known())))
        })?;
        let wrong = |cause: String| Misuse(format!("agent \"{name}\" in config.json: {cause}"));
        let agent = agent.as_ref().map_err(|cause| wrong(cause.clone()))?;
        let servers: Vec<&str> = self
            .servers
            .iter()
            .map(|server| &server.name)
            .chain(self.broken_servers.keys())
            .map(String::as_str)
            .collect();
        if let Some(missing) =
            agent.servers.iter().find(|server| !servers.contains(&server.as_str()))
        {
            return Err(wrong(format!(
                "there is no MCP server \"{missing}\"; {}",
                choices("servers", servers)
            )));
        }
        match agent.delegates.iter().find(|delegate| !self.agents.contains_key(*delegate)) {
            Some(missing) => Err(wrong(format!(
                "there is no agent \"{missing}\" to delegate to; {}",
                choices("agents", known())
            ))),
            None => Ok(agent),
        }
    }
}

fn choices(kind: &str, names: Vec<&str>) -> String {
    if names.is_empty() {
        format!("config.json has no {kind}")
    } else {
        format!("the {kind} are: {}", names.join(", "))
    }
}

const TOP_KEYS: &str = "providers mcpServers servers agents model recall contextTokens temperature maxTokens reasoningEffort";
const PROVIDER_KEYS: &str =
    "baseUrl base_url baseURL apiKeyEnv api_key_env apiKey api_key headers contextTokens";
const AGENT_KEYS: &str =
    "description system model servers delegates recall temperature maxTokens reasoningEffort";

/// Other hosts' files have keys of their own, so only near misses of ours are reported.
fn unknown_keys(place: &str, object: &Map<String, Value>, known: &str) -> Vec<String> {
    let warning = |key: &String| {
        let meant = known.split(' ').find(|known| {
            strsim::jaro_winkler(&known.to_lowercase(), &key.to_lowercase()) > 0.88
        })?;
        let is_read = known.split(' ').any(|known| known == key)
            || meant.ends_with("ervers")
                && key.to_lowercase().ends_with("servers")
                && place.starts_with("the");
        (!is_read).then(|| {
            format!("config.json: \"{key}\" in {place} is ignored; did you mean \"{meant}\"?")
        })
    };
    object.keys().filter_map(warning).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_are_named_and_spoil_only_their_entry() {
        let text = r#"{"recal": "all", "mcpServers": {"s": {"command": "x"}}, "providers": {"p": {"headers": "sk-secret"}},
            "agents": {"good": {"servers": ["s"]}, "lost": {"servers": ["t"]}, "odd": {"servers": 1}}}"#;
        let config = Config::read(mcp_manager::parse_jsonc(text).unwrap(), &|_| None).unwrap();
        assert_eq!(config.agent("good").unwrap().name, "good");
        assert!(
            config
                .agent("lost")
                .unwrap_err()
                .0
                .ends_with("no MCP server \"t\"; the servers are: s")
        );
        assert!(config.agent("odd").unwrap_err().0.contains("\"servers\" is wrong"));
        assert_eq!(
            config.providers["p"].as_ref().err().unwrap(),
            "\"headers\" is wrong: expected a map"
        );
        assert_eq!(
            config.warnings,
            ["config.json: \"recal\" in the top level is ignored; did you mean \"recall\"?"]
        );
    }

    #[test]
    fn fuzz_a_config_is_read_or_explained() {
        let sample = r#"{"recall":"all","maxTokens":5,/* c */"mcpServers":{"s":{"command":"${A:-x}","args":[1],"env":{"N":2},"timeout":3.5},
        "u":{"url":"http://h/sse","oauth":{"clientId":"~"}}},"providers":{"p":{"baseUrl":"x"}},"agents":{"a":{"servers":["s"],"delegates":["a"]}},}"#;
        testkit::fuzz(&[sample], |text| {
            let root = mcp_manager::parse_jsonc(&String::from_utf8_lossy(text))
                .map_err(|error| error.to_string());
            let agent = root
                .and_then(|root| Config::read(root, &|_| None))
                .and_then(|config| config.agent("a").cloned().map_err(|error| error.0));
            assert!(agent.map_or_else(|cause| !cause.is_empty(), |agent| agent.name == "a"));
        });
    }
}
