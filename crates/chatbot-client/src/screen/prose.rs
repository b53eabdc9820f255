//! Breaks our own lines at words. A word that is too long, such as a path, is left whole for the
//! terminal to wrap, so that it can be copied.

use unicode_width::UnicodeWidthStr;

/// Takes the parts of a text one after another.
pub(super) struct ProseWrapper {
    columns: usize,
    column: usize,
}

impl ProseWrapper {
    /// `None` leaves all as it is.
    pub fn new(columns: Option<usize>) -> Self {
        Self { columns: columns.unwrap_or(usize::MAX).max(1), column: 0 }
    }

    pub fn wrap(&mut self, text: &str) -> String {
        let mut wrapped = String::new();
        for word in text.split_inclusive([' ', '\n']) {
            let width = word.trim_end().width();
            if self.column > 0 && self.column + width >= self.columns && width < self.columns {
                wrapped.truncate(wrapped.trim_end_matches(' ').len());
                wrapped.push('\n');
                self.column = 0;
            }
            wrapped += word;
            self.column = if word.ends_with('\n') { 0 } else { self.column + word.width() };
            if width >= self.columns {
                self.column %= self.columns;
            }
        }
        wrapped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_between_words_across_parts_and_never_in_one() {
        let mut wrapper = ProseWrapper::new(Some(12));
        assert_eq!(wrapper.wrap("one two three\nfour "), "one two\nthree\nfour ");
        assert_eq!(wrapper.wrap("five sixty /a/very/long/path"), "five\nsixty /a/very/long/path");
    }
}
