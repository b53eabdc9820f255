//! From lines in the order in which they were drawn, to rows in the order in which they are read.

use super::line::{CELL_GAP, Cell, Line};

pub(super) const LEAST_COLUMNS: usize = 3;
/// So many lines of one cell may stand between two rows, as wrapped text does.
pub(super) const WRAPPED_LINES: usize = 4;
/// A line's place is looked for among this many lines before it.
const LINES_LOOKED_BACK: usize = 400;
const LEAST_NARROW_ROWS: usize = 3;
const HEADER_WORDS: usize = 3;
// In ems.
const SAME_ROW: f64 = 0.3;
const NEXT_LINE: f64 = 2.5;

pub(super) fn in_reading_order(mut lines: Vec<Line>) -> Vec<Line> {
    cut_narrow_tables(&mut lines);
    top_first(in_rows(lines))
}

/// A browser sets a table's columns as close as words. Lists and formulas have such gaps too, in fewer lines
/// or columns.
fn cut_narrow_tables(lines: &mut [Line]) {
    let has_gap = |line: &Line| {
        line.narrow_cells.len() > 1 && line.narrow_cells.is_sorted_by_key(|cell| cell.left)
    };
    for run in lines.chunk_by_mut(|one, next| has_gap(one) && has_gap(next)) {
        let has_columns = run.iter().any(|line| line.narrow_cells.len() >= LEAST_COLUMNS);
        if has_columns && run.len() >= LEAST_NARROW_ROWS {
            let header = run[0].narrow_cells.clone();
            run.iter_mut().for_each(|line| take_narrow_cells(line, &header));
        }
    }
}

/// A gap under one cell of the header is a space that the library has not seen.
fn take_narrow_cells(line: &mut Line, header: &[Cell]) {
    line.cells.clear();
    for cell in std::mem::take(&mut line.narrow_cells) {
        let shares_header = |last: &mut Cell| {
            last.is_within(CELL_GAP * line.size, &cell)
                && header.iter().any(|above| above.overlaps(last) && above.overlaps(&cell))
        };
        let cell = match line.cells.pop_if(shares_header) {
            Some(last) => last.joined_with(&cell),
            None => cell,
        };
        line.cells.push(cell);
    }
}

/// Joins the lines that are parts of one row. A table may be drawn cell by cell, or column by column.
/// Columns of prose are side by side too, and stay apart.
fn in_rows(lines: Vec<Line>) -> Vec<Line> {
    let in_column_of_figures =
        Vec::from_iter((0..lines.len()).map(|place| match &lines[place..] {
            [line, ..] if is_figure(line) => true,
            [header, below, ..] => {
                header.cells.len() == 1 && is_figure(below) && is_header_of(header, below)
            }
            _ => false,
        }));

    let mut rows: Vec<(Line, bool)> = Vec::with_capacity(lines.len());
    for (mut line, is_of_figures) in lines.into_iter().zip(in_column_of_figures) {
        let mut earlier = rows.iter_mut().rev().take(LINES_LOOKED_BACK).enumerate();
        let own = earlier.find(|(lines_between, (row, begins_with_figure))| {
            let is_wrapped_row = *lines_between <= WRAPPED_LINES
                && row.cells.len() + line.cells.len() >= LEAST_COLUMNS;
            (is_wrapped_row || is_of_figures || (*begins_with_figure && line.cells.len() == 1))
                && row.distance_to(&line) < SAME_ROW
                && row.is_upright == line.is_upright
                && !row.cells.iter().any(|one| line.cells.iter().any(|other| one.overlaps(other)))
        });
        match own {
            Some((_, (row, _))) => {
                row.cells.append(&mut line.cells);
                row.cells.sort_by(|one, other| one.left.total_cmp(&other.left));
            }
            None => rows.push((line, is_of_figures)),
        }
    }
    rows.into_iter().map(|(row, _)| row).collect()
}

fn is_figure(line: &Line) -> bool {
    matches!(&line.cells[..], [only] if is_mostly_digits(&only.text))
}

fn is_header_of(header: &Line, below: &Line) -> bool {
    let is_short = header.cells.iter().all(|cell| cell.text.split(' ').count() <= HEADER_WORDS);
    is_short && header.baseline > below.baseline && header.extent().overlaps(&below.extent())
}

pub(super) fn is_mostly_digits(text: &str) -> bool {
    let digits = text.chars().filter(char::is_ascii_digit).count();
    digits > 0 && 2 * digits >= text.chars().filter(|any| any.is_alphabetic()).count()
}

/// A heading may be drawn after its text. It goes before the first row that lies under it.
fn top_first(rows: Vec<Line>) -> Vec<Line> {
    let mut ordered: Vec<(Line, Cell)> = Vec::with_capacity(rows.len());
    let mut place = 0;
    for row in rows {
        let extent = row.extent();
        let follows_last = ordered.get(place).is_some_and(|(last, _)| {
            last.baseline + SAME_ROW * row.size > row.baseline && last.distance_to(&row) < NEXT_LINE
        });
        let lies_under = |(other, others_extent): &(Line, Cell)| {
            let is_lower = other.baseline + SAME_ROW * row.size < row.baseline;
            row.is_upright && other.is_upright && is_lower && others_extent.overlaps(&extent)
        };
        let first = ordered.len().saturating_sub(LINES_LOOKED_BACK);
        place = if follows_last {
            place + 1
        } else {
            ordered[first..]
                .iter()
                .position(lies_under)
                .map_or(ordered.len(), |found| first + found)
        };
        ordered.insert(place, (row, extent));
    }
    ordered.into_iter().map(|(row, _)| row).collect()
}
