//! The JSON store's tokens: a file for each, so that adding and revoking need no lock.

use super::entries;
use crate::{
    error::{At, Error, Result},
    store::{Token, per_user::file_name},
};
use chatbot_env::files;
use session_core::UserId;
use std::{io::Write, path::Path};

pub(super) fn all(folder: &Path) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    for path in entries(folder)?
        .iter()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "token"))
    {
        match files::read_text(&path, 4_096).at(&path)?.map(|text| serde_json::from_str(&text)) {
            Some(Ok(token)) => tokens.push(token),
            // One damaged file must not lock everyone out.
            Some(Err(error)) => {
                tracing::warn!(target: crate::log::TARGET, "{}", Error::Damaged { path, cause: error.to_string() })
            }
            None => {}
        }
    }
    Ok(tokens)
}

pub(super) fn add(folder: &Path, token: &Token) -> Result<bool> {
    let path = folder.join(file_name(&token.name) + ".token");
    let write = || {
        files::create_dir(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec(token)?)?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(&path)?;
        files::sync_parent(&path)
    };
    match write() {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(false),
        written => written.at(&path).map(|()| true),
    }
}

pub(super) fn revoke(folder: &Path, name: &UserId) -> Result<bool> {
    let path = folder.join(file_name(name) + ".token");
    Ok(files::if_found(std::fs::remove_file(&path).and_then(|()| files::sync_parent(&path)))
        .at(&path)?
        .is_some())
}
