//! Server blocks as people paste them from Claude Desktop, Cursor, VS Code and other hosts.

use super::{AutoApprove, ServerConfig, Transport};
use chatbot_env::config_text::{self, expand};
use serde_json::{Map, Value};
use std::{collections::BTreeMap, time::Duration};

const SERVERS: usize = 256;
const LONGEST_TIMEOUT: f64 = 30.0 * 24.0 * 3600.0;

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A file, or one server's entry in it, that cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    #[error("{0}")]
    File(String),
    #[error("MCP server \"{server}\" is left out: {cause}")]
    Entry { server: String, cause: String },
}

/// Parses JSON that may have a BOM, comments and trailing commas. An empty file is `{}`.
pub fn parse_jsonc(text: &str) -> Result<Map<String, Value>, ConfigError> {
    config_text::parse(text).map_err(ConfigError::File)
}

/// Reads the servers of a parsed file: under `mcpServers` or `servers`, or a bare map of names to
/// servers. `lookup` gives the variables. A bad entry is an error of its own, beside the good ones.
///
/// ```
/// let file = mcp_manager::parse_jsonc(r#"{"servers": {
///     "chem": {"type": "http", "url": "http://localhost:8101/", "timeout": 300}, // from VS Code
///     "oops": {"command": "${NOT_SET}"},
/// }}"#)?;
/// let servers = mcp_manager::read_servers(&file, &|_| None);
/// assert_eq!(servers[0].as_ref().unwrap().timeout.as_secs(), 300);
/// assert!(servers[1].as_ref().unwrap_err().to_string().contains("NOT_SET"));
/// # Ok::<(), mcp_manager::ConfigError>(())
/// ```
pub fn read_servers(
    file: &Map<String, Value>,
    lookup: Lookup,
) -> Vec<Result<ServerConfig, ConfigError>> {
    let nested = Entry(file).get(&["mcp"]).and_then(Value::as_object);
    let holders = [Some(file), nested].into_iter().flatten();
    let blocks: Vec<_> = holders
        .flat_map(|holder| {
            ["mcpServers", "servers", "contextServers"].map(|name| Entry(holder).get(&[name]))
        })
        .flatten()
        .collect();
    if blocks.iter().any(|block| !block.is_object()) {
        return vec![Err(ConfigError::File(
            "\"mcpServers\" must be an object that maps names to servers".into(),
        ))];
    }
    let entries: Vec<(&String, &Value)> = if blocks.is_empty() {
        let is_server = |(_, entry): &(&String, &Value)| {
            entry
                .as_object()
                .and_then(|entry| {
                    Entry(entry).get(&[
                        "command",
                        "url",
                        "serverUrl",
                        "httpUrl",
                        "transport",
                        "type",
                    ])
                })
                .is_some_and(|value| !value.is_object())
        };
        nested.unwrap_or(file).iter().filter(is_server).collect()
    } else {
        blocks.into_iter().filter_map(Value::as_object).flatten().collect()
    };
    if entries.len() > SERVERS {
        return vec![Err(ConfigError::File(format!(
            "it has more than the limit of {SERVERS} servers"
        )))];
    }
    let read = |(name, entry): (&String, &Value)| {
        let entry = entry
            .as_object()
            .ok_or_else(|| "its entry must be an object with \"command\" or \"url\"".to_owned());
        entry
            .and_then(|entry| Entry(entry).server(name, lookup))
            .map_err(|cause| ConfigError::Entry { server: name.clone(), cause })
    };
    entries.into_iter().map(read).collect()
}

fn plain(name: &str) -> String {
    name.replace(['_', '-', ' '], "").to_lowercase()
}

struct Entry<'a>(&'a Map<String, Value>);

