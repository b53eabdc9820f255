//! `session-store` and `session-recall` together, because most of what a store does must reach its
//! index too. They run on the JSON and SQLite stores. PostgreSQL runs the same SQL, and
//! chatbot-server's contract suite covers it.

mod appending;
mod browsing;
mod caches;
mod deleting;
mod drafts;
mod fixture;
mod following;
mod forgetting;
mod jobs;
mod json_files;
mod machines;
mod memories;
mod noticing;
mod opening;
mod quotas;
mod reading;
mod recalling;
mod record;
mod rosters;
mod searching;
mod sqlite_file;
mod unfinished;
