//! Markdown as it streams. Finished lines are printed once; only the unfinished one, which is kept
//! short, is drawn again. So the cost grows with the reply's length and no faster.

use super::{
    blocks::{self, Line},
    highlight::Highlighter,
    spans::{Row, Style},
};

/// A longer line is settled in pieces.
const LIVE_BYTES: usize = 480;
const TABLE_ROWS: usize = 500;

struct Fence {
    marker: String,
    highlighter: Option<Highlighter>,
}

pub struct Markdown {
    width: usize,
    live_bytes: usize,
    colour: bool,
    /// The source of the unfinished line.
    line: String,
    /// The last row and the indent of a line whose start is settled.
    carried: Option<(Row, Row)>,
    fence: Option<Fence>,
    table: Vec<String>,
    /// Rows that are ready to be printed for good.
    settled: String,
    /// What is on the screen after the settled rows.
    live: String,
}

impl Markdown {
    pub fn new(columns: usize, rows: usize, colour: bool) -> Self {
        // The last column stays empty, because terminals differ on what follows a full row.
        let width = columns.max(12) - 1;
        let live_bytes = LIVE_BYTES.min(width * rows.saturating_sub(3) / 4).max(16);
        let (line, settled, live) = Default::default();
        Self {
            width,
            live_bytes,
            colour,
            line,
            carried: None,
            fence: None,
            table: Vec::new(),
            settled,
            live,
        }
    }

    /// Takes printable text, and returns what to write to the terminal.
    pub fn push(&mut self, text: &str) -> String {
        for c in text.chars() {
            match c {
                '\n' => self.end_line(),
                '\t' => self.line += "    ",
                _ => self.line.push(c),
            }
            if self.line.len() > if self.is_table_row() { 16 * LIVE_BYTES } else { self.live_bytes }
            {
                self.settle_start_of_line();
            }
        }
        self.redraw()
    }

    pub fn finish(&mut self) -> String {
        if !self.line.is_empty() || self.carried.is_some() {
            self.end_line();
        }
        self.end_table();
        self.redraw()
    }

    fn is_table_row(&self) -> bool {
        self.fence.is_none() && self.carried.is_none() && self.line.trim_start().starts_with('|')
    }

    fn settle(&mut self, rows: &[Row]) {
        rows.iter().for_each(|row| self.settled.extend([&row.paint(self.colour), "\n"]));
    }

    fn end_table(&mut self) {
        if !self.table.is_empty() {
            let rows = blocks::table(&std::mem::take(&mut self.table), self.width);
            self.settle(&rows);
        }
    }

    fn end_line(&mut self) {
        if self.is_table_row() && self.table.len() < TABLE_ROWS {
            return self.table.push(std::mem::take(&mut self.line));
        }
        self.end_table();
        let source = std::mem::take(&mut self.line);
        let body = source.trim();
        let marker = ['`', '~']
            .map(|c| &body[..body.len() - body.trim_start_matches(c).len()])
            .into_iter()
            .find(|marker| marker.len() >= 3);
        let rows = match (&mut self.fence, marker) {
            _ if self.carried.is_some() => self.lay_out(&source).0,
            (Some(fence), Some(marker)) if marker == body && marker.starts_with(&fence.marker) => {
                self.fence = None;
                vec![Row::of(&source, Style::DIM)]
            }
            // Code is left for the terminal to wrap, so that it can be copied whole.
            (Some(fence), _) => vec![
                fence
                    .highlighter
                    .as_mut()
                    .and_then(|code| code.line(&source))
                    .unwrap_or_else(|| Row::of(&source, Style::PLAIN)),
            ],
            (None, Some(marker)) if !body[marker.len()..].contains('`') => {
                let language = body[marker.len()..]
                    .split_whitespace()
                    .next()
                    .unwrap_or_default()
                    .to_lowercase();
                self.fence = Some(Fence {
                    marker: marker.to_owned(),
                    highlighter: self.colour.then(|| Highlighter::new(&language)).flatten(),
                });
                vec![Row::of(&source, Style::DIM)]
            }
            (None, _) => self.lay_out(&source).0,
        };
        self.carried = None;
        self.settle(&rows);
    }

    /// The rows of the current line, given its unsettled source, and its indent.
    fn lay_out(&self, source: &str) -> (Vec<Row>, Row) {
        let is_code =
            self.fence.is_some() || self.carried.is_none() && source.trim_start().starts_with("``");
        let (start, indent) = self.carried.clone().unwrap_or_default();
        let line = match (is_code, &self.carried) {
            (true, _) => Line { start, indent, text: Row::of(source, Style::PLAIN) },
            (false, Some(_)) => Line { start, indent, text: blocks::continuation(source) },
            (false, None) => blocks::line(source, self.width),
        };
        (line.text.wrap(&line.start, &line.indent, self.width), line.indent)
    }

