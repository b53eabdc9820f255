//! Emphasis, code and links, as styled text.

use crate::screen::spans::{Row, Style};
use chatbot_markup::restore;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use session_core::text::printable;

const EXTENSIONS: Options = Options::ENABLE_STRIKETHROUGH.union(Options::ENABLE_TABLES);

pub(super) fn parse(source: &str) -> Parser<'_> {
    Parser::new_ext(source, EXTENSIONS)
}

/// Collects the text of the parser's events.
#[derive(Default)]
pub(super) struct InlineText {
    text: Row,
    /// The style inside each open tag, innermost last.
    styles: Vec<Style>,
    link: Option<OpenLink>,
}

struct OpenLink {
    address: String,
    text_so_far: String,
}

impl InlineText {
    /// The text since the last call.
    pub fn take(&mut self) -> Row {
        std::mem::take(&mut self.text)
    }

    fn current_style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    pub fn push(&mut self, text: &str, style: Style) {
        let shown = printable(&restore(text)).replace(['\n', '\t'], " ");
        self.text.push(&shown, self.current_style().and(style));

        if let Some(link) = &mut self.link {
            link.text_so_far += &shown;
        }
    }

    pub fn push_event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.push(&text, Style::PLAIN);
            }
            Event::Code(code) => self.push(&code, Style::CYAN),
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        self.styles.push(self.current_style().and(style_of(&tag)));

        if let Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } = tag {
            let address = restore(&dest_url);
            self.link = Some(OpenLink { address, text_so_far: String::new() });
        }
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        if !matches!(tag, TagEnd::Link | TagEnd::Image) {
            return;
        }

        // The address is shown, so that a link cannot hide where it leads.
        if let Some(link) = self.link.take()
            && link.address != link.text_so_far
        {
            self.push(&format!(" ({})", link.address), Style::DIM);
        }
    }
}

fn style_of(tag: &Tag) -> Style {
    match tag {
        Tag::Heading { .. } => Style::BOLD.and(Style::BLUE),
        Tag::Strong | Tag::TableHead => Style::BOLD,
        Tag::Emphasis => Style::ITALIC,
        Tag::Strikethrough => Style::STRUCK,
        Tag::Link { .. } | Tag::Image { .. } => Style::UNDERLINE,
        _ => Style::PLAIN,
    }
}
