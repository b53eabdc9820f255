//! TeX as Unicode, where one line of text can say exactly the same.

use crate::symbols::{double_struck, is_function, lowered, raised, symbol};

const NESTING_LEVELS: usize = 8;
/// Beside these, a fraction needs no brackets.
const LOOSE_BEFORE: &str = "=+-±<>≤≥≈≠(,";
const LOOSE_AFTER: &str = "=+-<>),";

/// `None` if any part of it has no exact form.
pub(crate) fn to_unicode(tex: &str) -> Option<String> {
    convert(tex, 0)
}

fn convert(tex: &str, depth: usize) -> Option<String> {
    if depth > NESTING_LEVELS {
        return None;
    }
    let mut converter = Converter { rest: tex.trim(), shown: String::new(), depth };
    while !converter.rest.is_empty() {
        let piece = converter.next_piece()?;
        converter.shown += &piece;
    }
    Some(converter.shown)
}

struct Converter<'a> {
    rest: &'a str,
    shown: String,
    depth: usize,
}

impl<'a> Converter<'a> {
    fn next_piece(&mut self) -> Option<String> {
        match self.token()? {
            "^" => raised(&self.argument()?),
            "_" => lowered(&self.argument()?),
            "{" | "}" | "&" | "%" | "#" | "$" | "~" => None,
            token => match token.strip_prefix('\\') {
                Some(command) => self.command(command),
                None => Some(token.to_owned()),
            },
        }
    }

    /// One character, or one command with its backslash.
    fn token(&mut self) -> Option<&'a str> {
        let mut characters = self.rest.chars();
        let first = characters.next()?;
        let mut length = first.len_utf8();
        if first == '\\' {
            let letters = characters.clone().take_while(char::is_ascii_alphabetic).count();
            length += letters.max(characters.next()?.len_utf8());
        }
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest;
        Some(token)
    }

    /// One token, or what is in a pair of braces.
    fn written_argument(&mut self) -> Option<&'a str> {
        self.rest = self.rest.trim_start();
        let Some(inside) = self.rest.strip_prefix('{') else { return self.token() };
        let mut open = 0;
        loop {
            match self.token()? {
                "{" => open += 1,
                "}" if open == 1 => return Some(&inside[..inside.len() - self.rest.len() - 1]),
                "}" => open -= 1,
                _ => {}
            }
        }
    }

    fn argument(&mut self) -> Option<String> {
        let converted = convert(self.written_argument()?, self.depth + 1)?;
        (!converted.is_empty()).then_some(converted)
    }

    fn command(&mut self, name: &str) -> Option<String> {
        match name {
            "{" | "}" | "%" | "$" | "&" | "#" | "_" => Some(name.to_owned()),
            "," | ";" | ":" | " " | "quad" | "qquad" => Some(" ".to_owned()),
            "left" | "right" if !self.rest.starts_with('.') => Some(String::new()),
            "text" | "mathrm" | "operatorname" => {
                let text = self.written_argument()?;
                (!text.contains(['\\', '{', '^', '_', '$'])).then(|| text.to_owned())
            }
            "mathbb" => double_struck(&self.argument()?),
            "frac" | "dfrac" | "tfrac" => self.fraction(),
            "sqrt" if !self.rest.starts_with('[') => self.root(),
            name if is_function(name) => Some(self.function(name)),
            name => symbol(name).map(str::to_owned),
        }
    }

    fn fraction(&mut self) -> Option<String> {
        let above = bracketed(self.argument()?);
        let below = bracketed(self.argument()?);
        let before = self.shown.trim_end().chars().next_back();
        if before.is_none_or(|last| LOOSE_BEFORE.contains(last)) && self.ends_term() {
            return Some(format!("{above}/{below}"));
        }
        // `2\frac{1}{2}` is two and a half, which "2(1/2)" is not.
        let is_mixed_number = before.is_some_and(|last| last.is_ascii_digit());
        (!is_mixed_number).then(|| format!("({above}/{below})"))
    }

    fn root(&mut self) -> Option<String> {
        let under = self.argument()?;
        Some(if self.ends_term() {
            format!("√{}", bracketed(under))
        } else {
            format!("√({under})")
        })
    }

    fn function(&self, name: &str) -> String {
        let is_joined = |neighbour: char| neighbour.is_alphanumeric() || neighbour == '\\';
        let before = if self.shown.ends_with(is_joined) { " " } else { "" };
        let after = if self.rest.starts_with(is_joined) { " " } else { "" };
        format!("{before}{name}{after}")
    }

    fn ends_term(&self) -> bool {
        self.rest.trim_start().chars().next().is_none_or(|next| LOOSE_AFTER.contains(next))
    }
}

/// One number or one letter needs no brackets.
fn bracketed(text: String) -> String {
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
    if is_number || text.chars().count() == 1 { text } else { format!("({text})") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_has_an_exact_form_gets_it() {
        for (tex, shown) in [
            (r"\{1, 2\}", "{1, 2}"),
            (r"x^2 + a_{n+1} \le 90^\circ", "x² + aₙ₊₁ ≤ 90°"),
            (r"x = \frac{-b \pm \sqrt{b^2-4ac}}{2a}", "x = (-b ± √(b²-4ac))/(2a)"),
            (r"\frac{1}{2}x + \frac12", "(1/2)x + 1/2"),
            (r"\sqrt{2}x", "√(2)x"),
            (r"2\sin\theta \in \mathbb{R}", "2 sin θ ∈ ℝ"),
            (r"x^10", "x¹0"),
        ] {
            assert_eq!(to_unicode(tex).as_deref(), Some(shown));
        }
    }

    #[test]
    fn what_has_none_is_left() {
        let deep = format!("{}2{}", r"\sqrt{".repeat(99), "}".repeat(99));
        for tex in
            [r"e^{-x^2}", r"2\frac{1}{2}", r"\sqrt[3]{x}", r"\vec{v}", "x^", "x^{", "\\", &deep]
        {
            assert_eq!(to_unicode(tex), None, "{tex}");
        }
    }
}
