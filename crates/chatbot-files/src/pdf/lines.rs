//! A page's characters as lines, each cut into cells where it has a wide gap.

use crate::superscript::{LOWERED, Marks, RAISED};
use pdfrum::{Affine, CharBox, TextPage};
use pdfrum_text::CharType;
use unicode_bidi::{BidiClass, bidi_class};
use unicode_normalization::char::compose;

// Lengths are in ems, which is the size of the font.
const CELL_GAP: f64 = 1.0;
const WORD_GAP: f64 = 0.15;
const SCRIPT_SIZE: f64 = 0.87;
const SAME_BASELINE: f64 = 0.1;
const OTHER_LINE: f64 = 0.5;
const ACCENTS: &str = "´`¨ˆ˜¸ˇ˚˙˘¯˝";
const COMBINING_ACCENTS: &str =
    "\u{301}\u{300}\u{308}\u{302}\u{303}\u{327}\u{30c}\u{30a}\u{307}\u{306}\u{304}\u{30b}";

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
    pub baseline: f64,
    pub size: f64,
    pub is_upright: bool,
}

impl Cell {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.left < other.right && other.left < self.right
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
        while let Some(mut last) = self
            .cells
            .pop_if(|last| cell.left - last.right < reach && last.left - cell.right < reach)
        {
            last.text.push(' ');
            last.text += &cell.text;
            cell =
                Cell { left: last.left.min(cell.left), right: last.right.max(cell.right), ..last };
        }
        self.cells.push(cell);
    }
}

/// A character, with its place as if its line were level.
#[derive(Clone, Copy)]
struct Glyph {
    character: char,
    left: f64,
    right: f64,
    baseline: f64,
    size: f64,
    is_upright: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Separator {
    #[default]
    None,
    /// The library has put a space where it saw a gap.
    Gap,
    Space,
    LineBreak,
}

/// What a hyphen at the end of a line means.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Hyphens {
    #[default]
    MayDivideWords,
    /// The program that made the file seldom divides words, so its author typed them.
    Typed,
}

pub(super) fn of_page(page: &TextPage, hyphens: Hyphens) -> Vec<Line> {
    let unmapped = page.chars.iter().filter(|drawn| drawn.char_type == CharType::NotUnicode);
    let codes_are_text = codes_are_text(&Vec::from_iter(unmapped.map(|drawn| drawn.unicode)));

    let are_ligatures_reversed = !page.chars.chunk_by(are_one_glyph).any(is_lam_then_alef);

    let mut builder = Builder { hyphens, ..Builder::default() };
    for ligature in page.chars.chunk_by(are_one_glyph) {
        if ligature[0].char_type == CharType::Hyphen {
            builder.hyphen = Some(Glyph { character: '-', ..Glyph::of(&ligature[0], false) });
            continue;
        }
        let glyphs = ligature.iter().map(|drawn| {
            let is_unknown = drawn.char_type == CharType::NotUnicode && !codes_are_text;
            Glyph::of(drawn, is_unknown)
        });
        if are_ligatures_reversed
            && ligature.len() > 1
            && glyphs.clone().any(|glyph| is_right_to_left(glyph.character))
        {
            glyphs.rev().for_each(|glyph| builder.add(glyph));
        } else {
            glyphs.for_each(|glyph| builder.add(glyph));
        }
    }
    builder.end_word();
    builder.lines
}

/// A font may not say what its glyphs mean. Their codes are then ASCII, or else mere numbers.
fn codes_are_text(codes: &[u32]) -> bool {
    let lower_case = codes.iter().filter(|code| (0x61..=0x7a).contains(*code)).count();
    2 * lower_case > codes.len() && codes.iter().all(|code| *code < 0x100)
}

fn are_one_glyph(one: &CharBox, other: &CharBox) -> bool {
    one.char_type == other.char_type
        && one.char_type != CharType::Generated
        && one.code.is_some()
        && (one.code, one.origin) == (other.code, other.origin)
}

/// The library turns an Arabic line round, and with it the letters that a font gives for one glyph. It
/// leaves them in order if the font gives one character for them, which this commonest ligature shows.
fn is_lam_then_alef(ligature: &[CharBox]) -> bool {
    matches!(ligature, [lam, alef] if lam.unicode == 0x644 && [0x622, 0x623, 0x625, 0x627].contains(&alef.unicode))
}

