//! Server blocks as people paste them from Claude Desktop, Cursor, VS Code and other hosts.

use super::{
    entry,
    fields::{find, normalise},
    server::ServerConfig,
    variables::Lookup,
};
use chatbot_env::config_text;
use serde_json::{Map, Value};

const MAX_SERVERS: usize = 256;
const BLOCK_KEYS: [&str; 3] = ["mcpServers", "servers", "contextServers"];
/// In a bare map, what has one of these is a server, and anything else is some other setting.
const SERVER_KEYS: [&str; 6] = ["command", "url", "serverUrl", "httpUrl", "transport", "type"];
const INVALID_BLOCK: &str = "\"mcpServers\" must be an object that maps names to servers";

/// A file, or one server's entry in it, that cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// No server can be read from the file.
    #[error("{0}")]
    File(String),
    /// One entry is wrong. The others can still be used.
    #[error("MCP server \"{server}\" is left out: {cause}")]
    Entry {
        /// The entry's name.
        server: String,
        /// What is wrong, and what to write.
        cause: String,
    },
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
    let entries = match find_entries(file) {
        Ok(entries) => entries,
        Err(error) => return vec![Err(error)],
    };
    if entries.len() > MAX_SERVERS {
        let cause = format!("it has more than the limit of {MAX_SERVERS} servers");
        return vec![Err(ConfigError::File(cause))];
    }

    let mut servers = Vec::new();
    for (name, entry) in entries {
        let outcome = entry::read(name, entry, lookup);
        servers.push(outcome.map_err(|cause| ConfigError::Entry { server: name.clone(), cause }));
    }
    servers
}

/// The keys that lead to the object in which the server `name` is or, if there is none, belongs.
pub fn server_block(file: &Map<String, Value>, name: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut outermost = Vec::new();
    let mut add_blocks_of = |object: &Map<String, Value>, keys: &[String]| {
        for (key, block) in object {
            if BLOCK_KEYS.iter().any(|known| normalise(known) == normalise(key)) {
                blocks
                    .push(([keys, std::slice::from_ref(key)].concat(), block.get(name).is_some()));
            }
        }
    };
    add_blocks_of(file, &[]);
    if let Some((key, Value::Object(nested))) = file.iter().find(|(key, _)| normalise(key) == "mcp")
    {
        outermost.push(key.clone());
        add_blocks_of(nested, &outermost);
    }

    if let Some((keys, _)) = blocks.iter().find(|(_, has_it)| *has_it).or(blocks.first()) {
        return keys.clone();
    }
    // A new block would hide the servers of a bare map.
    let is_bare_map = find_entries(file).is_ok_and(|entries| !entries.is_empty());
    if is_bare_map { outermost } else { vec![BLOCK_KEYS[0].to_owned()] }
}

/// Each server's name and entry. Some hosts put it all under `mcp`.
fn find_entries(file: &Map<String, Value>) -> Result<Vec<(&String, &Value)>, ConfigError> {
    let nested = find(file, &["mcp"]).and_then(Value::as_object);
    let mut blocks = find_blocks(file);
    if let Some(nested) = nested {
        blocks.extend(find_blocks(nested));
    }

    if blocks.is_empty() {
        let bare_map = nested.unwrap_or(file);
        return Ok(bare_map.iter().filter(|(_, value)| looks_like_server(value)).collect());
    }

    let mut entries = Vec::new();
    for block in blocks {
        let Some(block) = block.as_object() else {
            return Err(ConfigError::File(INVALID_BLOCK.into()));
        };
        entries.extend(block);
    }
    Ok(entries)
}

fn find_blocks(object: &Map<String, Value>) -> Vec<&Value> {
    BLOCK_KEYS.into_iter().filter_map(|key| find(object, &[key])).collect()
}

fn looks_like_server(value: &Value) -> bool {
    let Some(object) = value.as_object() else { return false };
    find(object, &SERVER_KEYS).is_some_and(|value| !value.is_object())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(name: &str) -> Option<String> {
        if name == "PORT" { Some("9".into()) } else { None }
    }

    fn describe(outcome: Result<ServerConfig, ConfigError>) -> String {
        match outcome {
            Ok(server) if server.enabled => format!("{:?}", server.transport),
            Ok(_) => "off".into(),
            Err(error) => error.to_string(),
        }
    }

    fn read(text: &str) -> Vec<String> {
        let file = parse_jsonc(text).unwrap();
        read_servers(&file, &lookup).into_iter().map(describe).collect()
    }

    #[test]
    fn blocks_from_other_hosts_are_read() {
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
        let files = [
            r#"{"mcpServers": X}"#,
            "\u{feff}{/* c */ \"servers\": X,}",
            r#"{"mcp": {"servers": X}}"#,
            "X",
        ];

        for file in files {
            assert_eq!(read(&file.replace('X', servers)), expected);
        }
    }

    #[test]
    fn a_bad_entry_disables_only_itself() {
        let file = r#"{"mcpServers": {
            "a": {"command": "x", "timeout": -1},
            "b": 3,
            "c": {"type": "ws"},
            "d": {"command": "ok"}}}"#;
        let expected = ["\"timeout\" must", "must be an object", "\"ws\" is unknown", "stdio ok"];

        let outcomes = read(file);

        assert_eq!(outcomes.len(), expected.len());
        for (outcome, expected) in outcomes.iter().zip(expected) {
            assert!(outcome.contains(expected), "{outcome}");
        }
    }

    #[test]
    fn endless_nesting_is_an_error() {
        let error = parse_jsonc(&"[".repeat(100_000)).unwrap_err().to_string();

        assert!(error.contains("nested"), "{error}");
    }
}
