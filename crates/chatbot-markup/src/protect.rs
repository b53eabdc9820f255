//! Decides, for each punctuation mark of a line, whether it is markup.

use crate::{
    emphasis::{Effect, Run, effects},
    literal::{FORMULA_MARK, JOINER, all_literal, characters_of, literal},
    math::formula_at,
};
use std::iter::repeat_n;

/// The characters that CommonMark may eat within a line.
const ACTIVE: &str = "\\`*_~[]<&#";
const LONGEST_LINK_CHARS: usize = 2_000;
const LONGEST_CODE_CHARS: usize = 2_000;

/// A whole line outside code, for a CommonMark parser.
pub fn protect_line(line: &str) -> String {
    protect_line_with(line, Formulas::InUnicode)
}

/// What becomes of mathematics.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Formulas {
    InUnicode,
    Marked,
}

pub(crate) fn marked_formula(written: &str) -> String {
    format!("{FORMULA_MARK}{}{FORMULA_MARK}", all_literal(written))
}

pub(crate) fn protect_line_with(line: &str, formulas: Formulas) -> String {
    let mut rest = line;
    while let Some(after) = after_block_mark(rest) {
        rest = after;
    }
    let marks = &line[..line.len() - rest.len()];
    if is_rule(line) {
        return line.to_owned();
    }

    let body = rest.trim_start();
    let spaces = &rest[..rest.len() - body.len()];
    let is_table_row = body.starts_with('|');
    // What is left begins no block, though a parser would take `>= 5`, `+ 2` and `007.` for one.
    let is_plain = |character: char| !character.is_ascii_digit() && !">+-=.)".contains(character);
    let plain_end = body.find(is_plain).unwrap_or(body.len());
    let mut protected = protect(body, is_table_row, formulas);
    protected.replace_range(..plain_end, &all_literal(&body[..plain_end]));
    format!("{marks}{spaces}{protected}")
}

/// The rest of a line, in which no block begins.
pub fn protect_text(text: &str) -> String {
    format!("{JOINER}{}", protect(text, false, Formulas::InUnicode))
}

fn is_rule(line: &str) -> bool {
    let body = line.trim();
    body.len() >= 3 && ['-', '*', '_'].iter().any(|mark| body.chars().all(|other| other == *mark))
}

/// What follows a quotation's mark, a bullet, a number or a heading's marks.
fn after_block_mark(text: &str) -> Option<&str> {
    let body = text.trim_start_matches(' ');
    if body == ">" {
        return Some("");
    }
    let (mark, rest) = body.split_once(' ')?;
    let is_number = mark.strip_suffix('.').is_some_and(|digits| {
        digits.bytes().all(|byte| byte.is_ascii_digit()) && digits.starts_with(|first| first != '0')
    });
    let is_heading = !mark.is_empty() && mark.bytes().all(|byte| byte == b'#');
    (matches!(mark, ">" | "-" | "*") || is_number || is_heading).then_some(rest)
}

fn protect(text: &str, is_table_row: bool, formulas: Formulas) -> String {
    let line = characters_of(text);
    // What a run is depends on what follows, so runs are put in at the end, each at its offset.
    let mut protected = String::with_capacity(text.len());
    let mut runs = Vec::new();
    let mut offsets = Vec::new();
    let mut link: Option<Link> = None;

    let mut place = 0;
    while place < line.len() {
        let start = place;
        let character = line[start];
        place += 1;
        if !character.is_ascii_punctuation() {
            protected.push(character);
        } else if let Some(Link { address_start, end }) =
            link.take_if(|link| link.address_start == start + 2)
        {
            let address = String::from_iter(&line[address_start..end]);
            protected += &format!("]({})", all_literal(&address));
            place = end + 1;
        } else if character == '`' {
            let (piece, length) = code_at(&line, start);
            // A bar in code ends no cell, whether the model has escaped it or not.
            let bar = literal('|').to_string();
            protected +=
                &if is_table_row { piece.replace(r"\|", "|").replace('|', &bar) } else { piece };
            place = start + length;
        } else if character == '\\' && is_escape(&line[place..], is_table_row) {
            protected.push(literal(line[place]));
            place += 1;
        } else if let Some(formula) =
            "$\\".contains(character).then(|| formula_at(&line, start)).flatten()
        {
            protected += &match &formula.written {
                Some(written) if formulas == Formulas::Marked => marked_formula(written),
                _ => all_literal(&formula.shown),
            };
            place = start + formula.length;
        } else if "*_~".contains(character) {
            let run = Run::at(&line, start);
            place = start + run.length;
            runs.push(run);
            offsets.push(protected.len());
        } else if character == '['
            && link.is_none()
            && let Some(found) = link_at(&line, start)
        {
            protected.push(character);
            link = Some(found);
        } else if ACTIVE.contains(character) {
            protected.push(literal(character));
        } else {
            protected.push(character);
        }
    }

    let mut whole = String::with_capacity(protected.len());
    let mut copied = 0;
    for ((run, offset), effect) in runs.iter().zip(offsets).zip(effects(&line, &runs)) {
        whole += &protected[copied..offset];
        copied = offset;
        push_run(&mut whole, run, effect);
    }
    whole + &protected[copied..]
}

fn push_run(text: &mut String, run: &Run, effect: Effect) {
    let marks = repeat_n(run.mark, run.length);
    match effect {
        Effect::None => text.extend(marks.map(literal)),
        Effect::Opens => text.extend(marks.chain([JOINER])),
        Effect::Closes => text.extend([JOINER].into_iter().chain(marks)),
    }
}

/// Models escape a price, and a bar in a table. Any other backslash is more likely a path's.
fn is_escape(after: &[char], is_table_row: bool) -> bool {
    match after {
        ['$', digit, ..] => digit.is_ascii_digit(),
        ['|', ..] => is_table_row,
        _ => false,
    }
}

/// A span of code as it is, or backticks that nothing closes as text. Also gives the length.
fn code_at(line: &[char], start: usize) -> (String, usize) {
    let marks = Run::at(line, start).length;
    let mut place = start + marks;
    while place < line.len().min(start + LONGEST_CODE_CHARS) {
        if line[place] != '`' {
            place += 1;
            continue;
        }
        let length = Run::at(line, place).length;
        place += length;
        if length == marks {
            return (String::from_iter(&line[start..place]), place - start);
        }
    }
    (literal('`').to_string().repeat(marks), marks)
}

struct Link {
    address_start: usize,
    /// The place of the closing bracket.
    end: usize,
}

/// `a[i](x)` is code, and so is anything whose address does not look like one.
fn link_at(line: &[char], start: usize) -> Option<Link> {
    let before = line[..start].last();
    if before.is_some_and(|before| before.is_ascii_alphanumeric() || "])".contains(*before)) {
        return None;
    }
    let rest = &line[start + 1..line.len().min(start + LONGEST_LINK_CHARS)];
    let text_length = rest.iter().position(|character| "[]".contains(*character))?;
    let address = rest[text_length..].strip_prefix(&[']', '('])?;

    let mut open = 1;
    let length = address.iter().position(|character| {
        open += i32::from(*character == '(') - i32::from(*character == ')');
        open == 0
    })?;
    let address = &address[..length];
    let is_address = address.iter().any(|character| ":/.#".contains(*character))
        && !address.iter().any(|character| character.is_whitespace());
    let address_start = start + text_length + "[](".len();
    is_address.then_some(Link { address_start, end: address_start + length })
}
