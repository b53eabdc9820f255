//! The manager against servers that misbehave.

mod login;
mod questions;
mod remote;
mod stdio;
mod support;
