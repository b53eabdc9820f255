//! `serve`: the API, who gets in, and the page in a real browser.

mod access;
mod api;
mod api_at_random;
mod chatting;
mod clicks;
mod erasing;
mod finding;
mod first_run;
mod keyboard;
mod keys;
mod limits;
mod memory;
mod phone;
mod projects;
mod recognition;
pub mod served;
mod sessions;
mod settings;
mod sources;
mod tab;
mod team;
mod titles;
mod tools;
mod two_tabs;
mod typed_text;
mod versions;
