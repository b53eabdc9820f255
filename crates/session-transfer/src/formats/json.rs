//! Tells the JSON formats apart, element by element, by their shape.

use super::{
    chatgpt, claude, claude_memories, claude_project,
    conversation::{ElementError, SourceFile},
    fields::Fields,
    open_webui, ours,
    plain::PlainFile,
};
use crate::{
    elements::Elements,
    error::{Error, unreadable},
    files::lowercase_name,
    loader::Loader,
    report::{FILES_WITHOUT_CHATS, Report, UNKNOWN_ENTRIES},
    uploads::Uploads,
};
use serde_json::value::RawValue;
use session_core::text;
use std::{io::BufRead, path::Path};

pub(crate) const UNKNOWN_FORMAT: &str = "it holds no chats in a known format: \
    a ChatGPT, Claude or Open WebUI export, llm's logs.db, aichat's sessions, \
    a log of Claude Code, Codex or Gemini CLI, JSON or JSONL of {role, content}, \
    or an export of ours";
const ONLY_A_MANIFEST: &str = "it is only a manifest of the export, with no chats in it; \
    download the files that it lists, and import those";
const MANIFEST_SIGNS: [&str; 4] = ["\"export_url", "\"data_files", "\"manifest", "\"download_url"];
/// How far into an element the signs are looked for.
const MANIFEST_HEAD_BYTES: usize = 4_096;

pub(crate) fn read(
    source: SourceFile,
    input: impl BufRead,
    uploads: &mut Uploads,
    loader: &mut Loader,
) -> Result<(), Error> {
    let mut elements = Elements::new(input);
    let mut reader = ElementReader { source, plain: PlainFile::new(source), uploads, loader };
    let mut tally = Tally::default();
    let mut current_array = 0;

    while let Some(element) = elements.next().map_err(unreadable(source.path))? {
        if elements.arrays != current_array {
            current_array = elements.arrays;
            reader.loader.finish()?;
        }

        let element = text::repair_surrogates(&element).unwrap_or(element);
        match reader.read(&element, Nesting::TopLevel) {
            Ok(Outcome::Recognised) => tally.recognised += 1,
            Ok(Outcome::Unknown) => tally.count_unknown(&element),
            Err(ElementError::InvalidJson(cause)) => tally.note_invalid(elements.line, &cause),
            Err(ElementError::Fatal(error)) => return Err(error),
        }
    }

    tally.has_array = elements.arrays > 0;
    tally.conclude(source.path, &mut loader.report)
}

#[derive(PartialEq)]
enum Outcome {
    Recognised,
    Unknown,
}

#[derive(PartialEq)]
enum Nesting {
    TopLevel,
    /// Inside `{"conversations": [...]}`, which is not looked into a second time.
    Wrapped,
}

struct ElementReader<'a, 'files, 'archive> {
    source: SourceFile<'a>,
    plain: PlainFile<'a>,
    uploads: &'a mut Uploads<'files>,
    loader: &'a mut Loader<'archive>,
}

impl ElementReader<'_, '_, '_> {
    /// Loads one element, or says that it is nothing we know.
    fn read(&mut self, element: &[u8], nesting: Nesting) -> Result<Outcome, ElementError> {
        if element.starts_with(b"[") {
            let messages: Vec<_> = serde_json::from_slice(element)?;
            return self.read_plain(&Fields::default(), &messages);
        }
        if !element.starts_with(b"{") {
            return Ok(Outcome::Unknown);
        }

        let fields: Fields = serde_json::from_slice(element)?;
        if let Some(mapping) = fields.raw("mapping") {
            chatgpt::read(&fields, mapping, self.source, self.uploads, self.loader)?;
        } else if let Some(messages) = fields.list("chat_messages") {
            claude::read(&fields, &messages, self.source, self.loader)?;
        } else if let Some(chat) = open_webui::chat_in(&fields) {
            open_webui::read(&fields, &chat, self.source, self.loader)?;
        } else if let Some(messages) = fields.list("messages") {
            if !fields.has("chatbotExport") {
                return self.read_plain(&fields, &messages);
            }
            ours::read(&fields, &messages, self.source, self.loader)?;
        } else if fields.has("chatbotExport") && fields.has("erasure") {
            ours::read_erasure(&fields, self.source, self.loader)?;
        } else if claude_project::is_project(&fields) {
            claude_project::read(&fields, self.source, self.loader)?;
        } else if claude_memories::are_in(&fields) {
            claude_memories::read(&fields, self.source, self.loader)?;
        } else if fields.has("role") {
            self.plain.read_message(serde_json::from_slice(element)?, self.loader)?;
        } else if nesting == Nesting::TopLevel {
            return self.read_wrapped(&fields);
        } else {
            return Ok(Outcome::Unknown);
        }
        Ok(Outcome::Recognised)
    }

    fn read_plain(
        &mut self,
        fields: &Fields,
        messages: &[&RawValue],
    ) -> Result<Outcome, ElementError> {
        let is_conversation = self.plain.read_conversation(fields, messages, self.loader)?;
        Ok(if is_conversation { Outcome::Recognised } else { Outcome::Unknown })
    }

    fn read_wrapped(&mut self, fields: &Fields) -> Result<Outcome, ElementError> {
        let mut outcome = Outcome::Unknown;
        for conversation in fields.list("conversations").unwrap_or_default() {
            if self.read(conversation.get().as_bytes(), Nesting::Wrapped)? == Outcome::Recognised {
                outcome = Outcome::Recognised;
            }
        }
        Ok(outcome)
    }
}

