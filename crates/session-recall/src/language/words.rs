//! Text to terms, alike for messages and queries and on every store.

use super::{english, fold::fold, foreign::Languages};
use session_core::words::{is_stop_word, is_unspaced};
use snowball_stemmers_rs::{Algorithm, Stemmer};
use std::ops::Range;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// What a [loose](Class::Loose) term starts with. No other term does.
pub(crate) const LOOSE_MARK: char = '+';
/// Longer runs, such as base64, are known by their start.
const TERM_BYTES: usize = 64;
const APOSTROPHES: [char; 2] = ['\'', '’'];
const ENGLISH_ENDINGS: [&str; 7] = ["s", "t", "d", "m", "ll", "re", "ve"];
/// Beside an apostrophe, a part of no more letters than this is an article or an ending.
const LONGEST_CLITIC: usize = 2;
/// What joins the parts of a compound.
const JOINERS: [char; 4] = ['-', '_', '.', '@'];
/// After one letter, these make the name of a programming language.
const SIGNS: [&str; 2] = ["++", "#"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Class {
    Word,
    /// Too common to tell messages apart.
    Stop,
    /// The parts of `foo-bar` or `ERR_4012` run together.
    Compound,
    /// Another form of the word before it: its stem in a language other than English, the end of a
    /// compound, or another spelling.
    Loose,
    /// One character of a script without spaces.
    Character {
        /// How many characters there are in the run that it is in.
        run_length: usize,
    },
}

#[derive(Debug)]
pub(crate) struct Term {
    /// Letters, digits, `+` and `#` only, so it is never syntax to an engine.
    pub text: String,
    /// The bytes of the text that gave it.
    pub at: Range<usize>,
    pub class: Class,
}

/// What the terms are for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Index,
    /// A query is too short to be sure of its language, so it tries the stems of all.
    Query,
    /// Only each word's own term is wanted.
    Exact,
}

/// Each term of `text`, in order.
pub(crate) fn terms(text: &str, purpose: Purpose) -> Vec<Term> {
    let mut splitter = Splitter {
        text,
        purpose,
        languages: Languages::of(text),
        stemmer: Stemmer::create(Algorithm::English),
        found: Vec::with_capacity(text.len() / 4),
    };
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
    splitter.found
}

/// Terms separated by spaces, as an index keeps them.
pub(crate) fn join(terms: &[Term]) -> String {
    let mut spaced = String::with_capacity(terms.iter().map(|term| term.text.len() + 1).sum());
    for term in terms {
        if !spaced.is_empty() {
            spaced.push(' ');
        }
        spaced.push_str(&term.text);
    }
    spaced
}

/// The terms of a name or another text that has no forms, separated by spaces.
pub(crate) fn exact_terms(text: &str) -> String {
    join(&terms(text, Purpose::Exact))
}

struct Splitter<'a> {
    text: &'a str,
    purpose: Purpose,
    languages: Languages,
    stemmer: Stemmer,
    found: Vec<Term>,
}

