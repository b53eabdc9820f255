//! Recordings, of the kinds that providers of transcription take.

use crate::content::{Content, binary};

/// It is the limit of OpenAI and of Groq.
pub const RECORDING_BYTES: usize = 25_000_000;
pub(crate) const BY_ITSELF: &str = "it is a recording, which is attached only by itself, in a chat";
/// Photos come in the same container, under other brands.
const MP4_BRANDS: [&[u8]; 8] =
    [b"M4A ", b"M4B ", b"mp41", b"mp42", b"isom", b"iso5", b"iso6", b"dash"];

/// The usual ending of such a file.
pub(crate) fn format_of(name: &str, bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', ..] => Some("wav"),
        [b'O', b'g', b'g', b'S', 0, ..] => Some("ogg"),
        [b'f', b'L', b'a', b'C', 0 | 0x80, ..] => Some("flac"),
        [0x1a, 0x45, 0xdf, 0xa3, ..] => Some("webm"),
        [b'I', b'D', b'3', 2..=4, ..] => Some("mp3"),
        // A text in UTF-16 begins so too.
        [0xff, 0xe0..=0xff, ..] if name.to_lowercase().ends_with(".mp3") => Some("mp3"),
        [0, _, _, _, b'f', b't', b'y', b'p', brand @ ..] => {
            MP4_BRANDS.iter().any(|known| brand.starts_with(known)).then_some("mp4")
        }
        _ => None,
    }
}

pub(crate) fn read(format: &str, bytes: &[u8]) -> Result<Content, String> {
    if bytes.len() > RECORDING_BYTES {
        return Err(format!(
            "it is larger than the limit of {RECORDING_BYTES} bytes for a recording; split it, or save it as MP3"
        ));
    }
    Ok(binary(&format!("audio/{format}"), bytes).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recording_is_told_from_what_begins_like_one() {
        assert_eq!(format_of("a.MP3", b"\xff\xfb\x90\x64"), Some("mp3"));
        assert_eq!(format_of("a.txt", b"\xff\xfeh\0i\0"), None);
        assert_eq!(format_of("tags.txt", b"ID3 tags are"), None);
        assert_eq!(format_of("memo", b"\0\0\0\x1cftypM4A \0"), Some("mp4"));
        assert_eq!(format_of("photo", b"\0\0\0\x1cftypheic\0"), None);
    }

    #[test]
    fn the_limit_holds_from_both_sides() {
        assert!(read("wav", &vec![0; RECORDING_BYTES]).is_ok());
        assert!(read("wav", &vec![0; RECORDING_BYTES + 1]).is_err());
    }
}
