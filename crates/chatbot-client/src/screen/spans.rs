//! Styled text, and how it is wrapped to a width.

use std::fmt::Write;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// It makes the character before it an emoji, which is two columns wide.
const EMOJI_SELECTOR: char = '\u{fe0f}';

/// A set of SGR attributes, in which bit N stands for the code N. Only the 16 basic colours are
/// used, so the terminal's theme decides.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style(u64);

impl Style {
    pub const PLAIN: Self = Self(0);
    pub const BOLD: Self = Self(1 << 1);
    pub const DIM: Self = Self(1 << 2);
    pub const ITALIC: Self = Self(1 << 3);
    pub const UNDERLINE: Self = Self(1 << 4);
    pub const STRUCK: Self = Self(1 << 9);
    pub const RED: Self = Self(1 << 31);
    pub const GREEN: Self = Self(1 << 32);
    pub const YELLOW: Self = Self(1 << 33);
    pub const BLUE: Self = Self(1 << 34);
    pub const MAGENTA: Self = Self(1 << 35);
    pub const CYAN: Self = Self(1 << 36);

    /// Both styles at once.
    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The text with the codes that style it, or without `colour`, as it is.
    pub fn paint(self, text: &str, colour: bool) -> String {
        let mut painted = String::new();
        let style = if colour { self } else { Self::PLAIN };
        style.push_with_codes(text, &mut painted);
        painted
    }

    fn push_with_codes(self, text: &str, output: &mut String) {
        if self == Self::PLAIN || text.is_empty() {
            output.push_str(text);
            return;
        }
        output.push_str("\x1b[");
        let mut codes = self.0;
        while codes != 0 {
            let code = codes.trailing_zeros();
            codes -= 1 << code;
            let ending = if codes == 0 { 'm' } else { ';' };
            let _ = write!(output, "{code}{ending}");
        }
        output.push_str(text);
        output.push_str("\x1b[0m");
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Span {
    text: String,
    style: Style,
}

/// Styled text with no line feed in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    spans: Vec<Span>,
}

impl Row {
    pub fn of(text: &str, style: Style) -> Self {
        let mut row = Self::default();
        row.push(text, style);
        row
    }

    pub fn push(&mut self, text: &str, style: Style) {
        if let Some(last) = self.spans.last_mut()
            && last.style == style
        {
            last.text.push_str(text);
        } else if !text.is_empty() {
            self.spans.push(Span { text: text.to_owned(), style });
        }
    }

    pub fn push_spaces(&mut self, count: usize) {
        self.push(&" ".repeat(count), Style::PLAIN);
    }

    pub fn append(&mut self, other: &Self) {
        for span in &other.spans {
            self.push(&span.text, span.style);
        }
    }

    /// How many columns it takes.
    pub fn width(&self) -> usize {
        self.spans.iter().map(|span| span.text.width()).sum()
    }

    pub fn plain_text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    /// The text with the codes that style it.
    pub fn styled_text(&self) -> String {
        let mut text = String::new();
        for span in &self.spans {
            span.style.push_with_codes(&span.text, &mut text);
        }
        text
    }

    /// Rows of at most `width` columns. Lines break at spaces, after wide characters, and within a
    /// word only if it is too long.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        self.wrap_after(&Self::default(), &Self::default(), width)
    }

    /// The same, where the first row goes on from `start` and the others from `indent`.
    pub fn wrap_after(&self, start: &Self, indent: &Self, width: usize) -> Vec<Self> {
        let mut wrapper = Wrapper::new(start, indent, width);
        for word in self.glyphs().chunk_by(stay_together) {
            wrapper.push_word(word);
        }
        wrapper.finish()
    }

    fn glyphs(&self) -> Vec<Glyph> {
        let mut glyphs = Vec::new();
        for span in &self.spans {
            glyphs.extend(span.text.chars().map(|character| Glyph::new(character, span.style)));
        }
        glyphs
    }
}

/// One character on the screen.
struct Glyph {
    character: char,
    width: usize,
    style: Style,
}

impl Glyph {
    fn new(character: char, style: Style) -> Self {
        let width = match character {
            EMOJI_SELECTOR => 1,
            other => other.width().unwrap_or(0),
        };
        Self { character, width, style }
    }

    /// Spaces and wide characters are each a word of their own.
    fn stands_alone(&self) -> bool {
        self.character == ' ' || self.width >= 2
    }
}

fn stay_together(first: &Glyph, second: &Glyph) -> bool {
    let is_combining = second.width == 0;
    is_combining || !(first.stands_alone() || second.stands_alone())
}

/// Fills rows, word by word.
struct Wrapper<'a> {
    width: usize,
    indent: &'a Row,
    indent_width: usize,
    full_rows: Vec<Row>,
    row: Row,
    row_width: usize,
}

impl<'a> Wrapper<'a> {
    fn new(start: &Row, indent: &'a Row, width: usize) -> Self {
        Self {
            width,
            indent,
            indent_width: indent.width(),
            full_rows: Vec::new(),
            row: start.clone(),
            row_width: start.width(),
        }
    }

    fn push_word(&mut self, word: &[Glyph]) {
        let word_width: usize = word.iter().map(|glyph| glyph.width).sum();
        let fits_on_a_row = word_width <= self.width.saturating_sub(self.indent_width);

        for (position, glyph) in word.iter().enumerate() {
            let needed = if position == 0 && fits_on_a_row { word_width } else { glyph.width };
            let has_text = self.row_width > self.indent_width;
            if has_text && self.row_width + needed > self.width {
                self.start_row();
                if glyph.character == ' ' {
                    continue;
                }
            }
            self.row.push(glyph.character.encode_utf8(&mut [0; 4]), glyph.style);
            self.row_width += glyph.width;
        }
    }

    fn start_row(&mut self) {
        let full_row = std::mem::replace(&mut self.row, self.indent.clone());
        self.full_rows.push(full_row);
        self.row_width = self.indent_width;
    }

    fn finish(mut self) -> Vec<Row> {
        self.full_rows.push(self.row);
        self.full_rows
    }
}
