//! `serve`: the API, who gets in, and the page in a real browser.

mod access;
mod api;
mod chatting;
mod first_run;
mod limits;
mod memory;
mod served;
mod sessions;
mod tab;
mod team;
