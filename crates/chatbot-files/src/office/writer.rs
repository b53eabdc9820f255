//! The library's document as text. Its own Markdown has no slides or sheets, and hides that a picture
//! was there.

use super::symbols;
use crate::{
    content::{NO_TEXT, counted},
    superscript,
};
use anydoc::model::{
    Block, CellSlot, Document, Inline, LinkTarget, List, Style, Table, TableKind, checkbox_text,
    inlines_to_plain_text,
};
use session_core::located::PartKind;

/// A paragraph with one of these starts a slide. Unicode keeps them for a program's own use.
pub(super) const SLIDE: char = '\u{fdd4}';
pub(super) const HIDDEN_SLIDE: char = '\u{fdd5}';

pub(super) enum Layout {
    Prose,
    Slides,
    /// With the name of the first.
    Sheets(String),
}

pub(super) fn write(
    document: &Document,
    layout: Layout,
    missing: &mut Vec<String>,
) -> Result<String, String> {
    let mut writer = Writer { layout, slides: 0, pictures: 0, has_words: false };
    let mut text = match (&writer.layout, document.blocks.first()) {
        (Layout::Sheets(name), Some(Block::Table(_))) => PartKind::Sheet.heading(name) + "\n",
        _ => String::new(),
    };
    text += &writer.blocks(&document.blocks);
    for note in &document.notes {
        text += &format!("[^{}]: {}\n", note.id, writer.blocks(&note.blocks).trim());
    }
    if !writer.has_words {
        return Err(NO_TEXT.to_owned());
    }
    missing.extend(counted(writer.pictures, "picture"));
    missing.extend(counted(text.matches(symbols::is_unknown).count(), "symbol"));
    Ok(superscript::write_out(&text.replace(symbols::is_unknown, "[symbol]")))
}

struct Writer {
    layout: Layout,
    slides: usize,
    pictures: usize,
    has_words: bool,
}

impl Writer {
    fn blocks(&mut self, blocks: &[Block]) -> String {
        let mut text = String::new();
        for block in blocks {
            if let Some(heading) = self.part_heading(block) {
                text += &format!("{heading}\n");
                continue;
            }
            let own = match (self.block(block), &self.layout) {
                (own, Layout::Prose) => own,
                (own, Layout::Slides) => PartKind::Slide.escape(&own),
                (own, Layout::Sheets(_)) => PartKind::Sheet.escape(&own),
            };
            if !own.trim().is_empty() {
                text += &format!("{}\n\n", own.trim_end());
            }
        }
        text
    }

    fn part_heading(&mut self, block: &Block) -> Option<String> {
        let (Block::Heading { content, .. } | Block::Paragraph(content)) = block else {
            return None;
        };
        match self.layout {
            Layout::Sheets(_) if matches!(block, Block::Heading { .. }) => {
                Some(PartKind::Sheet.heading(&inlines_to_plain_text(content)))
            }
            Layout::Slides => {
                let remark = match inlines_to_plain_text(content).chars().next()? {
                    SLIDE => "",
                    HIDDEN_SLIDE => "\n(This slide is hidden in the show.)",
                    _ => return None,
                };
                self.slides += 1;
                Some(PartKind::Slide.heading(&self.slides.to_string()) + remark)
            }
            Layout::Prose | Layout::Sheets(_) => None,
        }
    }

    fn block(&mut self, block: &Block) -> String {
        self.has_words |= matches!(block, Block::CodeBlock { .. } | Block::Math(_));
        match block {
            Block::Heading { level, content, .. } => {
                format!("{} {}", "#".repeat((*level).into()), self.inlines(content).trim())
            }
            Block::Paragraph(content) => self.inlines(content),
            Block::List(list) => self.list(list),
            Block::Table(table) => self.table(table),
            Block::BlockQuote(blocks) => match (self.blocks(blocks).trim(), &self.layout) {
                ("", _) => String::new(),
                (notes, Layout::Slides) => format!("Notes: {notes}"),
                (quoted, _) => format!("> {}", quoted.replace('\n', "\n> ")),
            },
            Block::CodeBlock { lang, text } => {
                format!("```{}\n{}\n```", lang.as_deref().unwrap_or_default(), text.trim_end())
            }
            Block::Rule => "---".to_owned(),
            Block::Math(tex) => format!("$${tex}$$"),
        }
    }

