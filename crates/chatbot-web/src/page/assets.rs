//! The style sheet and the script, which are built into the program.

use crate::failure::{Failure, Result};
use axum::{extract::Path, http::header, response::IntoResponse};
use session_core::text::hex;
use sha2::{Digest, Sha256};
use std::sync::LazyLock;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const ASSETS: [(&str, &str, &str); 12] = [
    ("app.css", STYLE, include_str!("../../assets/app.css")),
    ("chat.css", STYLE, include_str!("../../assets/chat.css")),
    ("icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
    ("app.js", SCRIPT, include_str!("../../assets/app.js")),
    ("clicks.js", SCRIPT, include_str!("../../assets/clicks.js")),
    ("composer.js", SCRIPT, include_str!("../../assets/composer.js")),
    ("drafts.js", SCRIPT, include_str!("../../assets/drafts.js")),
    ("importing.js", SCRIPT, include_str!("../../assets/importing.js")),
    ("live.js", SCRIPT, include_str!("../../assets/live.js")),
    ("navigation.js", SCRIPT, include_str!("../../assets/navigation.js")),
    ("page.js", SCRIPT, include_str!("../../assets/page.js")),
    ("projects.js", SCRIPT, include_str!("../../assets/projects.js")),
];

static FOLDER: LazyLock<String> = LazyLock::new(|| {
    let mut hash = Sha256::new();
    for (_, _, content) in ASSETS {
        hash.update(content);
    }
    format!("/assets/{}", hex(&hash.finalize()[..6]))
});

/// Its name changes with what it holds, so a browser may keep that for ever.
pub(super) fn folder() -> &'static str {
    &FOLDER
}

pub(super) async fn asset(Path((_, name)): Path<(String, String)>) -> Result<impl IntoResponse> {
    let Some((_, media_type, content)) = ASSETS.into_iter().find(|asset| asset.0 == name) else {
        return Err(Failure::not_found("there is no such file"));
    };
    let kept = "public, max-age=31536000, immutable";
    Ok(([(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, kept)], content))
}
