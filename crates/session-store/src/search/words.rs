//! Text to terms, alike for messages and queries and on every store.

use super::english;
use caseless::Caseless;
use rust_stemmers::{Algorithm, Stemmer};
use std::ops::Range;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Longer runs, such as base64, are known by their start.
const TERM_BYTES: usize = 64;
const APOSTROPHES: [char; 2] = ['\'', '’'];
/// What joins the parts of a compound.
const JOINERS: [char; 4] = ['-', '_', '.', '@'];
/// After one letter, these make the name of a programming language.
const SIGNS: [&str; 2] = ["++", "#"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Word,
    /// Too common to tell messages apart.
    Stop,
    /// The parts of `foo-bar` or `ERR_4012` run together.
    Compound,
    /// One character of a script without spaces.
    Character {
        /// How many characters there are in the run that it is in.
        run_length: usize,
    },
}

#[derive(Debug)]
pub(super) struct Term {
    /// Letters, digits, `+` and `#` only, so it is never syntax to an engine.
    pub text: String,
    /// The bytes of the text that gave it.
    pub at: Range<usize>,
    pub class: Class,
}

/// Hands `found` each term of `text`, in order.
pub(super) fn terms(text: &str, found: impl FnMut(Term)) {
    let mut splitter = Splitter { text, stemmer: Stemmer::create(Algorithm::English), found };
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        at = if is_unspaced(first) {
            splitter.unspaced_run(at)
        } else if is_letter(first) {
            splitter.compound(at)
        } else {
            splitter.symbol(at, first)
        };
    }
}

/// The terms of `text`, separated by spaces, as an index keeps them.
pub(super) fn spaced(text: &str) -> String {
    let mut spaced = String::new();
    terms(text, |term| {
        if !spaced.is_empty() {
            spaced.push(' ');
        }
        spaced.push_str(&term.text);
    });
    spaced
}

struct Splitter<'a, F> {
    text: &'a str,
    stemmer: Stemmer,
    found: F,
}

impl<F: FnMut(Term)> Splitter<'_, F> {
    /// Where words cannot be told apart, each character is a term, and so is each pair. Returns
    /// where the run ends.
    fn unspaced_run(&mut self, start: usize) -> usize {
        let end = self.end_of_run(start, is_unspaced);
        let run = &self.text[start..end];
        let characters: Vec<char> = run.nfkc().collect();
        let run_length = characters.len();

        let mut offsets: Vec<usize> = run.char_indices().map(|(at, _)| start + at).collect();
        // Normalising can change lengths; then a match is shown as the whole run.
        let is_aligned = offsets.len() == run_length;
        offsets.push(end);

        for (place, character) in characters.iter().enumerate() {
            let at = if is_aligned { offsets[place]..offsets[place + 1] } else { start..end };
            self.emit(character.to_string(), at, Class::Character { run_length });

            if let Some(next) = characters.get(place + 1) {
                let at = if is_aligned { offsets[place]..offsets[place + 2] } else { start..end };
                self.emit(String::from_iter([character, next]), at, Class::Word);
            }
        }
        end
    }

    /// Each word is a term and, if several are joined, so is the whole. Returns where it ends.
    fn compound(&mut self, start: usize) -> usize {
        let mut whole = String::new();
        let mut word_start = start;
        loop {
            let (word, end) = self.word_at(word_start);
            if whole.len() < TERM_BYTES {
                whole.push_str(&word);
            }
            let class = if english::is_stop_word(&word) { Class::Stop } else { Class::Word };
            self.emit(word, word_start..end, class);

            if let Some(next) = self.letter_after(end, &JOINERS) {
                word_start = next;
                continue;
            }
            if word_start > start {
                self.emit(whole, start..end, Class::Compound);
            }
            return end;
        }
    }

    /// Of all other characters, only an emoji is a term. Returns where the character ends.
    fn symbol(&mut self, start: usize, symbol: char) -> usize {
        let end = start + symbol.len_utf8();
        if is_emoji(symbol) {
            self.emit(symbol.to_string(), start..end, Class::Word);
        }
        end
    }

    /// The folded word that starts there, and where it ends.
    fn word_at(&self, start: usize) -> (String, usize) {
        let mut end = self.end_of_run(start, is_letter);
        while let Some(next) = self.letter_after(end, &APOSTROPHES) {
            end = self.end_of_run(next, is_letter);
        }

        let mut word = fold(without_possessive(&self.text[start..end]));
        if word.len() == 1
            && let Some(sign) = SIGNS.into_iter().find(|sign| self.text[end..].starts_with(sign))
        {
            word.push_str(sign);
            end += sign.len();
        }
        (word, end)
    }

    fn end_of_run(&self, start: usize, is_in_run: fn(char) -> bool) -> usize {
        match self.text[start..].find(|c| !is_in_run(c)) {
            Some(length) => start + length,
            None => self.text.len(),
        }
    }

    /// If one of `marks` is at `at` and a letter follows it, where that letter is.
    fn letter_after(&self, at: usize, marks: &[char]) -> Option<usize> {
        let rest = self.text[at..].strip_prefix(marks)?;
        rest.starts_with(is_letter).then_some(self.text.len() - rest.len())
    }

    fn emit(&mut self, mut text: String, at: Range<usize>, class: Class) {
        text.truncate(text.floor_char_boundary(TERM_BYTES));

        let may_be_english = matches!(class, Class::Word | Class::Compound)
            && text.bytes().all(|byte| byte.is_ascii_lowercase());
        if may_be_english {
            text = self.stemmer.stem(english::base_form(&text)).into_owned();
        }
        if !text.is_empty() {
            (self.found)(Term { text, at, class });
        }
    }
}

