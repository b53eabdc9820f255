//! Token estimates for any script, with no tokenizer to load. They lean high, and each model's
//! reported usage corrects them.

use chatbot_models::{Prompt, PromptMessage, ToolSpec};
use serde_json::Value;
use session_core::{Attachment, Message, ProviderFields, ToolCall};
use std::borrow::Cow;

/// The role and the separators around a message.
pub const PER_MESSAGE: usize = 5;
const PER_CALL: usize = 20;
const ENCRYPTED_BYTES_PER_TOKEN: usize = 6;
const PER_IMAGE: usize = 1_000;
/// A scanned page takes about 300 kB in base64, and 1,500 tokens.
const SCAN_BYTES_PER_TOKEN: usize = 200;
/// What a format wraps around a tool's name, description and parameters.
const TOOL_WRAPPER_BYTES: usize = 31;
/// For the line that marks a cut.
const CUT_MARK_TOKENS: usize = 24;
const UNITS_PER_TOKEN: usize = 16;

/// What a character costs, in sixteenths of a token.
const fn units_by_range(character: char) -> u8 {
    match character {
        'a'..='z' | ' ' => 4,
        'A'..='Z' | '\t'..='\r' => 7,
        '\0'..='\u{7f}' => 10,
        '\u{80}'..='\u{7ff}' => 11,
        '\u{800}'..='\u{ffff}' => 18,
        _ => 40,
    }
}

/// A table spares the processor a guess at each letter.
const ASCII_UNITS: [u8; 128] = {
    let mut table = [0; 128];
    let mut byte: u8 = 0;
    while byte < 128 {
        table[byte as usize] = units_by_range(byte as char);
        byte += 1;
    }
    table
};

#[inline]
fn units(character: char) -> usize {
    match ASCII_UNITS.get(character as usize) {
        Some(&units) => units.into(),
        None => units_by_range(character).into(),
    }
}

pub fn of_text(text: &str) -> usize {
    let total: usize = text.chars().map(units).sum();
    total.div_ceil(UNITS_PER_TOKEN)
}

/// About how many bytes of English prose make that many tokens.
pub fn usual_bytes(tokens: usize) -> usize {
    tokens * 10 / 3
}

pub fn of_stored(message: &Message) -> usize {
    let fields = message.provider_fields.as_deref();
    of_text(&message.content) + of_extras(&message.tool_calls, &message.attachments, fields)
}

pub fn of_message(message: &PromptMessage) -> usize {
    of_text(&message.content) + beside_content(message)
}

/// The system text and the messages, without the tools.
pub fn of_texts(prompt: &Prompt) -> usize {
    let messages: usize = prompt.messages.iter().map(of_message).sum();
    PER_MESSAGE + of_text(&prompt.system) + messages
}

/// What a message costs even with no text.
pub fn beside_content(message: &PromptMessage) -> usize {
    of_extras(&message.tool_calls, &message.images, message.provider_fields.as_deref())
}

fn of_extras(calls: &[ToolCall], files: &[Attachment], fields: Option<&ProviderFields>) -> usize {
    let mut total = PER_MESSAGE;
    for call in calls {
        total += PER_CALL + of_text(&call.name) + of_text(&call.arguments);
    }
    total += files.iter().map(of_attachment).sum::<usize>();
    if let Some(fields) = fields {
        total += fields.message.values().map(of_returned_field).sum::<usize>();
    }
    total
}

pub fn of_attachment(file: &Attachment) -> usize {
    let content = match (&file.text, &file.data) {
        (Some(text), _) => of_text(text),
        (None, Some(data)) if file.is_pdf() => PER_IMAGE + data.len() / SCAN_BYTES_PER_TOKEN,
        (None, _) => PER_IMAGE,
    };
    PER_MESSAGE + of_text(&file.name) + content
}

/// Reasoning that goes back is text, or a list that holds it encrypted.
fn of_returned_field(value: &Value) -> usize {
    match value {
        Value::String(text) => of_text(text),
        other => string_bytes_in(other) / ENCRYPTED_BYTES_PER_TOKEN,
    }
}

fn string_bytes_in(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(string_bytes_in).sum(),
        Value::Object(fields) => fields.values().map(string_bytes_in).sum(),
        _ => 0,
    }
}

/// JSON's punctuation merges into few tokens, so a tool is counted by its length.
pub fn of_tool(tool: &ToolSpec) -> usize {
    let json = serde_json::to_string(tool).unwrap_or_default();
    (json.len() + TOOL_WRAPPER_BYTES).div_ceil(4)
}

/// `text` within `tokens`. If it must be cut, its start and end are kept, and the gap is marked.
pub fn cut(text: &str, tokens: usize) -> Cow<'_, str> {
    if of_text(text) <= tokens {
        return Cow::Borrowed(text);
    }
    let room = tokens.saturating_sub(CUT_MARK_TOKENS) * UNITS_PER_TOKEN;
    let gap_start = bytes_within(text.chars(), room * 3 / 4);
    let gap_end = text.len() - bytes_within(text.chars().rev(), room / 4);

    let start = &text[..gap_start];
    let end = &text[gap_end..];
    let gap = gap_end - gap_start;
    Cow::Owned(format!("{start}\n[... truncated: {gap} bytes cut to fit ...]\n{end}"))
}

/// The length of the first characters that cost no more than `room` units.
fn bytes_within(characters: impl Iterator<Item = char>, room: usize) -> usize {
    let mut taken = 0;
    let mut bytes = 0;
    for character in characters {
        taken += units(character);
        if taken > room {
            break;
        }
        bytes += character.len_utf8();
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_fits_and_keeps_both_ends() {
        let text = format!("start {} end", "日本😀é".repeat(5_000));
        let shortened = cut(&text, 100);
        assert!(of_text(&shortened) <= 100);
        assert!(shortened.starts_with("start 日本"));
        assert!(shortened.ends_with("é end"));
        assert!(shortened.contains("truncated"));
        assert_eq!(cut("short", 100), "short");
    }
}
