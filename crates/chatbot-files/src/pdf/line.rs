//! A line of a page, in cells where it has wide gaps.

/// In ems, which is the size of the font.
pub(super) const CELL_GAP: f64 = 1.0;

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub text: String,
    pub left: f64,
    pub right: f64,
}

#[derive(Debug)]
pub(super) struct Line {
    /// In reading order.
    pub cells: Vec<Cell>,
    /// The same, cut at narrow gaps too, if those can be told from spaces.
    pub narrow_cells: Vec<Cell>,
    pub baseline: f64,
    pub size: f64,
    pub is_upright: bool,
}

impl Cell {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.is_within(0.0, other)
    }

    pub fn is_within(&self, reach: f64, other: &Self) -> bool {
        self.left - other.right < reach && other.left - self.right < reach
    }

    pub fn joined_with(mut self, next: &Self) -> Self {
        self.text.extend([" ", &next.text]);
        Self { left: self.left.min(next.left), right: self.right.max(next.right), ..self }
    }
}

impl Line {
    /// Between their baselines, in ems.
    pub fn distance_to(&self, other: &Self) -> f64 {
        (self.baseline - other.baseline).abs() / self.size.max(other.size)
    }

    /// An empty cell as wide as all of its own.
    pub fn extent(&self) -> Cell {
        let left = self.cells.iter().map(|cell| cell.left).fold(f64::INFINITY, f64::min);
        let right = self.cells.iter().map(|cell| cell.right).fold(f64::NEG_INFINITY, f64::max);
        Cell { text: String::new(), left, right }
    }

    /// A word may close the gap between two cells, where the direction of writing changes.
    pub fn add(&mut self, mut cell: Cell) {
        let reach = CELL_GAP * self.size;
        while let Some(last) = self.cells.pop_if(|last| last.is_within(reach, &cell)) {
            cell = last.joined_with(&cell);
        }
        self.cells.push(cell);
    }
}
