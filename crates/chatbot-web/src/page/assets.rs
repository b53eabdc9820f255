//! The style sheets, the script, the icons and the font, which are built into the program.

use crate::failure::{Failure, Result};
use axum::{extract::Path, http::header, response::IntoResponse};
use session_core::text::hex;
use sha2::{Digest, Sha256};
use std::sync::LazyLock;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const FONT: &str = "font/woff2";

macro_rules! assets {
    ($($media_type:expr => $($name:literal)+,)+) => {
        &[$($(($name, $media_type, include_bytes!(concat!("../../assets/", $name))),)+)+]
    };
}

/// Each with its name and its media type.
const ASSETS: &[(&str, &str, &[u8])] = assets! {
    STYLE => "base.css" "frame.css" "chat.css" "prose.css",
    SCRIPT => "app.js" "clicks.js" "composer.js" "dialogs.js" "dictation.js" "drafts.js" "fragments.js",
    SCRIPT => "live.js" "marking.js" "models.js" "morph.js" "navigation.js" "page.js" "search.js",
    SCRIPT => "sidebar.js" "speech.js" "uploads.js",
    FONT => "stix-two-math.woff2",
    "text/plain; charset=utf-8" => "stix-two-math-licence.txt",
    "image/svg+xml" => "icon.svg",
    "image/png" => "icon-192.png" "icon-512.png",
    "application/manifest+json" => "app.webmanifest",
};

static FOLDER: LazyLock<String> = LazyLock::new(|| {
    let mut hash = Sha256::new();
    // Reading the font would keep it in memory, where most chats never need it.
    for (_, _, content) in ASSETS.iter().filter(|(_, media_type, _)| *media_type != FONT) {
        hash.update(content);
    }
    format!("/assets/{}", hex(&hash.finalize()[..6]))
});

/// Its name changes with what it holds, so a browser may keep that for ever.
pub(super) fn folder() -> &'static str {
    &FOLDER
}

pub(super) async fn asset(Path((_, name)): Path<(String, String)>) -> Result<impl IntoResponse> {
    let Some(&(_, media_type, content)) = ASSETS.iter().find(|asset| asset.0 == name) else {
        return Err(Failure::not_found("there is no such file"));
    };
    let kept = "public, max-age=31536000, immutable";
    Ok(([(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, kept)], content))
}
