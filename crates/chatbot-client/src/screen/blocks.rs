//! One line of Markdown, or one table, as styled rows. pulldown-cmark does the parsing.

use super::spans::{Row, Style};
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

/// A line's text, with what goes before its first row and before its others.
#[derive(Default)]
pub struct Line {
    pub start: Row,
    pub indent: Row,
    pub text: Row,
}

#[derive(Default)]
struct Inline {
    text: Row,
    styles: Vec<Style>,
    /// The address of the open link, and its text so far.
    link: Option<(String, String)>,
}

impl Inline {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn push(&mut self, text: &str, style: Style) {
        // An entity such as `&#27;` brings back what was filtered out of the source.
        self.text.push(
            &session_core::text::printable(text).replace(['\n', '\t'], " "),
            self.style().and(style),
        );
        self.link.iter_mut().for_each(|(_, shown)| *shown += text);
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => {
                let style = match tag {
                    Tag::Heading { .. } => Style::BOLD.and(Style::BLUE),
                    Tag::Strong | Tag::TableHead => Style::BOLD,
                    Tag::Emphasis => Style::ITALIC,
                    Tag::Strikethrough => Style::STRUCK,
                    Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                        self.link = Some((dest_url.into_string(), String::new()));
                        Style::UNDERLINE
                    }
                    _ => Style::PLAIN,
                };
                self.styles.push(self.style().and(style));
            }
            Event::End(tag) => {
                self.styles.pop();
                // The address is shown, so that a link cannot hide where it leads.
                if let Some((address, shown)) =
                    self.link.take_if(|_| matches!(tag, TagEnd::Link | TagEnd::Image))
                    && address != shown
                {
                    self.push(&format!(" ({address})"), Style::DIM);
                }
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.push(&text, Style::PLAIN)
            }
            Event::Code(code) => self.push(&code, Style::CYAN),
            Event::TaskListMarker(done) => {
                self.push(if done { "[x] " } else { "[ ] " }, Style::PLAIN)
            }
            _ => {}
        }
    }
}

const OPTIONS: Options =
    Options::ENABLE_STRIKETHROUGH.union(Options::ENABLE_TASKLISTS).union(Options::ENABLE_TABLES);

pub fn line(source: &str, width: usize) -> Line {
    let body = source.trim_start_matches(' ');
    let margin = Row::of(&" ".repeat((source.len() - body.len()).min(width / 3)), Style::PLAIN);
    let mut line = Line { start: margin.clone(), indent: margin, text: Row::default() };
    let (mut inline, mut number, mut is_empty) = (Inline::default(), None, true);
    for event in Parser::new_ext(body, OPTIONS) {
        is_empty = false;
        let has_room = line.indent.width() < width / 2;
        match &event {
            Event::Start(Tag::List(first)) => number = *first,
            Event::Start(Tag::Item) if has_room => {
                let marker = Row::of(
                    &number.map_or("• ".into(), |number| format!("{number}. ")),
                    Style::PLAIN,
                );
                line.start.append(&marker);
                line.indent.push(&" ".repeat(marker.width()), Style::PLAIN);
            }
            Event::Start(Tag::BlockQuote(_)) if has_room => [&mut line.start, &mut line.indent]
                .into_iter()
                .for_each(|row| row.push("│ ", Style::DIM)),
            Event::Rule => inline
                .push(&"─".repeat(width.min(40).saturating_sub(line.start.width())), Style::DIM),
            _ => {}
        }
        inline.event(event);
    }
    // A link's definition parses to nothing, and must not vanish.
    line.text = if is_empty { Row::of(body, Style::PLAIN) } else { inline.text };
    line
}

/// The rest of a line whose start is already on the screen, so nothing in it begins a block.
pub fn continuation(source: &str) -> Row {
    let mut inline = Inline::default();
    Parser::new_ext(&format!("\u{2060}{source}"), OPTIONS).for_each(|event| match event {
        Event::Text(text) => inline.push(&text.replace('\u{2060}', ""), Style::PLAIN),
        other => inline.event(other),
    });
    inline.text
}

/// Lines that begin with `|`: a table if they parse as one that fits, and otherwise lines.
pub fn table(lines: &[String], width: usize) -> Vec<Row> {
    let source = lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n");
    let (mut inline, mut alignments, mut cells) = (Inline::default(), Vec::new(), Vec::new());
    for event in Parser::new_ext(&source, OPTIONS) {
        match &event {
            Event::Start(Tag::Table(columns)) => alignments.clone_from(columns),
            Event::End(TagEnd::TableCell) => cells.push(std::mem::take(&mut inline.text)),
            _ => {}
        }
        inline.event(event);
    }
    let columns = alignments.len();
    // The parser drops cells beyond the header's, and nothing may be lost.
    let has_stray_cells = lines.iter().any(|line| {
        line.trim().trim_matches('|').replace("\\|", "").matches('|').count() >= columns
    });
    if has_stray_cells || cells.len() != columns * (lines.len() - 1) || columns * 7 > width + 3 {
        return lines
            .iter()
            .flat_map(|source| {
                line(source, width).text.wrap(&Row::default(), &Row::default(), width)
            })
            .collect();
    }
    let mut widths: Vec<usize> = (0..columns)
        .map(|column| {
            cells
                .iter()
                .skip(column)
                .step_by(columns)
                .map(Row::width)
                .fold(1, usize::max)
                .min(width)
        })
        .collect();
    while widths.iter().sum::<usize>() + 3 * (columns - 1) > width
        && let Some(widest) = widths.iter_mut().max()
    {
        *widest -= 1;
    }
    let mut rows = Vec::new();
    for (number, record) in cells.chunks(columns).enumerate() {
        let wrapped: Vec<_> = record
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| cell.wrap(&Row::default(), &Row::default(), width))
            .collect();
        for height in 0..wrapped.iter().map(Vec::len).fold(1, usize::max) {
            let mut row = Row::default();
            for column in 0..columns {
                let text = wrapped[column].get(height).cloned().unwrap_or_default();
                let spare = widths[column].saturating_sub(text.width());
                let before = match alignments[column] {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                row.push(&" ".repeat(before), Style::PLAIN);
                row.append(&text);
                if column + 1 < columns {
                    row.push(&" ".repeat(spare - before), Style::PLAIN);
                    row.push(" │ ", Style::DIM);
                }
            }
            rows.push(row);
        }
        if number == 0 {
            rows.push(Row::of(
                &widths.iter().map(|&width| "─".repeat(width)).collect::<Vec<_>>().join("─┼─"),
                Style::DIM,
            ));
        }
    }
    rows
}
