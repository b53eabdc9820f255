//! Changes to `config.json`. Each keeps the comments, and none is saved if it would spoil the file.

use super::{
    file::{Config, mistake},
    spelling::keys_named,
};
use crate::error::Result;
use chatbot_env::config_draft::Draft;
use mcp_manager::server_block;
use serde_json::{Value, json};
use session_core::Advice;
use std::path::{Path, PathBuf};

const APPROVAL_KEYS: [&str; 2] = ["autoApprove", "alwaysAllow"];

/// A `config.json` to change, which need not exist yet.
#[derive(Clone, Debug)]
pub struct ConfigFile(PathBuf);

impl ConfigFile {
    /// The file at `path`, or else that of the home.
    pub fn new(path: Option<&Path>, home: &Path) -> Self {
        Self(path.map_or_else(|| home.join("config.json"), Path::to_owned))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Sets a key such as `model` or `agents.tutor.system`. The value is taken as JSON where the
    /// setting takes that, and otherwise as text.
    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        let set_to = |value: Value| {
            self.change(|draft| {
                draft.set(&keys_named(key)?, &value);
                Ok(())
            })
        };
        let Ok(json) = serde_json::from_str(value) else { return set_to(value.into()) };
        set_to(json).or_else(|error| set_to(value.into()).map_err(|_| error))
    }

    /// Sets several keys at once, each named by the way to it. Null removes one.
    pub(crate) fn set_all(&self, changes: &[(&[&str], Value)]) -> Result<()> {
        self.change(|draft| {
            for (keys, value) in changes {
                if value.is_null() {
                    draft.remove(keys);
                } else {
                    draft.set(keys, value);
                }
            }
            Ok(())
        })
    }

    /// Removes a key, and says whether it was there.
    pub fn unset(&self, key: &str) -> Result<bool> {
        self.change(|draft| {
            let as_typed: Vec<&str> = key.split('.').collect();
            Ok(draft.remove(&as_typed) || draft.remove(&keys_named(key)?))
        })
    }

    /// Adds an MCP server, given its entry.
    pub fn add_server(&self, name: &str, entry: &Value) -> Result<()> {
        self.change_server(name, |draft, keys, old| {
            if old.is_some() {
                return Err(format!("it has a server \"{name}\" already; remove that first"));
            }
            draft.set(keys, entry);
            Ok(())
        })
    }

    /// Removes an MCP server.
    pub fn remove_server(&self, name: &str) -> Result<()> {
        self.change_known_server(name, |draft, keys, _| {
            draft.remove(keys);
            Ok(())
        })
    }

    /// Lets a server's tool run without asking from now on, or withdraws that. `*` is all its tools.
    pub fn set_allowed(&self, server: &str, tool: &str, is_allowed: bool) -> Result<()> {
        self.change_known_server(server, |draft, keys, entry| {
            let key = APPROVAL_KEYS
                .into_iter()
                .find(|key| entry.get(key).is_some())
                .unwrap_or(APPROVAL_KEYS[0]);
            let mut tools = match &entry[key] {
                Value::Array(tools) => tools.clone(),
                Value::Bool(true) => vec![json!("*")],
                Value::String(only) => vec![json!(only)],
                _ => Vec::new(),
            };
            let count_before = tools.len();
            tools.retain(|other| other != tool && (is_allowed || tool != "*"));
            if is_allowed {
                tools.push(tool.into());
            } else if tools.contains(&json!("*")) {
                return Err(format!(
                    "all tools of \"{server}\" are allowed; withdraw that with '*' as the tool"
                ));
            } else if tools.len() == count_before {
                return Err(format!("\"{tool}\" is not among the allowed tools of \"{server}\""));
            }
            draft.set(&[keys, &[key]].concat(), &tools.into());
            Ok(())
        })
    }

    /// `edit` gets the keys that lead to the server's entry, and the entry if there is one.
    fn change_server(
        &self,
        name: &str,
        edit: impl FnOnce(&Draft, &[&str], Option<&Value>) -> Result<(), String>,
    ) -> Result<()> {
        self.change(|draft| {
            let content = draft.content()?;
            let block = server_block(&content, name);
            let keys: Vec<&str> = block.iter().map(String::as_str).chain([name]).collect();
            let content = Value::Object(content);
            edit(draft, &keys, keys.iter().try_fold(&content, |value, key| value.get(key)))
        })
    }

    fn change_known_server(
        &self,
        name: &str,
        edit: impl FnOnce(&Draft, &[&str], &Value) -> Result<(), String>,
    ) -> Result<()> {
        let mut advice = None;
        let changed = self.change_server(name, |draft, keys, entry| {
            let Some(entry) = entry else {
                advice = Some(Advice::ListServers);
                return Err(format!("it has no MCP server \"{name}\""));
            };
            edit(draft, keys, entry)
        });
        changed.map_err(|error| error.with_advice(advice))
    }

    fn change<T>(&self, edit: impl FnOnce(&Draft) -> Result<T, String>) -> Result<T> {
        let changed = Draft::open(&self.0).and_then(|draft| {
            let known_faults = faults_of(&draft)?;
            let outcome = edit(&draft)?;
            if let Some(fault) =
                faults_of(&draft)?.into_iter().find(|fault| !known_faults.contains(fault))
            {
                return Err(fault);
            }
            draft.save(&self.0)?;
            Ok(outcome)
        });
        changed.map_err(|cause| mistake(format!("{} is left as it was: {cause}", self.0.display())))
    }
}

/// A variable may be set only later, so each is taken to be there.
fn faults_of(draft: &Draft) -> Result<Vec<String>, String> {
    let config = match Config::read(draft.content()?, &|_| Some("1".to_owned())) {
        Ok(config) => config,
        Err(fault) => return Ok(vec![fault]),
    };
    let mut faults: Vec<String> = config.broken_servers.into_values().collect();
    faults.extend(config.agents.into_values().filter_map(Result::err));
    faults.extend(config.providers.into_values().filter_map(Result::err));
    Ok(faults)
}
