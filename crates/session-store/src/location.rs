//! Where a store is, and how it is opened. This is the only file that knows every kind of store.

use crate::{
    backend::Backend,
    db::{
        derived::at_path,
        per_user,
        postgres::{ConnectionOptions, Pool},
        sqlite,
    },
    error::{At, Error, Result},
    index::{FtsIndexes, PostgresIndexes},
    store::{JsonStore, Postgres, SqlStore, Sqlite, json_cache_folder},
};
use session_core::wire::UNSAVED_STORE;
use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

const FORMS: &str = "a store is a folder, sqlite:PATH or postgres://USER@HOST/DATABASE";

/// Where a store is: a folder of JSON files, a SQLite file or a PostgreSQL database.
#[derive(Clone, PartialEq)]
pub struct Location(Kind);

#[derive(Clone, PartialEq)]
enum Kind {
    Folder(PathBuf),
    Sqlite(PathBuf),
    Postgres(ConnectionOptions),
    Memory,
}

impl Location {
    /// A folder of JSON files, which need not exist yet.
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self(Kind::Folder(path.into()))
    }

    /// Reads a folder's path, `sqlite:PATH` or `postgres://USER@HOST/DATABASE`.
    ///
    /// `variable` looks up libpq's variables, such as `PGPASSWORD`, for what a URL leaves out.
    pub fn parse(text: &str, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let (scheme, rest) = text.split_once(':').unwrap_or_default();
        let scheme = scheme.to_lowercase();
        let is_url = rest.starts_with("//");
        let is_postgres = matches!(scheme.as_str(), "postgres" | "postgresql");
        let is_sqlite = scheme == "sqlite";

        if text == UNSAVED_STORE {
            return Ok(Self(Kind::Memory));
        }
        if is_postgres && is_url {
            return Ok(Self(Kind::Postgres(ConnectionOptions::parse(text, variable)?)));
        }
        if is_sqlite && !matches!(rest, "" | ":memory:") {
            let path = rest.strip_prefix("//").unwrap_or(rest);
            return Ok(Self(Kind::Sqlite(absolute_path(path)?)));
        }
        // Taken for a folder, a mistyped URL would put its password in a path.
        if text.is_empty() || is_url || is_postgres || is_sqlite {
            return Err(Error::Invalid(FORMS.into()));
        }
        Ok(Self::folder(absolute_path(text)?))
    }

    /// Whether it holds a password, which its [`Display`](fmt::Display) form leaves out.
    pub fn has_password(&self) -> bool {
        matches!(&self.0, Kind::Postgres(options) if options.get("password").is_some())
    }

    /// Whether the store's driver runs an async runtime of its own. Calls on such a store panic on
    /// a thread that is driving another, where those on the others only block it.
    pub fn has_own_runtime(&self) -> bool {
        matches!(self.0, Kind::Postgres(_))
    }

    pub(crate) fn open(&self) -> Result<Backend> {
        match &self.0 {
            Kind::Folder(root) => open_folder(root),
            Kind::Sqlite(path) => open_sqlite(path),
            Kind::Postgres(options) => open_postgres(options),
            Kind::Memory => open_in_memory(),
        }
    }
}

/// Text that [`Location::parse`] reads back. It holds no password, and a location that was parsed
/// means the same from any working folder.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Folder(path) => write!(f, "{}", path.display()),
            Kind::Sqlite(path) => write!(f, "sqlite:{}", path.display()),
            Kind::Postgres(options) => f.write_str(&options.public_url()),
            Kind::Memory => f.write_str(UNSAVED_STORE),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Location({self})")
    }
}

fn absolute_path(text: &str) -> Result<PathBuf> {
    std::path::absolute(chatbot_env::expand_tilde(text)).at(text.as_ref())
}

/// Each user's index lies among that user's caches.
fn open_folder(root: &Path) -> Result<Backend> {
    let store = JsonStore::open(root)?;
    let root = root.to_owned();
    let indexes = FtsIndexes::new(move |user| {
        let caches = json_cache_folder(&root, user);
        Box::new(move || caches.database("search"))
    });
    Ok(Backend::of_folder(store, indexes))
}

/// The indexes lie beside the database, in `PATH.index/`.
fn open_sqlite(path: &Path) -> Result<Backend> {
    let store = SqlStore::new(Sqlite::open(path)?);
    let folder = path.with_added_extension("index");
    let indexes =
        FtsIndexes::new(move |user| at_path(folder.join(per_user::file_name(user) + ".db")));
    Ok(Backend::of_database(store, indexes))
}

fn open_in_memory() -> Result<Backend> {
    let store = SqlStore::new(Sqlite::open(&sqlite::new_in_memory())?);
    Ok(Backend::of_database(store, FtsIndexes::new(|_| at_path(sqlite::new_in_memory()))))
}

/// The index is in the database too, so that all replicas share it.
fn open_postgres(options: &ConnectionOptions) -> Result<Backend> {
    let pool = Arc::new(Pool::open(options)?);
    let store = SqlStore::new(Postgres::new(pool.clone()));
    Ok(Backend::of_database(store, PostgresIndexes::new(pool)))
}
