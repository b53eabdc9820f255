//! Text as it really arrives: with a BOM, in UTF-16, with broken escapes, or with control codes.

use encoding_rs::{Encoding, UTF_8};
use serde::de::DeserializeOwned;
use std::{borrow::Cow, ops::RangeInclusive};

/// The length of an escape such as `\ud83d`.
const ESCAPE_BYTES: usize = 6;
const HIGH_SURROGATES: RangeInclusive<u16> = 0xd800..=0xdbff;
const LOW_SURROGATES: RangeInclusive<u16> = 0xdc00..=0xdfff;

/// A text file's content without its BOM. UTF-16 is recognised by its BOM. `None` if not text.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    (!is_malformed).then_some(text)
}

/// For UTF-8 that is read a piece at a time, and so never decoded whole.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    match Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding == UTF_8 => &bytes[length..],
        _ => bytes,
    }
}

pub fn is_utf16(start: &[u8]) -> bool {
    Encoding::for_bom(start).is_some_and(|(encoding, _)| encoding != UTF_8)
}

/// Parses JSON, reading a lone surrogate such as `\ud83d` as U+FFFD. JavaScript writes those.
pub fn parse_json<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    let error = match serde_json::from_slice(json) {
        Ok(value) => return Ok(value),
        Err(error) => error,
    };
    match repair_surrogates(json) {
        Some(repaired) => serde_json::from_slice(&repaired),
        None => Err(error),
    }
}

/// The JSON with each lone surrogate replaced, if it has any.
pub fn repair_surrogates(json: &[u8]) -> Option<Vec<u8>> {
    let mut repaired: Option<Vec<u8>> = None;
    let mut at = 0;
    while let Some(&byte) = json.get(at) {
        if byte != b'\\' {
            at += 1;
            continue;
        }

        let is_high = escapes_one_of(&json[at..], HIGH_SURROGATES);
        if is_high && escapes_one_of(&json[at + ESCAPE_BYTES..], LOW_SURROGATES) {
            at += 2 * ESCAPE_BYTES;
        } else if is_high || escapes_one_of(&json[at..], LOW_SURROGATES) {
            let copy = repaired.get_or_insert_with(|| json.to_vec());
            copy[at..at + ESCAPE_BYTES].copy_from_slice(br"\ufffd");
            at += ESCAPE_BYTES;
        } else {
            // What is escaped may be a backslash, which then begins no escape.
            at += 2;
        }
    }
    repaired
}

/// Whether `json` begins with the escape of one of these UTF-16 units.
fn escapes_one_of(json: &[u8], units: RangeInclusive<u16>) -> bool {
    escaped_unit(json).is_some_and(|unit| units.contains(&unit))
}

fn escaped_unit(json: &[u8]) -> Option<u16> {
    let digits = json.get(..ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    let digits = str::from_utf8(digits).ok()?;
    u16::from_str_radix(digits, 16).ok()
}

/// Whether a terminal would obey the character rather than show it.
fn is_control_code(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // Direction overrides can make a command read differently from how it runs.
        '\u{202d}' | '\u{202e}' => true,
        _ => character.is_control(),
    }
}

/// The same JSON, with the control codes that JSON lets through written as escapes.
pub fn printable_json(json: String) -> String {
    if !json.contains(is_control_code) {
        return json;
    }

    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if is_control_code(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Removes what a terminal would obey rather than show. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control_code) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace(is_control_code, ""))
}

/// The start of `text` as one printable line of at most `max` characters.
pub fn one_line(text: &str, max: usize) -> String {
    // Lazily, because the text may be megabytes long.
    let spaced = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let mut line: Vec<char> = spaced.skip(1).take(max + 1).collect();
    if line.len() > max {
        line.truncate(max.saturating_sub(1));
        line.push('…');
    }
    printable(&String::from_iter(line)).into_owned()
}

/// The longest start of `text` within `bytes` that splits no character.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The text if it is within `bytes`, and otherwise half of that from each end, on two lines.
pub fn both_ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(text.len() - bytes / 2);

    format!("{}\n{}", head(text, bytes / 2), &text[end..])
}

/// What ends a sentence, in scripts with and without spaces.
pub const SENTENCE_ENDS: [char; 7] = ['.', '?', '!', '\n', '。', '？', '！'];
pub const QUESTION_MARKS: [char; 2] = ['?', '？'];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lone_surrogates_become_replacement_characters() {
        let text: String = parse_json(br#""a\ud83d \ud83d\ude00 \\ud83d \ude00""#).unwrap();
        assert_eq!(text, "a\u{fffd} 😀 \\ud83d \u{fffd}");
    }

    #[test]
    fn files_decode_with_any_bom() {
        assert_eq!(decode(b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(decode(b"\xff\xfea\0").unwrap(), "a");
        assert_eq!(decode(b"\xfe\xff\0a").unwrap(), "a");
        assert_eq!(decode(b"caf\xe9"), None);
    }

    #[test]
    fn control_codes_never_pass() {
        assert_eq!(printable("a\x1b[2J\u{9b}\r\n\tb\x07"), "a[2J\n\tb");
        assert_eq!(printable_json("\"a\u{9b}\u{202e}\"".into()), r#""a\u009b\u202e""#);
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!(one_line("  one\n\ntwo three", 8), "one two…");
        assert_eq!(head("añb", 2), "a");
    }
}
