//! The kinds of words in code, one line at a time.

use std::sync::LazyLock;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// The grammars' regular expressions are slow on very long lines.
const LONGEST_LINE_BYTES: usize = 400;

/// What a piece of code is, as far as colours tell it apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeKind {
    /// None of the others.
    Plain,
    Comment,
    /// A string, or a line that a diff adds.
    String,
    /// A number or another constant.
    Constant,
    Keyword,
    /// A name that is being defined.
    Name,
    /// A name that the language provides.
    BuiltIn,
    /// A line that a diff removes.
    Deleted,
}

/// A scope is of the first kind here that it starts with.
const SCOPE_KINDS: [(&str, CodeKind); 10] = [
    ("comment", CodeKind::Comment),
    ("string", CodeKind::String),
    ("constant", CodeKind::Constant),
    ("keyword.operator", CodeKind::Plain),
    ("keyword", CodeKind::Keyword),
    ("storage", CodeKind::Keyword),
    ("entity.name", CodeKind::Name),
    ("support", CodeKind::BuiltIn),
    ("markup.inserted", CodeKind::String),
    ("markup.deleted", CodeKind::Deleted),
];

/// Loaded at the first code block, so that other chats do not pay for it.
static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
static SCOPES: LazyLock<Vec<(Scope, CodeKind)>> = LazyLock::new(parse_scopes);

fn parse_scopes() -> Vec<(Scope, CodeKind)> {
    let mut scopes = Vec::new();
    for (name, kind) in SCOPE_KINDS {
        if let Ok(scope) = Scope::new(name) {
            scopes.push((scope, kind));
        }
    }
    scopes
}

pub struct Highlighter {
    parser: ParseState,
    scopes: ScopeStack,
}

impl Highlighter {
    /// `None` for plain text, and for a language that has no grammar.
    pub fn new(language: &str) -> Option<Self> {
        let language = match language {
            "" | "text" | "txt" => return None,
            "ts" | "typescript" | "tsx" | "jsx" => "js",
            "shell" | "console" | "zsh" => "sh",
            "jsonc" | "jsonl" => "json",
            "csharp" => "cs",
            other => other,
        };
        let grammar = GRAMMARS.find_syntax_by_token(language)?;
        Some(Self { parser: ParseState::new(grammar), scopes: ScopeStack::new() })
    }

    /// `None` if the line is too long, or the grammar fails on it.
    pub fn line<'a>(&mut self, line: &'a str) -> Option<Vec<(&'a str, CodeKind)>> {
        if line.len() > LONGEST_LINE_BYTES {
            return None;
        }
        let changes = self.parser.parse_line(&format!("{line}\n"), &GRAMMARS).ok()?;

        let mut pieces = Vec::new();
        let mut start = 0;
        for (offset, change) in &changes {
            // A change may come after the line feed that the grammar was given.
            let end = line.len().min(*offset);
            pieces.push((line.get(start..end)?, self.current_kind()));
            self.scopes.apply(change).ok()?;
            start = end;
        }
        pieces.push((line.get(start..)?, self.current_kind()));
        Some(pieces)
    }

    /// The kind of the innermost scope that has one.
    fn current_kind(&self) -> CodeKind {
        for scope in self.scopes.as_slice().iter().rev() {
            for (prefix, kind) in SCOPES.iter() {
                if prefix.is_prefix_of(*scope) {
                    return *kind;
                }
            }
        }
        CodeKind::Plain
    }
}
