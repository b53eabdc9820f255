//! The MCP face of a store: its tools, and its transcripts as resources.

mod arguments;
mod handler;
mod order;
mod reach;
mod reply_room;
mod resources;
mod schema;
mod tool;
mod tool_set;
mod tools;

pub(crate) use handler::{Handler, OrderedCalls};
pub(crate) use order::PlaceInLine;
pub(crate) use reply_room::{ReplyRoom, RoomClaim};
pub(crate) use tool_set::ToolSet;

pub(crate) use reach::{FOLDER_HEADER, FOLDER_VARIABLE, Reach};
