//! Colours for code, one line at a time.

use super::spans::{Row, Style};
use std::sync::LazyLock;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// The grammars' regular expressions are slow on very long lines.
const LINE_BYTES: usize = 400;

/// Loaded at the first code block, so that other chats do not pay for it.
static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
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
    styles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect()
});

pub struct Highlighter(ParseState, ScopeStack);

impl Highlighter {
    pub fn new(language: &str) -> Option<Self> {
        let language = match language {
            "" | "text" | "txt" => return None,
            "ts" | "typescript" | "tsx" | "jsx" => "js",
            "shell" | "console" | "zsh" => "sh",
            "jsonc" | "jsonl" => "json",
            "csharp" => "cs",
            other => other,
        };
        Some(Self(ParseState::new(GRAMMARS.find_syntax_by_token(language)?), ScopeStack::new()))
    }

    pub fn line(&mut self, line: &str) -> Option<Row> {
        let changes = (line.len() <= LINE_BYTES)
            .then(|| self.0.parse_line(&format!("{line}\n"), &GRAMMARS).ok())??;
        let (mut row, mut at) = (Row::default(), 0);
        for (offset, change) in changes
            .iter()
            .map(|(offset, change)| (*offset, Some(change)))
            .chain([(line.len(), None)])
        {
            let style_of = |scope: &Scope| {
                STYLES.iter().find(|(kind, _)| kind.is_prefix_of(*scope)).map(|(_, style)| *style)
            };
            let end = offset.min(line.len());
            row.push(
                line.get(at..end)?,
                self.1.as_slice().iter().rev().find_map(style_of).unwrap_or_default(),
            );
            at = end;
            change.map_or(Ok(()), |change| self.1.apply(change)).ok()?;
        }
        Some(row)
    }
}
