//! What a file is. Its content says, since names lie. Only formats that are text have no sure sign.

use memchr::memmem;
use serde::{Deserialize, Serialize};

pub(crate) const ZIP: &[u8] = b"PK\x03\x04";
/// The container of Office's older formats, and of any of its files that has a password.
const COMPOUND: &[u8] = b"\xd0\xcf\x11\xe0";
const RTF: &[u8] = b"{\\rtf";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Text,
    Image,
    Pdf,
    /// A document, slides, a workbook or a book. The library tells which.
    Office,
    Html,
    Mail,
    Notebook,
}

impl Kind {
    pub fn of(name: &str, bytes: &[u8]) -> Self {
        if image_type(bytes).is_some() {
            return Self::Image;
        }
        if bytes.starts_with(b"%PDF-") {
            return Self::Pdf;
        }
        if [ZIP, COMPOUND, RTF].iter().any(|sign| bytes.starts_with(sign)) {
            return Self::Office;
        }

        let start = bytes[..bytes.len().min(1_024)].to_ascii_lowercase();
        let has = |sign: &str| memmem::find(&start, sign.as_bytes()).is_some();
        match name.rsplit_once('.').unwrap_or_default().1.to_lowercase().as_str() {
            "pdf" if has("%pdf-") || has("\0") => Self::Pdf,
            "html" | "htm" | "xhtml" => Self::Html,
            "eml" | "mbox" | "mht" | "mhtml" => Self::Mail,
            "ipynb" => Self::Notebook,
            // Banks and wikis export pages under Office's endings.
            "xls" | "doc" if has("mime-version:") => Self::Mail,
            "xls" | "doc" if has("<html") || has("<table") => Self::Html,
            _ => Self::Text,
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
