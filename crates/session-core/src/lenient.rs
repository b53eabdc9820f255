//! Reads a message field by field, keeping whatever it cannot place.

use crate::{
    limits::BATCH_MESSAGES,
    message::{Entry, InvalidMessage, Message, Role},
};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, MapAccess, SeqAccess},
};
use serde_json::{Map, Value};
use std::{borrow::Cow, fmt};

const MESSAGE_FORM: &str = "an object with \"role\" and \"content\"";

/// Moves a string into `slot`. Gives back a value of another type; null counts as absent.
fn read_string(slot: &mut Option<String>, value: Value) -> Option<Value> {
    match value {
        Value::String(text) => *slot = Some(text),
        Value::Null => {}
        other => return Some(other),
    }
    None
}

/// Reads a value into `slot`. Gives back one of another form; null counts as absent.
fn read_typed<T: DeserializeOwned>(slot: &mut T, value: Value) -> Option<Value> {
    match T::deserialize(&value) {
        Ok(read) => *slot = read,
        Err(_) if value.is_null() => {}
        Err(_) => return Some(value),
    }
    None
}

/// A message whose required fields are not yet checked.
#[derive(Default)]
struct Draft {
    message: Message,
    role: Option<String>,
    content: Option<String>,
    index: Option<u64>,
}

impl Draft {
    fn set(&mut self, name: Cow<str>, value: Value) {
        let message = &mut self.message;
        let unread = match &*name {
            "role" => read_string(&mut self.role, value),
            "content" if value.is_null() => read_string(&mut self.content, "".into()),
            "content" => read_string(&mut self.content, value),
            "id" => read_string(&mut message.id, value),
            "createdAt" => read_string(&mut message.created_at, value),
            "name" => read_string(&mut message.name, value),
            "author" => read_string(&mut message.author, value),
            "model" => read_string(&mut message.model, value),
            "endpoint" => read_string(&mut message.endpoint, value),
            "toolCallId" => read_string(&mut message.tool_call_id, value),
            "toolCalls" => read_typed(&mut message.tool_calls, value),
            "attachments" => read_typed(&mut message.attachments, value),
            "incomplete" => read_typed(&mut message.incomplete, value),
            "outside" => read_typed(&mut message.outside, value),
            "forgotten" => read_typed(&mut message.forgotten, value),
            "usage" => read_typed(&mut message.usage, value),
            "usageDetails" => read_typed(&mut message.usage_details, value),
            "citations" => read_typed(&mut message.citations, value),
            "searches" => read_typed(&mut message.searches, value),
            "providerFields" => read_typed(&mut message.provider_fields, value),
            "summary" => read_typed(&mut message.summary, value),
            "retracts" => read_typed(&mut message.retracts, value),
            "delegateSession" => read_typed(&mut message.delegate_session, value),
            "derivedFrom" => read_typed(&mut message.derived_from, value),
            // A position, which readers are given beside the message and may send back.
            "index" if value.is_u64() => read_typed(&mut self.index, value),
            _ => Some(value),
        };

        if let Some(value) = unread {
            message.extra.insert(name.into_owned(), value);
        }
    }

    fn finish(mut self) -> Result<Message, InvalidMessage> {
        let role = self.role.as_deref().and_then(Role::named);
        self.message.role = role.ok_or(InvalidMessage::Role)?;
        self.message.content = self.content.ok_or(InvalidMessage::Content)?;
        Ok(self.message)
    }
}

/// A field's name, not copied unless it must be.
#[derive(Deserialize)]
struct FieldName<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> de::Visitor<'de> for Draft {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(MESSAGE_FORM)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((FieldName(name), value)) = fields.next_entry()? {
            self.set(name, value);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Draft {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Draft::deserialize(input)?.finish().map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let draft = Draft::deserialize(input)?;
        let index = draft.index.ok_or_else(|| de::Error::missing_field("index"))?;
        let message = draft.finish().map_err(de::Error::custom)?;
        Ok(Self { index, message })
    }
}

impl TryFrom<Map<String, Value>> for Message {
    type Error = InvalidMessage;

    fn try_from(fields: Map<String, Value>) -> Result<Self, InvalidMessage> {
        let mut draft = Draft::default();
        for (name, value) in fields {
            draft.set(name.into(), value);
        }
        draft.finish()
    }
}

/// Reads an array of messages. An error names the place of the message that is at fault.
pub(crate) fn read_batch<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Cow<'static, [Message]>, D::Error> {
    input.deserialize_seq(BatchVisitor).map(Cow::Owned)
}

struct BatchVisitor;

impl<'de> de::Visitor<'de> for BatchVisitor {
    type Value = Vec<Message>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of messages")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Vec<Message>, A::Error> {
        let expected = elements.size_hint().unwrap_or(0);
        let mut messages = Vec::with_capacity(expected.min(BATCH_MESSAGES));
        loop {
            // Any object makes a draft, so what fails here is not an object.
            let Ok(element) = elements.next_element::<Draft>() else {
                return Err(fault_at(messages.len(), format_args!("it must be {MESSAGE_FORM}")));
            };
            let Some(draft) = element else {
                return Ok(messages);
            };
            match draft.finish() {
                Ok(message) => messages.push(message),
                Err(cause) => return Err(fault_at(messages.len(), cause)),
            }
        }
    }
}

fn fault_at<E: de::Error>(place: usize, cause: impl fmt::Display) -> E {
    E::custom(format_args!("message {place}: {cause}"))
}
