//! Mutated logs must end, and bring only messages that a store would take.

use super::{Known, program_of, read};
use crate::{
    ImportOptions,
    formats::{aichat, conversation::SourceFile},
    loader::Loader,
    strict_archive::StrictArchive,
};
use jiff::Timestamp;
use session_core::{agents::Program, conversation::Erased};
use std::path::Path;

const CLAUDE_CODE: &str = r#"{"type":"ai-title","aiTitle":"t","sessionId":"s"}
{"type":"user","uuid":"a","sessionId":"s","message":{"content":"<ide_selection>é</ide_selection>x"}}
{"type":"assistant","uuid":"b","message":{"id":"m","content":[{"type":"text","text":"y\ud800"}]}}
{"type":"assistant","timestamp":5,"message":{"id":"m","content":[{"type":"text","text":"Bearer é"}]}}"#;
const CODEX: &str = r#"{"type":"session_meta","payload":{"id":"s","forked_from_id":"s","cwd":"/"}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"text":"x"}]}}
{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":99999999999}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"text":"y"}]}}"#;
const GEMINI: &str = r#"{"sessionId":"s","projectHash":"h","startTime":"2026-01-01T00:00:00Z"}
{"id":"a","type":"user","content":{"text":"x"}}
{"$rewindTo":"a"}
{"$set":{"summary":"t","messages":[{"id":"b","type":"gemini","content":["y",{"thought":true}]}]}}"#;
const AICHAT: &str = "compressed_messages:\n- &a {role: user, content: no}\nmessages:\n- *a\n";

/// How many messages reach the archive.
fn added_by(reading: impl FnOnce(SourceFile, &mut Loader) -> Result<(), crate::Error>) -> u64 {
    let source = SourceFile { path: Path::new("log.jsonl"), modified: Timestamp::UNIX_EPOCH };
    let mut loader = Loader::new(
        &StrictArchive,
        ImportOptions { erased: Erased::Restore, ..ImportOptions::default() },
    );
    let outcome = reading(source, &mut loader);
    loader.finish_file(outcome).unwrap();
    loader.flush().unwrap();
    loader.report.added
}

#[test]
fn fuzz_logs_bring_only_storable_messages() {
    let samples = [
        (Program::ClaudeCode, CLAUDE_CODE, 2),
        (Program::Codex, CODEX, 1),
        (Program::Gemini, GEMINI, 1),
    ];
    for (program, sample, count) in samples {
        let import = |log: &[u8]| {
            added_by(|source, loader| {
                read(program, source, log, loader, &mut Known::default()).map(drop)
            })
        };
        assert_eq!(program_of(sample.as_bytes()), Some(program));
        assert_eq!(import(sample.as_bytes()), count, "{program:?}");

        testkit::fuzz(&[sample], |log| {
            program_of(log);
            import(log);
        });
    }
}

#[test]
fn fuzz_aichats_sessions_bring_only_storable_messages() {
    let import = |yaml: &[u8]| added_by(|source, loader| aichat::read(source, yaml, loader));
    assert_eq!(import(AICHAT.as_bytes()), 2);
    testkit::fuzz(&[AICHAT], |yaml| {
        import(yaml);
    });
}