/// What one file's elements turned out to be.
#[derive(Default)]
struct Tally {
    recognised: usize,
    unknown: usize,
    /// Where the first one that is not JSON is, and what is wrong with it.
    first_invalid: Option<String>,
    has_manifest_sign: bool,
    has_array: bool,
}

impl Tally {
    fn count_unknown(&mut self, element: &[u8]) {
        self.unknown += 1;

        let head = String::from_utf8_lossy(&element[..element.len().min(MANIFEST_HEAD_BYTES)]);
        if MANIFEST_SIGNS.iter().any(|sign| head.contains(sign)) {
            self.has_manifest_sign = true;
        }
    }

    fn note_invalid(&mut self, line: usize, cause: &str) {
        if self.first_invalid.is_none() {
            self.first_invalid = Some(format!("line {line}: {cause}"));
        }
    }

    /// Reports what was left out, or fails the file.
    fn conclude(&self, path: &Path, report: &mut Report) -> Result<(), Error> {
        if let Some(invalid) = &self.first_invalid {
            let is_other_text = self.recognised == 0 && self.unknown > 0 && !self.has_array;
            if is_other_text {
                return Err(Error::input(path, UNKNOWN_FORMAT));
            }
            let cause = format!("what is not valid JSON was left out, first near {invalid}");
            return Err(Error::input(path, cause));
        }

        if self.recognised > 0 {
            report.skip(UNKNOWN_ENTRIES, self.unknown);
            return Ok(());
        }
        if report.conversations == 0 && self.is_manifest(path) {
            return Err(Error::input(path, ONLY_A_MANIFEST));
        }

        // Exports hold account data and the like beside the chats.
        let is_empty_array = self.has_array && self.unknown == 0;
        if !is_empty_array {
            report.skip(FILES_WITHOUT_CHATS, 1);
        }
        Ok(())
    }

    fn is_manifest(&self, path: &Path) -> bool {
        let name = lowercase_name(path);
        (self.has_manifest_sign || name.contains("manifest")) && !name.starts_with("export_")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strict_archive::StrictArchive;
    use jiff::Timestamp;

    const CHATGPT: &str = r#"[{"title":"t","create_time":1.5,"current_node":"b","mapping":{
        "a":{"parent":"b","message":null},
        "b":{"parent":"a","message":{"author":{"role":"user"},"create_time":2,
        "content":{"parts":["x\ue200y\ue201",{"text":"z"}]}}}}}]"#;
    const CLAUDE: &str = r#"[{"uuid":"u","chat_messages":[{"uuid":"a","parent_message_uuid":"a",
        "sender":"human","created_at":"2025-01-01T00:00:00Z","content":[{"text":"x"}],
        "attachments":[{"extracted_content":"y"}]}]}]"#;
    const PLAIN: &str = r#"{"messages":[{"role":"assistant","id":1,"timestamp":5,"content":null,
        "tool_calls":[{"id":"c","function":{"name":"f"}}]}]} {"role":"user","content":["x"]}"#;
    const OURS: &str = r#"[{"chatbotExport":1,"sessionId":"1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed",
        "parent":null,
        "messages":[{"role":"user","content":"x","createdAt":"2025-01-01T00:00:00Z"}]}]"#;

    const OPEN_WEBUI: &str = r#"[{"chat":{"title":"t","history":{"currentId":"b","messages":{
        "a":{"parentId":"b","role":"user","content":"x","timestamp":5},
        "b":{"parentId":"a","role":"assistant","content":"<details type=\"reasoning\"></details>y"}}}}}]"#;

    /// How many messages reach the archive. It panics on any error but one about the input.
    fn import(file: &[u8]) -> u64 {
        let source = SourceFile { path: Path::new("f.json"), modified: Timestamp::UNIX_EPOCH };
        let mut loader = Loader::new(&StrictArchive, Default::default());

        let outcome = read(source, file, &mut Uploads::beside(source.path, None), &mut loader);
        loader.finish_file(outcome).unwrap();
        loader.flush().unwrap();
        loader.report.added
    }

    #[test]
    fn fuzz_only_storable_messages_come_out() {
        // Mutations of a sample that brings no message would test nothing.
        assert_eq!(import(CHATGPT.as_bytes()), 1);
        assert_eq!(import(CLAUDE.as_bytes()), 1);
        assert_eq!(import(PLAIN.as_bytes()), 2);
        assert_eq!(import(OURS.as_bytes()), 1);
        assert_eq!(import(OPEN_WEBUI.as_bytes()), 2);

        testkit::fuzz(&[CHATGPT, CLAUDE, PLAIN, OURS, OPEN_WEBUI], |file| {
            import(file);
        });
    }
}
