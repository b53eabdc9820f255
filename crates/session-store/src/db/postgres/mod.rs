//! Connections to PostgreSQL.

mod certificate;
mod connect;
mod options;
mod param;
mod pool;
mod tls;

pub(crate) use {
    options::ConnectionOptions,
    param::{Param, Params},
    pool::{Connection, Pool},
};
