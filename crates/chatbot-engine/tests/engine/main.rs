//! The engine as a library, on the real transcript server. Only the model provider is scripted.

mod fixture;
mod many_chats;
mod operations;
mod other_writers;
