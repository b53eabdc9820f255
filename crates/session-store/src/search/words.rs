//! Text to terms, alike for messages and queries and on every store.

use caseless::Caseless;
use rust_stemmers::{Algorithm, Stemmer};
use std::ops::Range;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Longer runs, such as base64, are known by their start.
const TERM_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Word,
    /// Too common to tell messages apart.
    Stop,
    /// The parts of `foo-bar` or `ERR_4012` run together.
    Compound,
    /// One character of a script without spaces, and the length of the run that it is in.
    Character(usize),
}

#[derive(Debug)]
pub(super) struct Term {
    /// Letters, digits, `+` and `#` only, so it is never syntax to an engine.
    pub text: String,
    pub at: Range<usize>,
    pub class: Class,
}

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{1100}'..='\u{11ff}'
        | '\u{3005}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || !c.is_ascii() && (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c)
}

/// Removes what should not matter: case, accents, width and apostrophes.
fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.replace('\'', "").to_ascii_lowercase();
    }
    // Marks of other scripts, such as Devanagari's vowels, are part of the spelling.
    let is_accent = |c| matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{fe0f}');
    let plain = word
        .nfkd()
        .default_case_fold()
        .nfkd()
        .filter(|&c| !is_accent(c) && (c.is_alphanumeric() || is_combining_mark(c)));
    let unstroked = plain.map(|c| match c {
        'ø' => 'o',
        'ł' => 'l',
        'đ' => 'd',
        'ı' => 'i',
        other => other,
    });
    unstroked.nfc().collect()
}

/// Hands `found` each term of `text`, in order.
pub(super) fn terms(text: &str, mut found: impl FnMut(Term)) {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut emit = |mut text: String, at: Range<usize>, class| {
        text.truncate(text.floor_char_boundary(TERM_BYTES));
        if matches!(class, Class::Word | Class::Compound)
            && text.bytes().all(|byte| byte.is_ascii_lowercase())
        {
            text = stemmer.stem(super::english::base_form(&text)).into_owned();
        }
        if !text.is_empty() {
            found(Term { text, at, class });
        }
    };
    let run = |from: usize, within: fn(char) -> bool| {
        from + text[from..].find(|c| !within(c)).unwrap_or(text.len() - from)
    };
    // The end of a joining character at `at`, if a letter follows it.
    let joined = |at: usize, joiners: &[char]| {
        let rest = text[at..].strip_prefix(joiners)?;
        rest.starts_with(is_letter).then_some(text.len() - rest.len())
    };
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let start = at;
        if is_unspaced(first) {
            at = run(start, is_unspaced);
            let characters: Vec<char> = text[start..at].nfkc().collect();
            // Normalising can change lengths; then a match is shown as the whole run.
            let mut offsets: Vec<usize> =
                text[start..at].char_indices().map(|(offset, _)| start + offset).collect();
            offsets.push(at);
            let place = |from: usize, to: usize| {
                if offsets.len() == characters.len() + 1 {
                    offsets[from]..offsets[to]
                } else {
                    start..at
                }
            };
            for (n, character) in characters.iter().enumerate() {
                emit(character.to_string(), place(n, n + 1), Class::Character(characters.len()));
                if let Some(next) = characters.get(n + 1) {
                    emit(String::from_iter([character, next]), place(n, n + 2), Class::Word);
                }
            }
        } else if is_letter(first) {
            let (mut compound, mut parts) = (String::new(), 0);
            loop {
                let part = at;
                at = run(part, is_letter);
                while let Some(next) = joined(at, &['\'', '’']) {
                    at = run(next, is_letter);
                }
                let spelt = &text[part..at];
                let mut word =
                    fold(spelt.strip_suffix("'s").or(spelt.strip_suffix("’s")).unwrap_or(spelt));
                let sign = ["++", "#"].into_iter().find(|sign| text[at..].starts_with(sign));
                if let Some(sign) = sign.filter(|_| word.len() == 1) {
                    word.push_str(sign);
                    at += sign.len();
                }
                if compound.len() < TERM_BYTES {
                    compound.push_str(&word);
                }
                parts += 1;
                let class =
                    if super::english::is_stop_word(&word) { Class::Stop } else { Class::Word };
                emit(word, part..at, class);
                match joined(at, &['-', '_', '.', '@']) {
                    Some(next) => at = next,
                    None => break,
                }
            }
            if parts > 1 {
                emit(compound, start..at, Class::Compound);
            }
        } else {
            at += first.len_utf8();
            if is_emoji(first) {
                emit(first.to_string(), start..at, Class::Word);
            }
        }
    }
}

/// The terms of `text`, separated by spaces, as an index keeps them.
pub(super) fn spaced(text: &str) -> String {
    let mut spaced = String::new();
    terms(text, |term| spaced.extend([&term.text, " "]));
    spaced.pop();
    spaced
}

#[cfg(test)]
mod tests {
    use super::spaced;

    #[test]
    fn spellings_of_one_word_meet() {
        for (a, b) in [
            ("Straße", "STRASSE"),
            ("café", "CAFE\u{301}"),
            ("don't", "DON’T"),
            ("ΟΔΟΣ", "οδός"),
            ("Ｒｅｘ's", "rex"),
            ("went", "going"),
        ] {
            assert_eq!(spaced(a), spaced(b));
        }
    }

    #[test]
    fn names_from_code_keep_their_identity() {
        assert_eq!(spaced("c++ C# c \"AND"), "c++ c# c and");
        assert_eq!(spaced("ERR_4012, foo-bar."), "err 4012 err4012 foo bar foobar");
        assert_eq!(spaced("去北京ok"), "去 去北 北 北京 京 ok");
    }
}
