//! A table, with its cells wrapped to fit.

use super::{
    inline::{InlineText, parse},
    line::line,
};
use crate::screen::spans::{Row, Style};
use chatbot_markup::protect_line;
use pulldown_cmark::{Alignment, Event, Tag, TagEnd};

const SEPARATOR: &str = " │ ";
const SEPARATOR_IN_RULE: &str = "─┼─";
const SEPARATOR_WIDTH: usize = 3;
/// A table whose columns cannot each have this much is shown as lines.
const LEAST_COLUMN_WIDTH: usize = 4;

/// Lines that begin with `|`: a table if they parse as one that fits, and otherwise lines.
pub fn table(lines: &[String], width: usize) -> Vec<Row> {
    let table = Table::parse(lines);
    if table.holds_all_of(lines) && table.fits(width) {
        return table.draw(width);
    }
    lines.iter().flat_map(|source| line(source, width).text.wrap(width)).collect()
}

struct Table {
    /// One for each column.
    alignments: Vec<Alignment>,
    /// Record by record, starting with the header.
    cells: Vec<Row>,
}

impl Table {
    fn parse(lines: &[String]) -> Self {
        let trimmed: Vec<_> = lines.iter().map(|line| protect_line(line.trim())).collect();
        let mut table = Self { alignments: Vec::new(), cells: Vec::new() };

        let mut inline = InlineText::default();
        for event in parse(&trimmed.join("\n")) {
            match &event {
                Event::Start(Tag::Table(alignments)) => table.alignments.clone_from(alignments),
                Event::End(TagEnd::TableCell) => table.cells.push(inline.take()),
                _ => {}
            }
            inline.push_event(event);
        }
        table
    }

    fn columns(&self) -> usize {
        self.alignments.len()
    }

    /// The parser drops cells beyond the header's, and nothing may be lost.
    fn holds_all_of(&self, lines: &[String]) -> bool {
        if lines.iter().any(|line| count_cells(line) > self.columns()) {
            return false;
        }
        // The line under the header holds no cells.
        let records = lines.len() - 1;
        self.cells.len() == self.columns() * records
    }

    fn separators_width(&self) -> usize {
        SEPARATOR_WIDTH * (self.columns() - 1)
    }

    fn fits(&self, width: usize) -> bool {
        self.columns() * LEAST_COLUMN_WIDTH + self.separators_width() <= width
    }

    /// Each column gets what its widest cell needs, and then the widest give way until all fit.
    fn column_widths(&self, width: usize) -> Vec<usize> {
        let mut widths = vec![1; self.columns()];
        for record in self.cells.chunks(self.columns()) {
            for (column, cell) in record.iter().enumerate() {
                widths[column] = widths[column].max(cell.width()).min(width);
            }
        }

        while widths.iter().sum::<usize>() + self.separators_width() > width
            && let Some(widest) = widths.iter_mut().max()
        {
            *widest -= 1;
        }
        widths
    }

    fn draw(&self, width: usize) -> Vec<Row> {
        let widths = self.column_widths(width);
        let mut rows = Vec::new();
        for (number, record) in self.cells.chunks(self.columns()).enumerate() {
            self.draw_record(record, &widths, &mut rows);
            if number == 0 {
                rows.push(rule(&widths));
            }
        }
        rows
    }

    fn draw_record(&self, record: &[Row], widths: &[usize], rows: &mut Vec<Row>) {
        let wrapped: Vec<_> =
            record.iter().zip(widths).map(|(cell, &width)| cell.wrap(width)).collect();
        let height = wrapped.iter().map(Vec::len).fold(1, usize::max);
        let blank = Row::default();

        for level in 0..height {
            let mut row = Row::default();
            for (column, cell_rows) in wrapped.iter().enumerate() {
                let text = cell_rows.get(level).unwrap_or(&blank);
                let spare = widths[column].saturating_sub(text.width());
                let before = padding_before(self.alignments[column], spare);

                row.push_spaces(before);
                row.append(text);
                if column + 1 < self.columns() {
                    row.push_spaces(spare - before);
                    row.push(SEPARATOR, Style::DIM);
                }
            }
            rows.push(row);
        }
    }
}

/// It is never 0, so lines that hold no table are never taken for one with no columns.
fn count_cells(line: &str) -> usize {
    let inside = line.trim().strip_prefix('|').unwrap_or(line);
    let inside = inside.strip_suffix('|').unwrap_or(inside);
    inside.replace("\\|", "").matches('|').count() + 1
}

fn padding_before(alignment: Alignment, spare: usize) -> usize {
    match alignment {
        Alignment::Right => spare,
        Alignment::Center => spare / 2,
        Alignment::Left | Alignment::None => 0,
    }
}

/// The line under the header.
fn rule(widths: &[usize]) -> Row {
    let strokes: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
    Row::of(&strokes.join(SEPARATOR_IN_RULE), Style::DIM)
}
