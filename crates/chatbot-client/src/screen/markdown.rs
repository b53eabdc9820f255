//! Markdown as it streams. Finished lines are printed once; only the unfinished one, which is kept
//! short, is drawn again. So the cost grows with the reply's length and no faster.

use super::{
    blocks::{self, Line},
    highlight::Highlighter,
    spans::{Row, Style},
};
use chatbot_markup::{DisplayMath, Fence};

/// A longer line is settled in pieces.
const LIVE_BYTES: usize = 480;
/// A table's line is not drawn while it is unfinished, so it may be longer.
const TABLE_LINE_BYTES: usize = 16 * LIVE_BYTES;
const TABLE_LINES: usize = 500;

/// A code block that has not ended yet.
struct CodeBlock {
    fence: Fence,
    highlighter: Option<Highlighter>,
}

impl CodeBlock {
    /// Code is left for the terminal to wrap, so that it can be copied whole.
    fn row(&mut self, source: &str) -> Row {
        if let Some(highlighter) = &mut self.highlighter
            && let Some(row) = highlighter.line(source)
        {
            return row;
        }
        Row::of(source, Style::PLAIN)
    }
}

/// Where a line whose start is settled goes on.
#[derive(Clone, Default)]
struct Continuation {
    last_row: Row,
    indent: Row,
}

/// Turns one reply into what is written to a terminal.
pub struct Markdown {
    width: usize,
    live_bytes: usize,
    has_colour: bool,
    /// The source of the unfinished line, apart from what is settled of it.
    line: String,
    continuation: Option<Continuation>,
    code_block: Option<CodeBlock>,
    math: DisplayMath,
    table_lines: Vec<String>,
    /// Rows that are ready to be printed for good.
    settled: String,
    /// What is on the screen after the settled rows.
    live: String,
}

impl Markdown {
    pub fn new(columns: usize, rows: usize, colour: bool) -> Self {
        // The last column stays empty, because terminals differ on what follows a full row.
        let width = columns.max(12) - 1;
        // What is drawn again must stay on the screen, where the cursor can reach it.
        let quarter_of_screen = width * rows.saturating_sub(3) / 4;
        Self {
            width,
            live_bytes: quarter_of_screen.clamp(16, LIVE_BYTES),
            has_colour: colour,
            line: String::new(),
            continuation: None,
            code_block: None,
            math: DisplayMath::default(),
            table_lines: Vec::new(),
            settled: String::new(),
            live: String::new(),
        }
    }

    /// Takes printable text, and returns what to write to the terminal.
    pub fn push(&mut self, text: &str) -> String {
        for character in text.chars() {
            match character {
                '\n' => self.end_line(),
                '\t' => self.line += "    ",
                _ => self.line.push(character),
            }

            let limit = if self.is_table_line() { TABLE_LINE_BYTES } else { self.live_bytes };
            if self.line.len() > limit {
                self.settle_start_of_line();
            }
        }
        self.redraw()
    }

    /// Returns what to write when the reply has ended.
    pub fn finish(&mut self) -> String {
        if !self.line.is_empty() || self.continuation.is_some() {
            self.end_line();
        }
        self.end_table();
        self.redraw()
    }

    fn is_verbatim(&self) -> bool {
        self.code_block.is_some() || self.math.is_open()
    }

    fn is_table_line(&self) -> bool {
        let can_start_block = !self.is_verbatim() && self.continuation.is_none();
        can_start_block && self.line.trim_start().starts_with('|')
    }

    fn text_of(&self, row: &Row) -> String {
        if self.has_colour { row.styled_text() } else { row.plain_text() }
    }

    fn settle(&mut self, rows: &[Row]) {
        for row in rows {
            let text = self.text_of(row);
            self.settled.push_str(&text);
            self.settled.push('\n');
        }
    }

    fn end_table(&mut self) {
        if self.table_lines.is_empty() {
            return;
        }
        let rows = blocks::table(&self.table_lines, self.width);
        self.table_lines.clear();
        self.settle(&rows);
    }

    fn end_line(&mut self) {
        if self.is_table_line() && self.table_lines.len() < TABLE_LINES {
            self.table_lines.push(std::mem::take(&mut self.line));
            return;
        }
        self.end_table();

        let source = std::mem::take(&mut self.line);
        let rows = self.finished_rows(&source);
        self.continuation = None;
        self.settle(&rows);
    }

    /// The rows of a line that has ended. It may open or close a code block.
    fn finished_rows(&mut self, source: &str) -> Vec<Row> {
        if self.continuation.is_some() {
            return self.wrap(&self.parse(source));
        }

        if let Some(code_block) = &mut self.code_block {
            if !code_block.fence.is_closed_by(source) {
                return vec![code_block.row(source)];
            }
            self.code_block = None;
            return vec![Row::of(source, Style::DIM)];
        }

        if let Some(formula) = self.math.take_line(source) {
            return Row::of(&formula, Style::PLAIN).wrap(self.width);
        }
        self.code_block = self.code_block_opened_by(source);
        if self.code_block.is_some() {
            return vec![Row::of(source, Style::DIM)];
        }
        self.wrap(&self.parse(source))
    }

