//! Joins a page's characters into words and lines.

use super::{
    glyph::{
        Glyph, are_one_glyph, codes_are_text, is_chinese_or_japanese, is_lam_then_alef,
        is_right_to_left,
    },
    line::{CELL_GAP, Cell, Line},
};
use crate::superscript::Marks;
use pdfrum::TextPage;
use pdfrum_text::CharType;
use unicode_bidi::{BidiClass, bidi_class};
use unicode_normalization::char::compose;

// In ems.
const WORD_GAP: f64 = 0.15;
const SAME_BASELINE: f64 = 0.1;
const OTHER_LINE: f64 = 0.5;
const ACCENTS: &str = "´`¨ˆ˜¸ˇ˚˙˘¯˝";
const COMBINING_ACCENTS: &str =
    "\u{301}\u{300}\u{308}\u{302}\u{303}\u{327}\u{30c}\u{30a}\u{307}\u{306}\u{304}\u{30b}";

/// What is known of the program that made a file.
#[derive(Clone, Copy, Default)]
pub(super) struct Producer {
    /// It seldom divides a word, so the author typed a hyphen that ends a line.
    keeps_words_whole: bool,
    /// It draws each space between words, so even a narrow gap without one may be between two cells.
    draws_spaces: bool,
}

impl Producer {
    pub fn named(name: &str) -> Self {
        // Skia prints for Chromium, and for Google Docs, which draws no spaces.
        let keeps_words_whole = name.contains("Skia") || name.contains("Microsoft");
        let draws_spaces =
            (keeps_words_whole || name.contains("LibreOffice")) && !name.contains("Google");
        Self { keeps_words_whole, draws_spaces }
    }
}

pub(super) fn lines_of(page: &TextPage, producer: Producer) -> Vec<Line> {
    let unmapped = page.chars.iter().filter(|drawn| drawn.char_type == CharType::NotUnicode);
    let codes_are_text = codes_are_text(&Vec::from_iter(unmapped.map(|drawn| drawn.unicode)));

    let are_ligatures_reversed = !page.chars.chunk_by(are_one_glyph).any(is_lam_then_alef);

    let mut builder = Builder { producer, ..Builder::default() };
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

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Separator {
    #[default]
    None,
    /// The library has put a space where it saw a gap.
    Gap,
    Space,
    LineBreak,
}

#[derive(Default)]
struct Builder {
    lines: Vec<Line>,
    word: Option<Cell>,
    producer: Producer,
    /// No drawn space stands before the word.
    follows_gap: bool,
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
            self.follows_gap = separator == Separator::Gap;
        }
        let mut text = String::new();
        if separator == Separator::LineBreak {
            let Glyph { baseline, size, is_upright, .. } = glyph;
            self.lines.push(Line {
                cells: Vec::new(),
                narrow_cells: Vec::new(),
                baseline,
                size,
                is_upright,
            });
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
        !self.producer.keeps_words_whole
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
            if self.producer.draws_spaces {
                let reach = if self.follows_gap { WORD_GAP } else { CELL_GAP } * line.size;
                let cell = match line.narrow_cells.pop_if(|last| last.is_within(reach, &word)) {
                    Some(last) => last.joined_with(&word),
                    None => word.clone(),
                };
                line.narrow_cells.push(cell);
            }
            line.add(word);
        }
    }
}

/// The library keeps only the first of several spaces.
fn indentation(space: &Glyph, first: &Glyph) -> String {
    let spaces = (first.left - space.left) / (space.right - space.left);
    " ".repeat(spaces.round().clamp(0.0, 40.0) as usize)
}
