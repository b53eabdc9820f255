//! Reads a whole transcript file, and tells a torn last write from other damage.

use serde_json::value::RawValue;
use session_core::{Message, text};
use std::ops::Range;

const ROLE_KEY: &[u8] = b"\"role\":";

/// How a file that is not damaged ends.
#[derive(Debug, PartialEq)]
pub(super) struct Scan {
    /// The offset after the last whole message, or after `[`, or 0 if even that is missing.
    pub end: usize,
    /// The file stops before its closing bracket.
    pub is_torn: bool,
}

/// What is wrong with a file, and where.
type Damage = String;

/// Hands `found` each message with its place in the file, of which `read` gives `window_bytes` at a
/// time, or more for a message that is longer. The outer error is that of `read`.
pub(super) fn scan<E>(
    length: usize,
    mut window_bytes: usize,
    read: impl Fn(Range<usize>) -> Result<Vec<u8>, E>,
    mut found: impl FnMut(Range<usize>, Message),
) -> Result<Result<Scan, Damage>, E> {
    let mut offset = 0;
    let mut lines_before = 0;
    loop {
        let bytes = read(offset..length.min(offset + window_bytes))?;
        let written = without_trailing_zeros(&bytes);
        let window = Window {
            bytes: written,
            zeros: bytes.len() - written.len(),
            offset,
            lines_before,
            is_last: offset + bytes.len() == length,
        };

        let mut taken = 0;
        let verdict = window.scan(|place, message| {
            taken = place.end;
            found(offset + place.start..offset + place.end, message);
        });
        // An earlier window ends at some odd place, so it always looks torn.
        if window.is_last || verdict.is_err() {
            return Ok(verdict);
        }

        offset += taken;
        lines_before += lines_in(&bytes[..taken]);
        if taken == 0 {
            window_bytes *= 2;
        }
    }
}

/// A stretch of the file that begins at its start, or just after a message.
struct Window<'a> {
    bytes: &'a [u8],
    /// How many zeros follow `bytes`. A power cut can leave a file longer than what was written.
    zeros: usize,
    offset: usize,
    lines_before: usize,
    is_last: bool,
}

/// What comes after the `[` or a message.
enum Next {
    MessageAt(usize),
    ClosingBracket,
    Nothing,
}

impl Window<'_> {
    /// The places that `found` is given count from the start of the window.
    fn scan(&self, mut found: impl FnMut(Range<usize>, Message)) -> Result<Scan, Damage> {
        let mut end = 0;
        let mut next = if self.offset == 0 {
            let Some(opened) = self.after_opening_bracket()? else {
                return Ok(Scan { end: 0, is_torn: true });
            };
            end = opened;
            self.first_element(end)?
        } else {
            self.later_element(end)?
        };

        while let Next::MessageAt(start) = next {
            let Some(json) = self.whole_value_at(start)? else {
                break;
            };
            end = start + json.len();
            found(start..end, self.parse_message(json, start)?);
            next = self.later_element(end)?;
        }

        let is_closed = matches!(next, Next::ClosingBracket) && self.zeros == 0;
        Ok(Scan { end: self.offset + end, is_torn: !is_closed })
    }

    /// `None` if nothing was written yet.
    fn after_opening_bracket(&self) -> Result<Option<usize>, Damage> {
        if text::is_utf16(self.bytes) {
            return Err("it is saved as UTF-16, and must be UTF-8".into());
        }
        // Two zeros may be the `[]` of a new session, but more have taken the place of messages.
        if self.is_last && self.bytes.is_empty() && self.zeros > 2 {
            return Err(self.damage(0, "there are only zeros"));
        }

        let start = self.bytes.len() - text::without_bom(self.bytes).len();
        match self.next_byte(start) {
            Some((at, b'[')) => Ok(Some(at + 1)),
            Some((at, _)) => {
                Err(self.damage(at, "a transcript is a JSON array, and there is no `[`"))
            }
            None => Ok(None),
        }
    }

    fn first_element(&self, from: usize) -> Result<Next, Damage> {
        match self.next_byte(from) {
            Some((at, b']')) => self.closing_bracket(at),
            _ => self.message_start(from),
        }
    }

    fn later_element(&self, from: usize) -> Result<Next, Damage> {
        match self.next_byte(from) {
            Some((at, b']')) => self.closing_bracket(at),
            Some((at, b',')) => self.message_start(at + 1),
            Some((at, _)) => Err(self.damage(at, "a `,` is missing")),
            None => Ok(Next::Nothing),
        }
    }

    fn closing_bracket(&self, at: usize) -> Result<Next, Damage> {
        match self.next_byte(at + 1) {
            Some((at, _)) => Err(self.damage(at, "there is text after the closing `]`")),
            None => Ok(Next::ClosingBracket),
        }
    }

    fn message_start(&self, from: usize) -> Result<Next, Damage> {
        match self.next_byte(from) {
            Some((at, b'{')) => Ok(Next::MessageAt(at)),
            Some((at, _)) => Err(self.damage(at, "a message should start with `{`")),
            None => Ok(Next::Nothing),
        }
    }

    /// `None` if the window ends within it.
    fn whole_value_at(&self, start: usize) -> Result<Option<&str>, Damage> {
        let rest = &self.bytes[start..];
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<&RawValue>();
        let error = match values.next() {
            Some(Ok(json)) => return Ok(Some(json.get())),
            Some(Err(error)) => error,
            None => return Ok(None),
        };

        if !ran_out(&error, rest) || (self.is_last && has_swallowed_others(rest)) {
            return Err(self.damage(start, "the JSON is broken in the message that starts"));
        }
        Ok(None)
    }

    fn parse_message(&self, json: &str, start: usize) -> Result<Message, Damage> {
        text::parse_json(json.as_bytes()).map_err(|error| {
            self.damage(start, &format!("{} in the message", without_place(&error)))
        })
    }

    /// The first byte from `from` on that is not white space, and where it is.
    fn next_byte(&self, from: usize) -> Option<(usize, u8)> {
        let skipped = self.bytes[from..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        let at = from + skipped;
        Some((at, self.bytes[at]))
    }

    fn damage(&self, at: usize, what: &str) -> Damage {
        let line = self.lines_before + lines_in(&self.bytes[..at]) + 1;
        format!("{what} at line {line} (byte {})", self.offset + at)
    }
}

