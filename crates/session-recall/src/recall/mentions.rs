//! The pages, slides, sheets and files that a message names.

use session_core::located::PartKind;
use std::ops::RangeInclusive;

const WORDS: [(PartKind, &str); 3] = [
    (
        PartKind::Page,
        "page pages p pp pg seite seiten página páginas pagina pagine strona stronę stronie sida sidan \
         страница страницу странице страницы стр 页 頁 ページ 페이지 쪽",
    ),
    (
        PartKind::Slide,
        "slide slides folie folien diapositive diapositiva dia slajd слайд слайде スライド 张 슬라이드",
    ),
    (
        PartKind::Sheet,
        "sheet sheets worksheet tab blatt tabellenblatt feuille onglet hoja foglio лист シート",
    ),
];
const CARDINALS: &str = "one two three four five six seven eight nine ten eleven twelve";
const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth";
const ORDINAL_ENDINGS: [&str; 4] = ["st", "nd", "rd", "th"];
const NUMBER_SIGNS: [&str; 5] = [".", "#", "no", "nr", "number"];
const RANGE_SIGNS: [&str; 6] = ["-", "–", "to", "through", "bis", "à"];
const LIST_SIGNS: [&str; 7] = [",", "&", "and", "or", "und", "et", "y"];
/// Stands for the number of the last part, and those just below it for the parts before.
const LAST: usize = usize::MAX;
const SHORTEST_STEM: usize = 4;

pub(super) struct Mentions {
    /// In lower case.
    message: String,
    numbers: Vec<(PartKind, RangeInclusive<usize>)>,
    has_word_for_sheet: bool,
}

impl Mentions {
    pub fn of(message: &str) -> Self {
        let message = message.to_lowercase();
        let tokens = tokens(&message);
        let mut numbers = Vec::new();
        let mut has_word_for_sheet = false;
        for (place, token) in tokens.iter().enumerate() {
            let Some(kind) = kind_named_by(token) else { continue };
            has_word_for_sheet |= kind == PartKind::Sheet;
            let mut own = numbers_after(&tokens[place + 1..]);
            if own.is_empty() {
                own.extend(numbers_before(&tokens[..place], token));
            }
            numbers.extend(own.into_iter().map(|range| (kind, range)));
        }
        Self { numbers, has_word_for_sheet, message }
    }

