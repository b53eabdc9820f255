//! One transcript file, held under its lock.

use super::scan::{Scan, scan};
use crate::error::{At, Error, Result};
use chatbot_env::files;
use jiff::Timestamp;
use session_core::{Message, SessionId, limits::MIB};
use std::{
    fs::{File, Metadata},
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
};

const FILE_BYTES: u64 = 4 << 30;
const SCAN_WINDOW: usize = 8 * MIB;

pub(super) struct LockedFile {
    pub path: PathBuf,
    pub stat: Metadata,
    pub writable: bool,
    file: File,
}

impl LockedFile {
    pub fn open(folder: &Path, id: SessionId) -> Result<Self> {
        let (lower, upper) = (id.to_string(), id.to_string().to_uppercase());
        for extension in ["json", "JSON"] {
            for stem in [&lower, &upper] {
                let path = folder.join(format!("{stem}.{extension}"));
                if let Some(file) = files::if_found(Self::lock(&path)).at(&path)? {
                    return Ok(file);
                }
            }
        }
        Err(Error::missing(id))
    }

    fn lock(path: &Path) -> io::Result<Self> {
        loop {
            if !path.metadata()?.is_file() {
                return Err(ErrorKind::NotFound.into());
            }
            let (file, writable) = match files::options().open(path) {
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
                    ) =>
                {
                    (File::open(path)?, false)
                }
                opened => (opened?, true),
            };
            file.lock()?;
            let stat = file.metadata()?;
            // While we waited, the holder may have replaced or deleted the file.
            if version(&stat) == version(&path.metadata()?) {
                return Ok(Self { path: path.to_owned(), stat, writable, file });
            }
        }
    }

    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let (mut bytes, length) = (Vec::new(), range.end.saturating_sub(range.start) as usize);
        bytes.try_reserve_exact(length).map_err(io::Error::from).at(&self.path)?;
        bytes.resize(length, 0);
        (&self.file).seek(SeekFrom::Start(range.start)).at(&self.path)?;
        (&self.file).read_exact(&mut bytes).at(&self.path)?;
        Ok(bytes)
    }

    pub fn copy(&self, range: Range<u64>, to: &mut impl Write) -> io::Result<()> {
        let length = range.end.saturating_sub(range.start);
        (&self.file).seek(SeekFrom::Start(range.start))?;
        let copied = io::copy(&mut (&self.file).take(length), to)?;
        if copied == length { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
    }

    /// Hands `found` each message with its place in the file.
    pub fn scan(&self, mut found: impl FnMut(Range<u64>, Message)) -> Result<Scan> {
        if self.stat.len() > FILE_BYTES {
            return Err(self.damaged("it is larger than the limit of 4 GiB".into()));
        }
        let wide = |range: Range<usize>| range.start as u64..range.end as u64;
        scan(
            self.stat.len() as usize,
            SCAN_WINDOW,
            |range| self.read(wide(range)),
            |at, message| found(wide(at), message),
        )?
        .map_err(|cause| self.damaged(cause))
    }

    /// Whether a program that takes no lock, such as `cp`, has written since we looked.
    pub fn has_changed(&self) -> Result<bool> {
        Ok(version(&self.file.metadata().at(&self.path)?) != version(&self.stat))
    }

    /// Durably replaces everything from `offset` on. If that fails, what was there is put back.
    pub fn replace_from(&mut self, offset: u64, bytes: &[u8], modified: Timestamp) -> Result<()> {
        if !self.writable {
            return Err(ErrorKind::PermissionDenied.into()).at(&self.path);
        }
        if offset + bytes.len() as u64 > FILE_BYTES {
            return Err(Error::Invalid(
                "the session would pass the limit of 4 GiB; start a new one. Nothing was added."
                    .into(),
            ));
        }
        let old = self.read(offset..self.stat.len())?;
        let written = self.write_from(offset, bytes, modified);
        if written.is_err() {
            // If this fails too, the next reader finds a torn write and mends it.
            let _ = self.write_from(offset, &old, self::modified(&self.stat));
        }
        written.at(&self.path)?;
        self.stat = self.file.metadata().at(&self.path)?;
        Ok(())
    }

    fn write_from(&mut self, offset: u64, bytes: &[u8], modified: Timestamp) -> io::Result<()> {
        // Cutting first means that a crash leaves a start of what we meant, never a mixture.
        if offset + bytes.len() as u64 <= self.stat.len() {
            self.file.set_len(offset + bytes.len() as u64)?;
        }
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)?;
        // The kernel's own stamp is too coarse to order sessions. Only an owner may set this.
        let _ = set_modified(&self.file, modified);
        self.file.sync_data()
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().at(&self.path)
    }

    pub fn damaged(&self, cause: String) -> Error {
        Error::Damaged { path: self.path.clone(), cause }
    }
}

pub(super) fn modified(stat: &Metadata) -> Timestamp {
    stat.modified().ok().and_then(|time| time.try_into().ok()).unwrap_or_default()
}

pub(super) fn set_modified(file: &File, time: Timestamp) -> io::Result<()> {
    file.set_modified(time.try_into().map_err(io::Error::other)?)
}

/// A number that changes when the file is written or replaced.
pub(super) fn version(stat: &Metadata) -> i64 {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        [stat.ino() as i64, stat.ctime(), stat.ctime_nsec()]
    };
    #[cfg(not(unix))]
    let identity = [0; 0];
    let parts =
        identity.into_iter().chain([stat.len() as i64, modified(stat).as_nanosecond() as i64]);
    parts.fold(0, |mixed: i64, part| {
        (mixed.rotate_left(23) ^ part).wrapping_mul(0x2545_f491_4f6c_dd1d)
    })
}