fn is_right_to_left(character: char) -> bool {
    !character.is_ascii() && matches!(bidi_class(character), BidiClass::R | BidiClass::AL)
}

/// These have no spaces between words, and may be written downwards.
fn is_chinese_or_japanese(character: char) -> bool {
    matches!(character, '\u{2e80}'..='\u{9fff}' | '\u{fe10}'..='\u{fe4f}' | '\u{ff00}'..='\u{ff9f}')
}

impl Glyph {
    fn of(drawn: &CharBox, is_unknown: bool) -> Self {
        let known = char::from_u32(drawn.unicode)
            .filter(|any| !is_unknown && (any.is_whitespace() || !any.is_control()));
        let [a, b, c, d, ..] = drawn.matrix.as_coeffs();
        let (mut bounds, mut origin) = (drawn.loose_char_box, drawn.origin);
        if b != 0.0 {
            let level = Affine::rotate(-b.atan2(a));
            (bounds, origin) = (level.transform_rect_bbox(bounds), level * origin);
        }
        Self {
            character: known.unwrap_or(char::REPLACEMENT_CHARACTER),
            left: bounds.x0,
            right: bounds.x1,
            baseline: origin.y,
            size: f64::from(drawn.font_size).abs() * (c * c + d * d).sqrt(),
            is_upright: b == 0.0,
        }
    }