    fn code_block_opened_by(&self, source: &str) -> Option<CodeBlock> {
        let fence = Fence::opened_by(source)?;
        let highlighter = if self.has_colour { Highlighter::new(fence.language()) } else { None };
        Some(CodeBlock { fence, highlighter })
    }

    /// The current line, given the part of its source that is not settled.
    fn parse(&self, source: &str) -> Line {
        let may_be_fence = self.continuation.is_none() && source.trim_start().starts_with("``");
        let text = if self.is_verbatim() || may_be_fence {
            Row::of(source, Style::PLAIN)
        } else if self.continuation.is_some() {
            blocks::continuation(source)
        } else {
            return blocks::line(source, self.width);
        };

        let Continuation { last_row, indent } = self.continuation.clone().unwrap_or_default();
        Line { start: last_row, indent, text }
    }

    fn wrap(&self, line: &Line) -> Vec<Row> {
        line.text.wrap_after(&line.start, &line.indent, self.width)
    }

    fn settle_start_of_line(&mut self) {
        self.end_table();
        let rest = self.line.split_off(split_point(&self.line));
        let start = std::mem::replace(&mut self.line, rest);

        let line = self.parse(&start);
        let mut rows = self.wrap(&line);
        let indent = line.indent;
        self.continuation = rows.pop().map(|last_row| Continuation { last_row, indent });
        self.settle(&rows);
    }

    /// What is not settled. A table cannot be laid out before its end, so its rows are counted.
    fn live_text(&self) -> String {
        let is_between_table_lines = self.line.is_empty() && !self.table_lines.is_empty();
        if self.is_table_line() || is_between_table_lines {
            let count = format!("│ {} rows…", self.table_lines.len());
            return self.text_of(&Row::of(&count, Style::DIM));
        }

        let rows = self.wrap(&self.parse(&self.line));
        let texts: Vec<_> = rows.iter().map(|row| self.text_of(row)).collect();
        texts.join("\n")
    }

    fn redraw(&mut self) -> String {
        let live = self.live_text();
        let wanted = std::mem::take(&mut self.settled) + &live;
        let shown = std::mem::replace(&mut self.live, live);
        if let Some(added) = wanted.strip_prefix(&shown) {
            return added.to_owned();
        }

        // Back to the start of what is shown, and erase from there on.
        match shown.matches('\n').count() {
            0 => format!("\r\x1b[J{wanted}"),
            rows_up => format!("\r\x1b[{rows_up}A\x1b[J{wanted}"),
        }
    }
}

/// Where to cut a long line: at a space if there is one past its first third, and by preference at
/// one that is outside markup.
fn split_point(line: &str) -> usize {
    for space in [last_space_outside_markup(line), line.rfind(' ')] {
        if let Some(offset) = space
            && offset > line.len() / 3
        {
            return offset;
        }
    }
    line.len()
}

fn last_space_outside_markup(line: &str) -> Option<usize> {
    let mut in_emphasis = false;
    let mut in_code = false;
    let mut in_link = false;
    let mut in_formula = false;
    let mut previous = 0;
    let mut last_space = None;

    for (offset, byte) in line.bytes().enumerate() {
        let starts_run = byte != previous;
        let in_markup = in_emphasis || in_code || in_link || in_formula;
        match byte {
            b'*' if starts_run => in_emphasis = !in_emphasis,
            b'`' if starts_run => in_code = !in_code,
            b'$' if starts_run => in_formula = !in_formula,
            b'(' | b')' if previous == b'\\' => in_formula = byte == b'(',
            b'[' | b']' => in_link = !in_link,
            b' ' if starts_run && !in_markup => last_space = Some(offset),
            _ => {}
        }
        previous = byte;
    }
    last_space
}

#[cfg(test)]
mod tests {
    use super::*;
    use session_core::text::printable;

    const COLUMNS: u16 = 30;

