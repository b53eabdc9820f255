//! The few messages of a long chat that bear on every later request of a program. They are kept, so that
//! such a request reads only what is new.

use super::{api_chat_cache::Outline, connection::Transcripts};
use crate::error::Result;
use session_core::{Entry, SessionId};

const MOST_OUTLINES: usize = 1_024;

impl Transcripts {
    /// What `outlined` makes of the messages before index `before`. It must be the same function in every call.
    pub(crate) async fn outline(
        &self,
        id: SessionId,
        before: u64,
        outlined: fn(Entry) -> Option<Entry>,
    ) -> Result<Vec<Entry>> {
        if before == 0 {
            return Ok(Vec::new());
        }
        let (count, revision) = self.version(id).await?;
        let known = self.api.outlines.lock().await.remove(&id);
        let mut outline = known
            .filter(|known| known.revision == revision && known.count <= count)
            .unwrap_or(Outline { revision, count: 0, entries: Vec::new() });
        if outline.count < before {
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
