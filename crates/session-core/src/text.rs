//! Text as it really arrives: with a BOM, in UTF-16, with broken escapes, or with control codes.

use serde::de::DeserializeOwned;
use std::borrow::Cow;

/// The byte order mark in UTF-8.
pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// A text file's content without its BOM. UTF-16 is recognised by its BOM. `None` if not text.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().map(Cow::Owned)
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => str::from_utf8(bytes.strip_prefix(BOM).unwrap_or(bytes)).ok().map(Cow::Borrowed),
    }
}

/// Parses JSON, reading a lone surrogate such as `\ud83d` as U+FFFD. JavaScript writes those.
pub fn parse_json<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|error| match mend_surrogates(json) {
        Some(mended) => serde_json::from_slice(&mended),
        None => Err(error),
    })
}

/// The JSON with each lone surrogate replaced, if it has any.
pub fn mend_surrogates(json: &[u8]) -> Option<Vec<u8>> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended: Option<Vec<u8>> = None;
    let mut at = 0;
    while let Some(&byte) = json.get(at) {
        at += match (byte, unit(at)) {
            (_, Some(0xd800..=0xdbff)) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => 12,
            (_, Some(0xd800..=0xdfff)) => {
                mended.get_or_insert_with(|| json.to_vec())[at + 2..at + 6]
                    .copy_from_slice(b"fffd");
                6
            }
            (b'\\', _) => 2,
            _ => 1,
        };
    }
    mended
}

fn obeyed(c: char) -> bool {
    // Direction overrides can make a command read differently from how it runs.
    c.is_control() && c != '\n' && c != '\t' || matches!(c, '\u{202d}' | '\u{202e}')
}

/// The same JSON, with the control codes that JSON lets through written as escapes.
pub fn printable_json(json: String) -> String {
    if !json.contains(obeyed) {
        return json;
    }
    json.chars()
        .map(|c| if obeyed(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}

/// Removes what a terminal would obey rather than show. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(obeyed) { text.replace(obeyed, "").into() } else { text.into() }
}

/// The start of `text` as one printable line of at most `max` characters.
pub fn one_line(text: &str, max: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let mut line: Vec<char> = words.skip(1).take(max + 1).collect();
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
        assert_eq!(one_line("  one\n\ntwo three", 8), "one two…");
        assert_eq!(head("añb", 2), "a");
    }
}
