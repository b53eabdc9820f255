//! One drawn character: where it stands, and what it means.

use crate::superscript::{LOWERED, Marks, RAISED};
use pdfrum::{Affine, CharBox};
use pdfrum_text::CharType;
use unicode_bidi::{BidiClass, bidi_class};

/// What is raised or lowered is smaller than this share of its base.
const SCRIPT_SIZE: f64 = 0.87;

/// A character, with its place as if its line were level.
#[derive(Clone, Copy)]
pub(super) struct Glyph {
    pub character: char,
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
    pub is_upright: bool,
}

/// A font may not say what its glyphs mean. Their codes are then ASCII, or else mere numbers.
pub(super) fn codes_are_text(codes: &[u32]) -> bool {
    let lower_case = codes.iter().filter(|code| (0x61..=0x7a).contains(*code)).count();
    2 * lower_case > codes.len() && codes.iter().all(|code| *code < 0x100)
}

pub(super) fn are_one_glyph(one: &CharBox, other: &CharBox) -> bool {
    one.char_type == other.char_type
        && one.char_type != CharType::Generated
        && one.code.is_some()
        && (one.code, one.origin) == (other.code, other.origin)
}

/// The library turns an Arabic line round, and with it the letters that a font gives for one glyph. It
/// leaves them in order if the font gives one character for them, which this commonest ligature shows.
pub(super) fn is_lam_then_alef(ligature: &[CharBox]) -> bool {
    matches!(ligature, [lam, alef] if lam.unicode == 0x644 && [0x622, 0x623, 0x625, 0x627].contains(&alef.unicode))
}

pub(super) fn is_right_to_left(character: char) -> bool {
    !character.is_ascii() && matches!(bidi_class(character), BidiClass::R | BidiClass::AL)
}

/// These have no spaces between words, and may be written downwards.
pub(super) fn is_chinese_or_japanese(character: char) -> bool {
    matches!(character, '\u{2e80}'..='\u{9fff}' | '\u{fe10}'..='\u{fe4f}' | '\u{ff00}'..='\u{ff9f}')
}

impl Glyph {
    pub fn of(drawn: &CharBox, is_unknown: bool) -> Self {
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
    pub fn script_of(&self, base: &Self) -> Option<Marks> {
        let rise = (self.baseline - base.baseline) / base.size;
        match rise {
            _ if self.size > SCRIPT_SIZE * base.size => None,
            0.2..0.7 => Some(RAISED),
            -0.5..-0.08 => Some(LOWERED),
            _ => None,
        }
    }
}
