//! Our own export.

use super::{
    conversation::{Details, ElementError, SourceFile},
    fields::{Fields, parse_each},
};
use crate::{error::Error, loader::Loader};
use jiff::Timestamp;
use serde_json::value::RawValue;
use session_core::{Message, filing::Filing, view};

/// The value of `chatbotExport` in what we write.
pub(crate) const FORMAT_VERSION: u64 = 1;

const NO_VERSION: &str = "\"chatbotExport\" must be the number of its format, such as 1";
const NEWER_VERSION: &str = "a newer release exported it; upgrade to import it";

pub(super) fn read(
    fields: &Fields,
    messages: &[&RawValue],
    source: SourceFile,
    loader: &mut Loader,
) -> Result<(), ElementError> {
    check_version(fields).map_err(|cause| Error::input(source.path, cause))?;
    let messages: Vec<Message> = parse_each(messages)?;
    let id = serde_json::from_value(fields.value(&["sessionId", "partId"]))?;

    let details = Details {
        title: given_title(fields, &messages),
        created_at: fields.time(&["createdAt"]),
        updated_at: fields.time(&["updatedAt"]),
    };
    let mut conversation = details.into_conversation(id, messages, Timestamp::now());
    conversation.agent = fields.text(&["agent"]);
    conversation.parent = serde_json::from_value(fields.value(&["parent"]))?;
    conversation.filing = Filing {
        tags: serde_json::from_value(fields.value(&["tags"])).unwrap_or_default(),
        forked_from: serde_json::from_value(fields.value(&["forkedFrom"]))?,
        forked_at: fields.value(&["forkedAt"]).as_u64(),
        source: fields.text(&["source"]),
        folder: fields.text(&["project"]),
        api: fields.text(&["api"]),
        family: serde_json::from_value(fields.value(&["family"]))?,
        project_id: serde_json::from_value(fields.value(&["projectId"]))?,
        private: serde_json::from_value(fields.value(&["private"]))?,
        placed_at: fields.time(&["placedAt"]),
        title_is_derived: fields.value(&["titleIsDerived"]) == true,
    };
    conversation.project_name = fields.text(&["projectName"]);
    Ok(loader.load(conversation)?)
}

pub(super) fn read_erasure(
    fields: &Fields,
    source: SourceFile,
    loader: &mut Loader,
) -> Result<(), ElementError> {
    check_version(fields).map_err(|cause| Error::input(source.path, cause))?;
    let name = serde_json::from_value(fields.value(&["erasure"]))?;
    let record = serde_json::from_value(fields.value(&["record"]))?;
    loader.offered_erasures.insert(name, record);
    Ok(())
}

fn check_version(fields: &Fields) -> Result<(), &'static str> {
    let version = fields.value(&["chatbotExport"]).as_f64().ok_or(NO_VERSION)?;
    if version > FORMAT_VERSION as f64 {
        return Err(NEWER_VERSION);
    }
    Ok(())
}

/// A title that only follows the first message goes on doing so.
fn given_title(fields: &Fields, messages: &[Message]) -> Option<String> {
    let title = fields.text(&["title"])?;
    let derived = messages.iter().find_map(view::title_from);
    if derived.as_ref() == Some(&title) {
        return None;
    }
    Some(title)
}
