//! The prompt: editing, saved history and completion.

use crate::screen::{Style, terminal};
use chatbot_env::files;
use rustyline::{
    Cmd, CompletionType, Context, Editor, KeyCode, KeyEvent, Modifiers,
    completion::{Completer, FilenameCompleter, Pair},
    error::ReadlineError,
    highlight::Highlighter,
    history::{FileHistory, History},
};
use session_core::text;
use std::{borrow::Cow, io, path::PathBuf};
use tokio::sync::{mpsc, oneshot};

/// A longer entry is in the transcript, and would slow every start.
const HISTORY_ENTRY_BYTES: usize = 16 * 1024;
const HISTORY_ENTRIES: usize = 2_000;
const PROMPT: &str = "> ";

/// The editor runs on a thread of its own, and asks the chat's thread what Tab should offer.
pub struct CompletionRequest {
    /// Up to the cursor.
    pub line: String,
    pub answer: oneshot::Sender<Completions>,
}

pub enum Completions {
    /// Each word replaces the line from the byte `start` on.
    Words {
        start: usize,
        words: Vec<String>,
    },
    Paths,
}

pub enum Line {
    Text(String),
    /// Ctrl-C.
    Cleared,
    /// Ctrl-D.
    End,
}

pub struct LineEditor {
    editor: Editor<Helper, FileHistory>,
    history_path: Option<PathBuf>,
}

impl LineEditor {
    pub fn new(
        history_path: Option<PathBuf>,
        completer: mpsc::Sender<CompletionRequest>,
    ) -> rustyline::Result<Self> {
        let config = rustyline::Config::builder()
            .max_history_size(HISTORY_ENTRIES)?
            .completion_type(CompletionType::List)
            .build();
        let mut editor = Editor::with_config(config)?;
        editor.set_helper(Some(Helper { completer }));
        editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);

        let mut line_editor = Self { editor, history_path };
        line_editor.reload_history()?;
        Ok(line_editor)
    }

    /// Blocks until a line is entered. `draft` is there to be edited.
    pub fn read(&mut self, draft: &str) -> rustyline::Result<Line> {
        let line = match self.editor.readline_with_initial(PROMPT, (&text::printable(draft), "")) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => return Ok(Line::Cleared),
            Err(ReadlineError::Eof) => return Ok(Line::End),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                return Ok(Line::Cleared);
            }
            Err(error) => return Err(error),
        };
        if is_kept_in_history(&line) {
            self.editor.add_history_entry(&line)?;
            if let Err(error) = self.save_history() {
                tracing::debug!("cannot save the input history: {error}");
            }
        }
        Ok(Line::Text(line))
    }

    /// Holds only what the file holds now.
    pub fn reload_history(&mut self) -> rustyline::Result<()> {
        self.editor.history_mut().clear()?;
        if let Some(path) = &self.history_path
            && let Err(error) = self.editor.load_history(path)
        {
            tracing::debug!("no input history from {}: {error}", path.display());
        }
        Ok(())
    }

    fn save_history(&mut self) -> rustyline::Result<()> {
        let Some(path) = &self.history_path else { return Ok(()) };
        if let Some(folder) = path.parent() {
            files::create_dir(folder)?;
        }
        self.editor.append_history(path)
    }
}

/// What follows `/forget` is kept nowhere.
fn is_kept_in_history(line: &str) -> bool {
    let Some(first_word) = line.split_whitespace().next() else { return false };
    line.len() <= HISTORY_ENTRY_BYTES && !first_word.eq_ignore_ascii_case("/forget")
}

struct Helper {
    completer: mpsc::Sender<CompletionRequest>,
}

impl Helper {
    fn ask_chat(&self, line: &str) -> Option<Completions> {
        let (answer, answered) = oneshot::channel();
        self.completer.blocking_send(CompletionRequest { line: line.to_owned(), answer }).ok()?;
        answered.blocking_recv().ok()
    }
}

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        context: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let (start, mut pairs) = match self.ask_chat(&line[..cursor]) {
            Some(Completions::Words { start, words }) => {
                (start, words.into_iter().map(shown_as_it_is).collect())
            }
            Some(Completions::Paths) | None => {
                FilenameCompleter::new().complete(line, cursor, context)?
            }
        };
        pairs.retain(|pair| !pair.replacement.contains(char::is_control));
        Ok((start, pairs))
    }
}

fn shown_as_it_is(word: String) -> Pair {
    Pair { display: word.clone(), replacement: word }
}

impl Highlighter for Helper {
    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(
        &'s self,
        prompt: &'p str,
        _is_default: bool,
    ) -> Cow<'b, str> {
        let style = Style::GREEN.and(Style::BOLD);
        style.paint(prompt, terminal::wants_colour(&io::stdout())).into()
    }
}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}

impl rustyline::validate::Validator for Helper {}

impl rustyline::Helper for Helper {}