fn without_possessive(word: &str) -> &str {
    word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word)
}

/// Removes what should not matter: case, accents, width and apostrophes.
fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.replace('\'', "").to_ascii_lowercase();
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

fn is_letter(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c)
}

/// Whether it is of a script in which spaces do not separate words.
fn is_unspaced(c: char) -> bool {
    matches!(
        c,
        '\u{0e00}'..='\u{0eff}' // Thai and Lao
            | '\u{1000}'..='\u{109f}' // Myanmar
            | '\u{1100}'..='\u{11ff}' // Hangul letters
            | '\u{1780}'..='\u{17ff}' // Khmer
            | '\u{3005}' // The mark that repeats an ideograph
            | '\u{3041}'..='\u{30fa}' // Kana, up to the dot that separates words
            | '\u{30fc}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}' // Ideographs
            | '\u{ac00}'..='\u{d7af}' // Hangul syllables
            | '\u{f900}'..='\u{faff}' // Compatibility ideographs
            | '\u{ff66}'..='\u{ff9f}' // Half-width kana
            | '\u{20000}'..='\u{3ffff}' // Rare ideographs
    )
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')
}

#[cfg(test)]
mod tests {
    use super::spaced;

    #[test]
    fn spellings_of_one_word_meet() {
        for (one, other, term) in [
            ("Straße", "STRASSE", "strass"),
            ("café", "CAFE\u{301}", "cafe"),
            ("don't", "DON’T", "dont"),
            ("ΟΔΟΣ", "οδός", "οδοσ"),
            ("Ｒｅｘ's", "rex", "rex"),
            ("went", "going", "go"),
        ] {
            assert_eq!(spaced(one), term);
            assert_eq!(spaced(other), term);
        }
    }

    #[test]
    fn names_from_code_keep_their_identity() {
        assert_eq!(spaced("c++ C# c \"AND"), "c++ c# c and");
        assert_eq!(spaced("ERR_4012, foo-bar."), "err 4012 err4012 foo bar foobar");
    }

    #[test]
    fn a_script_without_spaces_gives_characters_and_pairs() {
        assert_eq!(spaced("去北京ok"), "去 去北 北 北京 京 ok");
    }
}