fn without_trailing_zeros(bytes: &[u8]) -> &[u8] {
    match bytes.iter().rposition(|&byte| byte != 0) {
        Some(last) => &bytes[..=last],
        None => &[],
    }
}

fn lines_in(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}

/// serde_json calls a number that is cut after `-`, `.` or `e` invalid rather than unfinished.
fn ran_out(error: &serde_json::Error, rest: &[u8]) -> bool {
    if error.is_eof() {
        return true;
    }
    let with_digit = [rest, b"0"].concat();
    serde_json::from_slice::<&RawValue>(&with_digit).is_err_and(|error| error.is_eof())
}

/// A bracket that was lost in an edit makes one message swallow the later ones.
fn has_swallowed_others(rest: &[u8]) -> bool {
    if !rest.trim_ascii_end().ends_with(b"]") {
        return false;
    }
    let roles = rest.windows(ROLE_KEY.len()).filter(|bytes| *bytes == ROLE_KEY).count();
    roles > 1
}

/// serde_json's line and column count from the message, not from the file.
fn without_place(error: &serde_json::Error) -> String {
    let text = error.to_string();
    match text.split_once(" at line ") {
        Some((cause, _)) => cause.to_owned(),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    const WHOLE: &str = r#"{"role":"user","content":"a"}"#;

    #[derive(Debug, PartialEq)]
    struct Scanned {
        verdict: Result<Scan, Damage>,
        places: Vec<Range<usize>>,
        messages: Vec<Message>,
    }

    fn scan_in_windows(file: &[u8], window_bytes: usize) -> Scanned {
        let mut places = Vec::new();
        let mut messages = Vec::new();
        let verdict = scan(
            file.len(),
            window_bytes,
            |range| Ok::<_, ()>(file[range].to_vec()),
            |place, message| {
                places.push(place);
                messages.push(message);
            },
        );
        Scanned { verdict: verdict.unwrap(), places, messages }
    }

    /// Scans in one window, having checked that small ones give the same.
    fn scanned(file: impl AsRef<[u8]>) -> Scanned {
        let file = file.as_ref();
        let whole = scan_in_windows(file, file.len());
        assert_eq!(whole, scan_in_windows(file, 7));
        whole
    }

    /// A transcript with awkward text in it, and the offset after each of its messages.
    fn random_transcript(random: &mut fastrand::Rng) -> (Vec<u8>, Vec<usize>) {
        let pieces = ["]", "}", "\"", "\\", "é", "😀", "\n", ",", "\0", "a"];
        let mut file = String::from("[");
        let mut ends = Vec::new();
        for _ in 0..random.usize(1..5) {
            let content: String = (0..8).map(|_| random.choice(pieces).unwrap()).collect();
            let message = json!({"role": "user", "content": content, "x": [-1.5e-7, true, null]});
            file.push_str(if ends.is_empty() { "\n" } else { ",\n" });
            file.push_str(&message.to_string());
            ends.push(file.len());
        }
        file.push_str("\n]");
        (file.into_bytes(), ends)
    }

    #[test]
    fn damage_before_the_end_is_not_taken_for_a_torn_write() {
        for (file, expected) in [
            (format!("[{WHOLE}\n{WHOLE}]"), "a `,` is missing at line 2 (byte 31)"),
            (format!("[\n{WHOLE},\n{WHOLE},\n{WHOLE}x]"), "missing at line 4 (byte 93)"),
            (format!("[{WHOLE},]"), "should start with `{`"),
            (format!("[{{\"role\":\"user\",{WHOLE}]"), "JSON is broken"),
            (format!("[{WHOLE},\0\0{WHOLE}]"), "should start with `{`"),
            (format!("[{{\"role\":\"user\",\"x\":[1,\n{WHOLE}\n]"), "JSON is broken"),
            (format!("[{WHOLE}]x"), "after the closing"),
            (WHOLE.to_owned(), "JSON array"),
            ("\0\0\0".to_owned(), "only zeros"),
            (r#"[{"role":"robot","content":""}]"#.to_owned(), "tool in the message at line 1"),
        ] {
            let damage = scanned(&file).verdict.unwrap_err();
            assert!(damage.contains(expected), "{file}: {damage}");
        }
    }

    #[test]
    fn a_mark_of_utf_8_is_skipped_and_one_of_utf_16_is_named() {
        let marked = scanned(format!("\u{feff}[{WHOLE}]"));
        assert_eq!(marked.verdict, Ok(Scan { end: 4 + WHOLE.len(), is_torn: false }));
        assert!(scanned(b"\xff\xfe[\0]\0").verdict.unwrap_err().contains("UTF-16"));
    }

    #[test]
    fn a_new_file_that_a_crash_cut_short_is_only_torn() {
        assert_eq!(scanned("[]").verdict, Ok(Scan { end: 1, is_torn: false }));
        assert_eq!(scanned("[]\0").verdict, Ok(Scan { end: 1, is_torn: true }));
        assert_eq!(scanned("\0\0").verdict, Ok(Scan { end: 0, is_torn: true }));
        assert_eq!(scanned("").verdict, Ok(Scan { end: 0, is_torn: true }));
    }

    #[test]
    fn early_damage_is_reported_without_reading_on() {
        let start = br#"[{"role":"user","content":"a"} {"#;
        let verdict = scan(
            1 << 30,
            start.len(),
            |range| start.get(range).map(<[u8]>::to_vec).ok_or("it read on"),
            |_, _| {},
        );
        assert!(verdict.unwrap().unwrap_err().contains("`,` is missing"));
    }

    #[test]
    fn a_cut_at_any_offset_keeps_every_whole_message() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20 {
            let (file, ends) = random_transcript(&mut random);
            for cut in 1..file.len() {
                let whole: Vec<_> = ends.iter().copied().filter(|&end| end <= cut).collect();
                let end = whole.last().copied().unwrap_or(1);

                for zeros in [0, 9] {
                    let found = scanned([&file[..cut], &vec![0; zeros]].concat());
                    assert_eq!(found.verdict, Ok(Scan { end, is_torn: true }));
                    assert_eq!(found.messages.len(), whole.len());
                }
            }
        }
    }

    #[test]
    fn fuzz_whatever_is_repaired_reads_back_whole() {
        let seed = "[\n{\"role\":\"user\",\"content\":\"é\",\"x\":[-1.5e3]},\n\
            {\"role\":\"tool\",\"content\":\"]\",\"id\":\"a\"}\n]";
        assert_eq!(scanned(seed).messages.len(), 2);

        testkit::fuzz(&[seed], |file| {
            let before = scanned(file);
            let Ok(Scan { end: end @ 1.., .. }) = before.verdict else {
                return;
            };
            let after = scanned([&file[..end], b"\n]"].concat());
            assert_eq!(after.verdict, Ok(Scan { end, is_torn: false }));
            assert_eq!(after.messages, before.messages);
        });
    }
}
