//! The requests that many tests send, and ways to read the answers.

use serde_json::{Value, json};
use std::io::{Cursor, Write};
use testkit::Mcp;
pub use testkit::assert_contains;
use zip::{ZipWriter, write::SimpleFileOptions};

/// The id of a session that no store has until a test makes it.
pub const UNKNOWN: &str = "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed";
pub const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

/// A user's message.
pub fn said(content: &str) -> Value {
    json!({"role": "user", "content": content})
}

pub fn said_with_id(content: &str, id: &str) -> Value {
    json!({"role": "user", "content": content, "id": id})
}

pub fn contents(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| text_of(&message["content"])).collect()
}

#[track_caller]
pub fn text_of(value: &Value) -> &str {
    value.as_str().expect("a string")
}

#[track_caller]
pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().expect("an array")
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in {text:?}");
}

/// Each writer sent `"WRITER 0"`, `"WRITER 1"` and so on; all must be there once, in order.
#[track_caller]
pub fn assert_writers_kept_their_order(messages: &[Value], writers: usize, each: usize) {
    assert_eq!(messages.len(), writers * each);
    for writer in 0..writers {
        let prefix = format!("{writer} ");
        let mut own = contents(messages);
        own.retain(|text| text.starts_with(&prefix));

        let expected: Vec<_> = (0..each).map(|number| format!("{writer} {number}")).collect();
        assert_eq!(own, expected);
    }
}

/// Short forms of the usual calls.
pub trait Calls: Mcp {
    /// The result of a request that must succeed.
    #[track_caller]
    fn result(&mut self, method: &str, params: Value) -> Value {
        let mut response = self.request(method, params).expect("the server is running");
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }

    /// The code in the `_meta` of a call that must fail.
    #[track_caller]
    fn error_code(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(result["isError"], true, "{result}");
        result["_meta"]["chatbot/errorCode"].take()
    }

    /// Calls the classic `add_message` as the user.
    fn add(&mut self, id: &str, content: &str) -> Result<String, String> {
        let arguments = json!({"sessionId": id, "role": "user", "content": content});
        self.try_call("add_message", arguments).expect("the server is running")
    }

    /// Returns the session's new length.
    #[track_caller]
    fn append(&mut self, id: &str, messages: &[Value]) -> usize {
        let answer = self.call("append_messages", json!({"sessionId": id, "messages": messages}));
        answer["count"].as_u64().unwrap() as usize
    }

    #[track_caller]
    fn session_ids(&mut self) -> Value {
        self.call("list_sessions", json!({}))
    }

    /// The first page of `browse_sessions`.
    #[track_caller]
    fn sessions(&mut self) -> Value {
        self.call("browse_sessions", json!({}))["sessions"].take()
    }

    /// One field of each hit.
    #[track_caller]
    fn search(&mut self, query: &str, field: &str) -> Vec<String> {
        self.found(json!({"query": query}), field)
    }
}

impl<T: Mcp> Calls for T {}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}
