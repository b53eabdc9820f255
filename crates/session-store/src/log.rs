//! Where this library's log lines go.

/// Operators filter the log by the server's name, as in `RUST_LOG=chatbot_server=warn`, and expect
/// what its store has to say to come with it.
pub(crate) const TARGET: &str = "chatbot_server::store";
