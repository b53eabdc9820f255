//! What a file is. Its content says, since names lie. Only HTML has no sure sign.

use memchr::memmem;
use serde::{Deserialize, Serialize};

const ZIP: &[u8] = b"PK\x03\x04";
/// The container of Office's older formats, and of any of its files that has a password.
const COMPOUND: &[u8] = b"\xd0\xcf\x11\xe0";
const WORKBOOK_SIGNS: [&str; 2] = ["xl/workbook.", "opendocument.spreadsheet"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Text,
    Image,
    Pdf,
    Word,
    Html,
    Workbook,
    OlderOffice,
}

impl Kind {
    pub fn of(name: &str, bytes: &[u8]) -> Self {
        let is_zip_with =
            |sign: &str| bytes.starts_with(ZIP) && memmem::find(bytes, sign.as_bytes()).is_some();
        let extension = name.rsplit_once('.').unwrap_or_default().1.to_lowercase();
        let start = &bytes[..bytes.len().min(1_024)];

        if image_type(bytes).is_some() {
            Self::Image
        } else if bytes.starts_with(b"%PDF-")
            || (extension == "pdf" && memmem::find(start, b"%PDF-").is_some())
        {
            Self::Pdf
        } else if is_zip_with("word/document") {
            Self::Word
        } else if WORKBOOK_SIGNS.into_iter().any(is_zip_with) {
            Self::Workbook
        } else if bytes.starts_with(COMPOUND) {
            Self::OlderOffice
        } else if matches!(extension.as_str(), "html" | "htm" | "xhtml") {
            Self::Html
        } else {
            Self::Text
        }
    }
}

/// Of the kinds that providers take.
pub(crate) fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
