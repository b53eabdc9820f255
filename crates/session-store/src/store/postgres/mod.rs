//! `postgres://…`. Nothing is held here that another replica lacks.

mod appender;
mod database;

pub(crate) use database::Postgres;
