//! Configuration as people paste it: JSON with comments, and variables in its values.

use jsonc_parser::{Scanner, tokens::Token};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::{collections::BTreeMap, path::Path};

const FILE_BYTES: usize = 4 << 20;
const NESTING: usize = 64;

/// Reads and parses a file. `None` if there is none.
pub fn load(path: &Path) -> Result<Option<Map<String, Value>>, String> {
    let text = crate::files::read_text(path, FILE_BYTES).map_err(|error| error.to_string())?;
    text.as_deref().map(parse).transpose()
}

/// Parses JSON that may have a BOM, comments and trailing commas. An empty file is `{}`.
pub fn parse(text: &str) -> Result<Map<String, Value>, String> {
    let text = text.trim_start_matches('\u{feff}');
    let (mut scanner, mut depth) = (Scanner::new(text, &Default::default()), 0_usize);
    while let Ok(Some(token)) = scanner.scan() {
        depth = match token {
            Token::OpenBrace | Token::OpenBracket => depth + 1,
            Token::CloseBrace | Token::CloseBracket => depth.saturating_sub(1),
            _ => depth,
        };
        if depth > NESTING {
            return Err(format!("it is nested deeper than the limit of {NESTING} levels"));
        }
    }
    match jsonc_parser::parse_to_serde_value(text, &Default::default()) {
        Ok(Value::Object(root)) => Ok(root),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("it must be a JSON object, such as {\"mcpServers\": {}}".into()),
        Err(error) => Err(format!("it is not valid JSON: {error}")),
    }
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

/// Names the field at fault, and leaves out its value, which may be a key.
pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    let fields = value
        .as_object()
        .ok_or("it must be an object")?
        .iter()
        .filter(|(_, value)| !value.is_null());
    let read = |fields: &mut dyn Iterator<Item = (&String, &Value)>| {
        serde_json::from_value::<T>(Value::Object(
            fields.map(|(name, value)| (name.clone(), value.clone())).collect(),
        ))
    };
    read(&mut fields.clone()).map_err(|error| {
        let culprit = fields
            .clone()
            .find(|field| read(&mut std::iter::once(*field)).is_err())
            .map_or("a field", |(name, _)| name);
        let error = error.to_string();
        format!(
            "\"{culprit}\" is wrong: expected {}",
            error.rsplit_once("expected ").map_or("each setting once", |(_, wanted)| wanted)
        )
    })
}

/// Fills in `${VAR}`, `${env:VAR}` and `${VAR:-default}`,
/// or returns the name of the first one that is unset and has no default.
///
/// ```
/// let url = chatbot_env::config_text::expand("http://localhost:${MCP_CHEM_PORT:-8101}/", &|_| None);
/// assert_eq!(url.unwrap(), "http://localhost:8101/");
/// assert_eq!(chatbot_env::config_text::expand("${env:TOKEN}", &|_| None).unwrap_err(), "TOKEN");
/// ```
pub fn expand(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        let Some((inside, after)) = after.split_once('}') else { break };
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let home = || (name == "userHome").then(|| crate::expand_tilde("~").display().to_string());
        let value = lookup(name)
            .filter(|value| !value.is_empty())
            .or_else(home)
            .or(default.map(str::to_owned));
        expanded.extend([before, &value.ok_or(name)?]);
        rest = after;
    }
    Ok(expanded + rest)
}
