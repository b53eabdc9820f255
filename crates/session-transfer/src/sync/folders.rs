//! Where each agent keeps its logs, and which files there are logs.

use crate::logs::{ThreadNames, thread_of};
use session_core::agents::Program;
use std::{
    ffi::OsString,
    fs::{self, Metadata},
    io::ErrorKind,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

const MOST_FOLDER_DEPTH: usize = 6;

#[derive(Clone, Debug)]
pub struct AgentFolders(Vec<(Program, PathBuf)>);

/// How many logs of one program there are to read.
#[derive(Clone, Debug)]
pub struct FoundLogs {
    pub program: Program,
    pub folder: PathBuf,
    pub files: u64,
    pub bytes: u64,
}

pub(super) struct LogFile {
    pub program: Program,
    pub path: PathBuf,
    pub size: u64,
    /// In Unix nanoseconds.
    pub modified: u64,
    /// Codex names a thread without changing its log.
    pub thread_name: Option<String>,
}

impl AgentFolders {
    /// The programs' usual folders in `home`, unless their own variables move them.
    pub fn new(home: &Path, variable: &dyn Fn(&str) -> Option<OsString>) -> Self {
        let folder =
            |name: &str| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let gemini_home = folder("GEMINI_CLI_HOME").unwrap_or_else(|| home.to_owned());
        Self(vec![
            (
                Program::ClaudeCode,
                folder("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
            ),
            (Program::Codex, folder("CODEX_HOME").unwrap_or_else(|| home.join(".codex"))),
            (Program::Gemini, gemini_home.join(".gemini")),
        ])
    }

    /// Each program's share of `logs`.
    pub(super) fn tally(&self, logs: &[LogFile]) -> Vec<FoundLogs> {
        let mut all = Vec::new();
        for (program, folder) in self.0.iter().cloned() {
            let own = logs.iter().filter(|log| log.program == program);
            let bytes = own.clone().map(|log| log.size).sum();
            all.push(FoundLogs { program, folder, files: own.count() as u64, bytes });
        }
        all
    }

    /// Hands `found` every log, in any order. Returns the folders that could not be read, with why.
    pub(super) fn search(&self, found: &mut dyn FnMut(LogFile)) -> Vec<String> {
        let mut problems = Vec::new();
        for (program, root) in &self.0 {
            let mut search = Search {
                program: *program,
                found,
                problems: &mut problems,
                names: ThreadNames::default(),
            };
            match program {
                Program::Codex => {
                    search.folder(&root.join("sessions"), MOST_FOLDER_DEPTH);
                    search.folder(&root.join("archived_sessions"), MOST_FOLDER_DEPTH);
                }
                Program::Gemini => {
                    // The second is its folder within macOS's sandbox.
                    for root in [root.clone(), root.with_file_name(".cache").join(".gemini")] {
                        for project in
                            fs::read_dir(root.join("tmp")).into_iter().flatten().flatten()
                        {
                            search.folder(&project.path().join("chats"), MOST_FOLDER_DEPTH);
                        }
                    }
                }
                Program::ClaudeCode => search.folder(&root.join("projects"), MOST_FOLDER_DEPTH),
            }
        }
        problems
    }
}

struct Search<'a> {
    program: Program,
    found: &'a mut dyn FnMut(LogFile),
    problems: &'a mut Vec<String>,
    names: ThreadNames,
}

impl Search<'_> {
    fn folder(&mut self, folder: &Path, depth_left: usize) {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return;
            }
            Err(error) => return self.problems.push(format!("{}: {error}", folder.display())),
        };
        for entry in entries.flatten() {
            let Ok(kind) = entry.file_type() else { continue };
            let is_log = self.is_log(&entry.file_name().to_string_lossy().to_lowercase());
            if !is_log || kind.is_dir() {
                if !kind.is_file() && depth_left > 0 {
                    self.folder(&entry.path(), depth_left - 1);
                }
                continue;
            }
            let stat = if kind.is_symlink() { entry.path().metadata() } else { entry.metadata() };
            if let Some(stat) = stat.ok().filter(Metadata::is_file) {
                let since_epoch =
                    stat.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
                let modified = since_epoch.unwrap_or_default().as_nanos() as u64;
                let path = entry.path();
                let thread = thread_of(&path).filter(|_| self.program == Program::Codex);
                let thread_name =
                    thread.and_then(|thread| self.names.of(thread, &path)).map(str::to_owned);
                (self.found)(LogFile {
                    program: self.program,
                    path,
                    size: stat.len(),
                    modified,
                    thread_name,
                });
            }
        }
    }

    fn is_log(&self, name: &str) -> bool {
        let name = name.strip_suffix(".zst").unwrap_or(name);
        let is_old_gemini = self.program == Program::Gemini && name.ends_with(".json");
        !name.starts_with('.') && (name.ends_with(".jsonl") || is_old_gemini)
    }
}
