//! An address as a QR code, for a terminal or a page.

use qrcodegen::QrCodeEcc;

/// Scanners need this much white around it.
const MARGIN: i32 = 3;

/// The code of one address.
pub struct QrCode(qrcodegen::QrCode);

impl QrCode {
    /// `None` if the text is too long for one.
    pub fn of(text: &str) -> Option<Self> {
        qrcodegen::QrCode::encode_text(text, QrCodeEcc::Low).ok().map(Self)
    }

    /// Lines of block characters, to be shown in black on white.
    pub fn lines(&self) -> Vec<String> {
        let places = || -MARGIN..self.0.size() + MARGIN;
        let block = |x, y| match (self.0.get_module(x, y), self.0.get_module(x, y + 1)) {
            (true, true) => '█',
            (true, false) => '▀',
            (false, true) => '▄',
            (false, false) => ' ',
        };
        places().step_by(2).map(|y| places().map(|x| block(x, y)).collect()).collect()
    }

    /// With its margins.
    pub(crate) fn width(&self) -> i32 {
        self.0.size() + 2 * MARGIN
    }

    /// The dark squares as an SVG path.
    pub(crate) fn path(&self) -> String {
        let places = (0..self.0.size()).flat_map(|y| (0..self.0.size()).map(move |x| (x, y)));
        let dark = places.filter(|(x, y)| self.0.get_module(*x, *y));
        dark.map(|(x, y)| format!("M{} {}h1v1h-1z", x + MARGIN, y + MARGIN)).collect()
    }
}
