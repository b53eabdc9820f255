//! Splits a JSON file into its top-level pieces, holding one at a time, however large the file.

use std::io::{self, BufRead};

/// One conversation is parsed whole.
const ELEMENT_BYTES: usize = 256 << 20;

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

    /// The text of the next piece, which need not be valid JSON.
    pub fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            match self.input.fill_buf()?.first() {
                None if self.in_array => return Err(cut_off()),
                None => return Ok(None),
                Some(b'[') if !self.in_array => {
                    (self.in_array, self.arrays) = (true, self.arrays + 1)
                }
                Some(b']') => self.in_array = false,
                Some(b'\n') => self.line += 1,
                // The three bytes of a BOM, which joined files have in the middle too.
                Some(b' ' | b'\t' | b'\r' | b',' | 0xef | 0xbb | 0xbf) => {}
                Some(_) => return self.element().map(Some),
            }
            self.input.consume(1);
        }
    }

    fn element(&mut self) -> io::Result<Vec<u8>> {
        let mut element = Vec::new();
        let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
        loop {
            let available = self.input.fill_buf()?;
            if available.is_empty() {
                return if depth == 0 && !self.in_array { Ok(element) } else { Err(cut_off()) };
            }
            let end = available.iter().enumerate().find_map(|(at, &byte)| {
                match byte {
                    // No string holds a raw line end, so a line of JSONL that is cut off ends here.
                    b'\n' if in_string || depth == 0 => return Some(at),
                    b'\n' => self.line += 1,
                    _ if escaped => escaped = false,
                    b'\\' if in_string => escaped = true,
                    b'"' => in_string = !in_string,
                    _ if in_string => {}
                    b',' | b']' if depth == 0 => return Some(at),
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' if depth <= 1 => return Some(at + 1),
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
                None
            });
            let taken = end.unwrap_or(available.len());
            element.extend_from_slice(&available[..taken]);
            self.input.consume(taken);
            if element.len() > ELEMENT_BYTES {
                return Err(io::Error::other(
                    "one conversation in it is larger than the limit of 256 MiB",
                ));
            }
            if end.is_some() {
                return Ok(element);
            }
        }
    }
}

fn cut_off() -> io::Error {
    io::Error::other("it is cut off before its end; download or copy it again")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str) -> io::Result<Vec<String>> {
        let mut elements = Elements::new(io::BufReader::with_capacity(3, text.as_bytes()));
        std::iter::from_fn(|| elements.next().transpose())
            .map(|piece| Ok(String::from_utf8(piece?).unwrap()))
            .collect()
    }

    #[test]
    fn arrays_and_lines_split_alike() {
        let expected = [r#"{"a":"}\"]"}"#, "{\"b\":[1,{}]}", "7"];
        assert_eq!(pieces(&format!("\u{feff}[{}]", expected.join(",\r\n"))).unwrap(), expected);
        assert_eq!(pieces(&expected.join("\r\n\r\n")).unwrap(), expected);
        assert_eq!(pieces("{\"a\":\"cut\n{}").unwrap(), ["{\"a\":\"cut", "{}"]);
        assert!(pieces("[{}, {").unwrap_err().to_string().contains("cut off"));
    }

    #[test]
    fn any_bytes_come_to_an_end() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5_000 {
            let text: String = (0..random.usize(..24))
                .map(|_| random.choice("[]{},\"\\\n a".chars().collect::<Vec<_>>()).unwrap())
                .collect();
            assert!(pieces(&text).map_or(true, |pieces| pieces.len() <= text.len()), "{text}");
        }
    }
}
