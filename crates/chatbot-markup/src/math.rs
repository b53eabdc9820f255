//! Where mathematics begins and ends.

use crate::tex::to_unicode;

/// A longer formula is not looked for, so that a line of dollars costs no more than its length.
const LONGEST_FORMULA_CHARS: usize = 400;
const DELIMITERS: [(&str, &str); 4] = [("$$", "$$"), (r"\[", r"\]"), (r"\(", r"\)"), ("$", "$")];

const BEGIN: &str = r"\begin{";
const CHEMISTRY: &str = r"\ce{";
/// The environments that are mathematics with no delimiters around them.
const ENVIRONMENTS: [&str; 4] = ["align", "equation", "gather", "multline"];

/// A formula within a line.
pub(crate) struct Formula {
    /// In Unicode or else as it was written, with its delimiters.
    pub shown: String,
    /// With its delimiters. `None` if it is more likely not mathematics.
    pub written: Option<String>,
    pub length: usize,
}

pub(crate) fn formula_at(line: &[char], start: usize) -> Option<Formula> {
    let rest: String = line[start..].iter().take(LONGEST_FORMULA_CHARS).collect();
    if let Some(written) = bare_formula(&rest) {
        let (length, shown) = (written.chars().count(), written.to_owned());
        return Some(Formula { written: Some(shown.clone()), shown, length });
    }
    let (opening, closing) = DELIMITERS.into_iter().find(|(mark, _)| rest.starts_with(mark))?;
    let (tex, after) = rest[opening.len()..].split_once(closing)?;
    let follows_word = start > 0 && line[start - 1].is_ascii_alphanumeric();
    if follows_word || tex.trim().is_empty() || (opening == "$" && is_money_or_shell(tex, after)) {
        return None;
    }

    let written = format!("{opening}{tex}{closing}");
    let length = written.chars().count();
    // In a regular expression or a shell, `\(word\)` and `\[word\]` are no formulas.
    let is_word = tex.len() > 2 && tex.chars().all(char::is_alphabetic);
    if is_word {
        return Some(Formula { shown: written, written: None, length });
    }
    let shown = to_unicode(tex).unwrap_or_else(|| written.clone());
    Some(Formula { shown, written: Some(written), length })
}

/// A whole environment, or chemistry, at the start of `text`.
fn bare_formula(text: &str) -> Option<&str> {
    if let Some(end) = end_of_environment(text) {
        return Some(&text[..text.find(&end)? + end.len()]);
    }
    let argument = tex_argument(text.strip_prefix(CHEMISTRY)?)?;
    Some(&text[..=CHEMISTRY.len() + argument.len()])
}

/// A command's argument, given all that follows its opening brace. `None` if it is not closed.
pub fn tex_argument(rest: &str) -> Option<&str> {
    let mut depth = 1;
    let length = rest.find(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    })?;
    Some(&rest[..length])
}

/// What ends the environment that begins at the start of `text`.
fn end_of_environment(text: &str) -> Option<String> {
    let (name, _) = text.strip_prefix(BEGIN)?.split_once('}')?;
    ENVIRONMENTS.contains(&name.trim_end_matches('*')).then(|| format!(r"\end{{{name}}}"))
}

/// A formula without its delimiters, and whether they set it on a line of its own.
pub(crate) fn tex_in(written: &str) -> Option<(&str, bool)> {
    if written.starts_with(BEGIN) {
        return Some((written, true));
    } else if written.starts_with(CHEMISTRY) {
        return Some((written, false));
    }
    for (place, (opening, closing)) in DELIMITERS.into_iter().enumerate() {
        if let Some(rest) = written.trim().strip_prefix(opening) {
            return Some((rest.strip_suffix(closing)?, place < 2));
        }
    }
    None
}

/// As in "$5 and $10", "$5-$10" and `$HOME/$USER`.
fn is_money_or_shell(between: &str, after: &str) -> bool {
    between.starts_with([' ', '{', '$'])
        || between.ends_with([' ', '/', '-', '+', '=', ',', ':', '.', '(', '"', '*', '_'])
        || between.contains('`')
        || after.starts_with(|next: char| next.is_ascii_alphanumeric() || next == '{')
}

/// Follows the formulas that take several lines, in which nothing is Markdown.
#[derive(Debug, Default)]
pub struct DisplayMath {
    closing: Option<String>,
}

impl DisplayMath {
    /// Whether the next line is within a formula.
    pub fn is_open(&self) -> bool {
        self.closing.is_some()
    }

    /// Takes each finished line outside code. Returns its plain text if it is part of such a formula.
    pub fn take_line(&mut self, line: &str) -> Option<String> {
        let Some(closing) = &self.closing else {
            self.closing = closing_awaited_after(line.trim());
            return self.closing.as_ref().map(|_| line.to_owned());
        };
        // TeX allows no blank line in a formula, so one that is never closed ends there.
        if line.contains(closing.as_str()) || line.trim().is_empty() {
            self.closing = None;
            return Some(line.to_owned());
        }
        Some(to_unicode(line).unwrap_or_else(|| line.to_owned()))
    }
}

fn closing_awaited_after(line: &str) -> Option<String> {
    for (opening, closing) in &DELIMITERS[..2] {
        if let Some(rest) = line.strip_prefix(opening) {
            return (!rest.contains(closing) && !rest.starts_with('$'))
                .then(|| closing.to_string());
        }
    }
    end_of_environment(line).filter(|end| !line.contains(end))
}
