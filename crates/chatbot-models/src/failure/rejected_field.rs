//! Which one image or tool of a request an error is about.

use super::cause::Failure;
use crate::{
    demands::Demands,
    dialect::Dialect,
    prompt::{Prompt, ToolSpec},
};
use serde_json::Value;
use session_core::Attachment;

/// Keywords of JSON Schema that some provider refuses, in lower case.
const REFUSED_KEYWORDS: [&str; 14] = [
    "$ref",
    "$defs",
    "const",
    "oneof",
    "anyof",
    "allof",
    "patternproperties",
    "propertynames",
    "additionalproperties",
    "exclusiveminimum",
    "exclusivemaximum",
    "prefixitems",
    "pattern",
    "format",
];

/// A request that was refused.
pub(crate) struct Sent<'a> {
    pub body: &'a Value,
    pub prompt: &'a Prompt,
    pub schema: Option<&'a Value>,
    pub web_search: bool,
    pub demands: Option<&'a Demands>,
    /// The names of the program's wishes that it held. They are not in `body`.
    pub wishes: &'a [&'a str],
    pub dialect: &'a Dialect,
}

impl Sent<'_> {
    pub(super) fn has(&self, pointer: &str) -> bool {
        self.body.pointer(pointer).is_some()
    }

    /// The first that the error names. What a refused effort means is told by the quirks.
    pub(super) fn refused_wish(&self, failure: &Failure) -> Option<&str> {
        let message = failure.to_string().to_lowercase();
        self.wishes.iter().copied().find(|&name| match name {
            Demands::EFFORT => false,
            // These words stand in the JSON around many errors.
            "user" | "detail" => message.contains(name),
            "frequency_penalty" | "presence_penalty" if message.contains("penalty is not") => true,
            _ => failure.mentions(&[name]) || has_word(&message, &name.replace('_', "")),
        })
    }

    /// Oldest first.
    pub(super) fn images(&self) -> Vec<&Attachment> {
        self.prompt.messages.iter().flat_map(|message| &message.images).collect()
    }

    /// The one that the error points at, or else the largest or the newest, as the error suggests.
    pub(super) fn refused_image(&self, failure: &Failure) -> Option<&Attachment> {
        let mut images = self.images();
        if let Some(part) = self.part_named_in(failure) {
            let part = part.to_string();
            let is_in_part =
                |image: &&Attachment| image.data.as_ref().is_some_and(|data| part.contains(data));
            if images.iter().any(is_in_part) {
                images.retain(is_in_part);
            }
        }
        if failure.mentions(&["exceed", "too large", "too big", "size"]) {
            return images.into_iter().max_by_key(|image| image.data.as_ref().map(String::len));
        }
        images.pop()
    }

    /// As in `messages.2.content.1.image` or `input[2].content[1]`.
    fn part_named_in(&self, failure: &Failure) -> Option<&Value> {
        let list = if self.has("/input") { "input" } else { "messages" };
        let message = self.body[list].get(number_after(&failure.detail, list)?)?;
        match number_after(&failure.detail, "content") {
            Some(place) => message["content"].get(place),
            None => Some(message),
        }
    }

    /// The one that the error names or counts, or else the first with a keyword that it names.
    pub(super) fn refused_tool(&self, failure: &Failure) -> Option<&ToolSpec> {
        let tools = &self.prompt.tools;
        let detail = &failure.detail;
        if let Some(tool) = tools.iter().find(|tool| names_tool(detail, &tool.name)) {
            return Some(tool);
        }
        let place = number_after(detail, "function_declarations");
        if let Some(place) = place.or_else(|| number_after(detail, "tools")) {
            return tools.get(place);
        }

        for keyword in REFUSED_KEYWORDS.iter().filter(|keyword| has_word(detail, keyword)) {
            let key = format!("\"{keyword}\":");
            let has_key =
                |tool: &&ToolSpec| tool.parameters.to_string().to_lowercase().contains(&key);
            if let Some(tool) = tools.iter().find(has_key) {
                return Some(tool);
            }
        }
        None
    }
}

/// A name such as `remember` is also a word, and counts only in quotation marks.
fn names_tool(detail: &str, name: &str) -> bool {
    let name = name.to_lowercase();
    if name.contains('_') {
        return has_word(detail, &name);
    }
    ['\'', '"', '`'].iter().any(|mark| detail.contains(&format!("{mark}{name}")))
        && has_word(detail, &name)
}

fn has_word(detail: &str, word: &str) -> bool {
    let mut words = detail.split(|c: char| !c.is_alphanumeric() && !"_-$".contains(c));
    words.any(|found| found == word)
}

/// The number in `NAME.2` or `NAME[2]`.
fn number_after(detail: &str, name: &str) -> Option<usize> {
    detail.split(name).skip(1).find_map(|rest| {
        let digits = rest.strip_prefix(['.', '['])?;
        digits.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}
