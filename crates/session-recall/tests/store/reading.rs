//! Pages, whole transcripts and contexts.

use crate::fixture::*;
use session_core::{Entry, Message, SessionId, wire::Context};

fn numbered(count: usize) -> Vec<Message> {
    (0..count).map(|number| user(&number.to_string())).collect()
}

fn page(fixture: &StoreFixture, id: SessionId, from: u64, limit: u64, bytes: usize) -> Vec<String> {
    contents_of(&fixture.sessions.read(id, from, limit, bytes).unwrap().messages)
}

fn context(fixture: &StoreFixture, id: SessionId, max_bytes: usize, before: u64) -> Context {
    let raw = fixture.sessions.context(id, max_bytes, before).unwrap();
    serde_json::from_str(&serde_json::to_string(&raw).unwrap()).unwrap()
}

fn indexes_of(entries: &[Entry]) -> Vec<u64> {
    entries.iter().map(|entry| entry.index).collect()
}

#[test]
fn a_page_is_bounded_by_its_place_and_its_limit() {
    on_each_store(|fixture| {
        let id = fixture.start(numbered(5));
        assert_eq!(page(fixture, id, 1, 2, usize::MAX), ["1", "2"]);
        assert_eq!(page(fixture, id, 3, u64::MAX, usize::MAX), ["3", "4"]);

        let beyond = fixture.sessions.read(id, u64::MAX, u64::MAX, usize::MAX).unwrap();
        assert_eq!(beyond.messages, []);
        assert_eq!(beyond.count, 5);
    });
}

#[test]
fn a_page_stops_before_it_would_pass_its_bytes_but_has_one_message() {
    on_each_store(|fixture| {
        let id = fixture.start_on("2020-01-01", numbered(5));
        let size = user("0").to_json().len();
        assert_eq!(page(fixture, id, 0, 9, 3 * size), ["0", "1", "2"]);
        assert_eq!(page(fixture, id, 0, 9, 3 * size - 1), ["0", "1"]);
        assert_eq!(page(fixture, id, 2, 9, 0), ["2"]);
    });
}

#[test]
fn many_messages_and_large_ones_are_read_whole_from_either_end() {
    on_each_store(|fixture| {
        let large = "x".repeat(20_000);
        let id = fixture.start(numbered(600));
        fixture.append(id, [user(&large), user("last")]);

        let all = fixture.entries(id);
        assert_eq!(indexes_of(&all), Vec::from_iter(0..602));
        assert_eq!(contents_of(&all[599..]), ["599", &large, "last"]);
        assert_eq!(context(fixture, id, usize::MAX, u64::MAX).messages, all);
    });
}

#[test]
fn a_transcript_holds_the_conversation_only() {
    on_each_store(|fixture| {
        let id = fixture.start([
            user("weather?"),
            tool_result("sky", "rain"),
            with_id("taken back"),
            retraction("taken back"),
            assistant("Rain."),
        ]);
        let transcript = fixture.sessions.transcript(id).unwrap();
        let contents: Vec<_> = transcript.iter().map(|message| &message.content).collect();
        assert_eq!(contents, ["weather?", "Rain."]);
    });
}

#[test]
fn a_context_has_the_notes_the_latest_summary_and_what_follows_it() {
    on_each_store(|fixture| {
        let id = fixture.start([
            note("be brief"),
            user("old"),
            summary("early", "#1"),
            with_id("kept"),
            summary("late", "kept"),
            note("be kind"),
            tool_result("sky", "rain"),
        ]);
        let context = context(fixture, id, usize::MAX, u64::MAX);
        assert_eq!(contents_of(&context.notes), ["be brief", "be kind"]);
        assert_eq!(context.summary.unwrap().message.content, "late");
        assert_eq!(context.summarised, 3);
        assert_eq!(contents_of(&context.messages), ["kept", "rain"]);
    });
}

#[test]
fn a_context_leaves_out_what_was_retracted() {
    on_each_store(|fixture| {
        let id = fixture.start([
            note("taken back"),
            user("stands"),
            user("taken back"),
            summary("stands", "#1"),
            summary("taken back", "#3"),
        ]);
        let entries = fixture.entries(id);
        let keys = [0, 2, 4].map(|index| entries[index].key().into_owned());
        fixture.append(id, [Message::retraction(keys.into())]);

        let context = context(fixture, id, usize::MAX, u64::MAX);
        assert_eq!(context.notes, []);
        assert_eq!(context.summary.unwrap().message.content, "stands");
        assert_eq!(contents_of(&context.messages), ["stands"]);
    });
}

#[test]
fn a_context_is_filled_from_its_end_and_can_be_read_backwards() {
    on_each_store(|fixture| {
        let id = fixture.start_on("2020-01-01", numbered(5));
        let two_messages = 2 * user("0").to_json().len();

        let newest = context(fixture, id, two_messages, u64::MAX);
        assert_eq!(indexes_of(&newest.messages), [3, 4]);

        let earlier = context(fixture, id, two_messages, newest.start);
        assert_eq!(indexes_of(&earlier.messages), [1, 2]);
    });
}
