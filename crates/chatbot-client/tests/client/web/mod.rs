//! `serve`: the API, who gets in, and the page in a real browser.

mod access;
mod api;
mod api_at_random;
mod chatting;
mod clicks;
mod erasing;
mod first_run;
mod keys;
mod limits;
mod memory;
mod projects;
mod recognition;
pub mod served;
mod sessions;
mod tab;
mod team;