    /// How it stands to the letter `base` before it, if it is raised or lowered.
    fn script_of(&self, base: &Self) -> Option<Marks> {
        let rise = (self.baseline - base.baseline) / base.size;
        match rise {
            _ if self.size > SCRIPT_SIZE * base.size => None,
            0.2..0.7 => Some(RAISED),
            -0.5..-0.08 => Some(LOWERED),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Builder {
    lines: Vec<Line>,
    word: Option<Cell>,
    hyphens: Hyphens,
    /// It has ended a line, and the next glyph decides whether it stays.
    hyphen: Option<Glyph>,
    /// The word goes on in the next line, and stays whole in this one.
    is_hyphenated: bool,
    separator: Separator,
    /// Where the space stands with which a line of code is indented.
    indent: Option<Glyph>,
    previous: Option<Glyph>,
    /// The last that was neither raised nor lowered.
    base: Option<Glyph>,
}

impl Builder {
    fn add(&mut self, glyph: Glyph) {
        if let Some(hyphen) = self.hyphen.take() {
            if self.divides_word(&glyph) {
                self.is_hyphenated = true;
            } else {
                self.add(hyphen);
                (self.separator, self.is_hyphenated) = (Separator::LineBreak, false);
            }
        }
        if self.is_hyphenated
            && !glyph.character.is_whitespace()
            && let Some(word) = &mut self.word
        {
            return word.text.push(glyph.character);
        }
        if std::mem::take(&mut self.is_hyphenated) || matches!(glyph.character, '\r' | '\n') {
            (self.separator, self.indent) = (Separator::LineBreak, None);
            return;
        }
        if glyph.character.is_whitespace() {
            if self.separator == Separator::LineBreak && glyph.right > glyph.left {
                self.indent.get_or_insert(glyph);
            }
            let is_drawn = glyph.right > glyph.left;
            self.separator =
                self.separator.max(if is_drawn { Separator::Space } else { Separator::Gap });
            return;
        }
        if self.add_accent(&glyph).is_some() {
            return;
        }

        let (separator, script) = self.place(&glyph);
        if separator != Separator::None {
            self.end_word();
        }
        let mut text = String::new();
        if separator == Separator::LineBreak {
            let Glyph { baseline, size, is_upright, .. } = glyph;
            self.lines.push(Line { cells: Vec::new(), baseline, size, is_upright });
            text = self.indent.map(|space| indentation(&space, &glyph)).unwrap_or_default();
        }

        let word = self.word.get_or_insert(Cell { text, left: glyph.left, right: glyph.right });
        (word.left, word.right) = (word.left.min(glyph.left), word.right.max(glyph.right));
        match script {
            Some(marks) => word.text.extend([marks.start, glyph.character, marks.end]),
            None => {
                word.text.push(glyph.character);
                self.base = Some(glyph);
            }
        }
        (self.previous, self.separator) = (Some(glyph), Separator::None);
    }

    /// Not in "Smith-Jones", in an address, or in a table, where the next line is another row.
    fn divides_word(&self, next: &Glyph) -> bool {
        let (Some(word), Some(line)) = (&self.word, self.lines.last()) else { return false };
        let is_in_prose = match &line.cells[..] {
            [] => true,
            [before] => word.left - before.right < CELL_GAP * line.size,
            _ => false,
        };
        self.hyphens == Hyphens::MayDivideWords
            && is_in_prose
            && next.character.is_lowercase()
            && word.text.ends_with(char::is_lowercase)
            && !word.text.contains(['/', '@', '.', '-', '_'])
    }

    /// TeX draws an accent as a character of its own, over its letter. `None` if this is no such pair.
    fn add_accent(&mut self, glyph: &Glyph) -> Option<()> {
        let previous = self.previous.filter(|previous| {
            let shared = previous.right.min(glyph.right) - previous.left.max(glyph.left);
            shared > WORD_GAP * glyph.size
                && (previous.baseline - glyph.baseline).abs() < OTHER_LINE * glyph.size
        })?;
        let accented =
            [(previous, *glyph), (*glyph, previous)].into_iter().find_map(|(accent, letter)| {
                let (_, mark) = ACCENTS
                    .chars()
                    .zip(COMBINING_ACCENTS.chars())
                    .find(|pair| pair.0 == accent.character)?;
                let plain = if letter.character == 'ı' { 'i' } else { letter.character };
                Some(Glyph { character: compose(plain, mark)?, ..letter })
            })?;

        let word = self.word.as_mut().filter(|word| word.text.ends_with(previous.character))?;
        word.text.pop();
        word.text.push(accented.character);
        word.right = word.right.max(accented.right);
        (self.previous, self.base, self.separator) =
            (Some(accented), Some(accented), Separator::None);
        Some(())
    }

    /// What comes before a glyph, and whether it is raised or lowered.
    fn place(&self, glyph: &Glyph) -> (Separator, Option<Marks>) {
        let (Some(previous), Some(base)) = (self.previous, self.base) else {
            return (Separator::LineBreak, None);
        };
        let gap = (glyph.left - previous.right).max(previous.left - glyph.right) / base.size;
        let by_gap = if gap > WORD_GAP { Separator::Space } else { Separator::None };
        if let Some(marks) = glyph.script_of(&base).filter(|_| gap < CELL_GAP / 2.0) {
            return (by_gap, Some(marks));
        }

        let step = (glyph.baseline - base.baseline).abs() / base.size.max(glyph.size);
        let letters = [previous.character, glyph.character];
        // The library would join the halves of a fraction.
        let may_run_down = letters.into_iter().any(is_chinese_or_japanese);
        if step > OTHER_LINE && glyph.is_upright && base.is_upright && !may_run_down {
            return (Separator::LineBreak, None);
        }

        let is_level = step < SAME_BASELINE;
        let changes_direction = is_right_to_left(letters[0]) != is_right_to_left(letters[1])
            && letters
                .iter()
                .all(|letter| letter.is_alphabetic() && bidi_class(*letter) != BidiClass::NSM);
        let separator = match self.separator {
            // The library breaks a line after what is raised.
            Separator::LineBreak if is_level && previous.baseline != base.baseline => by_gap,
            Separator::None if changes_direction || (is_level && gap > CELL_GAP) => {
                Separator::Space
            }
            // A line is justified by spreading its characters.
            Separator::Gap if gap < CELL_GAP && letters.into_iter().all(is_chinese_or_japanese) => {
                Separator::None
            }
            separator => separator,
        };
        (separator, None)
    }

    fn end_word(&mut self) {
        if let Some((word, line)) = self.word.take().zip(self.lines.last_mut()) {
            line.add(word);
        }
    }
}

/// The library keeps only the first of several spaces.
fn indentation(space: &Glyph, first: &Glyph) -> String {
    let spaces = (first.left - space.left) / (space.right - space.left);
    " ".repeat(spaces.round().clamp(0.0, 40.0) as usize)
}
