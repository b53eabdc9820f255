//! Preparing a store for search, with progress bars.

use super::app::App;
use chatbot_engine::{Embedding, Error, Transcripts};

pub(super) async fn set_up(
    app: &App,
    transcripts: &Transcripts,
    model: Option<&str>,
) -> Result<(), Error> {
    if transcripts
        .set_up_embeddings(model, Embedding::Now, app.screen.progress_bar("Embedding"))
        .await?
    {
        app.screen.notice("Search by meaning is on. New messages and imports keep it current.");
    } else {
        app.screen.notice("Search goes by words alone.");
    }
    Ok(())
}

/// After an import, so that the first search or recall need not do it.
pub(super) async fn make_searchable(app: &App, transcripts: &Transcripts) {
    if let Err(error) = transcripts.index(app.screen.progress_bar("Indexing")).await {
        app.screen.warn(&format!("all is stored, and the next search will index it: {error}"));
    } else if let Err(error) = transcripts.embed(app.screen.progress_bar("Embedding")).await {
        app.screen.warn(&format!("all is stored, but not yet found by meaning: {error}"));
    }
}
