//! Large inputs.

use serde_json::json;
use session_core::limits::MIB;
use std::{
    fs::File,
    io::{BufWriter, Write},
};
use testkit::Home;

/// A text that takes a little under one MiB.
pub fn long_text() -> String {
    "word ".repeat(MIB / 5 - 20)
}

/// Writes a file that is too large to put together in memory.
pub fn write_parts(home: &Home, name: &str, parts: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let mut file = BufWriter::new(File::create(home.write(name, "")).unwrap());
    for part in parts {
        file.write_all(part.as_ref()).unwrap();
    }
    file.flush().unwrap();
}

/// Writes an array of `count` messages of one MiB each, between `before` and `after`.
pub fn write_messages(home: &Home, name: &str, before: &str, count: usize, after: &str) {
    let message = json!({"role": "user", "content": long_text()}).to_string();
    let mut parts = vec![before, "[", &message];
    for _ in 1..count {
        parts.extend([",", &message]);
    }
    parts.extend(["]", after]);
    write_parts(home, name, parts);
}
