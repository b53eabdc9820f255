//! Splits a JSON file into its top-level elements, holding one at a time, however large the file.

use std::io::{self, BufRead};

/// One conversation is parsed whole.
const MAX_ELEMENT_BYTES: usize = 256 << 20;
const TOO_LARGE: &str = "one conversation in it is larger than the limit of 256 MiB";
const CUT_OFF: &str = "it is cut off before its end; download or copy it again";

/// The members of a top-level array, or a run of values as in JSONL.
pub(crate) struct Elements<R> {
    input: R,
    /// Whether a top-level array is open.
    in_array: bool,
    /// Counts the top-level arrays, each of which may be a conversation of its own.
    pub arrays: usize,
    pub line: usize,
}

impl<R: BufRead> Elements<R> {
    pub fn new(input: R) -> Self {
        Self { input, in_array: false, arrays: 0, line: 1 }
    }

    /// The text of the next element, which need not be valid JSON.
    pub fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(&byte) = self.input.fill_buf()?.first() {
            match byte {
                b'[' if !self.in_array => {
                    self.in_array = true;
                    self.arrays += 1;
                }
                b']' => self.in_array = false,
                b'\n' => self.line += 1,
                b' ' | b'\t' | b'\r' | b',' => {}
                // The three bytes of a BOM, which joined files have in the middle too.
                0xef | 0xbb | 0xbf => {}
                _ => return Ok(Some(self.read_element()?)),
            }
            self.input.consume(1);
        }

        if self.in_array {
            return Err(io::Error::other(CUT_OFF));
        }
        Ok(None)
    }

    fn read_element(&mut self) -> io::Result<Vec<u8>> {
        let mut element = Vec::new();
        let mut scanner = Scanner::default();

        loop {
            let available = self.input.fill_buf()?;
            if available.is_empty() {
                if scanner.depth > 0 || self.in_array {
                    return Err(io::Error::other(CUT_OFF));
                }
                break;
            }

            let end = scanner.find_end(available);
            let taken = end.unwrap_or(available.len());
            element.extend_from_slice(&available[..taken]);
            self.input.consume(taken);

            if element.len() > MAX_ELEMENT_BYTES {
                return Err(io::Error::other(TOO_LARGE));
            }
            if end.is_some() {
                break;
            }
        }

        self.line += scanner.line_ends;
        Ok(element)
    }
}

/// Follows one element's nesting from one buffer to the next.
#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    line_ends: usize,
}

impl Scanner {
    /// How many of these bytes belong to the element, if it ends among them.
    #[inline]
    fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        for (index, &byte) in bytes.iter().enumerate() {
            if self.in_string {
                // No string holds a raw line end, so a line of JSONL that is cut off ends here.
                if byte == b'\n' {
                    return Some(index);
                }
                if self.after_backslash {
                    self.after_backslash = false;
                } else if byte == b'\\' {
                    self.after_backslash = true;
                } else if byte == b'"' {
                    self.in_string = false;
                }
                continue;
            }

            match byte {
                b'\n' | b',' | b']' if self.depth == 0 => return Some(index),
                b'\n' => self.line_ends += 1,
                b'"' => self.in_string = true,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth <= 1 => return Some(index + 1),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The buffer is tiny, so that elements lie across its ends.
    fn split(text: &str) -> io::Result<Vec<String>> {
        let mut elements = Elements::new(io::BufReader::with_capacity(3, text.as_bytes()));
        let mut found = Vec::new();
        while let Some(element) = elements.next()? {
            assert!(!element.is_empty(), "it would never get past a place in {text:?}");
            found.push(String::from_utf8(element).unwrap());
        }
        Ok(found)
    }

    #[test]
    fn arrays_and_lines_split_alike() {
        let expected = [r#"{"a":"}\"]"}"#, r#"{"b":[1,{}]}"#, "7"];
        let array = format!("\u{feff}[{}]", expected.join(",\r\n"));
        let lines = expected.join("\r\n\r\n");

        assert_eq!(split(&array).unwrap(), expected);
        assert_eq!(split(&lines).unwrap(), expected);
    }

    #[test]
    fn a_line_that_is_cut_off_does_not_take_the_next_with_it() {
        assert_eq!(split("{\"a\":\"cut\n{}").unwrap(), ["{\"a\":\"cut", "{}"]);
    }

    #[test]
    fn an_array_that_is_cut_off_is_an_error() {
        assert_eq!(split("[{}, {").unwrap_err().to_string(), CUT_OFF);
    }

    #[test]
    fn any_bytes_come_to_an_end() {
        let alphabet = ['[', ']', '{', '}', ',', '"', '\\', '\n', ' ', 'a'];
        let mut random = fastrand::Rng::with_seed(3);
        let mut letters_kept = 0;

        for _ in 0..5_000 {
            let length = random.usize(..24);
            let text: String = (0..length).map(|_| random.choice(alphabet).unwrap()).collect();

            match split(&text) {
                Ok(elements) => {
                    let letters = elements.concat().matches('a').count();
                    assert_eq!(letters, text.matches('a').count(), "{text:?}");
                    letters_kept += letters;
                }
                Err(error) => assert_eq!(error.to_string(), CUT_OFF, "{text:?}"),
            }
        }
        assert!(letters_kept > 0);
    }
}
