//! Bytes as text, in whatever encoding they were saved.

use crate::content::Content;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use session_core::{Attachment, limits::MIB};

/// With the rest of a message, this much still fits in one.
pub(crate) const TEXT_BYTES: usize = 4 * MIB;
pub(crate) const BINARY: &str = "it is a binary file of a kind that cannot be read; attach text, \
    a PDF, a document, slides, a spreadsheet, a book, an email, or a PNG, JPEG, GIF or WebP image";
/// With no country, the detector takes a lone £ for a Polish letter.
const USUAL_COUNTRY: &str = "uk";

/// The text of a file or a pipe, without its BOM.
pub struct DecodedText {
    pub text: String,
    /// Names the encoding, if that was a guess.
    pub warning: Option<String>,
}

pub fn decode_text(bytes: &[u8]) -> DecodedText {
    decode_as_in(&country(), bytes)
}

/// The user's, as in a top-level domain.
fn country() -> String {
    let locale = sys_locale::get_locale().unwrap_or_default().to_ascii_lowercase();
    let is_country =
        |part: &&str| part.len() == 2 && part.bytes().all(|any| any.is_ascii_lowercase());
    locale.split('-').skip(1).find(is_country).unwrap_or(USUAL_COUNTRY).to_owned()
}

fn decode_as_in(country: &str, bytes: &[u8]) -> DecodedText {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Input may be cut in mid-character, so it is not said to end here.
    detector.feed(bytes, false);
    let guess = detector.guess(Some(country.as_bytes()), Utf8Detection::Allow);
    let (text, encoding, _) = guess.decode(bytes);

    let is_guess = encoding != UTF_8 && Encoding::for_bom(bytes).is_none();
    let warning = is_guess.then(|| {
        let name = encoding.name();
        format!("it is not UTF-8, and was read as {name}; if letters look wrong, save it as UTF-8")
    });
    DecodedText { text: text.into_owned(), warning }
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
    fn what_excel_and_notepad_save_is_read_wherever_the_user_lives() {
        let pounds =
            format!("Date,Description,Amount\r\n{}", "01/03/2026,Rent,£3.50\r\n".repeat(28));
        for (encoding, text) in [
            (encoding_rs::WINDOWS_1252, "Café;12 €\r\n"),
            (encoding_rs::WINDOWS_1252, &pounds),
            (encoding_rs::WINDOWS_1250, "Imię;Miasto\nMałgorzata;Łódź\nPaweł;Świętochłowice\n"),
            (encoding_rs::WINDOWS_1251, "Товар;Цена\nЯблоки;120\n"),
            (encoding_rs::SHIFT_JIS, "商品名,価格\nりんご,120円\n"),
            (encoding_rs::GBK, "商品名称,价格\n苹果,十二元\n"),
        ] {
            for country in [USUAL_COUNTRY, "us", "gb", "de"] {
                let decoded = decode_as_in(country, &encoding.encode(text).0);
                assert_eq!(decoded.text, text, "{country}");
                assert!(decoded.warning.unwrap().contains(encoding.name()));
            }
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
