//! Stand-ins for ASCII punctuation, from the start of a plane for private use.

const FIRST: u32 = 0xf0000;
/// It stands for nothing. Inside a mark of emphasis, it makes any parser take the mark as one.
pub(crate) const JOINER: char = '\u{f0000}';

/// It stands before and after a formula that is kept as it was written, to be typeset.
pub(crate) const FORMULA_MARK: char = '\u{f0001}';

/// The ASCII character that this one stands for.
fn meant_by(character: char) -> Option<char> {
    let code = u8::try_from(u32::from(character).checked_sub(FIRST)?).ok()?;
    code.is_ascii().then_some(code.into())
}

/// Text that came with a stand-in must not pass for ours.
pub(crate) fn characters_of(source: &str) -> Vec<char> {
    let foreign = |character| meant_by(character).map(|_| char::REPLACEMENT_CHARACTER);
    source.chars().map(|character| foreign(character).unwrap_or(character)).collect()
}

pub(crate) fn literal(character: char) -> char {
    if !character.is_ascii_punctuation() {
        return character;
    }
    char::from_u32(FIRST + u32::from(character)).unwrap_or(character)
}

pub(crate) fn all_literal(text: &str) -> String {
    text.chars().map(literal).collect()
}

/// Gives protected text its punctuation back.
pub fn restore(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let kept = text.chars().filter(|character| ![JOINER, FORMULA_MARK].contains(character));
    kept.map(|character| meant_by(character).unwrap_or(character)).collect()
}