impl<'a> Entry<'a> {
    /// The value under one of `names`, whatever its letter case and separators.
    fn get(&self, names: &[&str]) -> Option<&'a Value> {
        let under = |name: &&str| {
            self.0.iter().find(|(key, value)| plain(key) == plain(name) && !value.is_null())
        };
        names.iter().find_map(under).map(|(_, value)| value)
    }

    fn flag(&self, name: &str) -> Result<Option<bool>, String> {
        let read =
            |value: &Value| value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok());
        self.get(&[name])
            .map(|value| read(value).ok_or(format!("\"{name}\" must be true or false")))
            .transpose()
    }

    fn text(&self, names: &[&str], lookup: Lookup) -> Result<Option<String>, String> {
        self.get(names).map(|value| scalar(names[0], value, lookup)).transpose()
    }

    fn list(&self, names: &[&str], lookup: Lookup) -> Result<Vec<String>, String> {
        let items = self.get(names).map_or(&[][..], |value| {
            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
        });
        items.iter().map(|item| scalar(names[0], item, lookup)).collect()
    }

    fn map(&self, names: &[&str], lookup: Lookup) -> Result<BTreeMap<String, String>, String> {
        let Some(value) = self.get(names) else { return Ok(BTreeMap::new()) };
        let pairs = value
            .as_object()
            .ok_or(format!("\"{}\" must be an object of names and values", names[0]))?;
        pairs
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| Ok((name.clone(), scalar(name, value, lookup)?)))
            .collect()
    }

    fn seconds(&self, name: &str, lookup: Lookup) -> Result<Option<Duration>, String> {
        let read = |text: String| {
            text.trim()
                .parse()
                .ok()
                .filter(|&seconds| seconds > 0.0 && seconds <= LONGEST_TIMEOUT)
                .map(Duration::from_secs_f64)
        };
        let wrong = format!("\"{name}\" must be a number of seconds, above 0 and at most 30 days");
        self.text(&[name], lookup)?.map(|text| read(text).ok_or(wrong)).transpose()
    }

    fn server(&self, name: &str, lookup: Lookup) -> Result<ServerConfig, String> {
        if self.flag("enabled")? == Some(false) || self.flag("disabled")? == Some(true) {
            // Nothing else in it is needed, so nothing else in it is an error.
            return Ok(ServerConfig { enabled: false, ..ServerConfig::stdio(name, "", [""; 0]) });
        }
        let mut server = ServerConfig::new(name, self.transport(lookup)?);
        server.priority_tools = self.list(&["priority_tools", "includeTools"], lookup)?;
        server.timeout = self.seconds("timeout", lookup)?.unwrap_or(server.timeout);
        server.connect_timeout =
            self.seconds("connectTimeout", lookup)?.unwrap_or(server.connect_timeout);
        server.stateless = self.flag("stateless")?.unwrap_or(false);
        let approved = ["autoApprove", "alwaysAllow"];
        server.auto_approve = match self.get(&approved) {
            Some(Value::Bool(true)) => AutoApprove::All,
            Some(Value::Bool(false)) => server.auto_approve,
            _ => AutoApprove::Tools(self.list(&approved, lookup)?),
        };
        if let Some(oauth) = self.get(&["oauth"]).filter(|oauth| oauth.is_object()) {
            let wrong = "\"oauth\" takes clientId, clientSecret, clientMetadataUrl, a list of scopes, and a callbackPort number";
            server.oauth = serde_json::from_value(oauth.clone()).map_err(|_| wrong)?;
            for value in
                [&mut server.oauth.client_id, &mut server.oauth.client_secret].into_iter().flatten()
            {
                *value = scalar("oauth", &value.as_str().into(), lookup)?;
            }
        }
        Ok(server)
    }

    fn transport(&self, lookup: Lookup) -> Result<Transport, String> {
        let url = self.text(&["url", "serverUrl", "httpUrl", "uri"], lookup)?;
        let mut command = self.list(&["command"], lookup)?.into_iter();
        let kind = self.text(&["transport", "type", "transportType"], lookup)?;
        let is_sse = match kind.as_deref().map(plain).as_deref() {
            Some("sse" | "httpsse") => true,
            Some("streamablehttp" | "http" | "streamable" | "remote") => false,
            None if command.len() == 0 => url.as_deref().is_some_and(|url| {
                url.split('?').next().unwrap_or(url).trim_end_matches('/').ends_with("/sse")
            }),
            None | Some("stdio" | "local") => {
                return Ok(Transport::Stdio {
                    command: command
                        .next()
                        .filter(|command| !command.is_empty())
                        .ok_or("it needs a \"command\"")?,
                    args: command.chain(self.list(&["args"], lookup)?).collect(),
                    env: self.map(&["env", "environment"], lookup)?,
                    cwd: self.text(&["cwd"], lookup)?.map(Into::into),
                });
            }
            Some(_) => {
                return Err(format!(
                    "the transport \"{}\" is unknown; use stdio, streamable_http or sse",
                    kind.unwrap_or_default()
                ));
            }
        };
        let url = url.ok_or("it needs a \"url\", or a \"command\" for stdio")?.trim().to_owned();
        if !reqwest::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(
                "its \"url\" must be a valid address that starts with http:// or https://".into()
            );
        }
        let headers = self.map(&["headers"], lookup)?;
        Ok(if is_sse {
            Transport::Sse { url, headers }
        } else {
            Transport::StreamableHttp { url, headers }
        })
    }
}

