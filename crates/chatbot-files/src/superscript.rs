//! Raised and lowered text, which plain text would run together: 10³ is not 103.

/// Unicode keeps these four for a program's own use. They pass through the libraries as text.
pub(crate) const RAISED: Marks = Marks { start: '\u{fdd0}', end: '\u{fdd1}' };
pub(crate) const LOWERED: Marks = Marks { start: '\u{fdd2}', end: '\u{fdd3}' };

const PLAIN: &str = "0123456789+-−=()";
const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾";
const SUBSCRIPTS: &str = "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎";
/// These mean the same on the line, where search finds them.
const ORDINAL_ENDINGS: [&str; 8] = ["st", "nd", "rd", "th", "e", "er", "re", "ème"];

/// What encloses such text until it is [written out](write_out).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Marks {
    pub start: char,
    pub end: char,
}

/// Replaces the marks, with Unicode's own forms where it has them.
pub(crate) fn write_out(text: &str) -> String {
    let text = replace_marks(text, RAISED, SUPERSCRIPTS, '^');
    replace_marks(&text, LOWERED, SUBSCRIPTS, '_')
}

fn replace_marks(text: &str, marks: Marks, forms: &str, sign: char) -> String {
    let joined = text.replace(&String::from_iter([marks.end, marks.start]), "");
    let mut pieces = joined.split(marks.start);
    let mut written = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (enclosed, rest) = piece.split_once(marks.end).unwrap_or(("", piece));
        let inner = enclosed.trim();
        let form_of = |plain| PLAIN.chars().zip(forms.chars()).find(|pair| pair.0 == plain);
        let in_forms: Option<String> = inner.chars().map(|any| Some(form_of(any)?.1)).collect();
        let is_ordinal = written.ends_with(char::is_numeric) && ORDINAL_ENDINGS.contains(&inner);
        let is_numerator =
            rest.starts_with(LOWERED.start) && !written.ends_with(char::is_alphabetic);
        let is_set_apart = inner.starts_with(['[', '*', '†', '‡', '®', '™']);

        written += &match in_forms {
            Some(in_forms) => enclosed.replacen(inner, &in_forms, 1),
            None if is_ordinal || is_set_apart => enclosed.to_owned(),
            None => enclosed.replacen(inner, &format!("{sign}({inner})"), 1),
        };
        written.extend(is_numerator.then_some('⁄'));
        written += rest;
    }
    written.replace(marks.end, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_power_is_told_from_a_digit_and_an_ordinal_stays_a_word() {
        let marked =
            "10<-><3> kg, H{2}O, 2<n+1>, x{i}, <1>{2}, 1<st >of May, so<[4]>, <never closed"
                .replace('<', &RAISED.start.to_string())
                .replace('>', &RAISED.end.to_string())
                .replace('{', &LOWERED.start.to_string())
                .replace('}', &LOWERED.end.to_string());
        let written = "10⁻³ kg, H₂O, 2^(n+1), x_(i), ¹⁄₂, 1st of May, so[4], never closed";
        assert_eq!(write_out(&marked), written);
    }
}
