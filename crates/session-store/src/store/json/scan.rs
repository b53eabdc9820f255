//! Reads a whole transcript file, and tells a torn last write from other damage.

use serde_json::value::RawValue;
use session_core::{Message, text};
use std::ops::Range;

#[derive(Debug, PartialEq)]
pub(super) struct Scan {
    /// The offset after the last whole message, or after `[`, or 0 if even that is missing.
    pub end: usize,
    /// The file stops before its closing bracket.
    pub torn: bool,
}

/// Hands `found` each message with its place in the file, of which `read` gives `window` bytes at a
/// time, or more for a message that is longer. The inner error says where the damage is.
pub(super) fn scan<E>(
    length: usize,
    mut window: usize,
    read: impl Fn(Range<usize>) -> Result<Vec<u8>, E>,
    mut found: impl FnMut(Range<usize>, Message),
) -> Result<Result<Scan, String>, E> {
    let mut from = Start::default();
    loop {
        let (bytes, mut taken) = (read(from.offset..length.min(from.offset + window))?, 0);
        let is_last = from.offset + bytes.len() == length;
        let verdict = scan_window(&bytes, from, is_last, |at, message| {
            taken = at.end;
            found(from.offset + at.start..from.offset + at.end, message);
        });
        // An earlier window ends at some odd place, so it always looks torn.
        if is_last || verdict.is_err() {
            return Ok(verdict.map(|scan| Scan { end: from.offset + scan.end, ..scan }));
        }
        from = Start { offset: from.offset + taken, lines: from.lines + lines_in(&bytes[..taken]) };
        window *= if taken == 0 { 2 } else { 1 };
    }
}

/// Where a window begins: at the start of the file, or just after a message.
#[derive(Clone, Copy, Default)]
struct Start {
    offset: usize,
    lines: usize,
}

fn lines_in(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}

