//! A JSON schema that replies must fit.

use crate::error::{Error, ErrorKind, Result};
use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use chatbot_env::files;
use serde_json::Value;
use session_core::text;
use std::{fmt, path::Path, sync::Arc};

const SCHEMA_BYTES: usize = 256 * 1024;
const FAULT_CHARS: usize = 600;
/// The validator wants an address for it.
const ADDRESS: &str = "urn:reply";

/// A schema that has been checked. Clones are cheap.
#[derive(Clone)]
pub struct ReplySchema(Arc<Compiled>);

struct Compiled {
    json: Value,
    schemas: Schemas,
    root: SchemaIndex,
}

impl ReplySchema {
    /// Fails if it is no JSON Schema, or refers to another document.
    pub fn new(json: Value) -> Result<Self> {
        if !json.is_object() {
            return Err(unusable("it must be a JSON object, such as {\"type\": \"object\"}"));
        }
        let mut compiler = Compiler::new();
        // The usual loader would read any file that the schema names.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let mut schemas = Schemas::new();
        compiler.add_resource(ADDRESS, json.clone()).map_err(unusable)?;
        let root = compiler.compile(ADDRESS, &mut schemas).map_err(unusable)?;
        Ok(Self(Arc::new(Compiled { json, schemas, root })))
    }

    /// Reads a schema of up to 256 KiB that is given as JSON, or as the path of a file.
    pub fn read(json_or_path: &str) -> Result<Self> {
        let json = if json_or_path.trim_start().starts_with('{') {
            json_or_path.to_owned()
        } else {
            match files::read_text(Path::new(json_or_path), SCHEMA_BYTES) {
                Ok(Some(json)) => json,
                Ok(None) => {
                    return Err(unusable(format_args!(
                        "{json_or_path} is neither a JSON object nor a file"
                    )));
                }
                Err(cause) => return Err(unusable(format_args!("{json_or_path}: {cause}"))),
            }
        };
        if json.len() > SCHEMA_BYTES {
            return Err(unusable("it is larger than the limit of 256 KiB"));
        }
        let parsed = serde_json::from_str(&json);
        Self::new(parsed.map_err(|cause| unusable(format_args!("it is not valid JSON: {cause}")))?)
    }

    pub(crate) fn json(&self) -> &Value {
        &self.0.json
    }

    /// The JSON in a reply, as the model wrote it, or else why it does not fit.
    pub(crate) fn check<'a>(&self, reply: &'a str) -> Result<&'a str, String> {
        let json = without_fence(reply.trim());
        let value =
            serde_json::from_str(json).map_err(|cause| format!("it is not JSON: {cause}"))?;
        match self.0.schemas.validate(&value, self.0.root) {
            Ok(()) => Ok(json),
            Err(fault) => {
                // The first line only names the schema.
                let all = format!("{fault}");
                Err(text::one_line(
                    all.split_once('\n').map_or(&all, |(_, causes)| causes),
                    FAULT_CHARS,
                ))
            }
        }
    }
}

impl fmt::Debug for ReplySchema {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "ReplySchema({})", self.0.json)
    }
}

/// Models put JSON in a block of code, often with a word before or after.
pub(crate) fn without_fence(reply: &str) -> &str {
    if reply.starts_with(['{', '[', '"']) {
        return reply;
    }
    let block = reply.split_once("```").and_then(|(_, rest)| rest.rsplit_once("```"));
    block.map_or(reply, |(code, _)| code.strip_prefix("json").unwrap_or(code).trim())
}

fn unusable(cause: impl fmt::Display) -> Error {
    let cause = text::one_line(&format!("{cause:#}"), FAULT_CHARS);
    Error::new(ErrorKind::Configuration, format!("cannot use the schema: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_taken_out_of_its_fence_and_checked() {
        let schema = ReplySchema::read(r#"{"properties": {"n": {"maximum": 3}}}"#).unwrap();
        assert_eq!(schema.check("Here:\n```json\n{\"n\": 2}\n```"), Ok("{\"n\": 2}"));
        assert_eq!(schema.check(" {\"a\": \"```x```\"}"), Ok("{\"a\": \"```x```\"}"));

        let too_large = schema.check("{\"n\": 4}").unwrap_err();
        assert!(too_large.contains("'/n'"), "{too_large}");
        assert!(schema.check("two").unwrap_err().starts_with("it is not JSON"));
    }

    #[test]
    fn a_schema_cannot_read_a_file() {
        let home = testkit::Home::default();
        let other = home.write("other.json", "{}");
        let schema = serde_json::json!({"$ref": format!("file://{}", other.display())});
        let error = ReplySchema::new(schema).unwrap_err().to_string();
        assert!(error.contains("unsupported scheme"), "{error}");
    }
}
