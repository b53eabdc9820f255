//! MCP on stdin and stdout. Unlike rmcp's own transport, it keeps requests in their order of
//! arrival, answers all of them before it ends, and answers lines that it cannot read.

mod outbox;
mod reader;
mod transport;

pub(crate) use transport::serve;
