//! An MCP server that misbehaves on request, on stdio (`test-mcp-server FLAG…`) or over HTTP.

mod fake;
mod http_server;

pub use fake::Fake;
pub use http_server::HttpServer;
