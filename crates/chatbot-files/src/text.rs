//! Bytes as text, in whatever encoding they were saved.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use session_core::limits::MIB;

/// With the rest of a message, this much still fits in one.
pub(crate) const TEXT_BYTES: usize = 4 * MIB;
const BINARY: &str = "it is a binary file of a kind that cannot be read; \
    attach text, a PDF, a .docx, HTML, a spreadsheet, or a PNG, JPEG, GIF or WebP image";

/// The text of a file or a pipe, without its BOM.
pub fn decode_text(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Input may be cut in mid-character, so it is not said to end here.
    detector.feed(bytes, false);
    let (text, _, _) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    text.into_owned()
}

pub(crate) fn plain_text(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > TEXT_BYTES {
        return Err(format!(
            "it is larger than the limit of {TEXT_BYTES} bytes; attach a part of it"
        ));
    }
    let text = decode_text(bytes);
    let is_control = |byte: u8| byte < b' ' && !b"\t\n\x0c\r\x1b".contains(&byte);
    if text.contains('\0')
        || text.bytes().filter(|byte| is_control(*byte)).count() > text.len() / 20
    {
        return Err(BINARY.to_owned());
    }
    Ok(text.replace("\r\n", "\n"))
}

/// For the text that a document gives.
pub(crate) fn check_length(text: &str) -> Result<(), String> {
    if text.len() > TEXT_BYTES {
        return Err(format!("its text is larger than the limit of {TEXT_BYTES} bytes; split it"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_excel_and_notepad_save_is_read() {
        assert_eq!(decode_text(b"Caf\xe9;12 \x80\r\n"), "Café;12 €\r\n");
        let japanese = "商品名,価格\nりんご,120円\n";
        assert_eq!(decode_text(&encoding_rs::SHIFT_JIS.encode(japanese).0), japanese);
        assert_eq!(decode_text(b"\xff\xfe\xe9\0!\0"), "é!");
        assert_eq!(decode_text("\u{feff}é!".as_bytes()), "é!");
    }
}
