//! One line, with its list markers and quotation bars.

use super::inline::{InlineText, parse};
use crate::screen::spans::{Row, Style};
use chatbot_markup::{protect_line, protect_text};
use pulldown_cmark::{Event, Tag};

const QUOTATION_BAR: &str = "│ ";
const LONGEST_RULE: usize = 40;

/// A line's text, with what goes before its first row and before its others.
pub struct Line {
    pub start: Row,
    pub indent: Row,
    pub text: Row,
}

impl Line {
    /// An item of a numbered list, or with no number, of a plain one.
    fn open_item(&mut self, number: Option<u64>) {
        let marker = Row::of(&marker_of(number), Style::PLAIN);
        self.start.append(&marker);
        self.indent.push_spaces(marker.width());
    }

    fn open_quotation(&mut self) {
        self.start.push(QUOTATION_BAR, Style::DIM);
        self.indent.push(QUOTATION_BAR, Style::DIM);
    }
}

fn marker_of(number: Option<u64>) -> String {
    number.map_or("• ".to_owned(), |number| format!("{number}. "))
}

pub fn line(source: &str, width: usize) -> Line {
    let body = source.trim_start_matches(' ');
    let leading_spaces = source.len() - body.len();
    let mut margin = Row::default();
    margin.push_spaces(leading_spaces.min(width / 3));
    let mut line = Line { start: margin.clone(), indent: margin, text: Row::default() };

    let mut inline = InlineText::default();
    let mut item_number = None;
    for event in parse(&protect_line(body)) {
        let can_indent = line.indent.width() < width / 2;
        match &event {
            Event::Start(Tag::List(first_number)) => item_number = *first_number,
            Event::Start(Tag::Item) if can_indent => line.open_item(item_number),
            // There is no room to indent, and a number must not vanish.
            Event::Start(Tag::Item) => inline.push(&marker_of(item_number), Style::PLAIN),
            Event::Start(Tag::BlockQuote(_)) if can_indent => line.open_quotation(),
            Event::Rule => {
                let length = width.min(LONGEST_RULE).saturating_sub(line.start.width());
                inline.push(&"─".repeat(length), Style::DIM);
            }
            _ => {}
        }
        inline.push_event(event);
    }

    line.text = inline.take();
    line
}

/// The rest of a line whose start is already on the screen, so nothing in it begins a block.
pub fn continuation(source: &str) -> Row {
    let mut inline = InlineText::default();
    for event in parse(&protect_text(source)) {
        inline.push_event(event);
    }
    inline.take()
}
