//! What ties a struct of arguments to its tool.

use serde::Serialize;

/// The arguments of one of the server's tools.
pub trait ToolArguments: Serialize {
    /// The tool's name, as `tools/call` takes it.
    const TOOL: &'static str;
}
