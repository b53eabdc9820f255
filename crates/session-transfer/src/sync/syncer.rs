//! One sync after another: a look at the logs, and the reading of those that have changed.

use super::{
    folders::{AgentFolders, FoundLogs, LogFile},
    state::{LogState, READER_VERSION, Resume, State},
};
use crate::{
    archive::Archive,
    error::{Error, unreadable},
    formats::conversation::SourceFile,
    loader::Loader,
    logs::{self, Known},
    order,
    placing::ImportOptions,
    report::Report,
    unpack,
};
use chatbot_env::user_files::UserFiles;
use std::{fs::File, io::BufRead, mem, path::PathBuf};

/// Archives what is new in the agents' logs. It only ever reads their files.
///
/// Call [`look`](Self::look), which needs no archive, and then [`read_into`](Self::read_into) if
/// anything has changed.
pub struct Syncer {
    folders: AgentFolders,
    place: String,
    state_path: PathBuf,
    state: State,
    is_first: bool,
    changed: Vec<LogFile>,
    problems: Vec<String>,
}

impl Syncer {
    /// `place` names the archive, as a store's location or a server's address does. How far each
    /// log was read into it is recorded among the user's `files`.
    pub fn new(folders: AgentFolders, files: &UserFiles, place: String) -> Self {
        let state_path = files.sync_state(&place);
        let state = State::load(&state_path);
        let is_first = state.is_none();
        let state = state
            .filter(|state| {
                state.archive == identity_of(&place) && state.reader_version == READER_VERSION
            })
            .unwrap_or_default();
        Self {
            folders,
            place,
            state_path,
            state,
            is_first,
            changed: Vec::new(),
            problems: Vec::new(),
        }
    }

    /// Whether no sync into this archive has been saved yet.
    pub fn is_first(&self) -> bool {
        self.is_first
    }

    /// Makes the next look find every log, as if none had been read.
    pub fn start_over(&mut self) {
        self.state.logs.clear();
    }

    /// Finds the logs that are new or have changed, and says how many each program has.
    pub fn look(&mut self) -> Vec<FoundLogs> {
        let mut before = mem::take(&mut self.state.logs);
        self.state.logs.reserve(before.len());
        self.changed.clear();
        self.problems = self.folders.search(&mut |log| {
            let known = before.remove_entry(&log.key());
            if known.is_none_or(|(_, state)| state.version != log.version()) {
                self.changed.push(log);
            }
            self.state.logs.extend(known);
        });
        self.folders.tally(&self.changed)
    }

    /// The folders that the last look could not read, each with why.
    pub fn unreadable_folders(&self) -> &[String] {
        &self.problems
    }

    /// Archives what the last look found, telling `progress` how many bytes of how many are done.
    /// What the user has erased from the archive stays out. After an error it is safe to try again.
    pub fn read_into(
        &mut self,
        archive: &dyn Archive,
        progress: &dyn Fn(u64, u64),
    ) -> Result<Report, Error> {
        let changed = in_reading_order(mem::take(&mut self.changed));
        let total_bytes = changed.iter().map(|log| log.size).sum();
        let mut loader = Loader::new(archive, ImportOptions::default());
        let mut known = Known::default();
        let mut read = Vec::new();
        let mut done_bytes = 0;

        for log in &changed {
            let on_read = |bytes: u64| progress(done_bytes + bytes.min(log.size), total_bytes);
            let earlier = self.state.logs.get(&log.key()).and_then(|state| state.resume);
            let outcome = read_log(log, earlier, &mut loader, &mut known, &on_read);
            // One that could not be opened is tried again, since repairing that does not change it.
            if outcome.is_ok() || File::open(&log.path).is_ok() {
                let resume = outcome.as_ref().ok().copied().flatten();
                read.push((
                    log.key(),
                    LogState { version: log.version(), resume },
                    loader.last_met.take(),
                ));
            }
            loader.finish_file(outcome.map(drop))?;
            done_bytes += log.size;
        }
        loader.flush()?;
        for (key, state, session) in read {
            if session.is_none_or(|id| !loader.damaged.contains(&id)) {
                self.state.logs.insert(key, state);
            }
        }

        self.is_first = false;
        self.state.reader_version = READER_VERSION;
        self.state.archive = identity_of(&self.place);
        if let Err(error) = self.state.save(&self.state_path) {
            let path = self.state_path.display();
            loader
                .report
                .problems
                .push(format!("saving {path}, so the next sync reads all again: {error}"));
        }
        Ok(loader.report)
    }
}

/// A store on this machine that was deleted and made anew was born at another time.
fn identity_of(place: &str) -> String {
    let path = chatbot_env::expand_tilde(place.strip_prefix("sqlite:").unwrap_or(place));
    format!("{:?}", path.metadata().ok().map(|stat| stat.created().ok()))
}

/// Codex and Gemini CLI name their logs by time, wherever those lie.
fn in_reading_order(mut logs: Vec<LogFile>) -> Vec<LogFile> {
    logs.sort_by(|a, b| a.path.file_name().cmp(&b.path.file_name()));
    logs.sort_by_cached_key(|log| {
        // A Gemini subagent's name comes before its parent's.
        let is_subagent = log
            .path
            .parent()
            .and_then(|folder| folder.parent())
            .is_some_and(|folder| folder.ends_with("chats"));
        (is_subagent, order::place_of(&log.path))
    });
    logs
}

fn read_log(
    log: &LogFile,
    earlier: Option<Resume>,
    loader: &mut Loader,
    known: &mut Known,
    on_read: &dyn Fn(u64),
) -> Result<Option<Resume>, Error> {
    let path = &log.path;
    if let Some(earlier) = earlier.filter(|earlier| earlier.holds_for(log)) {
        let file = File::open(path).map_err(unreadable(path))?;
        let source = SourceFile { path, modified: unpack::modified(&file) };
        let input = unpack::buffered(file, on_read);
        if let Some(progress) =
            logs::resume(log.program, source, input, earlier.progress, loader, known)?
        {
            return Ok(Resume::at(progress, path));
        }
    }

    let file = File::open(path).map_err(unreadable(path))?;
    let source = SourceFile { path, modified: unpack::modified(&file) };
    let mut input = unpack::buffered(file, on_read);
    let is_plain = unpack::is_plain(input.fill_buf().map_err(unreadable(path))?);
    let text = unpack::as_utf8(input).map_err(unreadable(path))?;
    let progress = logs::read(log.program, source, text, loader, known)?;
    Ok(progress.filter(|_| is_plain).and_then(|progress| Resume::at(progress, path)))
}
