//! An image as providers take it: upright, not too large, and with no word of where it was taken.

use crate::content::binary;
use image::{
    DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, codecs::jpeg::JpegEncoder,
};
use session_core::{Attachment, limits::MIB};
use std::io::Cursor;

/// The least that a large provider takes when a request has many images.
const LONGEST_SIDE: u32 = 2_000;
/// In base64, this is under their least limit of 5 MB.
const IMAGE_BYTES: usize = 3 * MIB;
const JPEG_QUALITY: u8 = 85;

pub(crate) fn prepare(bytes: &[u8]) -> Result<Attachment, String> {
    convert(bytes)
        .map_err(|error| format!("it is a damaged or oversized image ({error}); save it anew"))
}

fn convert(bytes: &[u8]) -> ImageResult<Attachment> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let has_metadata = decoder.exif_metadata()?.is_some()
        || decoder.xmp_metadata()?.is_some()
        || decoder.iptc_metadata()?.is_some()
        || memchr::memmem::find(bytes, b"Raw profile type").is_some();
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;

    if picture.width().max(picture.height()) > LONGEST_SIDE {
        picture = picture.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    } else if !has_metadata && bytes.len() <= IMAGE_BYTES {
        return Ok(binary(format.to_mime_type(), bytes));
    }
    picture.apply_orientation(orientation);

    // A screenshot's text stays sharp.
    let mut encoded = Vec::new();
    if format != ImageFormat::Jpeg {
        picture.write_to(Cursor::new(&mut encoded), ImageFormat::Png)?;
        if encoded.len() <= IMAGE_BYTES {
            return Ok(binary("image/png", &encoded));
        }
        encoded.clear();
    }
    JpegEncoder::new_with_quality(&mut encoded, JPEG_QUALITY).encode_image(&picture.into_rgb8())?;
    Ok(binary("image/jpeg", &encoded))
}

#[cfg(test)]
mod tests {
    use super::*;
    use base64::{Engine, prelude::BASE64_STANDARD};
    use image::{ImageEncoder, RgbImage};

    /// One entry, which says to turn the picture by a quarter, and then a place.
    const EXIF: &[u8] = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0Lisbon";

    #[test]
    fn a_photo_is_turned_scaled_and_stripped() {
        let mut photo = Vec::new();
        let mut encoder = JpegEncoder::new(&mut photo);
        encoder.set_exif_metadata(EXIF.to_vec()).unwrap();
        encoder.encode_image(&RgbImage::new(4_000, 40)).unwrap();
        assert!(String::from_utf8_lossy(&photo).contains("Lisbon"));

        let sent = BASE64_STANDARD.decode(prepare(&photo).unwrap().data.unwrap()).unwrap();
        let picture = image::load_from_memory(&sent).unwrap();
        assert_eq!((picture.width(), picture.height()), (20, 2_000));
        assert!(!String::from_utf8_lossy(&sent).contains("Lisbon"));
        assert!(prepare(&photo[..100]).unwrap_err().contains("damaged"));
    }
}
