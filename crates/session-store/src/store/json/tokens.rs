//! The JSON store's tokens: a file for each, so that adding and revoking need no lock.

use super::folder::entries;
use crate::{
    db::per_user,
    error::{At, Error, Result},
    token::Token,
};
use chatbot_env::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use session_core::UserId;
use std::{
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

const FILE_BYTES: usize = 4_096;

/// What a token's file holds.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "struct Token")]
struct TokenFile {
    name: UserId,
    user: UserId,
    hash: String,
    created_at: Timestamp,
}

pub(super) fn all(folder: &Path) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    for entry in entries(folder)? {
        let path = entry.path();
        if path.extension().is_none_or(|extension| extension != "token") {
            continue;
        }
        let Some(text) = files::read_text(&path, FILE_BYTES).at(&path)? else {
            continue;
        };

        match serde_json::from_str(&text) {
            Ok(TokenFile { name, user, hash, created_at }) => {
                tokens.extend(Token::from_stored(name, user, &hash, created_at));
            }
            // One damaged file must not lock everyone out.
            Err(error) => {
                let damage = Error::Damaged { path, cause: error.to_string() };
                tracing::warn!("{damage}");
            }
        }
    }
    Ok(tokens)
}

/// Says whether the name was free.
pub(super) fn add(folder: &Path, token: &Token) -> Result<bool> {
    let path = path_of(folder, &token.name);
    let Token { name, user, created_at, .. } = token.clone();
    let content = TokenFile { name, user, hash: token.stored_hash(), created_at };

    match write_new(folder, &path, &content) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error).at(&path),
    }
}

/// Says whether there was one.
pub(super) fn revoke(folder: &Path, name: &UserId) -> Result<bool> {
    let path = path_of(folder, name);
    if files::if_found(std::fs::remove_file(&path)).at(&path)?.is_none() {
        return Ok(false);
    }
    files::sync_parent(&path).at(&path)?;
    Ok(true)
}

fn path_of(folder: &Path, name: &UserId) -> PathBuf {
    folder.join(per_user::file_name(name) + ".token")
}

fn write_new(folder: &Path, path: &Path, content: &TokenFile) -> io::Result<()> {
    files::create_dir(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec(content)?)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    files::sync_parent(path)
}
