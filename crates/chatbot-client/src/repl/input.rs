//! The prompt: editing, saved history and completion.

use chatbot_env::files;
use rustyline::{
    Cmd, CompletionType, Context, Editor, KeyCode, KeyEvent, Modifiers,
    completion::{Completer, FilenameCompleter, Pair},
    error::ReadlineError,
    highlight::Highlighter,
    history::{FileHistory, History as _},
};
use std::{borrow::Cow, path::PathBuf};
use tokio::sync::{mpsc, oneshot};

const HISTORY_ENTRIES: usize = 2_000;
/// A longer entry is in the transcript, and would slow every start.
const HISTORY_ENTRY_BYTES: usize = 16 * 1024;
const PROMPT: &str = "> ";

/// The line up to the cursor, and where to send the ways to go on.
pub type CompletionRequest = (String, oneshot::Sender<Completions>);

pub enum Completions {
    /// Each replaces the line from this offset.
    Words(usize, Vec<String>),
    Paths,
}

pub enum Line {
    Text(String),
    Cleared,
    End,
}

struct Helper(mpsc::Sender<CompletionRequest>);

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        at: usize,
        context: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.blocking_send((line[..at].to_owned(), reply));
        let (start, mut pairs) = match answer.blocking_recv() {
            Ok(Completions::Words(start, words)) => (
                start,
                words
                    .into_iter()
                    .map(|word| Pair { display: word.clone(), replacement: word })
                    .collect(),
            ),
            _ => FilenameCompleter::new().complete(line, at, context)?,
        };
        pairs.retain(|pair| !pair.replacement.contains(char::is_control));
        Ok((start, pairs))
    }
}

impl Highlighter for Helper {
    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(&'s self, prompt: &'p str, _: bool) -> Cow<'b, str> {
        use crate::screen::{Style, terminal};
        Style::GREEN
            .and(Style::BOLD)
            .paint(prompt, terminal::wants_colour(&std::io::stdout()))
            .into()
    }
}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}
impl rustyline::validate::Validator for Helper {}
impl rustyline::Helper for Helper {}

pub struct Input {
    editor: Editor<Helper, FileHistory>,
    path: PathBuf,
}

impl Input {
    pub fn new(
        path: PathBuf,
        completions: mpsc::Sender<CompletionRequest>,
    ) -> rustyline::Result<Self> {
        let config = rustyline::Config::builder()
            .max_history_size(HISTORY_ENTRIES)?
            .completion_type(CompletionType::List)
            .build();
        let mut editor = Editor::with_config(config)?;
        editor.set_helper(Some(Helper(completions)));
        editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        if let Err(error) = editor.load_history(&path) {
            tracing::debug!("no input history from {}: {error}", path.display());
        }
        Ok(Self { editor, path })
    }

    /// Blocks until a line is entered. `draft` is there to be edited.
    pub fn read(&mut self, draft: &str) -> rustyline::Result<Line> {
        let line = match self
            .editor
            .readline_with_initial(PROMPT, (&session_core::text::printable(draft), ""))
        {
            Err(ReadlineError::Interrupted) => return Ok(Line::Cleared),
            Err(ReadlineError::Eof) => return Ok(Line::End),
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                return Ok(Line::Cleared);
            }
            line => line?,
        };
        if line.len() <= HISTORY_ENTRY_BYTES && !line.trim().is_empty() {
            self.editor.add_history_entry(&line)?;
            let folder = self.path.parent().map_or(Ok(()), files::create_dir);
            if let Err(error) =
                folder.map_err(Into::into).and_then(|()| self.editor.append_history(&self.path))
            {
                tracing::debug!("cannot save the input history: {error}");
            }
        }
        Ok(Line::Text(line))
    }

    /// Drops the entries that hold `text`, or a part of it that was typed alone.
    pub fn forget(&mut self, text: &str) -> rustyline::Result<()> {
        forget_in_file(&self.path, text)?;
        self.editor.history_mut().clear()?;
        let _ = self.editor.load_history(&self.path);
        Ok(())
    }
}

pub fn forget_in_file(path: &std::path::Path, text: &str) -> rustyline::Result<()> {
    let mut old = FileHistory::with_config(
        &rustyline::Config::builder().max_history_size(HISTORY_ENTRIES)?.build(),
    );
    let text = text.trim();
    if text.is_empty() || !path.exists() {
        return Ok(());
    }
    old.load(path)?;
    let mut kept = FileHistory::with_config(
        &rustyline::Config::builder().max_history_size(HISTORY_ENTRIES)?.build(),
    );
    let words: Vec<&str> = text.split_whitespace().filter(|word| word.len() >= 6).collect();
    let is_search_for_it = |entry: &str| {
        entry.starts_with("/search ")
            && entry
                .split_whitespace()
                .any(|word| words.iter().any(|own| own.contains(word) && word.len() >= 6))
    };
    for entry in old.iter().filter(|entry| !entry.contains(text) && !is_search_for_it(entry)) {
        kept.add(entry)?;
    }
    // An empty history is not written, so the old file must go first.
    std::fs::remove_file(path)?;
    kept.save(path)
}
