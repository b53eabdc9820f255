//! OAuth for remote servers. rmcp does the protocol; here are the token files and the page that
//! the browser comes back to.

mod callback;
mod login;
mod token_file;

pub(crate) use login::{login, stored_login};
