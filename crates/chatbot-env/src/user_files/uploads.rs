//! A file that was sent to the page, while it is imported. Its process holds a lock beside it, so one
//! whose lock is free was left by a process that died.

use crate::files;
use session_core::SessionId;
use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

const PREFIX: &str = "imports-";
const LOCK: &str = "lock";

/// A new folder for one upload. Dropping it removes the folder.
pub struct UploadFolder {
    path: PathBuf,
    _lock: File,
}

impl UploadFolder {
    /// Makes one in the home.
    pub fn new(home: &Path) -> io::Result<Self> {
        let state = home.join("state");
        files::create_dir(&state)?;
        let path = state.join(format!("{PREFIX}{}", SessionId::random()));
        let lock = files::options().create_new(true).open(path.with_extension(LOCK))?;
        lock.lock()?;
        files::create_dir(&path)?;
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for UploadFolder {
    fn drop(&mut self) {
        let _ = remove(&self.path);
    }
}

fn remove(folder: &Path) -> io::Result<()> {
    files::if_found(fs::remove_dir_all(folder))?;
    files::if_found(fs::remove_file(folder.with_extension(LOCK)))?;
    Ok(())
}

/// Removes the uploads that killed processes left in the home, whoever's they were.
pub fn remove_abandoned_uploads(home: &Path) -> io::Result<()> {
    for path in files::paths_in(&home.join("state"))? {
        let is_upload =
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
        let lock = path.with_extension(LOCK);
        if is_upload
            && path.is_dir()
            && (!lock.exists() || files::take_if_unlocked(&lock)?.is_some())
        {
            remove(&path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use testkit::Home;

    #[test]
    fn only_an_upload_that_nobody_holds_is_removed() {
        let home = Home::default();
        let running = UploadFolder::new(&home.path("")).unwrap();
        let killed = home.write("state/imports-1/export.zip", "words");
        home.write("state/imports-1.lock", "");
        let unlocked = home.write("state/imports-chatbot-8765/a/export.zip", "words");

        remove_abandoned_uploads(&home.path("")).unwrap();
        assert!(running.path().exists() && !killed.exists() && !unlocked.exists());
        drop(running);
        assert_eq!(home.files().len(), 0);
    }
}