    /// Splits at the last space that is outside emphasis, code and links, if there is one.
    fn settle_start_of_line(&mut self) {
        self.end_table();
        let (mut open, mut previous, mut clean) = (0_u8, 0, None);
        for (at, byte) in self.line.bytes().enumerate() {
            match byte {
                b'*' if previous != b'*' => open ^= 1,
                b'`' if previous != b'`' => open ^= 2,
                b'[' | b']' => open ^= 4,
                b' ' if open == 0 && previous != b' ' => clean = Some(at),
                _ => {}
            }
            previous = byte;
        }
        let late = |at: &usize| *at > self.line.len() / 3;
        let rest = self.line.split_off(
            clean.filter(late).or(self.line.rfind(' ').filter(late)).unwrap_or(self.line.len()),
        );
        let start = std::mem::replace(&mut self.line, rest);
        let (mut rows, indent) = self.lay_out(&start);
        self.carried = rows.pop().map(|last| (last, indent));
        self.settle(&rows);
    }

    fn redraw(&mut self) -> String {
        let rows = match self.is_table_row() || self.line.is_empty() && !self.table.is_empty() {
            true => vec![Row::of(&format!("│ {} rows…", self.table.len()), Style::DIM)],
            false => self.lay_out(&self.line).0,
        };
        let live = rows.iter().map(|row| row.paint(self.colour)).collect::<Vec<_>>().join("\n");
        let wanted = std::mem::take(&mut self.settled) + &live;
        let shown = std::mem::replace(&mut self.live, live);
        match (wanted.strip_prefix(&shown), shown.matches('\n').count()) {
            (Some(added), _) => added.to_owned(),
            (None, 0) => format!("\r\x1b[J{wanted}"),
            (None, rows) => format!("\r\x1b[{rows}A\x1b[J{wanted}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn screen(source: &str, piece: usize) -> String {
        let (mut markdown, mut terminal) = (
            Markdown::new(30, 24, true),
            vt100::Parser::new(60.try_into().unwrap(), 30.try_into().unwrap(), 0),
        );
        let characters: Vec<char> = source.chars().collect();
        let output: String = characters
            .chunks(piece)
            .map(|piece| markdown.push(&String::from_iter(piece)))
            .collect();
        terminal.process((output + &markdown.finish()).replace('\n', "\r\n").as_bytes());
        terminal.screen().contents().lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    #[test]
    fn the_screen_is_the_same_however_the_reply_streams() {
        let source = "# Title\nSome **bold words** and `code`, [a link](http://x).\n\n- one two three four five six seven\n  1. 日本語の文章はここで折り返されます。\n\
            > quoted &#27;\n\n| a | n |\n|---|--:|\n| 日本 | 12 |\n\n```rust\nlet x = \"**1**\";\n```\nend";
        let expected = "Title\nSome bold words and code, a\nlink (http://x).\n\n• one two three four five six\n  seven\n  1. 日本語の文章はここで折り\n     返されます。\n\
            │ quoted\n\na    │  n\n─────┼───\n日本 │ 12\n\n```rust\nlet x = \"**1**\";\n```\nend\n";
        for piece in [1, 3, 7, 1_000] {
            assert_eq!(screen(source, piece), expected, "in pieces of {piece}");
        }
    }

    #[test]
    fn a_long_paragraph_wraps_without_a_seam() {
        let shown = screen(&"**word** more ".repeat(90), 5);
        assert_eq!(shown, "word more word more word more\n".repeat(30));
    }

    #[test]
    fn fuzz_no_control_code_gets_through() {
        testkit::fuzz(
            &[
                "# T\n> - **b** [l](u) &#27; 日本\n\n| a | b |\n|---|:-:|\n| `1` | 2 |\n```\ncode\n```\n1. end",
            ],
            |text| {
                let mut markdown = Markdown::new(14, 6, false);
                let output = markdown
                    .push(&session_core::text::printable(&String::from_utf8_lossy(text)))
                    + &markdown.finish();
                // The only escapes are our own, which move up and erase.
                assert!(output.split('\x1b').skip(1).all(|code| {
                    code.trim_start_matches(|c: char| c == '[' || c.is_ascii_digit())
                        .starts_with(['A', 'J'])
                }));
            },
        );
    }
}
