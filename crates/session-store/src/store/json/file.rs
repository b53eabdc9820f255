//! One transcript file, held under its lock.

use super::scan::{Scan, scan};
use crate::error::{At, Error, Result};
use chatbot_env::files;
use jiff::Timestamp;
use session_core::{Message, SessionId, limits::MIB};
use std::{
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
};
use tempfile::TempPath;

pub(super) const EXTENSIONS: [&str; 2] = ["json", "JSON"];
const FILE_BYTES: u64 = 4 << 30;
const SCAN_WINDOW_BYTES: usize = 8 * MIB;
const WOULD_BE_TOO_LARGE: &str =
    "the session would pass the limit of 4 GiB; start a new one. Nothing was added.";

pub(super) struct LockedFile {
    pub path: PathBuf,
    /// As it was when we locked it, or last wrote to it.
    pub stat: Metadata,
    pub is_writable: bool,
    file: File,
}

impl LockedFile {
    /// Waits until no other process or thread holds it.
    pub fn open(folder: &Path, id: SessionId) -> Result<Self> {
        let lower = id.to_string();
        let upper = lower.to_uppercase();
        for extension in EXTENSIONS {
            for stem in [&lower, &upper] {
                let path = folder.join(format!("{stem}.{extension}"));
                if let Some(file) = files::if_found(Self::lock(&path)).at(&path)? {
                    return Ok(file);
                }
            }
        }
        Err(Error::missing(id))
    }

    pub fn lock(path: &Path) -> io::Result<Self> {
        loop {
            if !path.metadata()?.is_file() {
                return Err(ErrorKind::NotFound.into());
            }
            let (file, is_writable) = match files::options().open(path) {
                Ok(file) => (file, true),
                Err(error) if forbids_writing(&error) => (File::open(path)?, false),
                Err(error) => return Err(error),
            };
            file.lock()?;

            // While we waited, the holder may have replaced or deleted the file.
            let stat = file.metadata()?;
            if version(&stat) == version(&path.metadata()?) {
                return Ok(Self { path: path.to_owned(), stat, is_writable, file });
            }
        }
    }

    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let length = range.end.saturating_sub(range.start) as usize;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length).map_err(io::Error::from).at(&self.path)?;
        bytes.resize(length, 0);

        let mut file = &self.file;
        file.seek(SeekFrom::Start(range.start)).at(&self.path)?;
        file.read_exact(&mut bytes).at(&self.path)?;
        Ok(bytes)
    }

    pub fn copy(&self, range: Range<u64>, to: &mut impl Write) -> io::Result<()> {
        let length = range.end.saturating_sub(range.start);
        let mut file = &self.file;
        file.seek(SeekFrom::Start(range.start))?;

        let copied = io::copy(&mut file.take(length), to)?;
        if copied != length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }

    /// Hands `found` each message with its place in the file.
    pub fn scan(&self, mut found: impl FnMut(Range<u64>, Message)) -> Result<Scan> {
        if self.stat.len() > FILE_BYTES {
            return Err(self.damaged("it is larger than the limit of 4 GiB".into()));
        }
        let verdict = scan(
            self.stat.len() as usize,
            SCAN_WINDOW_BYTES,
            |range| self.read(widen(range)),
            |range, message| found(widen(range), message),
        )?;
        verdict.map_err(|cause| self.damaged(cause))
    }

    /// Whether the last of `count` messages, or the `[` of an empty array, ends at `offset`.
    pub fn has_only_its_ending_after(&self, offset: u64, count: u64) -> Result<bool> {
        let length = self.stat.len();
        if offset == 0 || offset >= length {
            return Ok(false);
        }
        let tail = self.read(offset - 1..length)?;
        let last = if count == 0 { b'[' } else { b'}' };
        Ok(tail[0] == last && tail[1..].trim_ascii() == b"]")
    }

    /// Moves the file and dates it `at`, unless `path` is taken. Says whether it did.
    pub fn rename(&mut self, path: &Path, at: Timestamp) -> Result<bool> {
        let _ = set_modified(&self.file, at);
        let mut old_name = TempPath::try_from_path(&self.path).at(&self.path)?;
        old_name.disable_cleanup(true);
        match old_name.persist_noclobber(path) {
            Ok(()) => {}
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            Err(failure) => return Err(failure.error).at(path),
        }

        self.path = path.to_owned();
        self.stat = self.file.metadata().at(path)?;
        files::sync_parent(path).at(path)?;
        Ok(true)
    }

    /// Whether a program that takes no lock, such as `cp`, has written since we looked.
    pub fn has_changed(&self) -> Result<bool> {
        let now = self.file.metadata().at(&self.path)?;
        Ok(version(&now) != version(&self.stat))
    }

    /// Durably replaces everything from `offset` on, and dates the file `at`. If that fails, what
    /// was there is put back.
    pub fn replace_from(&mut self, offset: u64, bytes: &[u8], at: Timestamp) -> Result<()> {
        if !self.is_writable {
            return Err(ErrorKind::PermissionDenied.into()).at(&self.path);
        }
        if offset + bytes.len() as u64 > FILE_BYTES {
            return Err(Error::Invalid(WOULD_BE_TOO_LARGE.into()));
        }

        let old = self.read(offset..self.stat.len())?;
        if let Err(error) = self.write_from(offset, bytes, at) {
            // If this fails too, the next reader finds a torn write and repairs it.
            let _ = self.write_from(offset, &old, modified(&self.stat));
            return Err(error).at(&self.path);
        }
        self.stat = self.file.metadata().at(&self.path)?;
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().at(&self.path)
    }

    fn write_from(&mut self, offset: u64, bytes: &[u8], at: Timestamp) -> io::Result<()> {
        // Cutting first means that a crash leaves a start of what we meant, never a mixture.
        let end = offset + bytes.len() as u64;
        if end <= self.stat.len() {
            self.file.set_len(end)?;
        }
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)?;

        // The kernel's own stamp is too coarse to order sessions. Only an owner may set this.
        let _ = set_modified(&self.file, at);
        self.file.sync_data()
    }

    fn damaged(&self, cause: String) -> Error {
        Error::Damaged { path: self.path.clone(), cause }
    }
}

