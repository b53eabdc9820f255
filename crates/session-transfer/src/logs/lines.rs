//! Reads a log a line at a time, in bounded memory, and knows where the next reading can go on.

use serde::{Deserialize, Serialize};
use session_core::{limits::MIB, rpc, text};
use std::io::{self, BufRead, Read};

/// A prompt with several screenshots comes near it.
const LINE_BYTES: usize = 32 * MIB;
const LINE_VALUES: usize = 4_000_000;

/// The start of a line.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Place {
    pub offset: u64,
    /// How many lines come before it.
    pub lines: u64,
}

pub(super) struct Line<'a> {
    /// `None` if it is too long, or is not UTF-8.
    pub text: Option<&'a str>,
    /// Counted from 0.
    pub number: u64,
}

pub(super) struct Lines<R> {
    input: R,
    buffer: Vec<u8>,
    /// After the last line that had its ending. One without may be half written, and is read again.
    pub place: Place,
}

impl<R: BufRead> Lines<R> {
    /// `input` stands at `place`.
    pub fn new(input: R, place: Place) -> Self {
        Self { input, buffer: Vec::new(), place }
    }

    pub fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        let mut length = self.fill()?;
        if length == 0 {
            return Ok(None);
        }
        let mut is_too_long = false;
        while self.buffer.len() == LINE_BYTES && !self.buffer.ends_with(b"\n") {
            is_too_long = true;
            length += self.fill()?;
        }
        is_too_long |= rpc::has_more_values(&self.buffer, LINE_VALUES);

        let number = self.place.lines;
        if self.buffer.ends_with(b"\n") {
            self.place = Place { offset: self.place.offset + length as u64, lines: number + 1 };
        }
        let text = str::from_utf8(text::without_bom(&self.buffer)).ok().filter(|_| !is_too_long);
        Ok(Some(Line { text: text.map(str::trim), number }))
    }

    fn fill(&mut self) -> io::Result<usize> {
        self.buffer.clear();
        self.input.by_ref().take(LINE_BYTES as u64).read_until(b'\n', &mut self.buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_past_the_limit_is_passed_over_and_one_with_no_ending_is_read_again() {
        let longest = "a".repeat(LINE_BYTES - 1);
        let log = format!("{longest}\n{longest}b\nthird\r\nhalf");
        let mut lines = Lines::new(log.as_bytes(), Place::default());

        let mut lengths = Vec::new();
        while let Some(line) = lines.next().unwrap() {
            lengths.push(line.text.map(str::len));
        }
        assert_eq!(lengths, [Some(LINE_BYTES - 1), None, Some(5), Some(4)]);
        assert_eq!(&log[lines.place.offset as usize..], "half");
        assert_eq!(lines.place.lines, 3);
    }
}
