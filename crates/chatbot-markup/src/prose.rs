//! The text between a reply's marks, as HTML. Models also write a few things that CommonMark lacks:
//! bare addresses, lists of tasks, and `<br>` in a table's cell.

use crate::literal::all_literal;
use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{Event, Tag, TagEnd};

const LINK_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];
const LINE_BREAKS: [&str; 3] = ["&lt;br&gt;", "&lt;br/&gt;", "&lt;br /&gt;"];
const OPEN_TASK: &str = r#"<span class="task" role="img" aria-label="To do"></span>"#;
const DONE_TASK: &str = r#"<span class="task done" role="img" aria-label="Done"></span>"#;

/// Text for an element or a quoted attribute.
pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The HTML before and after a link's text. An address that is not the web's is only shown.
pub(crate) fn link_to(address: &str) -> (String, String) {
    let escaped = escape_html(address);
    if is_linked(address) {
        return (format!(r#"<a href="{escaped}" rel="noreferrer">"#), "</a>".to_owned());
    }
    (String::new(), format!(" ({escaped})"))
}

fn is_linked(address: &str) -> bool {
    LINK_SCHEMES.iter().any(|scheme| address.starts_with(scheme))
}

/// Where the parser's latest event stands.
#[derive(Default)]
pub(crate) struct Place {
    is_in_link: bool,
    is_in_cell: bool,
    begins_item: bool,
    next_begins_item: bool,
}

impl Place {
    pub fn follow(&mut self, event: &Event) {
        self.begins_item = std::mem::take(&mut self.next_begins_item);
        match event {
            Event::Start(Tag::Item) => self.next_begins_item = true,
            Event::Start(Tag::Paragraph) => self.next_begins_item = self.begins_item,
            Event::Start(Tag::TableCell) => self.is_in_cell = true,
            Event::End(TagEnd::TableCell) => self.is_in_cell = false,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => self.is_in_link = true,
            Event::End(TagEnd::Link | TagEnd::Image) => self.is_in_link = false,
            _ => {}
        }
    }

    /// The HTML of the box with which a protected text begins, if it does, and the rest of the text.
    pub fn split_task_mark<'a>(&self, text: &'a str) -> (&'static str, &'a str) {
        let marks = [("[ ] ", OPEN_TASK), ("[x] ", DONE_TASK), ("[X] ", DONE_TASK)];
        let split = |(mark, html)| Some((html, text.strip_prefix(&all_literal(mark))?));
        marks.into_iter().filter(|_| self.begins_item).find_map(split).unwrap_or(("", text))
    }

    pub fn prose(&self, text: &str) -> String {
        let mut html = String::new();
        for span in LinkFinder::new().kinds(&[LinkKind::Url]).spans(text) {
            let words = span.as_str();
            if span.kind().is_some() && is_linked(words) && !self.is_in_link {
                let (start, end) = link_to(words);
                html += &format!("{start}{}{end}", escape_html(words));
            } else {
                html += &escape_html(words);
            }
        }
        let breaks = LINE_BREAKS.iter().filter(|_| self.is_in_cell);
        breaks.fold(html, |html, written| html.replace(written, "<br>"))
    }
}
