//! Reaching the page from one's own phone: a second address on the local network, which speaks only HTTPS.

mod certificate;
mod listening;
mod qr;

pub(crate) use listening::{OpenedListener, Phone};
pub use qr::QrCode;