    pub fn has_numbers(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// Whether it is worth looking through files that no word of the message has found.
    pub fn may_name_something(&self) -> bool {
        let has_extension = |word: &str| {
            word.trim_end_matches(|any: char| !any.is_alphanumeric()).rsplit_once('.').is_some_and(
                |(stem, ending)| stem.len() > 1 && ending.starts_with(char::is_alphabetic),
            )
        };
        self.has_numbers()
            || self.has_word_for_sheet
            || self.message.split_whitespace().any(has_extension)
    }

    /// `place` counts from 1 to `count`. A page's `label` is its number, and a sheet's is its name.
    pub fn names_part(&self, kind: PartKind, label: &str, place: usize, count: usize) -> bool {
        if kind == PartKind::Sheet && label.contains(char::is_alphabetic) && self.has(label) {
            return true;
        }
        // People call a slide a page, and the page of a printed deck a slide.
        let is_of_kind = |own: PartKind| (own == PartKind::Sheet) == (kind == PartKind::Sheet);
        let has_place = |range: &RangeInclusive<usize>| {
            range.contains(&place) || range.contains(&(LAST - (count - place)))
        };
        self.numbers.iter().any(|(own, range)| is_of_kind(*own) && has_place(range))
    }

    /// How many of the path's last parts the message has. With 0, it does not have the file's name.
    pub fn depth_of_path(&self, path: &str) -> usize {
        let starts = path.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        starts.take_while(|start| self.has(&path[*start..])).count()
    }

    /// As in "page 3 of the lease".
    pub fn has_stem_of(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        stem.len() >= SHORTEST_STEM && (self.has(stem) || self.has(&stem.replace(['-', '_'], " ")))
    }

    fn has(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let is_within_word = |any: char| any.is_ascii_alphanumeric() || any == '_' || any == '-';
        !name.is_empty()
            && self.message.match_indices(&name).any(|(start, _)| {
                !self.message[..start].ends_with(is_within_word)
                    && !self.message[start + name.len()..].starts_with(is_within_word)
            })
    }
}

/// Runs of digits, runs of letters, and single other signs.
fn tokens(message: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = message.trim_start();
    while let Some(first) = rest.chars().next() {
        let end = if first.is_ascii_digit() {
            rest.find(|any: char| !any.is_ascii_digit())
        } else if first.is_alphabetic() {
            rest.find(|any: char| !any.is_alphabetic())
        } else {
            Some(first.len_utf8())
        };
        let (token, after) = rest.split_at(end.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

fn kind_named_by(token: &str) -> Option<PartKind> {
    let is_token = |word: &str| word == token || (is_east_asian(word) && token.starts_with(word));
    WORDS.iter().find(|(_, words)| words.split(' ').any(is_token)).map(|(kind, _)| *kind)
}

/// Such a word follows its number, and no space sets it apart from the next.
fn is_east_asian(word: &str) -> bool {
    word.starts_with(|first: char| first >= '\u{3000}')
}

/// Such as "17", "3 to 5" or "2, 4 and 9".
fn numbers_after(mut tokens: &[&str]) -> Vec<RangeInclusive<usize>> {
    let mut ranges = Vec::new();
    loop {
        while let [sign, rest @ ..] = tokens
            && (NUMBER_SIGNS.contains(sign) || (!ranges.is_empty() && LIST_SIGNS.contains(sign)))
        {
            tokens = rest;
        }
        let Some(first) = tokens.first().and_then(|token| number(token)) else { return ranges };
        let (last, rest) = match &tokens[1..] {
            [sign, word, last, rest @ ..]
                if RANGE_SIGNS.contains(sign) && kind_named_by(word).is_some() =>
            {
                (number(last), rest)
            }
            [sign, last, rest @ ..] if RANGE_SIGNS.contains(sign) => (number(last), rest),
            rest => (None, rest),
        };
        ranges.push(first..=last.unwrap_or(first).max(first));
        tokens = rest;
        if !tokens.first().is_some_and(|sign| LIST_SIGNS.contains(sign)) {
            return ranges;
        }
    }
}

/// Such as "the 17th page", and not "a 2 page letter".
fn numbers_before(tokens: &[&str], word: &str) -> Option<RangeInclusive<usize>> {
    let only = match tokens {
        [.., "first", count] => return Some(1..=number(count)?),
        [.., "last" | "final", count] => return Some(LAST - number(count)?.checked_sub(1)?..=LAST),
        [.., number] if is_east_asian(word) => number.parse().ok()?,
        [.., number, ending] if ORDINAL_ENDINGS.contains(ending) => number.parse().ok()?,
        [.., "last" | "final"] => LAST,
        [.., ordinal] => place_among(ORDINALS, ordinal)?,
        [] => return None,
    };
    Some(only..=only)
}

fn number(token: &str) -> Option<usize> {
    token.parse().ok().or_else(|| place_among(CARDINALS, token))
}

fn place_among(words: &str, word: &str) -> Option<usize> {
    words.split(' ').position(|own| own == word).map(|place| place + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_named_in_many_ways_and_a_length_names_none() {
        for (message, pages) in [
            ("Summarise page 17.", vec![17]),
            ("Compare pp. 3-5, 9 and 11 with p.2", vec![2, 3, 4, 5, 9, 11]),
            ("What is on the 2nd page, and on the last slide?", vec![2, 20]),
            ("From page 13 to page 15, and the last two pages", vec![13, 14, 15, 19, 20]),
            ("Was steht auf Seite 4?", vec![4]),
            ("总结第12页的内容", vec![12]),
            ("Read page two, then stop", vec![2]),
            ("Write a 2 page letter of 3 pages about sheet 4", vec![]),
            ("page 99999999999999999999999", vec![]),
        ] {
            let mentions = Mentions::of(message);
            let named = (1..=20).filter(|page| mentions.names_part(PartKind::Page, "", *page, 20));
            assert_eq!(Vec::from_iter(named), pages, "{message}");
        }
    }

    #[test]
    fn a_file_is_named_by_the_end_of_its_path() {
        let mentions = Mentions::of("Explain store/Mod.rs, please");
        let depths = ["src/store/mod.rs", "src/web/mod.rs", "src/od.rs"]
            .map(|path| mentions.depth_of_path(path));
        assert_eq!(depths, [2, 1, 0]);
    }
}