fn forbids_writing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

fn widen(range: Range<usize>) -> Range<u64> {
    range.start as u64..range.end as u64
}

/// Makes an empty transcript that is dated `at`, unless the file is there. Says whether it did.
pub(super) fn create_empty(path: &Path, at: Timestamp) -> Result<bool> {
    let mut file = match files::options().create_new(true).open(path) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        Err(error) => return Err(error).at(path),
    };

    if let Err(error) = fill_empty(&mut file, path, at) {
        let _ = fs::remove_file(path);
        return Err(error).at(path);
    }
    Ok(true)
}

/// Nothing of a draft has to be durable before it is published.
pub(super) fn create_draft(path: &Path) -> Result<()> {
    files::create_dir(path.parent().unwrap_or(path)).at(path)?;
    let mut file = files::options().create_new(true).open(path).at(path)?;
    file.write_all(b"[]").at(path)
}

fn fill_empty(file: &mut File, path: &Path, at: Timestamp) -> io::Result<()> {
    file.lock()?;
    // Another process may have found the empty file first, and closed it for us.
    if file.metadata()?.len() == 0 {
        file.write_all(b"[]")?;
        set_modified(file, at)?;
    }
    // An empty file is an empty session too, so only the name needs to be durable.
    files::sync_parent(path)
}

/// A file's last `bytes`, with no lock.
pub(super) fn read_end(path: &Path, bytes: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    if length > bytes {
        file.seek(SeekFrom::Start(length - bytes))?;
    }
    let mut end = vec![0; length.min(bytes) as usize];
    file.read_exact(&mut end)?;
    Ok(end)
}

/// Not every file system knows.
pub(super) fn born(stat: &Metadata) -> Option<Timestamp> {
    stat.created().ok()?.try_into().ok()
}

pub(super) fn modified(stat: &Metadata) -> Timestamp {
    let Ok(time) = stat.modified() else {
        return Timestamp::default();
    };
    time.try_into().unwrap_or_default()
}

pub(super) fn set_modified(file: &File, time: Timestamp) -> io::Result<()> {
    file.set_modified(time.try_into().map_err(io::Error::other)?)
}

/// What tells a file or a folder from every copy of it.
pub(super) fn identity(stat: &Metadata) -> String {
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(stat);
    #[cfg(not(unix))]
    let inode = 0;
    format!("{inode} {:?}", born(stat))
}

/// A number that changes when the file is written or replaced. Catalogs and indexes store it.
pub(super) fn version(stat: &Metadata) -> i64 {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        [stat.ino() as i64, stat.ctime(), stat.ctime_nsec()]
    };
    #[cfg(not(unix))]
    let identity: [i64; 0] = [];
    let content = [stat.len() as i64, modified(stat).as_nanosecond() as i64];

    let mut mixed: i64 = 0;
    for part in identity.into_iter().chain(content) {
        mixed = (mixed.rotate_left(23) ^ part).wrapping_mul(0x2545_f491_4f6c_dd1d);
    }
    mixed
}

/// The [`version`] of a file or a folder, or 0 if it is not there.
pub(super) fn version_at(path: &Path) -> i64 {
    path.metadata().map_or(0, |stat| version(&stat))
}