fn scalar(name: &str, value: &Value, lookup: Lookup) -> Result<String, String> {
    match value {
        Value::String(text) => {
            let text = expand(text, lookup).map_err(|unset| {
                format!("the variable {unset} is not set; set it, or write ${{{unset}:-default}}")
            })?;
            Ok(if text.starts_with('~') {
                chatbot_env::expand_tilde(&text).display().to_string()
            } else {
                text
            })
        }
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("\"{name}\" must hold text")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<String> {
        let servers =
            read_servers(&parse_jsonc(text).unwrap(), &|name| (name == "PORT").then(|| "9".into()));
        let describe = |server: Result<ServerConfig, _>| match server {
            Ok(server) if server.enabled => format!("{:?}", server.transport),
            Ok(_) => "off".into(),
            Err(error) => format!("{error}"),
        };
        servers.into_iter().map(describe).collect()
    }

    #[test]
    fn blocks_from_other_hosts_are_read() {
        for wrapped in [
            r#"{"mcpServers": X}"#,
            "\u{feff}{/* c */ \"servers\": X,}",
            r#"{"mcp": {"servers": X}}"#,
            "X",
        ] {
            let servers = r#"{
                "a": {"command": "npx", "env": {"N": 1}},
                "b": {"type": "streamableHttp", "url": "http://h:${PORT}/mcp?key=secret"},
                "c": {"url": "http://h:${env:PORT}/sse"},
                "d": {"command": "${UNSET}", "disabled": true},
                "e": {"transport": "Streamable-HTTP", "serverUrl": "http://h:${OTHER:-7}/"}}"#;
            let expected = [
                "stdio npx",
                "streamable_http http://h:9/mcp",
                "sse http://h:9/sse",
                "off",
                "streamable_http http://h:7/",
            ];
            assert_eq!(read(&wrapped.replace('X', servers)), expected);
        }
    }

    #[test]
    fn a_bad_entry_disables_only_itself() {
        let servers = read(
            r#"{"mcpServers": {"a": {"command": "x", "timeout": -1}, "b": 3, "c": {"type": "ws"}, "d": {"command": "ok"}}}"#,
        );
        for (outcome, expected) in servers.iter().zip([
            "\"timeout\" must",
            "must be an object",
            "\"ws\" is unknown",
            "stdio ok",
        ]) {
            assert!(outcome.contains(expected), "{outcome}");
        }
        assert!(parse_jsonc(&"[".repeat(100_000)).unwrap_err().to_string().contains("nested"));
    }
}
