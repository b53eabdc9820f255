//! A workbook's sheets, as rows of cells with tabs between them.

use crate::text::check_length;
use calamine::{Data, ExcelDateTime, Range, Reader, open_workbook_auto_from_rs};
use session_core::located::sheet_heading;
use std::{fmt::Display, io::Cursor};

const NOT_A_WORKBOOK: &str = "it is encrypted, damaged or in an older Office format; \
    save it as .docx or .xlsx with no password";
/// As many as Excel keeps, so that 0.1 + 0.2 is 0.3.
const SIGNIFICANT_DIGITS: usize = 15;

pub(crate) fn read_older(bytes: &[u8]) -> Result<String, String> {
    open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| NOT_A_WORKBOOK)?;
    read(bytes)
}

pub(crate) fn read(bytes: &[u8]) -> Result<String, String> {
    let mut workbook = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(damaged)?;
    let mut text = String::new();
    for name in workbook.sheet_names() {
        let mut cells = workbook.worksheet_range(&name).map_err(damaged)?;
        fill_in_formulas(&mut cells, &workbook.worksheet_formula(&name).unwrap_or_default());
        if cells.is_empty() {
            continue;
        }

        text += &format!("{}\n", sheet_heading(&name));
        for row in cells.rows() {
            let row: Vec<String> = row.iter().map(cell_text).collect();
            text += row.join("\t").trim_end();
            text.push('\n');
            check_length(&text)?;
        }
        text.push('\n');
    }
    Ok(text)
}

fn damaged(error: impl Display) -> String {
    format!("it is a damaged or encrypted spreadsheet ({error}); save it anew")
}

/// A program that writes a workbook often leaves its formulas with no results.
fn fill_in_formulas(cells: &mut Range<Data>, formulas: &Range<String>) {
    let Some((top, left)) = formulas.start() else { return };
    for (row, column, formula) in formulas.used_cells() {
        let place = (top + row as u32, left + column as u32);
        let is_within = cells.start().is_some_and(|start| start.0 <= place.0 && start.1 <= place.1);
        if is_within && cells.get_value(place).is_none_or(|cell| *cell == Data::Empty) {
            cells.set_value(place, Data::String(format!("={formula}")));
        }
    }
}

fn cell_text(cell: &Data) -> String {
    match cell {
        Data::Float(number) => {
            let rounded = format!("{number:.*e}", SIGNIFICANT_DIGITS - 1);
            rounded.parse().unwrap_or(*number).to_string()
        }
        Data::DateTime(time) => time_text(time),
        other => other.to_string().replace(['\t', '\r', '\n'], " "),
    }
}

/// Excel counts in days.
fn time_text(time: &ExcelDateTime) -> String {
    if time.is_duration() || time.as_f64() < 1.0 {
        let seconds = (time.as_f64().abs() * 86_400.0).round() as u64;
        let sign = if time.as_f64() < 0.0 { "-" } else { "" };
        return format!("{sign}{}:{:02}:{:02}", seconds / 3_600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    let date = format!("{year}-{month:02}-{day:02}");
    if (hour, minute, second) == (0, 0, 0) {
        return date;
    }
    format!("{date} {hour:02}:{minute:02}:{second:02}")
}
