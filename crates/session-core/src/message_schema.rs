//! The schemas of a message. A file from another program may hold anything in the other fields, so
//! only these are promised.

use crate::message::{Entry, Message, Role, ToolCall};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use std::borrow::Cow;

impl JsonSchema for Message {
    fn schema_name() -> Cow<'static, str> {
        "Message".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                "role": generator.subschema_for::<Role>(),
                "content": {"type": "string"},
                "id": {"type": "string"},
                "createdAt": {"type": "string"},
                "name": {"type": "string"},
                "toolCalls": generator.subschema_for::<Vec<ToolCall>>(),
                "toolCallId": {"type": "string"},
            },
            "required": ["role", "content"],
            "additionalProperties": true,
        })
    }
}

impl JsonSchema for Entry {
    fn schema_name() -> Cow<'static, str> {
        "Entry".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                "index": {"type": "integer"},
                "role": generator.subschema_for::<Role>(),
                "content": {"type": "string"},
            },
            "required": ["index", "role", "content"],
        })
    }
}
