//! Token estimates for any script, with no tokenizer to load. They lean high, and each model's
//! reported usage corrects them.

use crate::model::PromptMessage;
use session_core::{Attachment, Message, ProviderFields, ToolCall};

/// The role and the separators around a message.
pub const PER_MESSAGE: usize = 5;
const PER_IMAGE: usize = 1_000;
const UNIT: usize = 16;

/// What a character costs, in sixteenths of a token.
const fn cost(c: char) -> usize {
    match c {
        'a'..='z' | ' ' => 4,
        'A'..='Z' | '\t'..='\r' => 7,
        '\0'..='\u{7f}' => 10,
        '\u{80}'..='\u{7ff}' => 11,
        '\u{800}'..='\u{ffff}' => 18,
        _ => 40,
    }
}

pub fn of_text(text: &str) -> usize {
    // A table spares the processor a guess at each letter.
    const ASCII: [u8; 128] = {
        let (mut costs, mut byte) = ([0; 128], 0);
        while byte < 128 {
            costs[byte as usize] = cost(byte as u8 as char) as u8;
            byte += 1;
        }
        costs
    };
    let cost = |c: char| ASCII.get(c as usize).map_or_else(|| cost(c), |&known| known.into());
    text.chars().map(cost).sum::<usize>().div_ceil(UNIT)
}

pub fn of_message(message: &Message) -> usize {
    of_text(&message.content)
        + beside_text(&message.tool_calls, &message.attachments, message.provider_fields.as_deref())
}

pub fn of_shown(message: &PromptMessage) -> usize {
    of_text(&message.content)
        + beside_text(&message.tool_calls, &message.images, message.provider_fields.as_deref())
}

fn beside_text(
    calls: &[ToolCall],
    files: &[Attachment],
    returned: Option<&ProviderFields>,
) -> usize {
    let calls =
        calls.iter().map(|call| 4 * PER_MESSAGE + of_text(&call.name) + of_text(&call.arguments));
    let files = files.iter().map(|file| {
        PER_MESSAGE + of_text(&file.name) + file.text.as_deref().map_or(PER_IMAGE, of_text)
    });
    let returned = returned
        .iter()
        .flat_map(|fields| fields.message.values())
        .filter_map(|value| value.as_str())
        .map(of_text);
    PER_MESSAGE + calls.chain(files).chain(returned).sum::<usize>()
}

/// JSON's punctuation merges into few tokens, so it is counted by its length.
pub fn of_tool(tool: &chatbot_models::ToolSpec) -> usize {
    let json = serde_json::to_string(tool).unwrap_or_default();
    (json.len() + 31).div_ceil(4)
}

/// `text` within `tokens`. If it must be cut, its start and its end are kept, and the gap is marked.
pub fn cut(text: &str, tokens: usize) -> Option<String> {
    const MARK_TOKENS: usize = 24;
    if of_text(text) <= tokens {
        return None;
    }
    let bytes_within = |chars: &mut dyn Iterator<Item = char>, mut room: usize| {
        chars
            .take_while(|&c| room.checked_sub(cost(c)).map(|left| room = left).is_some())
            .map(char::len_utf8)
            .sum::<usize>()
    };
    let room = tokens.saturating_sub(MARK_TOKENS) * UNIT;
    let (start, end) = (
        bytes_within(&mut text.chars(), room * 3 / 4),
        text.len() - bytes_within(&mut text.chars().rev(), room / 4),
    );
    Some(format!(
        "{}\n[... truncated: {} bytes cut to fit ...]\n{}",
        &text[..start],
        end - start,
        &text[end..]
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_fits_and_keeps_both_ends() {
        let text = format!("start {} end", "日本😀é".repeat(5_000));
        let cut = cut(&text, 100).unwrap();
        assert!(
            of_text(&cut) <= 100
                && cut.starts_with("start")
                && cut.ends_with("end")
                && cut.contains("truncated")
        );
        assert_eq!(super::cut("short", 100), None);
    }
}
