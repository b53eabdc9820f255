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
    let refusal = match field(fields, &["chatbotExport"]).as_f64() {
        None => Some("\"chatbotExport\" must be the number of its format, such as 1"),
        Some(format) => {
            (format > FORMAT as f64).then_some("a newer release exported it; upgrade to import it")
        }
    };
    refusal.map_or(Ok(()), |cause| Err(unreadable(path)(cause)))?;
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
