//! Every tool, in one table that both lists and dispatches them.
//!
//! To add one: a struct in `session_core::arguments`, a `Tool` and its function in one of these
//! modules, and a row here.

mod classic;
mod erasing;
pub(super) mod for_models;
mod memory;
mod messages;
mod sessions;

use super::tool::Tool;

pub(super) const TOOLS: &[Tool] = &[
    classic::START_SESSION,
    classic::ADD_MESSAGE,
    classic::ADD_SYSTEM_NOTE,
    classic::GET_TRANSCRIPT,
    classic::LIST_SESSIONS,
    classic::END_SESSION,
    messages::APPEND_MESSAGES,
    messages::READ_MESSAGES,
    messages::READ_CONTEXT,
    sessions::BROWSE_SESSIONS,
    messages::SEARCH_MESSAGES,
    sessions::RENAME_SESSION,
    sessions::SET_SESSION_AGENT,
    sessions::FILE_SESSION,
    sessions::FORK_SESSION,
    sessions::IMPORT_SESSION,
    sessions::IMPORT_SESSIONS,
    sessions::START_DRAFT,
    erasing::FORGET_MESSAGE,
    erasing::FORGET_TEXT,
    erasing::DELETE_SESSION,
    erasing::FORGET_TITLE,
    erasing::PREVIEW_ERASURE,
    erasing::LIST_ERASURES,
    erasing::ADD_ERASURES,
    memory::REMEMBER,
    memory::LIST_MEMORIES,
    erasing::FORGET_MEMORY,
    memory::RECALL,
    memory::RECALL_DETAILS,
    memory::INDEX_MESSAGES,
    memory::EMBED_MESSAGES,
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcp::params::{Param, Shape};
    use serde::de::{self, DeserializeOwned, Deserializer, Visitor, value};
    use serde_json::{Map, Value, json};
    use session_core::{SessionId, arguments::*};

    /// Notes which fields a struct asks for, and gives it none.
    struct FieldRecorder<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for FieldRecorder<'_> {
        type Error = value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            panic!("arguments are a struct");
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            fields: &'static [&'static str],
            _: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = fields;
            Err(de::Error::custom("only the names are wanted"))
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    fn sample_of(param: &Param) -> (String, Value) {
        let value = match param.shape {
            Shape::Text if param.name == "shown" => json!("none"),
            Shape::Text => json!("text"),
            Shape::Object(_) => json!({}),
            Shape::Session | Shape::NewSession => json!(SessionId::random()),
            Shape::Choice(choices) => json!(choices[0]),
            Shape::Number { minimum } => json!(minimum),
            Shape::Flag => json!(true),
            Shape::Messages => json!([{"role": "user", "content": "text"}]),
            Shape::Conversations => json!([]),
        };
        (param.name.to_owned(), value)
    }

    /// Returns the name of the tool that was checked.
    fn assert_matches_schema<T: ToolArguments + DeserializeOwned>() -> &'static str {
        let tool = TOOLS.iter().find(|tool| tool.name == T::TOOL).unwrap();
        let mut fields: &[&str] = &[];
        assert!(T::deserialize(FieldRecorder(&mut fields)).is_err());
        let names: Vec<_> = tool.params.iter().map(|param| param.name).collect();
        assert_eq!(fields, names, "{}", tool.name);

        let all: Map<_, _> = tool.params.iter().map(sample_of).collect();
        let read = T::deserialize(&all).unwrap();
        assert_eq!(json!(read), json!(all), "{}", tool.name);

        for param in tool.params {
            let mut others = all.clone();
            others.remove(param.name);
            let is_required = T::deserialize(others).is_err();
            assert_eq!(is_required, param.is_required, "{} of {}", param.name, tool.name);
        }
        tool.name
    }

    #[test]
    fn each_tools_schema_and_struct_have_the_same_fields() {
        let checked = [
            assert_matches_schema::<StartSession>(),
            assert_matches_schema::<AddMessage>(),
            assert_matches_schema::<AddSystemNote>(),
            assert_matches_schema::<GetTranscript>(),
            assert_matches_schema::<ListSessions>(),
            assert_matches_schema::<EndSession>(),
            assert_matches_schema::<AppendMessages>(),
            assert_matches_schema::<ReadMessages>(),
            assert_matches_schema::<ReadContext>(),
            assert_matches_schema::<BrowseSessions>(),
            assert_matches_schema::<SearchMessages>(),
            assert_matches_schema::<RenameSession>(),
            assert_matches_schema::<SetSessionAgent>(),
            assert_matches_schema::<FileSession>(),
            assert_matches_schema::<ForkSession>(),
            assert_matches_schema::<ImportSession>(),
            assert_matches_schema::<ImportSessions>(),
            assert_matches_schema::<StartDraft>(),
            assert_matches_schema::<ForgetMessage>(),
            assert_matches_schema::<ForgetText>(),
            assert_matches_schema::<DeleteSession>(),
            assert_matches_schema::<ForgetTitle>(),
            assert_matches_schema::<PreviewErasure>(),
            assert_matches_schema::<ListErasures>(),
            assert_matches_schema::<AddErasures>(),
            assert_matches_schema::<Remember>(),
            assert_matches_schema::<ListMemories>(),
            assert_matches_schema::<ForgetMemory>(),
            assert_matches_schema::<Recall>(),
            assert_matches_schema::<RecallDetails>(),
            assert_matches_schema::<IndexMessages>(),
            assert_matches_schema::<EmbedMessages>(),
        ];
        let listed: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
        assert_eq!(listed, checked);
    }
}
