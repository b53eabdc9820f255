//! Adding and removing MCP servers, and their saved approvals, while the engine runs.

use super::secrets::{PlainHttp, check_secret, invalid, plain_name, variable_prefix};
use crate::{
    config::Config,
    engine::Engine,
    error::{Error, ErrorKind, Result},
};
use serde_json::{Value, json};
use std::collections::HashMap;

const SECRET_KIND: &str = "MCP";
const BAD_VARIABLE: &str = "write each of its settings on a line of its own, as NAME=value";

/// What a user gives to add an MCP server.
#[derive(Clone, Default)]
pub struct NewToolServer {
    /// What to call it.
    pub name: String,
    /// Its URL, or the command line that starts it.
    pub place: String,
    /// For a URL, a bearer token.
    pub token: Option<String>,
    /// For a command, lines of `NAME=value`.
    pub variables: String,
    /// Whether the token may go to an `http://` address on another machine.
    pub plain_http: PlainHttp,
}

impl Engine {
    /// Connects to it, and saves it if it works or only waits for a login. Returns its name.
    pub async fn add_tool_server(&self, new: &NewToolServer) -> Result<String> {
        let name = plain_name(&new.name)?;
        let (entry, secrets) = entry_of(&name, new)?;
        let root = [("mcpServers".to_owned(), json!({&name: entry}))].into_iter().collect();
        let variable = |wanted: &str| secrets.get(wanted).cloned().or_else(|| self.setting(wanted));
        let mut read = Config::read(root, &variable).map_err(invalid)?;
        let Some(server) = read.servers.pop() else {
            return Err(invalid(read.broken_servers.into_values().collect::<String>()));
        };

        let is_listed = self.config().server_names().contains(&name.as_str());
        if is_listed || !self.tool_servers().add(server.clone()) {
            return Err(invalid(format!(
                "there is already a server called {name}; choose another name"
            )));
        }
        let saved = self.try_tool_server(&name).await.and_then(|()| {
            let secrets =
                Vec::from_iter(secrets.into_iter().map(|(name, value)| (name, Some(value))));
            self.save_secrets(&secrets, || self.config_file().add_server(&name, &entry))
        });
        saved.inspect_err(|_| self.tool_servers().remove(&name))?;
        self.change_config(|config| config.servers.push(server));
        Ok(name)
    }

    /// Disconnects it, and removes its entry and its keys.
    pub fn remove_tool_server(&self, name: &str) -> Result<()> {
        let secrets = self.removal_of(&variable_prefix(SECRET_KIND, name));
        self.save_secrets(&secrets, || self.config_file().remove_server(name))?;

        self.tool_servers().remove(name);
        self.change_config(|config| {
            config.servers.retain(|server| server.name != name);
            config.broken_servers.remove(name);
        });
        Ok(())
    }

    /// Lets a tool run without asking, or withdraws that, at once and in all chats. `*` is all its tools.
    pub fn set_allowed(&self, server: &str, tool: &str, is_allowed: bool) -> Result<()> {
        self.config_file().set_allowed(server, tool, is_allowed)?;
        self.read_approvals()
    }

    /// Takes over the approvals as the file has them now, since another program may have changed them.
    pub fn read_approvals(&self) -> Result<()> {
        for server in self.saved_config()?.servers {
            // One that was added from elsewhere is not running here.
            let _ = self.tool_servers().set_auto_approve(&server.name, server.auto_approve);
        }
        Ok(())
    }

    async fn try_tool_server(&self, name: &str) -> Result<()> {
        let health = self.tool_servers().health_of(name).await?;
        if health.healthy || health.needs_login {
            return Ok(());
        }
        Err(Error::new(ErrorKind::ToolServer, health.error.unwrap_or_default()))
    }
}

/// Its entry in `config.json`, and the variables which that names.
fn entry_of(name: &str, new: &NewToolServer) -> Result<(Value, HashMap<String, String>)> {
    let mut secrets = HashMap::new();
    let mut reference_to = |own_name: &str, value: &str| {
        check_secret(value)?;
        let variable = variable_prefix(SECRET_KIND, name) + own_name;
        let reference = format!("${{{variable}}}");
        secrets.insert(variable, value.to_owned());
        Ok::<_, Error>(reference)
    };

    let place = new.place.trim();
    let mut entry;
    if place.starts_with("http://") || place.starts_with("https://") {
        entry = json!({"url": place});
        if let Some(token) = &new.token {
            new.plain_http.check(place)?;
            entry["headers"]["Authorization"] =
                format!("Bearer {}", reference_to("TOKEN", token)?).into();
        }
    } else {
        let words = chatbot_env::command_words(place)
            .map_err(|cause| invalid(format!("in the command: {cause}")))?;
        let Some((command, arguments)) = words.split_first() else {
            return Err(invalid("give its address, or the command that starts it"));
        };
        entry = json!({"command": command, "args": arguments});
        for line in new.variables.lines().filter(|line| !line.trim().is_empty()) {
            let (variable, value) = line.split_once('=').ok_or_else(|| invalid(BAD_VARIABLE))?;
            let variable = variable.trim();
            if variable.is_empty()
                || !variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            {
                return Err(invalid(BAD_VARIABLE));
            }
            entry["env"][variable] =
                reference_to(variable, value.trim().trim_matches(['"', '\'']))?.into();
        }
    }
    Ok((entry, secrets))
}
