//! A server's lists, read whole and leniently.

use crate::{CallOptions, ServerConfig, Trouble, link::Link, request::request};
use serde_json::{Value, json};
use std::{collections::HashSet, sync::Arc};

const PAGES: usize = 1_000;
const ITEMS: usize = 10_000;

#[derive(Debug, Default)]
pub(crate) struct ToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    pub tools: Vec<Arc<ToolSpec>>,
    /// Names each `priority_tools` entry that matched nothing.
    pub warning: Option<String>,
}

/// Every item of a paged list once, told apart by `key`. Ends where the pages start to repeat.
pub(crate) async fn list(
    link: &Link,
    config: &ServerConfig,
    kind: &str,
    key: &str,
) -> Result<Vec<Value>, Trouble> {
    let (mut items, mut keys, mut cursors) = (Vec::new(), HashSet::new(), HashSet::new());
    let (mut params, mut pages_without_news) = (json!({}), 0);
    while cursors.len() < PAGES && items.len() < ITEMS && pages_without_news < 5 {
        let mut page = match request(
            link,
            &format!("{kind}/list"),
            &mut params,
            config.timeout,
            &CallOptions::default(),
        )
        .await
        .map_err(Trouble::from)
        {
            Err(Trouble::Refused { .. }) if !link.offers(kind) => break,
            page => page?,
        };
        let before = items.len();
        let listed = page
            .get_mut(kind)
            .and_then(Value::as_array_mut)
            .map(std::mem::take)
            .unwrap_or_default();
        let is_new =
            |item: &Value| item[key].as_str().is_some_and(|key| keys.insert(key.to_owned()));
        items.extend(listed.into_iter().filter(is_new).take(ITEMS - before));
        pages_without_news = if items.len() == before { pages_without_news + 1 } else { 0 };
        match page["nextCursor"]
            .as_str()
            .filter(|cursor| !cursor.is_empty() && cursors.insert(cursor.to_string()))
        {
            Some(cursor) => params = json!({"cursor": cursor}),
            None => break,
        }
    }
    Ok(items)
}

impl Catalogue {
    pub async fn load(link: &Link, config: &ServerConfig) -> Result<Self, Trouble> {
        Ok(Self::choose(list(link, config, "tools", "name").await?, &config.priority_tools))
    }

    fn choose(listed: Vec<Value>, wanted: &[String]) -> Self {
        let spec = |mut tool: Value| ToolSpec {
            name: tool["name"].as_str().unwrap_or_default().to_owned(),
            description: tool["description"].as_str().unwrap_or_default().to_owned(),
            input_schema: Some(tool["inputSchema"].take())
                .filter(Value::is_object)
                .unwrap_or_else(|| json!({"type": "object"})),
        };
        let mut tools: Vec<_> = listed.into_iter().map(spec).map(Arc::new).collect();
        let unmatched = wanted
            .iter()
            .filter(|name| !tools.iter().any(|tool| tool.name == **name))
            .map(|name| {
                let likeness = |tool: &&Arc<ToolSpec>| strsim::jaro_winkler(name, &tool.name);
                let nearest = tools.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
                format!(
                    "\"{name}\"{}",
                    nearest
                        .map(|tool| format!(" (nearest: \"{}\")", tool.name))
                        .unwrap_or_default()
                )
            });
        let unmatched = unmatched.collect::<Vec<_>>().join(", ");
        tools.retain(|tool| wanted.is_empty() || wanted.contains(&tool.name));
        let warning = (!unmatched.is_empty()).then(|| {
            format!(
                "{} tools loaded; correct these priority_tools, which match nothing: {unmatched}",
                tools.len()
            )
        });
        Self { tools, warning }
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
        assert!(
            warning.starts_with("0 tools loaded")
                && warning.ends_with("\"get_wieght\" (nearest: \"get_weight\")"),
            "{warning}"
        );
    }
}
