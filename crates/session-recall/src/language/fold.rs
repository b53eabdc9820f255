//! One spelling for each word.

use caseless::Caseless;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Removes what should not matter: case, accents, width and apostrophes.
pub(super) fn fold(word: &str) -> String {
    if word.is_ascii() {
        let mut folded = word.to_ascii_lowercase();
        folded.retain(|c| c != '\'');
        return folded;
    }
    let decomposed = word.nfkd().default_case_fold().nfkd();
    decomposed.filter(|&c| is_spelling(c)).map(without_stroke).nfc().collect()
}

/// Accents are not, but the marks of other scripts, such as Devanagari's vowels, are.
fn is_spelling(c: char) -> bool {
    let is_accent = matches!(
        c,
        '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{fe0f}'
    );
    !is_accent && (c.is_alphanumeric() || is_combining_mark(c))
}

/// Unicode does not take these apart into a letter and an accent.
fn without_stroke(c: char) -> char {
    match c {
        'ø' => 'o',
        'ł' => 'l',
        'đ' => 'd',
        'ı' => 'i',
        other => other,
    }
}
