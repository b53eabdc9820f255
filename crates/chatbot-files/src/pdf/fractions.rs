//! A fraction is drawn as two short lines, one above the other, within a third.

use super::line::{Cell, Line};

// In ems.
const OFF_CENTRE: f64 = 0.25;
const MOST_HEIGHT: f64 = 1.8;
const LEAST_RISE: f64 = 0.2;
const BESIDE: f64 = 0.8;
const SAME_BASELINE: f64 = 0.15;

/// Writes each as `1/2`, in the line that it stands in.
pub(super) fn inlined(lines: Vec<Line>) -> Vec<Line> {
    let mut done: Vec<Line> = Vec::with_capacity(lines.len());
    let mut lines = lines.into_iter();
    let mut follows_fraction = false;
    while let Some(mut line) = lines.next() {
        let fraction = match lines.as_slice() {
            [lower, rest @ ..] => fraction_of(&line, lower, [done.last(), rest.first()]),
            [] => None,
        };
        let is_fraction = fraction.is_some();
        if let Some(fraction) = fraction {
            line = fraction;
            lines.next();
        }
        match done.last_mut() {
            Some(last)
                if (is_fraction || follows_fraction) && last.distance_to(&line) < SAME_BASELINE =>
            {
                last.narrow_cells.clear();
                line.cells.into_iter().for_each(|cell| last.add(cell));
            }
            _ => done.push(line),
        }
        follows_fraction = is_fraction;
    }
    done
}

fn fraction_of(upper: &Line, lower: &Line, neighbours: [Option<&Line>; 2]) -> Option<Line> {
    let ([numerator], [denominator]) = (&upper.cells[..], &lower.cells[..]) else { return None };
    let offset = (numerator.left + numerator.right - denominator.left - denominator.right) / 2.0;
    if offset.abs() > OFF_CENTRE * upper.size || upper.distance_to(lower) > MOST_HEIGHT {
        return None;
    }
    let (left, right) =
        (numerator.left.min(denominator.left), numerator.right.max(denominator.right));

    let around = neighbours.into_iter().flatten().find(|line| {
        let margin = LEAST_RISE * line.size;
        let extent = line.extent();
        (lower.baseline + margin..upper.baseline - margin).contains(&line.baseline)
            && (extent.left - right).max(left - extent.right) < BESIDE * line.size
    })?;
    let text = format!("{}/{}", as_term(&numerator.text), as_term(&denominator.text));
    Some(Line { cells: vec![Cell { text, left, right }], narrow_cells: Vec::new(), ..*around })
}

fn as_term(text: &str) -> String {
    let is_simple = text.chars().count() == 1 || text.parse::<f64>().is_ok();
    if is_simple { text.to_owned() } else { format!("({text})") }
}
