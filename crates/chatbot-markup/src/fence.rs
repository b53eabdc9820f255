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

fn leading_marks(body: &str) -> Option<&str> {
    for mark in ['`', '~'] {
        let length = body.len() - body.trim_start_matches(mark).len();
        if length >= 3 {
            return Some(&body[..length]);
        }
    }
    None
}
