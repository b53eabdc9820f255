//! The flags of a server. All but the first are for HTTP alone.

use crate::mcp::ToolSet;

#[derive(Default, clap::Args)]
pub(crate) struct Options {
    /// Which tools a host is offered
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub tools: ToolSet,
    /// Serve streamable HTTP at this address, such as 127.0.0.1:8080, in place of stdio
    #[arg(long, value_name = "ADDR")]
    pub http: Option<String>,
    /// Serve --user's sessions without a token; on a loopback address only
    #[arg(long, requires = "http")]
    pub no_auth: bool,
    /// A name by which clients reach this server, such as chat.example.com
    #[arg(long, value_name = "NAME", requires = "http", value_delimiter = ',')]
    pub allow_host: Vec<String>,
    /// A web page's origin that may call this server, such as https://app.example.com
    #[arg(long, value_name = "ORIGIN", requires = "http", value_delimiter = ',')]
    pub allow_origin: Vec<String>,
    /// Refuse web pages on localhost even with a token, unless --allow-origin names them
    #[arg(long, requires = "http")]
    pub refuse_local_pages: bool,
    /// Past this many connections, answer 503
    #[arg(long, value_name = "N", default_value_t = chatbot_http::MOST_CONNECTIONS)]
    pub max_connections: usize,
    /// Past this rate for one user, with bursts of twice as many, answer 429
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub max_requests_per_second: u32,
}
