//! The real server, driven over MCP and by its command line.

mod contract;
mod databases;
mod fairness;
mod hosted;
mod hosts;
mod http;
mod isolation;
mod json_store;
mod limits;
mod meaning;
mod official;
mod released;
mod site;
mod support;
mod tool_sets;
mod transfer;
