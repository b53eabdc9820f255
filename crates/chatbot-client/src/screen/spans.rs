//! Styled text, and how it is wrapped to a width.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// A set of SGR attributes. Only the 16 basic colours are used, so the terminal's theme decides.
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

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn paint(self, text: &str, colour: bool) -> String {
        if !colour || self == Self::PLAIN || text.is_empty() {
            return text.to_owned();
        }
        let codes: Vec<String> =
            (0..64).filter(|code| self.0 >> code & 1 == 1).map(|code| code.to_string()).collect();
        format!("\x1b[{}m{text}\x1b[0m", codes.join(";"))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row(Vec<(String, Style)>);

impl Row {
    pub fn of(text: &str, style: Style) -> Self {
        let mut row = Self::default();
        row.push(text, style);
        row
    }

    pub fn push(&mut self, text: &str, style: Style) {
        match self.0.last_mut() {
            Some((last, same)) if *same == style => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push((text.to_owned(), style)),
        }
    }

    pub fn append(&mut self, other: &Self) {
        other.0.iter().for_each(|(text, style)| self.push(text, *style));
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(text, _)| text.width()).sum()
    }

    pub fn paint(&self, colour: bool) -> String {
        self.0.iter().map(|(text, style)| style.paint(text, colour)).collect()
    }

    /// Rows of at most `width` columns: the first goes on from `start`, the others from `indent`.
    /// Lines break at spaces, after wide characters, and within a word only if it is too long.
    pub fn wrap(&self, start: &Self, indent: &Self, width: usize) -> Vec<Self> {
        let (mut rows, mut row) = (Vec::new(), start.clone());
        let (margin, mut used) = (indent.width(), start.width());
        let characters: Vec<(char, Style)> =
            self.0.iter().flat_map(|(text, style)| text.chars().map(|c| (c, *style))).collect();
        // An emoji's variation selector makes it two columns wide.
        let columns = |c: char| if c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) };
        for word in characters.chunk_by(|a, b| {
            columns(b.0) == 0 || a.0 != ' ' && b.0 != ' ' && columns(a.0) < 2 && columns(b.0) < 2
        }) {
            let mut needed: usize = word.iter().map(|(c, _)| columns(*c)).sum();
            if needed > width.saturating_sub(margin) {
                needed = 0;
            }
            for &(c, style) in word {
                if used > margin && used + std::mem::take(&mut needed).max(columns(c)) > width {
                    rows.push(std::mem::replace(&mut row, indent.clone()));
                    used = margin;
                    if c == ' ' {
                        continue;
                    }
                }
                needed = 0;
                row.push(c.encode_utf8(&mut [0; 4]), style);
                used += columns(c);
            }
        }
        rows.push(row);
        rows
    }
}