fn scan_window(
    file: &[u8],
    from: Start,
    is_last: bool,
    mut found: impl FnMut(Range<usize>, Message),
) -> Result<Scan, String> {
    let mut is_first = from.offset == 0;
    if is_first && (file.starts_with(b"\xff\xfe") || file.starts_with(b"\xfe\xff")) {
        return Err("it is saved as UTF-16, and must be UTF-8".into());
    }
    // A power cut can leave a file longer than what was written, filled with zeros.
    let bytes = &file[..file.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    let next = |after: usize| {
        let at = after + bytes[after..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        Some((at, bytes[at]))
    };
    let damage = |at: usize, what: &str| {
        let line = from.lines + lines_in(&bytes[..at]) + 1;
        Err(format!("{what} at line {line} (byte {})", from.offset + at))
    };
    let mut end = match next(if bytes.starts_with(text::BOM) { text::BOM.len() } else { 0 }) {
        _ if !is_first => 0,
        Some((at, b'[')) => at + 1,
        Some((at, _)) => return damage(at, "a transcript is a JSON array, and there is no `[`"),
        None if is_last && file.len() > 2 && bytes.is_empty() => {
            return damage(0, "there are only zeros");
        }
        None => return Ok(Scan { end: 0, torn: true }),
    };
    loop {
        let start = match next(end) {
            Some((at, b']')) => {
                return match next(at + 1) {
                    None => Ok(Scan { end, torn: bytes.len() < file.len() }),
                    Some((at, _)) => damage(at, "there is text after the closing `]`"),
                };
            }
            first if is_first => first,
            Some((at, b',')) => next(at + 1),
            Some((at, _)) => return damage(at, "a `,` is missing"),
            None => None,
        };
        let start = match start {
            Some((at, b'{')) => at,
            Some((at, _)) => return damage(at, "a message should start with `{`"),
            None => return Ok(Scan { end, torn: true }),
        };
        let mut values =
            serde_json::Deserializer::from_slice(&bytes[start..]).into_iter::<&RawValue>();
        let json = match values.next() {
            Some(Ok(json)) => json.get(),
            Some(Err(error))
                if !ran_out(&error, &bytes[start..])
                    || is_last && has_swallowed(&bytes[start..]) =>
            {
                return damage(start, "the JSON is broken in the message that starts");
            }
            _ => return Ok(Scan { end, torn: true }),
        };
        end = start + json.len();
        match text::parse_json(json.as_bytes()) {
            Ok(message) => found(start..end, message),
            Err(error) => {
                return damage(start, &format!("{} in the message", without_place(&error)));
            }
        }
        is_first = false;
    }
}

/// serde_json calls a number that is cut after `-`, `.` or `e` invalid rather than unfinished.
fn ran_out(error: &serde_json::Error, rest: &[u8]) -> bool {
    let finished = || serde_json::from_slice::<&RawValue>(&[rest, b"0"].concat()).map(drop);
    error.is_eof() || finished().is_err_and(|error| error.is_eof())
}

/// A bracket that was lost in an edit makes one message swallow the later ones.
fn has_swallowed(rest: &[u8]) -> bool {
    rest.trim_ascii_end().ends_with(b"]")
        && rest.windows(7).filter(|bytes| bytes == b"\"role\":").count() > 1
}

fn without_place(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.split(" at line ").next().unwrap_or(&text).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Scans in one window, having checked that small ones give the same.
    fn scan(file: &[u8], mut found: impl FnMut(Range<usize>, Message)) -> Result<Scan, String> {
        let [(whole, messages), in_pieces] = [file.len(), 7].map(|window| {
            let mut messages = Vec::new();
            let read = |range: Range<usize>| Ok::<_, ()>(file[range].to_vec());
            (
                super::scan(file.len(), window, read, |at, message| messages.push((at, message)))
                    .unwrap(),
                messages,
            )
        });
        assert_eq!((&whole, &messages), (&in_pieces.0, &in_pieces.1));
        messages.into_iter().for_each(|(at, message)| found(at, message));
        whole
    }

    #[test]
    fn damage_before_the_end_is_not_taken_for_a_torn_write() {
        let whole = r#"{"role":"user","content":"a"}"#;
        for (file, expected) in [
            (format!("[{whole}\n{whole}]"), "a `,` is missing at line 2"),
            (format!("[{whole},]"), "should start with `{`"),
            (format!("[{{\"role\":\"user\",{whole}]"), "JSON is broken"),
            (format!("[{whole},\0\0{whole}]"), "should start with `{`"),
            (format!("[{{\"role\":\"user\",\"x\":[1,\n{whole}\n]"), "JSON is broken"),
            (format!("[{whole}]x"), "after the closing"),
            (whole.to_owned(), "JSON array"),
            (r#"[{"role":"robot","content":""}]"#.to_owned(), "role"),
        ] {
            let error = scan(file.as_bytes(), |_, _| {}).unwrap_err();
            assert!(error.contains(expected), "{file}: {error}");
        }
    }

    #[test]
    fn early_damage_is_reported_without_reading_on() {
        let start = br#"[{"role":"user","content":"a"} {"#;
        let read = |range: Range<usize>| start.get(range).map(<[u8]>::to_vec).ok_or("it read on");
        assert!(
            super::scan(1 << 30, start.len(), read, |_, _| {})
                .unwrap()
                .unwrap_err()
                .contains("`,` is missing")
        );
    }

    #[test]
    fn a_cut_at_any_offset_keeps_every_whole_message() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = ["]", "}", "\"", "\\", "é", "😀", "\n", ",", "\0", "a"];
        for _ in 0..20 {
            let mut file = b"[".to_vec();
            let mut ends = Vec::new();
            for n in 0..random.usize(1..5) {
                let content: String = (0..8).map(|_| random.choice(pieces).unwrap()).collect();
                let message = serde_json::json!({"role": "user", "content": content, "x": [-1.5e-7, true, null]});
                file.extend(format!("{}\n{message}", if n > 0 { "," } else { "" }).bytes());
                ends.push(file.len());
            }
            file.extend(b"\n]");
            for (cut, zeros) in (1..file.len()).flat_map(|cut| [(cut, 0), (cut, 9)]) {
                let mut count = 0;
                let scan =
                    scan(&[&file[..cut], &vec![0; zeros]].concat(), |_, _| count += 1).unwrap();
                let whole: Vec<_> = ends.iter().copied().filter(|&end| end <= cut).collect();
                assert_eq!(scan, Scan { end: whole.last().copied().unwrap_or(1), torn: true });
                assert_eq!(count, whole.len());
            }
        }
    }

    #[test]
    fn fuzz_whatever_is_mended_reads_back_whole() {
        testkit::fuzz(
            &[
                "[\n{\"role\":\"user\",\"content\":\"é\",\"x\":[-1.5e3]},\n{\"role\":\"tool\",\"content\":\"]\",\"id\":\"a\"}\n]",
            ],
            |file| {
                let (mut before, mut after) = (Vec::new(), Vec::new());
                let Ok(Scan { end: end @ 1.., .. }) = scan(file, |_, message| before.push(message))
                else {
                    return;
                };
                assert_eq!(
                    scan(&[&file[..end], b"\n]"].concat(), |_, message| after.push(message)),
                    Ok(Scan { end, torn: false })
                );
                assert_eq!(before, after);
            },
        );
    }
}
