//! Colours for code, one line at a time.

use super::spans::{Row, Style};
use std::sync::LazyLock;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// The grammars' regular expressions are slow on very long lines.
const LONGEST_LINE_BYTES: usize = 400;

/// A scope takes the style of the first name here that it starts with.
const SCOPE_STYLES: [(&str, Style); 10] = [
    ("comment", Style::DIM),
    ("string", Style::GREEN),
    ("constant", Style::YELLOW),
    ("keyword.operator", Style::PLAIN),
    ("keyword", Style::MAGENTA),
    ("storage", Style::MAGENTA),
    ("entity.name", Style::BLUE),
    ("support", Style::CYAN),
    ("markup.inserted", Style::GREEN),
    ("markup.deleted", Style::RED),
];

/// Loaded at the first code block, so that other chats do not pay for it.
static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
static THEME: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(parse_theme);

fn parse_theme() -> Vec<(Scope, Style)> {
    let mut theme = Vec::new();
    for (name, style) in SCOPE_STYLES {
        if let Ok(scope) = Scope::new(name) {
            theme.push((scope, style));
        }
    }
    theme
}

/// Colours the lines of one code block, in order.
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
    pub fn line(&mut self, line: &str) -> Option<Row> {
        if line.len() > LONGEST_LINE_BYTES {
            return None;
        }
        let changes = self.parser.parse_line(&format!("{line}\n"), &GRAMMARS).ok()?;

        let mut row = Row::default();
        let mut start = 0;
        for (offset, change) in &changes {
            // A change may come after the line feed that the grammar was given.
            let end = line.len().min(*offset);
            row.push(line.get(start..end)?, self.current_style());
            self.scopes.apply(change).ok()?;
            start = end;
        }
        row.push(line.get(start..)?, self.current_style());
        Some(row)
    }

    /// The style of the innermost scope that has one.
    fn current_style(&self) -> Style {
        for scope in self.scopes.as_slice().iter().rev() {
            for (prefix, style) in THEME.iter() {
                if prefix.is_prefix_of(*scope) {
                    return *style;
                }
            }
        }
        Style::PLAIN
    }
}
