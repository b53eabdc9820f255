//! Why the server cannot start.

use std::{io, net::SocketAddr, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Listen(SocketAddr, io::Error),
    /// The file of the key cannot be read or written.
    #[error("cannot keep a key in {}: {}; set CHATBOT_SERVE_KEY instead", .0.display(), .1)]
    Key(PathBuf, io::Error),
    /// A phone has no address to reach this machine at.
    #[error("this computer is on no local network; connect it to the same Wi-Fi as the phone")]
    NoNetwork,
    /// The phone's address is taken, or is not this machine's.
    #[error("cannot let a phone in at {0}: {1}")]
    PhoneAddress(SocketAddr, io::Error),
    /// The certificate of that address cannot be made or kept.
    #[error("cannot make a certificate for the phone: {0}")]
    Certificate(String),
    /// The team's server cannot be reached.
    #[error(transparent)]
    Transcripts(#[from] chatbot_engine::Error),
}
