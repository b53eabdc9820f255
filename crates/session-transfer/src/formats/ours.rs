//! Our own export.

use super::{Fields, Piece, field, header, time};
use crate::{import::unreadable, loader::Loader};
use jiff::Timestamp;
use serde_json::value::RawValue;
use session_core::{Message, view};
use std::path::Path;

/// The value of `chatbotExport` in what we write.
pub(crate) const FORMAT: u64 = 1;

pub(super) fn read(
    fields: &Fields,
    turns: Vec<&RawValue>,
    path: &Path,
    loader: &mut Loader,
) -> Result<(), Piece> {
    if field(fields, &["chatbotExport"]).as_u64().is_none_or(|format| format > FORMAT) {
        return Err(unreadable(path)("a newer release exported it; upgrade to import it").into());
    }
    let messages: Vec<Message> =
        turns.iter().map(|turn| serde_json::from_str(turn.get())).collect::<Result<_, _>>()?;
    let id = serde_json::from_value(field(fields, &["sessionId"]))?;
    let times = ["createdAt", "updatedAt"].map(|name| time(&field(fields, &[name])));
    let mut header = header(id, &field(fields, &["title"]), times, &messages, Timestamp::now());
    // A title that only follows the first message goes on doing so.
    header
        .title
        .take_if(|title| messages.iter().find_map(view::title_from).as_ref() == Some(title));
    header.agent = field(fields, &["agent"]).as_str().map(str::to_owned);
    header.parent = serde_json::from_value(field(fields, &["parent"]))?;
    loader.begin(header)?;
    messages.into_iter().try_for_each(|message| loader.push(message))?;
    Ok(loader.finish()?)
}
