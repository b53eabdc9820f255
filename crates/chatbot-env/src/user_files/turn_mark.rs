//! An empty file that tells other programs on this machine that a chat's reply is on its way. Its
//! makers hold its lock, so one that can be locked was left by a killed process.

use crate::files;
use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

/// The file goes when this is dropped.
#[derive(Debug)]
pub struct TurnMark {
    path: PathBuf,
    _locked: File,
}

impl TurnMark {
    pub(super) fn new(path: PathBuf) -> io::Result<Self> {
        files::create_dir(path.parent().unwrap_or(&path))?;
        let file = files::options().read(true).create(true).open(&path)?;
        file.lock_shared()?;
        Ok(Self { path, _locked: file })
    }

    pub(super) fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| file.try_lock().is_err())
    }
}

impl Drop for TurnMark {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
