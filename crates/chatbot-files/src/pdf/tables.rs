//! Writes a page's lines, with each cell of a table in its column, so that an empty one shows.

use super::{
    line::{Cell, Line},
    rows::{LEAST_COLUMNS, WRAPPED_LINES, is_mostly_digits},
};

const MANY_COLUMNS: usize = 8;
const FLUSH_POINTS: f64 = 1.0;
// In ems.
const PARAGRAPH_GAP: f64 = 1.8;
/// Two lines that are nearer cannot be two rows.
const WITHIN_ROW: f64 = 0.9;
/// A line that stands so much further off than the rows do is not one of them.
const CAPTION_SPACE: f64 = 0.2;
const TABLE_GAP: f64 = 3.6;

#[derive(Default)]
pub(super) struct Writer {
    /// The fullest row of the last table. It may go on, on the next page, with no header.
    last_columns: Vec<Cell>,
}

impl Writer {
    pub fn write(&mut self, lines: &[Line]) -> String {
        let mut text = String::new();
        let mut start = 0;
        while let Some(line) = lines.get(start) {
            if start > 0 && line.distance_to(&lines[start - 1]) > PARAGRAPH_GAP {
                text.push('\n');
            }
            let rows = &lines[start..start + block_length(&lines[start..])];
            if !self.write_table(rows, &mut text) {
                for row in rows {
                    let cells = Vec::from_iter(row.cells.iter().map(|cell| cell.text.as_str()));
                    text += &format!("{}\n", cells.join("  "));
                }
            }
            start += rows.len();
        }
        text
    }

    /// Says whether the rows are a table.
    fn write_table(&mut self, rows: &[Line], text: &mut String) -> bool {
        let Some(fullest) = rows.iter().map(|row| &row.cells).max_by_key(|cells| cells.len())
        else {
            return false;
        };
        if fullest.len() < 2 {
            return false;
        }
        let mut cells = Vec::from_iter(rows.iter().flat_map(|row| &row.cells));
        let is_under_last = |cell: &&Cell| self.last_columns.iter().any(|one| one.overlaps(cell));
        let goes_on = fullest.len() >= LEAST_COLUMNS && cells.iter().all(is_under_last);
        if goes_on {
            cells.extend(&self.last_columns);
        }
        let columns = Columns::of(cells);
        let least_rows = if fullest.len() < LEAST_COLUMNS { 3 } else { 2 };
        if columns.count() < LEAST_COLUMNS || (rows.len() < least_rows && !goes_on) {
            return false;
        }

        let mut grid = grid_of(rows, &columns);
        move_under_headers(&mut grid, |place| columns.alignment_of(place, rows));
        text.extend(grid.iter().map(|texts| row_of(texts)));
        if !goes_on {
            self.last_columns.clone_from(fullest);
        }
        true
    }
}

/// Where each column ends at the earliest. A cell's column is the first after all that lie wholly to its
/// left, so a cell that spans several disturbs none.
struct Columns(Vec<f64>);

enum Alignment {
    Left,
    Right,
}

impl Columns {
    fn of(mut cells: Vec<&Cell>) -> Self {
        cells.sort_by(|one, other| one.left.total_cmp(&other.left));
        let mut columns = Self(Vec::new());
        for cell in cells {
            let place = columns.place_of(cell);
            match columns.0.get_mut(place) {
                Some(end) => *end = end.min(cell.right),
                None => columns.0.push(cell.right),
            }
        }
        columns
    }

    fn count(&self) -> usize {
        self.0.len()
    }

    /// `None` if the column's cells do not show it, as when all are equally wide.
    fn alignment_of(&self, place: usize, rows: &[Line]) -> Option<Alignment> {
        let cells = Vec::from_iter(
            rows.iter().flat_map(|row| &row.cells).filter(|cell| self.place_of(cell) == place),
        );
        let is_flush = |edge: fn(&Cell) -> f64| {
            cells.windows(2).all(|pair| (edge(pair[0]) - edge(pair[1])).abs() < FLUSH_POINTS)
        };
        match (is_flush(|cell| cell.left), is_flush(|cell| cell.right)) {
            (true, false) => Some(Alignment::Left),
            (false, true) => Some(Alignment::Right),
            _ => None,
        }
    }

    fn place_of(&self, cell: &Cell) -> usize {
        self.0.partition_point(|end| *end < cell.left)
    }
}

/// How many lines belong with the first: all up to the last row with several cells that follows closely.
fn block_length(lines: &[Line]) -> usize {
    let mut length = 1;
    for (place, pair) in lines.windows(2).enumerate().take_while(|_| lines[0].cells.len() > 1) {
        let gap = pair[0].distance_to(&pair[1]);
        let usual_gap = lines[0].distance_to(&lines[1]);
        let is_caption =
            pair[1].cells.len() == 1 && gap > PARAGRAPH_GAP.max(usual_gap + CAPTION_SPACE);
        if place + 1 > length + WRAPPED_LINES || gap > TABLE_GAP || is_caption {
            break;
        }
        if pair[1].cells.len() > 1 {
            length = place + 2;
        }
    }
    length
}

/// A form has many columns, and few cells in each row. One empty cell stands for all at its end.
fn row_of(texts: &[String]) -> String {
    let empty_at_end = texts.iter().rev().take_while(|text| text.is_empty()).count();
    let unshown = if texts.len() > MANY_COLUMNS { empty_at_end.saturating_sub(1) } else { 0 };
    let cells = texts[..texts.len() - unshown]
        .iter()
        .map(|text| if text.is_empty() { " |".to_owned() } else { format!(" {text} |") });
    format!("|{}\n", String::from_iter(cells))
}

/// From the top. The lines of a wrapped cell may stand a little above and below the rest of their row.
fn grid_of(rows: &[Line], columns: &Columns) -> Vec<Vec<String>> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|one, other| other.baseline.total_cmp(&one.baseline));
    let are_one_row = |one: &&Line, next: &&Line| {
        one.distance_to(next) < WITHIN_ROW && one.cells.len().min(next.cells.len()) == 1
    };

    let mut grid = Vec::new();
    for lines in rows.chunk_by(are_one_row) {
        let mut texts = vec![String::new(); columns.count()];
        for cell in lines.iter().flat_map(|line| &line.cells) {
            if let Some(text) = texts.get_mut(columns.place_of(cell)) {
                *text = format!("{text} {}", cell.text.replace('|', "\\|")).trim().to_owned();
            }
        }
        grid.push(texts);
    }
    grid
}

/// Cells may lie wholly beside their header: after it if they are set to the right, and before it if to the
/// left. Where neither neighbour is ruled out, they keep a column of their own.
fn move_under_headers(grid: &mut [Vec<String>], alignment_of: impl Fn(usize) -> Option<Alignment>) {
    let Some(header) = grid.first().cloned() else { return };
    let labels = header.iter().filter(|label| !label.is_empty());
    if labels.clone().count() < LEAST_COLUMNS || labels.clone().any(|label| is_mostly_digits(label))
    {
        return;
    }
    for place in (1..header.len()).rev().filter(|place| header[*place].is_empty()) {
        let fits = |other: usize| {
            grid.iter().all(|row| {
                row.get(other).is_some_and(|text| text.is_empty() || row[place].is_empty())
            })
        };
        let target = match (fits(place - 1), fits(place + 1), alignment_of(place)) {
            (true, false, _) | (true, true, Some(Alignment::Right)) => place - 1,
            (false, true, _) | (true, true, Some(Alignment::Left)) => place,
            _ => continue,
        };
        for row in grid.iter_mut() {
            let text = row.remove(place);
            row[target] += &text;
        }
    }
}
