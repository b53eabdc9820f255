//! Connections to PostgreSQL.

mod options;
mod pool;
mod tls;

pub(crate) use {
    options::ConnectionOptions,
    pool::{Connection, Params, Pool},
};
