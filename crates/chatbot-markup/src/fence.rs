//! The lines that open and close a block of code.

/// What opened a block of code.
#[derive(Clone, Debug)]
pub struct Fence {
    /// Three or more backticks or tildes.
    marks: String,
    language: String,
}

impl Fence {
    pub fn opened_by(line: &str) -> Option<Self> {
        let body = line.trim();
        let marks = leading_marks(body)?;
        let label = &body[marks.len()..];
        let language = label.split_whitespace().next().unwrap_or_default().to_lowercase();
        (!label.contains('`')).then(|| Self { marks: marks.to_owned(), language })
    }

    /// In lower case. It is empty if the fence names none.
    pub fn language(&self) -> &str {
        &self.language
    }

    pub fn is_closed_by(&self, line: &str) -> bool {
        let body = line.trim();
        leading_marks(body) == Some(body) && body.starts_with(&self.marks)
    }
}

/// A reply that was cut, with what a model then added to it. One that was cut within a block of code is
/// often continued with that block's opening again, which would end it.
pub fn join_continued(cut: &str, rest: &str) -> String {
    let mut open: Option<Fence> = None;
    for line in cut.lines() {
        open = match open {
            Some(fence) => Some(fence).filter(|fence| !fence.is_closed_by(line)),
            None => Fence::opened_by(line),
        };
    }

    let (first_line, after) = rest.trim_start().split_once('\n').unwrap_or_default();
    let opens_again = Fence::opened_by(first_line).is_some_and(|again| !again.language.is_empty());
    if open.is_none() || !opens_again {
        return format!("{cut}{rest}");
    }
    // It then mostly begins the cut line again too.
    let cut_line = cut.rsplit('\n').next().unwrap_or_default();
    format!("{cut}{}", after.strip_prefix(cut_line).unwrap_or(after))
}

fn leading_marks(body: &str) -> Option<&str> {
    for mark in ['`', '~'] {
        let length = body.len() - body.trim_start_matches(mark).len();
        if length >= 3 {
            return Some(&body[..length]);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_that_is_opened_again_goes_on() {
        let whole = "```py\na = 1\nb = 2\n```";
        for rest in [" 2\n```", "```py\n 2\n```", "```py\nb = 2\n```"] {
            assert_eq!(join_continued("```py\na = 1\nb =", rest), whole);
        }
        assert_eq!(join_continued("So:\n", whole), format!("So:\n{whole}"));
    }
}