    const MIXED_SOURCE: &str = r#"# Title
Some **bold words** and `code`, [a link](http://x).

- one two three four five six seven
  1. 日本語の文章はここで折り返されます。
> quoted &#27;

| a | n |
|---|--:|
| 日本 | 12 |

```rust
let x = "**1**";
```
end"#;

    const MIXED_SCREEN: &str = r#"Title
Some bold words and code, a
link (http://x).

• one two three four five six
  seven
  1. 日本語の文章はここで折り
     返されます。
│ quoted &#27;

a    │  n
─────┼───
日本 │ 12

```rust
let x = "**1**";
```
end
"#;

    /// What a terminal shows once `source` has streamed in pieces of this many characters.
    fn screen(source: &str, piece_length: usize) -> String {
        let mut markdown = Markdown::new(COLUMNS.into(), 24, true);
        let mut output = String::new();
        for piece in Vec::from_iter(source.chars()).chunks(piece_length) {
            output += &markdown.push(&String::from_iter(piece));
        }
        output += &markdown.finish();

        let rows = 200.try_into().unwrap();
        let mut terminal = vt100::Parser::new(rows, COLUMNS.try_into().unwrap(), 0);
        terminal.process(output.replace('\n', "\r\n").as_bytes());
        terminal.screen().contents().lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    #[test]
    fn the_screen_is_the_same_however_the_reply_streams() {
        for length in [1, 3, 7, 1_000] {
            assert_eq!(screen(MIXED_SOURCE, length), MIXED_SCREEN, "in pieces of {length}");
        }
    }

    #[test]
    fn what_tutors_and_programmers_get_is_shown_as_it_was_written() {
        for line in [
            "2*3*4 = 24",
            "3*x**2 is 6*x",
            "a * b * c, (a+b)*(c+d)*2",
            "__init__.py and __main__",
            "_a_b and c_d_",
            r"C:\Users\ann\.ssh",
            r"\\nas\share\_old",
            "*.rs, *.py, **/*.c, a/**/b",
            "f(*args, **kwargs)",
            "char **argv, int *p",
            "a[i](x) & Vec<T> &amp;",
            "~5 to ~10, ~/a and ~/b",
            "$5 and $10, or $5-$10",
            "$HOME/$USER ${A}${B}",
            r"$e^{-x^2}\,dx$",
            r"s/\(foo\)/\1/",
            ">= 3",
            ">>> 1 + 1",
            "+ 2",
            "007. Bond",
            "[1]: http://x",
            "$$\n- w\n$$",
        ] {
            assert_eq!(screen(line, 2), format!("{line}\n"));
        }
    }

    #[test]
    fn mathematics_is_shown_in_unicode_where_that_is_exact() {
        for (source, shown) in [
            (r"\(\{1, 2\}\) costs \$5", "{1, 2} costs $5\n"),
            (r"**$x^2 \ge 0$**, $$\pi$$", "x² ≥ 0, π\n"),
            ("\\[\na_1 \\cdot b\n\\]\n- c", "\\[\na₁ · b\n\\]\n• c\n"),
        ] {
            assert_eq!(screen(source, 1), shown);
        }
    }

    #[test]
    fn every_letter_and_digit_is_shown_in_order_however_the_reply_is_split() {
        let marks = [
            "*", "**", "_", "__", "~~", "`", "\\", "$", "$$", "[", "]", "](", "(", ")", "<", ">",
            "&", ";", "#", "|", "!", "\"", ":", "/", ".", " ", " ", " ", "\n", "\n- ", "\n> ",
            "\n# ", "\n12. ", "\n03) ", "\n```", "\n\n", "- [X] ",
        ];
        let words = ["Q", "jq", "7", "40", "é", "語"];
        let letters = |text: &str| text.replace(|any: char| !any.is_alphanumeric(), "");
        for seed in 0..1_500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut source = String::new();
            for _ in 0..random.usize(..90) {
                let pieces: &[&str] = if random.bool() { &marks } else { &words };
                source += pieces[random.usize(..pieces.len())];
            }
            // A subscript is another character, which the test above is for.
            if source.contains(['$', '\\']) {
                source = source.replace('_', "*");
            }
            let shown = screen(&source, random.usize(1..40));
            assert_eq!(letters(&shown), letters(&source), "seed {seed}: {source:?}");
        }
    }

    #[test]
    fn a_long_paragraph_wraps_without_a_seam() {
        let shown = screen(&"**word** more ".repeat(90), 5);
        assert_eq!(shown, "word more word more word more\n".repeat(30));
    }

    #[test]
    fn fuzz_no_control_code_gets_through() {
        let sample = "# T\n> - **b** [l](u) &#27; &#7; &#13; 日本\n\n\
            | a | b |\n|---|:-:|\n| `1` | 2 |\n```\ncode\n```\n1. end";
        testkit::fuzz(&[sample], |bytes| {
            // In one piece nothing is drawn twice, so we write no control code of our own either.
            let source = format!("first\n{}\n", String::from_utf8_lossy(bytes));
            let mut markdown = Markdown::new(14, 6, false);
            let first_drawing = markdown.push(&printable(&source));
            assert!(first_drawing.starts_with("first\n"));
            assert_eq!(first_drawing, printable(&first_drawing));

            // A table that is still open takes the place of its count.
            let ending = markdown.finish();
            let ending = ending.strip_prefix("\r\x1b[J").unwrap_or(&ending);
            assert_eq!(ending, printable(ending));
        });
    }
}
