//! Tells whose log a file is, and takes it line by line to that program's reader.

use super::{
    claude_code::ClaudeCode,
    codex::Codex,
    format::{Format, Outcome},
    gemini::Gemini,
    known::Known,
    lines::{Line, Lines, Place},
    recorder::{Recorder, Start},
    stored::Digest,
};
use crate::{
    error::{Error, unreadable},
    formats::{conversation::SourceFile, fields::Fields},
    loader::Loader,
    report::{EMPTY_CONVERSATIONS, UNKNOWN_RECORDS, UNREADABLE_LINES},
};
use chatbot_env::files;
use serde::{Deserialize, Serialize};
use session_core::{agents::Program, limits::MIB, rpc};
use std::io::{BufRead, Seek, SeekFrom};

const LINES_LOOKED_AT: usize = 20;
/// How far into a record that is cut off, or spread over lines, its keys are looked for.
const OPENING_BYTES: usize = 400;
const WHOLE_FILE_BYTES: usize = 256 * MIB;
const WHOLE_FILE_VALUES: usize = 16_000_000;
const TOO_MANY_VALUES: &str = "it holds more than the limit of 16,000,000 values; split it";
const NOTHING_UNDERSTOOD: &str =
    "nothing in it is a record that we know; it may be of a newer format";

/// How far a log was read.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Progress {
    place: Place,
    last_record: Option<Digest>,
}

impl Progress {
    pub fn offset(self) -> u64 {
        self.place.offset
    }
}

/// The program whose log starts with `head`, if it is one.
pub(crate) fn program_of(head: &[u8]) -> Option<Program> {
    let head = String::from_utf8_lossy(session_core::text::without_bom(head));
    let head = head.trim_start();
    if head.starts_with('[') {
        return None;
    }
    for line in head.lines().take(LINES_LOOKED_AT) {
        let Ok(fields) = serde_json::from_str::<Fields>(line) else { continue };
        let has_any = |names: &[&str]| names.iter().any(|name| fields.has(name));
        if has_any(&["role", "mapping", "chat_messages", "chatbotExport"]) {
            return None;
        } else if fields.has("sessionId")
            && has_any(&["projectHash", "startTime"])
            && !fields.has("type")
        {
            return Some(Program::Gemini);
        } else if fields.has("type") && fields.has("payload") {
            return Some(Program::Codex);
        } else if fields.has("type") && has_any(&["sessionId", "parentUuid", "leafUuid"]) {
            return Some(Program::ClaudeCode);
        }
    }

    let opening = session_core::text::head(head, OPENING_BYTES);
    let has = |key: &str| opening.contains(&format!("\"{key}\""));
    if has("sessionId") && (has("projectHash") || has("startTime")) {
        Some(Program::Gemini)
    } else if has("session_meta") && has("payload") {
        Some(Program::Codex)
    } else {
        (has("parentUuid") && has("isSidechain")).then_some(Program::ClaudeCode)
    }
}

/// Reads a whole log. Returns where a later reading may [`resume`], if it may.
pub(crate) fn read(
    program: Program,
    source: SourceFile,
    mut input: impl BufRead,
    loader: &mut Loader,
    known: &mut Known,
) -> Result<Option<Progress>, Error> {
    let mut reading = Reading::new(program, None, source, loader, known);
    let is_one_object =
        source.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    if program == Program::Gemini && is_one_object {
        let bytes =
            files::read_bounded(&mut input, WHOLE_FILE_BYTES).map_err(unreadable(source.path))?;
        if rpc::has_more_values(&bytes, WHOLE_FILE_VALUES) {
            return Err(Error::input(source.path, TOO_MANY_VALUES));
        }
        reading.line(Line { text: session_core::text::decode(&bytes).as_deref(), number: 0 })?;
        reading.finish()?;
        return Ok(None);
    }

    let mut lines = Lines::new(input, Place::default());
    let outcome = reading.all_of(&mut lines);
    // What it held before a fault is kept.
    let is_past_place = reading.last_understood == Some(lines.place.lines);
    let progress = Progress { place: lines.place, last_record: reading.format.last_record() };
    let is_resumable = reading.finish();
    outcome?;
    Ok((is_resumable? && program != Program::Gemini && !is_past_place).then_some(progress))
}

