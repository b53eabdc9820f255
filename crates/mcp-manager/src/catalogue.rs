//! The tools that are loaded from one server.

use crate::{config::ServerConfig, error::ErrorKind, link::Link, listing};
use serde_json::{Value, json};
use std::sync::Arc;

#[derive(Debug, Default)]
pub(crate) struct ToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

impl ToolSpec {
    /// A tool with no usable description or schema can still be called.
    fn read(mut tool: Value) -> Self {
        let mut input_schema = tool["inputSchema"].take();
        if !input_schema.is_object() {
            input_schema = json!({"type": "object"});
        }

        Self {
            name: tool["name"].as_str().unwrap_or_default().to_owned(),
            description: tool["description"].as_str().unwrap_or_default().to_owned(),
            input_schema,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    pub tools: Vec<Arc<ToolSpec>>,
    /// Names each `priority_tools` entry that matched nothing.
    pub warning: Option<String>,
    pub instructions: Option<String>,
    pub capabilities: Option<Value>,
}

impl Catalogue {
    pub async fn load(link: &Link, config: &ServerConfig) -> Result<Self, ErrorKind> {
        let mut listed = listing::read_all(link, listing::TOOLS, config.timeout).await?;
        listed.retain(|tool| !config.excluded_tools.iter().any(|name| tool["name"] == **name));
        let info = link.peer.peer_info();
        let instructions = info.as_ref().and_then(|info| info.instructions.clone());
        let capabilities = info.map(|info| json!(info.capabilities));
        Ok(Self { instructions, capabilities, ..Self::choose(listed, &config.priority_tools) })
    }

    /// Keeps the `wanted` tools, or all if none is named.
    fn choose(listed: Vec<Value>, wanted: &[String]) -> Self {
        let mut tools: Vec<_> = listed.into_iter().map(ToolSpec::read).map(Arc::new).collect();
        if wanted.is_empty() {
            return Self { tools, ..Self::default() };
        }

        let mut unmatched = Vec::new();
        for name in wanted {
            if !tools.iter().any(|tool| tool.name == *name) {
                unmatched.push(describe_unmatched(name, &tools));
            }
        }

        tools.retain(|tool| wanted.contains(&tool.name));
        if unmatched.is_empty() {
            return Self { tools, ..Self::default() };
        }

        let warning = format!(
            "{} tools loaded; correct these priority_tools, which match nothing: {}",
            tools.len(),
            unmatched.join(", ")
        );
        Self { tools, warning: Some(warning), ..Self::default() }
    }
}

fn describe_unmatched(name: &str, tools: &[Arc<ToolSpec>]) -> String {
    let nearest = tools.iter().max_by(|left, right| {
        let left_likeness = strsim::jaro_winkler(name, &left.name);
        let right_likeness = strsim::jaro_winkler(name, &right.name);
        left_likeness.total_cmp(&right_likeness)
    });

    match nearest {
        Some(tool) => format!("\"{name}\" (nearest: \"{}\")", tool.name),
        None => format!("\"{name}\""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_priority_tool_is_named_with_the_nearest() {
        let listed = vec![json!({"name": "get_weight"}), json!({"name": "draw"})];

        let catalogue = Catalogue::choose(listed, &["get_wieght".into()]);

        assert!(catalogue.tools.is_empty());
        let warning = catalogue.warning.unwrap();
        assert!(warning.starts_with("0 tools loaded"), "{warning}");
        assert!(warning.ends_with("\"get_wieght\" (nearest: \"get_weight\")"), "{warning}");
    }
}
