//! The schemas of results and of a message. They are flat, because hosts reject `$ref` and
//! nullable unions.

use serde_json::{Map, Value, json};

/// An object's schema. A name that ends in `?` is optional.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (name, schema) in fields {
        if !name.ends_with('?') {
            required.push(name);
        }
        properties.insert(name.trim_end_matches('?').to_owned(), schema);
    }
    json!({"type": "object", "properties": properties, "required": required})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn string() -> Value {
    json!({"type": "string"})
}

fn integer() -> Value {
    json!({"type": "integer"})
}

fn number() -> Value {
    json!({"type": "number"})
}

fn boolean() -> Value {
    json!({"type": "boolean"})
}

fn role() -> Value {
    json!({"type": "string", "enum": ["user", "assistant", "system", "tool"]})
}

pub(super) fn message() -> Value {
    let call = object([("id", string()), ("name", string()), ("arguments?", string())]);
    let mut schema = object([
        ("role", role()),
        ("content", string()),
        ("id?", string()),
        ("createdAt?", string()),
        ("name?", string()),
        ("toolCalls?", list(call)),
        ("toolCallId?", string()),
    ]);
    schema["additionalProperties"] = true.into();
    schema
}

/// Files from other programs may hold anything in the other fields, so only these are promised.
fn entry() -> Value {
    object([("index", integer()), ("role", role()), ("content", string())])
}

fn session_info() -> Value {
    object([
        ("sessionId", string()),
        ("title", string()),
        ("createdAt", string()),
        ("updatedAt", string()),
        ("count", integer()),
        ("agent?", string()),
        ("parent?", string()),
        ("damage?", string()),
        ("tags?", list(string())),
        ("forkedFrom?", string()),
        ("forkedAt?", integer()),
        ("source?", string()),
        ("project?", string()),
        ("api?", string()),
        ("lastAuthor?", string()),
    ])
}

pub(super) fn filing() -> Value {
    object([
        ("tags?", list(string())),
        ("forkedFrom?", string()),
        ("forkedAt?", integer()),
        ("source?", string()),
        ("project?", string()),
        ("api?", string()),
    ])
}

pub(super) fn conversation() -> Value {
    object([
        ("id", string()),
        ("title?", string()),
        ("agent?", string()),
        ("parent?", string()),
        ("createdAt", string()),
        ("updatedAt", string()),
        ("tags?", list(string())),
        ("forkedFrom?", string()),
        ("forkedAt?", integer()),
        ("source?", string()),
        ("project?", string()),
        ("api?", string()),
        ("messages", list(message())),
    ])
}

pub(super) fn imported() -> Value {
    object([(
        "imported",
        list(object([("added?", integer()), ("erased", integer()), ("damage?", string())])),
    )])
}

pub(super) fn remaining() -> Value {
    object([("remaining", integer())])
}

pub(super) fn session() -> Value {
    object([("sessionId", string())])
}

pub(super) fn count() -> Value {
    object([("count", integer())])
}

pub(super) fn page() -> Value {
    object([("messages", list(entry())), ("count", integer()), ("revision", string())])
}

pub(super) fn context() -> Value {
    object([
        ("session", session_info()),
        ("revision", string()),
        ("notes", list(entry())),
        ("summary?", entry()),
        ("messages", list(entry())),
        ("start", integer()),
        ("summarised", integer()),
    ])
}

pub(super) fn sessions() -> Value {
    object([("sessions", list(session_info())), ("nextCursor?", string())])
}

pub(super) fn hits() -> Value {
    let hit = object([
        ("sessionId", string()),
        ("index", integer()),
        ("id", string()),
        ("role", role()),
        ("content", string()),
        ("createdAt", string()),
        ("score", number()),
        ("coverage", number()),
        ("snippet", string()),
        ("title", string()),
        ("outside?", boolean()),
        ("name?", string()),
    ]);
    object([("hits", list(hit))])
}

pub(super) fn memory_id() -> Value {
    object([("id", string())])
}

pub(super) fn memories() -> Value {
    let memory = object([
        ("id", string()),
        ("text", string()),
        ("createdAt", string()),
        ("sources?", list(source())),
    ]);
    object([("memories", list(memory))])
}

pub(super) fn embedding_state() -> Value {
    object([("enabled", boolean()), ("remaining", integer())])
}

pub(super) fn draft() -> Value {
    object([("draftId?", string())])
}

fn source() -> Value {
    object([("sessionId", string()), ("index", integer())])
}

pub(super) fn given() -> Value {
    object([
        ("messages?", list(string())),
        ("withCalls?", list(string())),
        ("quotations?", list(source())),
        ("memories?", list(string())),
    ])
}

/// Its keys are the records' names.
pub(super) fn erasure_records() -> Value {
    json!({"type": "object", "properties": {}, "additionalProperties": true})
}

fn erasure() -> Value {
    object([
        ("messages", integer()),
        ("memories", integer()),
        ("sessions", integer()),
        ("newer?", integer()),
        ("copies?", list(source())),
        ("unfinished?", list(string())),
        ("outOfReach?", list(string())),
    ])
}

pub(super) fn erased_in_session() -> Value {
    object([("sessionId", string()), ("erasure", erasure())])
}

pub(super) fn erased_memory() -> Value {
    object([("id", string()), ("erasure", erasure())])
}

pub(super) fn erased_text() -> Value {
    object([("erasure", erasure())])
}
