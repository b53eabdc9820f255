//! The few fields of a chat's replies that bear on every later request of a program. They are kept, so that
//! such a request reads only what is new.

use super::{api_chat_cache::Outline, connection::Transcripts};
use crate::error::Result;
use session_core::{Entry, Message, SessionId};

/// System messages that take the place of all earlier ones.
pub(crate) const INSTRUCTIONS: &str = "instructions";
/// System messages that follow the earlier ones.
pub(crate) const MORE_INSTRUCTIONS: &str = "moreInstructions";
/// The id of the project that an end user's chat is held with.
pub(crate) const GUIDE: &str = "heldWith";
const MOST_OUTLINES: usize = 1_024;

impl Transcripts {
    /// The messages before index `before` that have such fields, with nothing else.
    pub(crate) async fn outline(&self, id: SessionId, before: u64) -> Result<Vec<Entry>> {
        if before == 0 {
            return Ok(Vec::new());
        }
        let (count, revision) = self.version(id).await?;
        let known = self.api.outlines.lock().await.remove(&id);
        let mut outline = known
            .filter(|known| known.revision == revision && known.count <= count)
            .unwrap_or(Outline { revision, count: 0, entries: Vec::new() });
        if outline.count < before.min(count) {
            let new = self.read_from(id, outline.count).await?;
            outline.count += new.len() as u64;
            outline.entries.extend(new.into_iter().filter_map(outlined));
        }
        let wanted =
            outline.entries.iter().take_while(|entry| entry.index < before).cloned().collect();

        let mut outlines = self.api.outlines.lock().await;
        if outlines.len() == MOST_OUTLINES {
            outlines.clear();
        }
        outlines.insert(id, outline);
        Ok(wanted)
    }
}

fn outlined(Entry { index, message }: Entry) -> Option<Entry> {
    let mut outline = Message::bare(message.role, "");
    outline.extra = message.extra;
    outline
        .extra
        .retain(|name, _| [INSTRUCTIONS, MORE_INSTRUCTIONS, GUIDE].contains(&name.as_str()));
    (!outline.extra.is_empty()).then_some(Entry { index, message: outline })
}