impl Splitter<'_> {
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
            let next = self.letter_after(end, &JOINERS);
            if whole.len() < TERM_BYTES && (next.is_some() || word_start > start) {
                whole.push_str(&word);
            }
            self.word(word, word_start..end);

            if let Some(next) = next {
                word_start = next;
                continue;
            }
            if word_start > start {
                self.emit(whole, start..end, Class::Compound);
            }
            return end;
        }
    }

    /// An apostrophe that is not English joins two words, as in `l'hôtel` or `İstanbul'da`.
    fn word(&mut self, folded: String, at: Range<usize>) {
        let written = &self.text[at.clone()];
        if !written.contains(APOSTROPHES) || is_english_contraction(written) {
            return self.simple_word(folded, at);
        }

        let mut start = at.start;
        for piece in written.split_inclusive(APOSTROPHES) {
            let part = piece.trim_end_matches(APOSTROPHES);
            let part_at = start..start + part.len();
            if part.chars().count() > LONGEST_CLITIC {
                self.simple_word(fold(part), part_at);
            } else {
                self.emit(fold(part), part_at, Class::Stop);
            }
            start += piece.len();
        }
        self.emit(folded, at, Class::Compound);
    }

    fn simple_word(&mut self, folded: String, at: Range<usize>) {
        if is_stop_word(&folded) {
            return self.emit(folded, at, Class::Stop);
        }
        if self.languages.has_small_word(&folded) {
            // It is stemmed all the same, so that a word gives one term in any company.
            let stem = self.english_stem(folded);
            return self.emit(stem, at, Class::Stop);
        }

        let written = &self.text[at.clone()];
        let forms = match self.purpose {
            Purpose::Index => self.languages.forms_to_index(written),
            Purpose::Query => self.languages.forms_to_seek(written),
            Purpose::Exact => Vec::new(),
        };
        self.emit(folded, at.clone(), Class::Word);
        for form in forms {
            self.emit(format!("{LOOSE_MARK}{form}"), at.clone(), Class::Loose);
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

        if matches!(class, Class::Word | Class::Compound) {
            text = self.english_stem(text);
        }
        if !text.is_empty() {
            self.found.push(Term { text, at, class });
        }
    }

    fn english_stem(&self, word: String) -> String {
        if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return word;
        }
        self.stemmer.stem(english::base_form(&word)).into_owned()
    }
}

fn is_english_contraction(written: &str) -> bool {
    let ending = written.rsplit(APOSTROPHES).next().unwrap_or_default();
    ENGLISH_ENDINGS.iter().any(|known| known.eq_ignore_ascii_case(ending))
}

fn without_possessive(word: &str) -> &str {
    word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word)
}

fn is_letter(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c)
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')
}

#[cfg(test)]
mod tests {
    use super::{exact_terms as spaced, *};

    fn finds(query: &str, text: &str) -> bool {
        let indexed = terms(text, Purpose::Index);
        let mut sought = terms(query, Purpose::Query);
        sought.retain(|term| term.class != Class::Stop);
        sought.iter().any(|term| indexed.iter().any(|other| other.text == term.text))
    }

    #[test]
    fn forms_of_one_word_meet_alone_and_in_a_sentence() {
        for (one, other, sentence) in [
            ("hôtel", "l'hôtel", "Nous sommes dans l'hôtel de la gare"),
            ("università", "dell'università", "La biblioteca dell'università è chiusa"),
            ("istanbul", "İstanbul'da", "Bu yaz İstanbul'da çok kaldım"),
            ("собака", "собаку", "Я вчера видел собаку в парке"),
            ("Rechnung", "Rechnungen", "Ich habe die Rechnungen schon bezahlt"),
            ("canción", "canciones", "Me gustan las canciones de los noventa"),
            ("kitap", "Kitaplarımı", "Kitaplarımı bir kutuya koydum ve unuttum"),
            ("مدرسة", "المدرسة", "ذهبت إلى المدرسة في الصباح"),
            ("Warszawa", "Warszawie", "Mieszkam w Warszawie od roku i nie żałuję"),
            ("Müller", "Müller's", "I am meeting Müller at noon"),
        ] {
            assert!(finds(one, other), "{one}, {other}");
            assert!(finds(other, one), "{other}, {one}");
            assert!(finds(one, sentence), "{one}, {sentence}");
        }
    }

    #[test]
    fn a_compound_is_found_by_its_end() {
        assert!(finds("Versicherung", "Meine Krankenversicherung ist zu teuer"));
        assert!(finds("Versicherung", "I pay for my Krankenversicherung"));
        assert!(!finds("Krankenversicherung", "Die Autoversicherung ist zu teuer"));
    }

    #[test]
    fn english_text_gets_no_foreign_stems() {
        assert!(!finds("paste", "We had the pasta"));
    }

    #[test]
    fn a_small_word_is_one_only_in_its_own_language() {
        assert!(!finds("¿Qué es la derivada de una función?", "¿Qué es la capital de una región?"));
        assert!(finds("war poetry", "The war was long"));
    }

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