    fn list(&mut self, list: &List) -> String {
        let mut text = String::new();
        for (place, item) in (0..).zip(&list.items) {
            let own_label = item.marker_label.clone().filter(|_| list.ordered());
            let label =
                own_label.unwrap_or_else(|| list.marker.label(list.start.saturating_add(place)));
            let body =
                self.blocks(&item.blocks).trim_end().replace("\n\n", "\n").replace('\n', "\n  ");
            text += &match item.blocks.first() {
                Some(Block::List(_)) => format!("  {body}\n"),
                Some(Block::Heading { .. }) => {
                    format!("{}\n", body.replacen(' ', &format!(" {label} "), 1))
                }
                _ => format!("{label} {body}\n"),
            };
        }
        text
    }

    fn table(&mut self, table: &Table) -> String {
        let mut text = String::new();
        if matches!(self.layout, Layout::Sheets(_)) {
            table.grid.iter().for_each(|row| self.add_sheet_row(row, &mut text));
            return text;
        }
        let width = table.grid.iter().map(Vec::len).max().unwrap_or(0);
        for (place, row) in table.grid.iter().enumerate() {
            let mut cells = Vec::from_iter(row.iter().map(|slot| match slot {
                CellSlot::Origin(cell) => self.blocks(&cell.blocks),
                CellSlot::Covered { .. } => String::new(),
            }));
            cells.resize(width, String::new());
            let on_one_line = cells
                .iter()
                .map(|cell| cell.trim().replace("\n\n", " ").replace(['\n', '\t'], " "));
            if table.kind == TableKind::Layout || table.is_single_cell() {
                text += &cells.concat();
            } else {
                let cells = Vec::from_iter(on_one_line.map(|cell| cell.replace('|', "\\|")));
                text += &format!("| {} |\n", cells.join(" | "));
                if place + 1 == table.header_rows {
                    text += &format!("|{}\n", " --- |".repeat(cells.len()));
                }
            }
        }
        text
    }

    /// A sheet may have a million cells, nearly all of one text.
    fn add_sheet_row(&mut self, row: &[CellSlot], text: &mut String) {
        let start = text.len();
        for slot in row {
            let own = match slot {
                CellSlot::Origin(cell) => match &cell.blocks[..] {
                    [Block::Paragraph(inlines)] if inlines.len() == 1 => self.inline(&inlines[0]),
                    blocks => self.blocks(blocks).replace("\n\n", " "),
                },
                CellSlot::Covered { .. } => String::new(),
            };
            text.extend(
                own.trim().chars().map(|any| if matches!(any, '\n' | '\t') { ' ' } else { any }),
            );
            text.push('\t');
        }
        text.truncate(start + text[start..].trim_end().len());
        text.push('\n');
    }

    /// Word cuts a text into runs anywhere, and a mark within a word would hide it from search.
    fn inlines(&mut self, inlines: &[Inline]) -> String {
        let mut text = String::new();
        for run in inlines.chunk_by(|one, other| emphasis(one) == emphasis(other)) {
            let own = String::from_iter(run.iter().map(|inline| self.inline(inline)));
            text += &match (emphasis(&run[0]), own.trim()) {
                ("", _) | (_, "") => own.clone(),
                (mark, words) => own.replacen(words, &format!("{mark}{words}{mark}"), 1),
            };
        }
        text
    }

    fn inline(&mut self, inline: &Inline) -> String {
        match inline {
            Inline::Text { text, .. } => {
                self.has_words |= !text.trim().is_empty();
                text.clone()
            }
            Inline::Link { content, target: LinkTarget::External(url) } => {
                let label = self.inlines(content);
                if label == *url { label } else { format!("[{label}]({url})") }
            }
            // A book links its footnotes so, and the number must not join the one before it.
            Inline::Link { content, .. } => match self.inlines(content) {
                number if number.parse::<u16>().is_ok() => format!("[{number}]"),
                label => label,
            },
            Inline::Image { alt, .. } => {
                self.pictures += 1;
                if alt.trim().is_empty() {
                    "[Picture]".to_owned()
                } else {
                    format!("[Picture: {alt}]")
                }
            }
            Inline::Anchor(_) => String::new(),
            Inline::NoteRef(id) => format!("[^{id}]"),
            Inline::LineBreak => "\n".to_owned(),
            Inline::Math(tex) => {
                self.has_words = true;
                format!("${tex}$")
            }
            Inline::Checkbox(is_checked) => checkbox_text(*is_checked).to_owned(),
        }
    }
}

fn emphasis(inline: &Inline) -> &'static str {
    match inline {
        Inline::Text { style: Style { strike: true, .. }, .. } => "~~",
        Inline::Text { style: Style { bold: true, .. }, .. } => "**",
        Inline::Text { style: Style { italic: true, .. }, .. } => "*",
        _ => "",
    }
}
