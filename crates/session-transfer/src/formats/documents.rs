//! What people wrote with their assistant beside the chat: ChatGPT's canvas, and Claude's artifacts
//! and files. Each version or edit is kept as the model gave it.

use super::fields::items;
use serde_json::Value;

/// `request` is the JSON that the model sent to the canvas.
pub(super) fn canvas_text(request: &str) -> String {
    let Ok(fields) = serde_json::from_str::<Value>(request) else {
        // The model was cut off, and what it wrote is still the user's document.
        return request.to_owned();
    };
    let mut parts = Vec::new();
    if let Some(content) = fields["content"].as_str() {
        parts.push(format!("[{}]\n{content}", fields["name"].as_str().unwrap_or("Document")));
    }
    for update in items(&fields["updates"]) {
        let new = update["replacement"].as_str().unwrap_or_default();
        parts.push(match update["pattern"].as_str() {
            Some(".*") | None => format!("[The document, rewritten]\n{new}"),
            Some(old) => edit("the document", old, new),
        });
    }
    for comment in items(&fields["comments"]) {
        parts.extend(comment["comment"].as_str().map(|text| format!("[A comment]\n{text}")));
    }
    parts.join("\n\n")
}

/// What one block of a Claude message writes, if it is such a call.
pub(super) fn artifact_text(block: &Value) -> Option<String> {
    let tool = block["name"].as_str().filter(|_| block["type"] == "tool_use")?;
    if !matches!(tool, "artifacts" | "create_file" | "str_replace") {
        return None;
    }
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| block["input"][key].as_str());
    let name = first_of(&["title", "path", "id"]).unwrap_or("Document");
    if let Some(content) = first_of(&["content", "file_text"]).filter(|text| !text.is_empty()) {
        return Some(format!("[{name}]\n{content}"));
    }
    Some(edit(name, first_of(&["old_str"])?, first_of(&["new_str"]).unwrap_or_default()))
}

fn edit(name: &str, old: &str, new: &str) -> String {
    format!("[An edit of {name}, which replaces]\n{old}\n[with]\n{new}")
}
