//! One server's entry in a file, under the keys of any host that we know.

use super::{
    fields::{Fields, normalise},
    server::{AutoApprove, OAuthConfig, ServerConfig, Transport},
    variables::Lookup,
};
use chatbot_env::files;
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

const ENV_FILE_BYTES: usize = 1 << 20;
const NOT_AN_OBJECT: &str = "its entry must be an object with \"command\" or \"url\"";
const INVALID_URL: &str =
    "its \"url\" must be a valid address that starts with http:// or https://";
const INVALID_OAUTH: &str = "\"oauth\" takes clientId, clientSecret, clientMetadataUrl, \
                             a list of scopes, and a callbackPort number";

enum TransportKind {
    Stdio,
    StreamableHttp,
    Sse,
}

/// The error says what is wrong with the entry.
pub(super) fn read(name: &str, entry: &Value, lookup: Lookup) -> Result<ServerConfig, String> {
    let object = entry.as_object().ok_or(NOT_AN_OBJECT)?;
    let fields = Fields { object, lookup };

    if fields.flag("enabled")? == Some(false) || fields.flag("disabled")? == Some(true) {
        // Nothing else in it is needed, so nothing else in it is an error.
        let mut server = ServerConfig::stdio(name, "", Vec::<String>::new());
        server.enabled = false;
        return Ok(server);
    }

    let mut server = ServerConfig::new(name, read_transport(&fields)?);
    server.priority_tools = fields.list(&["priority_tools", "includeTools"])?;
    server.excluded_tools = fields.list(&["excludeTools"])?;
    server.excluded_tools.extend(fields.list(&["disabledTools"])?);
    if let Some(timeout) = fields.seconds("timeout")? {
        server.timeout = timeout;
    }
    if let Some(timeout) = fields.seconds("connectTimeout")? {
        server.connect_timeout = timeout;
    }
    server.stateless = fields.flag("stateless")?.unwrap_or(false);
    server.auto_approve = read_auto_approve(&fields)?;
    server.oauth = read_oauth(&fields)?;
    Ok(server)
}

fn read_transport(fields: &Fields) -> Result<Transport, String> {
    // Zed has the program's path, arguments and variables in an object of their own.
    if let Some(Value::Object(object)) = fields.get(&["command"]) {
        let inner = Fields { object, lookup: fields.lookup };
        return read_stdio(&inner, inner.list(&["path"])?);
    }
    let url = fields.text(&["url", "serverUrl", "httpUrl", "uri"])?;
    let command_line = fields.list(&["command"])?;
    let kind = match fields.text(&["transport", "type", "transportType"])? {
        Some(name) => named_kind(&name)?,
        None => implied_kind(&command_line, url.as_deref()),
    };

    match kind {
        TransportKind::Stdio => read_stdio(fields, command_line),
        TransportKind::StreamableHttp => Ok(Transport::StreamableHttp {
            url: check_url(url)?,
            headers: fields.map(&["headers"])?,
        }),
        TransportKind::Sse => {
            Ok(Transport::Sse { url: check_url(url)?, headers: fields.map(&["headers"])? })
        }
    }
}

fn named_kind(name: &str) -> Result<TransportKind, String> {
    match normalise(name).as_str() {
        "stdio" | "local" => Ok(TransportKind::Stdio),
        "streamablehttp" | "http" | "streamable" | "remote" => Ok(TransportKind::StreamableHttp),
        "sse" | "httpsse" => Ok(TransportKind::Sse),
        _ => Err(format!("the transport \"{name}\" is unknown; use stdio, streamable_http or sse")),
    }
}

fn implied_kind(command_line: &[String], url: Option<&str>) -> TransportKind {
    if !command_line.is_empty() {
        return TransportKind::Stdio;
    }

    let url = url.unwrap_or_default();
    let without_query = url.split('?').next().unwrap_or(url);
    if without_query.trim_end_matches('/').ends_with("/sse") {
        return TransportKind::Sse;
    }
    TransportKind::StreamableHttp
}

/// Some hosts put the arguments in `command`, as a list.
fn read_stdio(fields: &Fields, command_line: Vec<String>) -> Result<Transport, String> {
    let mut words = command_line.into_iter();
    let command = words.next().unwrap_or_default();
    if command.is_empty() {
        return Err("it needs a \"command\"".into());
    }

    let mut env = read_env_file(fields)?;
    env.extend(fields.map(&["env", "environment"])?);
    Ok(Transport::Stdio {
        command,
        args: words.chain(fields.list(&["args"])?).collect(),
        env,
        cwd: fields.text(&["cwd"])?.map(Into::into),
    })
}

fn read_env_file(fields: &Fields) -> Result<BTreeMap<String, String>, String> {
    let Some(path) = fields.text(&["envFile"])? else { return Ok(BTreeMap::new()) };
    let unusable = |cause: &str| format!("its \"envFile\", {path}, cannot be used: {cause}");
    let text = files::read_text(path.as_ref(), ENV_FILE_BYTES)
        .map_err(|error| unusable(&error.to_string()))?;
    let text = text.ok_or_else(|| unusable("there is no such file"))?;
    // The library's error would repeat the line, and so a key.
    let variables: Result<_, _> = dotenvy::from_read_iter(text.as_bytes()).collect();
    variables.map_err(|_| unusable("each line must be NAME=VALUE"))
}

fn check_url(url: Option<String>) -> Result<String, String> {
    let url = url.ok_or("it needs a \"url\", or a \"command\" for stdio")?;
    let url = url.trim();

    let parsed = Url::parse(url).map_err(|_| INVALID_URL)?;
    if !matches!(parsed.scheme(), "http" | "https") {
        return Err(INVALID_URL.into());
    }
    Ok(url.to_owned())
}

fn read_auto_approve(fields: &Fields) -> Result<AutoApprove, String> {
    let names = ["autoApprove", "alwaysAllow"];
    match fields.get(&names) {
        Some(Value::Bool(true)) => Ok(AutoApprove::All),
        Some(Value::Bool(false)) => Ok(AutoApprove::Tools(Vec::new())),
        _ => Ok(AutoApprove::Tools(fields.list(&names)?)),
    }
}

fn read_oauth(fields: &Fields) -> Result<OAuthConfig, String> {
    let Some(object @ Value::Object(_)) = fields.get(&["oauth"]) else {
        return Ok(OAuthConfig::default());
    };

    let mut oauth = OAuthConfig::deserialize(object).map_err(|_| INVALID_OAUTH)?;
    if let Some(id) = &mut oauth.client_id {
        *id = fields.expand(id)?;
    }
    if let Some(secret) = &mut oauth.client_secret {
        *secret = fields.expand(secret)?;
    }
    Ok(oauth)
}
