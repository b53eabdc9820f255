//! `${VAR}`, `${env:VAR}` and `${VAR:-default}`.

/// Fills in variables, or returns the name of the first one that is unset and has no default.
///
/// ```
/// let url = mcp_manager::expand("http://localhost:${MCP_CHEM_PORT:-8101}/", &|_| None);
/// assert_eq!(url.unwrap(), "http://localhost:8101/");
/// assert_eq!(mcp_manager::expand("${env:TOKEN}", &|_| None).unwrap_err(), "TOKEN");
/// ```
pub fn expand(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        let Some((inside, after)) = after.split_once('}') else { break };
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let home =
            || (name == "userHome").then(|| chatbot_env::expand_tilde("~").display().to_string());
        let value = lookup(name)
            .filter(|value| !value.is_empty())
            .or_else(home)
            .or(default.map(str::to_owned));
        expanded.extend([before, &value.ok_or(name)?]);
        rest = after;
    }
    Ok(expanded + rest)
}
