//! Configuration as people paste it: JSON with comments, and variables in its values.

use serde_json::{Map, Value};

const NESTING: usize = 64;

/// Parses JSON that may have a BOM, comments and trailing commas. An empty file is `{}`.
pub fn parse(text: &str) -> Result<Map<String, Value>, String> {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        depth = (depth + usize::from(b"[{".contains(&byte)))
            .saturating_sub(usize::from(b"]}".contains(&byte)));
        if depth > NESTING {
            return Err(format!("it is nested deeper than the limit of {NESTING} levels"));
        }
    }
    match jsonc_parser::parse_to_serde_value(
        text.trim_start_matches('\u{feff}'),
        &Default::default(),
    ) {
        Ok(Value::Object(root)) => Ok(root),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("it must be a JSON object, such as {\"mcpServers\": {}}".into()),
        Err(error) => Err(format!("it is not valid JSON: {error}")),
    }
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