/// Reads what a log has gained since `earlier`, and returns where that ends. `None` if it must be
/// [`read`] whole.
pub(crate) fn resume(
    program: Program,
    source: SourceFile,
    mut input: impl BufRead + Seek,
    earlier: Progress,
    loader: &mut Loader,
    known: &mut Known,
) -> Result<Option<Progress>, Error> {
    let mut reading = Reading::new(program, Some(earlier), source, loader, known);
    if program == Program::Codex {
        // Only its first line names the session.
        let mut head = Lines::new(input.by_ref(), Place::default());
        if let Some(first) = head.next().map_err(unreadable(source.path))? {
            reading.line(first)?;
        }
    }
    input.seek(SeekFrom::Start(earlier.offset())).map_err(unreadable(source.path))?;

    let mut lines = Lines::new(input, earlier.place);
    reading.all_of(&mut lines)?;
    if reading.needs_beginning || reading.last_understood == Some(lines.place.lines) {
        return Ok(None);
    }
    let progress = Progress { place: lines.place, last_record: reading.format.last_record() };
    reading.finish()?;
    Ok(Some(progress))
}

struct Reading<'a, 'archive> {
    source: SourceFile<'a>,
    format: Box<dyn Format>,
    recorder: Recorder<'a, 'archive>,
    /// The line's number. One that has no ending yet would be read twice by resuming.
    last_understood: Option<u64>,
    not_understood: u64,
    needs_beginning: bool,
}

impl<'a, 'archive> Reading<'a, 'archive> {
    fn new(
        program: Program,
        earlier: Option<Progress>,
        source: SourceFile<'a>,
        loader: &'a mut Loader<'archive>,
        known: &'a mut Known,
    ) -> Self {
        let format: Box<dyn Format> = match program {
            Program::Codex => Box::new(Codex::new(source.path)),
            Program::Gemini => Box::new(Gemini::new(source.path)),
            Program::ClaudeCode => Box::new(ClaudeCode::new(
                source.path,
                earlier.and_then(|earlier| earlier.last_record),
            )),
        };
        let start = if earlier.is_some() { Start::Resumed } else { Start::Beginning };
        let recorder = Recorder::new(program, start, source.modified, loader, known);
        Self {
            source,
            format,
            recorder,
            last_understood: None,
            not_understood: 0,
            needs_beginning: false,
        }
    }

    fn all_of(&mut self, lines: &mut Lines<impl BufRead>) -> Result<(), Error> {
        while !self.needs_beginning
            && let Some(line) = lines.next().map_err(unreadable(self.source.path))?
        {
            self.line(line)?;
        }
        Ok(())
    }

    fn line(&mut self, line: Line) -> Result<(), Error> {
        let outcome = match line.text {
            Some("") => return Ok(()),
            Some(text) if text.starts_with('{') => {
                self.format.line(text, line.number, &mut self.recorder)?
            }
            _ => Outcome::NotJson,
        };
        match outcome {
            Outcome::Understood => self.last_understood = Some(line.number),
            Outcome::NeedsBeginning => self.needs_beginning = true,
            Outcome::Unknown => {
                self.not_understood += 1;
                self.recorder.report().skip(UNKNOWN_RECORDS, 1);
            }
            Outcome::NotJson => {
                self.not_understood += 1;
                self.recorder.report().skip(UNREADABLE_LINES, 1);
            }
        }
        Ok(())
    }

    /// Says whether a later reading may resume.
    fn finish(mut self) -> Result<bool, Error> {
        self.format.end(&mut self.recorder)?;
        if !self.recorder.is_resumed() && !self.recorder.is_open() {
            if self.last_understood.is_none() && self.not_understood > 0 {
                return Err(Error::input(self.source.path, NOTHING_UNDERSTOOD));
            }
            self.recorder.report().skip(EMPTY_CONVERSATIONS, 1);
        }
        self.recorder.finish()
    }
}
