//! Colours for code, one line at a time.

use super::spans::{Row, Style};
use chatbot_markup::CodeKind;

/// Colours the lines of one code block, in order.
pub struct Highlighter(chatbot_markup::Highlighter);

impl Highlighter {
    /// `None` for plain text, and for a language that has no grammar.
    pub fn new(language: &str) -> Option<Self> {
        chatbot_markup::Highlighter::new(language).map(Self)
    }

    /// `None` if the line is too long, or the grammar fails on it.
    pub fn line(&mut self, line: &str) -> Option<Row> {
        let mut row = Row::default();
        for (text, kind) in self.0.line(line)? {
            row.push(text, style_of(kind));
        }
        Some(row)
    }
}

fn style_of(kind: CodeKind) -> Style {
    match kind {
        CodeKind::Comment => Style::DIM,
        CodeKind::String => Style::GREEN,
        CodeKind::Constant => Style::YELLOW,
        CodeKind::Keyword => Style::MAGENTA,
        CodeKind::Name => Style::BLUE,
        CodeKind::BuiltIn => Style::CYAN,
        CodeKind::Deleted => Style::RED,
        CodeKind::Plain => Style::PLAIN,
    }
}
