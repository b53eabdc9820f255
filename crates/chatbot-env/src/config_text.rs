//! Configuration as people paste it: JSON with comments, and variables in its values.

use crate::{files, settings::expand_tilde};
use jsonc_parser::{Scanner, tokens::Token};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::{collections::BTreeMap, path::Path};

pub(crate) const FILE_BYTES: usize = 4 << 20;
const NESTING_LEVELS: usize = 64;
const NUMBER_KEYS: [&str; 6] =
    ["contextTokens", "maxTokens", "maxCalls", "maxTime", "compactAt", "temperature"];
const IS_TOML: &str = "it is TOML, as Codex has it, and must be JSON; in place of each [mcp_servers.NAME], \
    run `chatbot-client mcp add NAME -- COMMAND ARGS…` or write \
    {\"mcpServers\": {\"NAME\": {\"command\": \"…\", \"args\": []}}}";

/// Reads and parses a file. `None` if there is none.
pub fn load(path: &Path) -> Result<Option<Map<String, Value>>, String> {
    let text = files::read_text(path, FILE_BYTES).map_err(|error| error.to_string())?;
    text.as_deref().map(parse).transpose()
}

/// Parses JSON that may have a BOM, comments and trailing commas. An empty file is `{}`.
pub fn parse(text: &str) -> Result<Map<String, Value>, String> {
    let text = &*session_core::text::decode(text.as_bytes()).unwrap_or_default();
    if is_nested_too_deep(text) {
        return Err(format!("it is nested deeper than the limit of {NESTING_LEVELS} levels"));
    }

    match jsonc_parser::parse_to_serde_value(text, &Default::default()) {
        Ok(Value::Object(root)) => Ok(root),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("it must be a JSON object, such as {\"mcpServers\": {}}".into()),
        Err(_) if text.contains("[mcp_servers") => Err(IS_TOML.into()),
        Err(error) => Err(format!("it is not valid JSON: {error}")),
    }
}

fn is_nested_too_deep(text: &str) -> bool {
    let mut scanner = Scanner::new(text, &Default::default());
    let mut depth = 0_usize;
    while let Ok(Some(token)) = scanner.scan() {
        match token {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > NESTING_LEVELS {
            return true;
        }
    }
    false
}

/// The named entries under `section`. A bad one spoils only itself.
pub fn entries<T: DeserializeOwned>(
    root: &Map<String, Value>,
    section: &str,
) -> Result<BTreeMap<String, Result<T, String>>, String> {
    match root.get(section) {
        None | Some(Value::Null) => Ok(BTreeMap::new()),
        Some(Value::Object(block)) => {
            Ok(block.iter().map(|(name, value)| (name.clone(), typed(value))).collect())
        }
        Some(_) => {
            Err(format!("\"{section}\" must be an object that maps names to their settings"))
        }
    }
}

/// Reads an object as a `T`. A field that is null counts as absent.
///
/// An error names the field at fault, and leaves out its value, which may be a key.
pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    let mut fields = value.as_object().ok_or("it must be an object")?.clone();
    fields.retain(|_, value| !value.is_null());
    mend_numbers(&mut fields);

    let error = match T::deserialize(&fields) {
        Ok(read) => return Ok(read),
        Err(error) => error.to_string(),
    };
    let field = field_at_fault::<T>(&fields).unwrap_or("a field");
    let expected = match error.rsplit_once("expected ") {
        Some((_, expected)) => expected,
        None => "each setting once",
    };
    Err(format!("\"{field}\" is wrong: expected {expected}"))
}

/// `"16000"` and `16000.0` mean 16000.
fn mend_numbers(fields: &mut Map<String, Value>) {
    for (key, value) in fields {
        if let Value::Object(inner) = value
            && key != "headers"
        {
            mend_numbers(inner);
        }
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        if let Some(number) = number
            && NUMBER_KEYS.contains(&key.as_str())
        {
            let is_whole = number == number as u64 as f64;
            *value = if is_whole { (number as u64).into() } else { number.into() };
        }
    }
}

/// The first field that makes no `T` on its own. serde's errors do not name it.
fn field_at_fault<T: DeserializeOwned>(fields: &Map<String, Value>) -> Option<&str> {
    for (name, value) in fields {
        let alone = Map::from_iter([(name.clone(), value.clone())]);
        if T::deserialize(alone).is_err() {
            return Some(name);
        }
    }
    None
}

/// Fills in `${VAR}`, `${env:VAR}` and `${VAR:-default}`,
/// or returns the name of the first one that is unset and has no default.
///
/// ```
/// use chatbot_env::config_text::expand;
///
/// let url = expand("http://localhost:${MCP_CHEM_PORT:-8101}/", &|_| None);
/// assert_eq!(url.unwrap(), "http://localhost:8101/");
/// assert_eq!(expand("${env:TOKEN}", &|_| None).unwrap_err(), "TOKEN");
/// ```
pub fn expand(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("${")
        && let Some((reference, after)) = opened.split_once('}')
    {
        expanded += before;
        expanded += &value_of(reference, lookup)?;
        rest = after;
    }
    Ok(expanded + rest)
}

/// The value of what stands between `${` and `}`, or else the name of the unset variable.
fn value_of(reference: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    let (name, default) = match reference.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (reference, None),
    };
    let name = name.strip_prefix("env:").unwrap_or(name);

    if let Some(value) = lookup(name)
        && !value.is_empty()
    {
        return Ok(value);
    }
    if name == "userHome" {
        return Ok(expand_tilde("~").display().to_string());
    }
    match default {
        Some(default) => Ok(default.to_owned()),
        None => Err(name.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_wrong_field_is_named_without_its_value() {
        let entry = json!({"absent": null, "port": 1, "limit": "sk-secret"});
        let error = typed::<BTreeMap<String, u16>>(&entry).unwrap_err();
        assert_eq!(error, "\"limit\" is wrong: expected u16");
    }

    #[test]
    fn a_blank_variable_takes_the_default_and_an_open_brace_stays() {
        let expanded = expand("${A:-a}/${A", &|_| Some(String::new()));
        assert_eq!(expanded.unwrap(), "a/${A");
    }
}
