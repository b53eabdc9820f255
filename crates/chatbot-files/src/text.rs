//! Bytes as text, in whatever encoding they were saved.

use crate::content::Content;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use session_core::{Attachment, limits::MIB};
use std::borrow::Cow;

/// With the rest of a message, this much still fits in one.
pub(crate) const TEXT_BYTES: usize = 4 * MIB;
const BINARY: &str = "it is a binary file of a kind that cannot be read; attach text, \
    a PDF, a document, slides, a spreadsheet, a book, an email, a recording, or a PNG, JPEG, GIF or WebP image";
const WESTERN_DOMAIN: &[u8] = b"uk";

/// The text of a file or a pipe, without its BOM.
pub struct DecodedText {
    pub text: String,
    /// Names the encoding, if that was a guess.
    pub warning: Option<String>,
}

pub fn decode_text(bytes: &[u8]) -> DecodedText {
    let (text, encoding, _) = guess_encoding(bytes).decode(bytes);
    let is_guess = encoding != UTF_8 && Encoding::for_bom(bytes).is_none();
    let warning = is_guess.then(|| {
        let name = encoding.name();
        format!("it is not UTF-8, and was read as {name}; if letters look wrong, save it as UTF-8")
    });
    DecodedText { text: text.into_owned(), warning }
}

/// The encoding that a page's head or a `Content-Type` names. One that says UTF-8 needs no help, or was
/// saved anew by some editor.
pub(crate) fn declared_encoding(lower_case: &str) -> Option<&'static Encoding> {
    let label = lower_case.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    let label = label.split(['"', '\'', ' ', ';', '/', '>']).next()?;
    Encoding::for_label(label.as_bytes()).filter(|declared| declared.output_encoding() != UTF_8)
}

/// Text whose `Content-Type` names its encoding. Servers also say Latin-1 of text that is UTF-8.
pub(crate) fn in_utf8<'a>(bytes: &'a [u8], content_type: &str) -> Cow<'a, [u8]> {
    let declared = declared_encoding(content_type).filter(|_| content_type.starts_with("text/"));
    match declared.filter(|_| str::from_utf8(bytes).is_err()) {
        Some(encoding) => encoding.decode(bytes).0.into_owned().into_bytes().into(),
        None => bytes.into(),
    }
}

/// With no hint, the detector takes a lone £ for a Polish letter. With a Western one, it takes no text for
/// Polish. So the hint counts where it changes no letter within a word.
fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Input may be cut in mid-character, so it is not said to end here.
    detector.feed(bytes, false);
    let [unhinted, western] =
        [None, Some(WESTERN_DOMAIN)].map(|hint| detector.guess(hint, Utf8Detection::Allow));

    let within_words =
        bytes.windows(2).filter(|pair| pair[0].is_ascii_alphabetic() || !pair[0].is_ascii());
    let letters = || Vec::from_iter(within_words.clone().map(|pair| pair[1]));
    if unhinted == western || unhinted.decode(&letters()).0 == western.decode(&letters()).0 {
        western
    } else {
        unhinted
    }
}

pub(crate) fn read(bytes: &[u8]) -> Result<Content, String> {
    if bytes.len() > TEXT_BYTES {
        return Err(format!(
            "it is larger than the limit of {TEXT_BYTES} bytes; attach a part of it"
        ));
    }
    let DecodedText { text, warning } = decode_text(bytes);
    let is_control = |byte: u8| byte < b' ' && !b"\t\n\x0c\r\x1b".contains(&byte);
    if text.contains('\0')
        || text.bytes().filter(|byte| is_control(*byte)).count() > text.len() / 20
    {
        return Err(BINARY.to_owned());
    }
    let attachment = Attachment::from_text("", text.replace("\r\n", "\n"));
    Ok(Content { attachment, warnings: Vec::from_iter(warning) })
}

/// For the text that a document gives.
pub(crate) fn check_length(bytes: usize) -> Result<(), String> {
    if bytes > TEXT_BYTES {
        return Err(format!("its text is larger than the limit of {TEXT_BYTES} bytes; split it"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_excel_and_notepad_save_is_read_and_the_guess_is_named() {
        let pounds =
            format!("Date,Description,Amount\r\n{}", "01/03/2026,Rent,£3.50\r\n".repeat(28));
        for (encoding, text) in [
            (encoding_rs::WINDOWS_1252, "Café;12 €\r\n"),
            (encoding_rs::WINDOWS_1252, &pounds),
            (encoding_rs::WINDOWS_1250, "Imię;Miasto\nMałgorzata;Łódź\nPaweł;Świętochłowice\n"),
            (encoding_rs::WINDOWS_1252, "Café,£3\n"),
            (encoding_rs::WINDOWS_1254, "Pijamalı hasta yağız şoföre çabucak güvendi"),
            (encoding_rs::WINDOWS_1251, "Товар;Цена\nЯблоки;120\n"),
            (encoding_rs::SHIFT_JIS, "商品名,価格\nりんご,120円\n"),
            (encoding_rs::GBK, "商品名称,价格\n苹果,十二元\n"),
        ] {
            let decoded = decode_text(&encoding.encode(text).0);
            assert_eq!(decoded.text, text);
            assert!(decoded.warning.unwrap().contains(encoding.name()));
        }
    }

    #[test]
    fn unicode_is_no_guess() {
        for bytes in [&b"\xff\xfe\xe9\0!\0"[..], "\u{feff}é!".as_bytes(), "é!".as_bytes()] {
            let decoded = decode_text(bytes);
            assert_eq!((decoded.text.as_str(), decoded.warning), ("é!", None));
        }
    }
}
