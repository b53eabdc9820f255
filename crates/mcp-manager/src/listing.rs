//! A server's paged lists, read whole and leniently.

use crate::{error::ErrorKind, link::Link, options::CallOptions, request};
use serde_json::{Value, json};
use std::{collections::HashSet, time::Duration};

const MAX_PAGES: usize = 1_000;
const MAX_ITEMS: usize = 10_000;
/// Some servers hand out a new cursor with every page, for ever.
const MAX_PAGES_WITH_NOTHING_NEW: usize = 5;

/// One of the lists that a server may have.
#[derive(Clone, Copy)]
pub(crate) struct List {
    /// The name of the capability, of the method's first half and of the result's field.
    pub name: &'static str,
    /// The field that tells its items apart.
    key: &'static str,
}

pub(crate) const TOOLS: List = List { name: "tools", key: "name" };
pub(crate) const RESOURCES: List = List { name: "resources", key: "uri" };
pub(crate) const PROMPTS: List = List { name: "prompts", key: "name" };

/// Every item of the list, once. It ends where the pages start to repeat.
pub(crate) async fn read_all(
    link: &Link,
    list: List,
    page_timeout: Duration,
) -> Result<Vec<Value>, ErrorKind> {
    let method = format!("{}/list", list.name);
    let options = CallOptions::default();
    let mut params = json!({});
    let mut pages = Pages::default();

    while pages.is_worth_going_on() {
        let outcome = request::send(link, &method, &mut params, page_timeout, &options).await;
        let mut page = match outcome.map_err(ErrorKind::from) {
            Ok(page) => page,
            Err(ErrorKind::Refused { .. }) if !link.offers(list.name) => break,
            Err(kind) => return Err(kind),
        };
        pages.add_items(list, &mut page);

        let Some(cursor) = pages.next_cursor(&page) else { break };
        params = json!({"cursor": cursor});
    }
    Ok(pages.items)
}

/// What the pages so far have brought.
#[derive(Default)]
struct Pages {
    items: Vec<Value>,
    seen_keys: HashSet<String>,
    seen_cursors: HashSet<String>,
    pages_with_nothing_new: usize,
}

impl Pages {
    fn is_worth_going_on(&self) -> bool {
        self.seen_cursors.len() < MAX_PAGES
            && self.items.len() < MAX_ITEMS
            && self.pages_with_nothing_new < MAX_PAGES_WITH_NOTHING_NEW
    }

    fn add_items(&mut self, list: List, page: &mut Value) {
        self.pages_with_nothing_new += 1;
        let Some(Value::Array(items)) = page.get_mut(list.name).map(Value::take) else { return };

        for item in items {
            if self.items.len() == MAX_ITEMS {
                break;
            }
            let Some(key) = item[list.key].as_str() else { continue };
            if self.seen_keys.insert(key.to_owned()) {
                self.items.push(item);
                self.pages_with_nothing_new = 0;
            }
        }
    }

    /// The page's cursor, unless it has none or it leads back to a page that was read.
    fn next_cursor<'a>(&mut self, page: &'a Value) -> Option<&'a str> {
        let cursor = page["nextCursor"].as_str()?;
        if cursor.is_empty() || !self.seen_cursors.insert(cursor.to_owned()) {
            return None;
        }
        Some(cursor)
    }
}
