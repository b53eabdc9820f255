//! The value of `--store`, and the store that it names. To add a store, add a variant here.

use super::{
    Store,
    json::JsonStore,
    postgres::{self, Postgres},
    sql::SqlStore,
    sqlite::Sqlite,
};
use crate::error::{At, Error, Result};
use chatbot_env::{Settings, expand_tilde};
use std::{
    path::{PathBuf, absolute},
    sync::Arc,
};

#[derive(Clone, PartialEq)]
pub enum Location {
    Folder(PathBuf),
    Sqlite(PathBuf),
    Postgres(postgres::Options),
}

impl Location {
    pub fn parse(text: &str, settings: &Settings) -> Result<Self> {
        let path = |text: &str| absolute(expand_tilde(text)).at(text.as_ref());
        let (scheme, rest) = text.split_once(':').unwrap_or_default();
        match scheme.to_lowercase().as_str() {
            "postgres" | "postgresql" if rest.starts_with("//") => {
                Ok(Self::Postgres(postgres::Options::parse(text, &|name| settings.get(name))?))
            }
            "sqlite" if !matches!(rest, "" | ":memory:") => {
                Ok(Self::Sqlite(path(rest.strip_prefix("//").unwrap_or(rest))?))
            }
            // Taken for a folder, a mistyped URL would put its password in a path.
            scheme
                if text.is_empty()
                    || rest.starts_with("//")
                    || ["sqlite", "postgres", "postgresql"].contains(&scheme) =>
            {
                Err(Error::Invalid(
                    "a store is a folder, sqlite:PATH or postgres://USER@HOST/DATABASE".into(),
                ))
            }
            _ => Ok(Self::Folder(path(text)?)),
        }
    }

    pub fn open(&self) -> Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Folder(path) => Arc::new(JsonStore::open(path)?),
            Self::Sqlite(path) => Arc::new(SqlStore(Sqlite::open(path)?)),
            Self::Postgres(options) => Arc::new(SqlStore(Postgres::open(options)?)),
        })
    }

    /// A value of `--store` that means the same from any working folder. It holds no password.
    pub fn argument(&self) -> String {
        match self {
            Self::Folder(path) => path.display().to_string(),
            Self::Sqlite(path) => format!("sqlite:{}", path.display()),
            Self::Postgres(options) => options.public_url(),
        }
    }

    pub fn has_password(&self) -> bool {
        matches!(self, Self::Postgres(options) if options.get("password").is_some())
    }
}
