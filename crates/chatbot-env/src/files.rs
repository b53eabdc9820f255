//! Files and folders that only their owner can read.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

pub fn create_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options for reading and writing, under which a new file is private.
pub fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

/// Makes the creation, renaming or removal of `path` survive a power cut.
pub fn sync_parent(path: &Path) -> io::Result<()> {
    // Windows cannot open a folder, and commits its entries with the file.
    if !cfg!(unix) {
        return Ok(());
    }
    File::open(parent(path))?.sync_all()
}

/// Writes a whole file durably. A reader or a crash sees the old content or the new.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_with(path, |file| file.write_all(content))
}

/// As [`replace`], with the content written by `fill`.
pub fn replace_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    create_dir(parent(path))?;

    let mut draft = tempfile::NamedTempFile::new_in(parent(path))?;
    // By this, `remove_abandoned` tells a draft that is being written. Not all file systems can.
    let _ = draft.as_file().try_lock();
    fill(draft.as_file_mut())?;
    draft.as_file().sync_all()?;

    draft.persist(path)?;
    sync_parent(path)
}

/// Removes the drafts that [`replace`] left in `folder` when its process was killed.
pub fn remove_abandoned(folder: &Path) -> io::Result<()> {
    for path in paths_in(folder)? {
        if is_draft(&path) && take_if_unlocked(&path)?.is_some() {
            if_found(std::fs::remove_file(path))?;
        }
    }
    Ok(())
}

/// Whether the path has a name that [`replace`] gives to its drafts.
pub fn is_draft(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some(random) = name.strip_prefix(".tmp") else { return false };
    random.len() == 6 && random.bytes().all(|byte| byte.is_ascii_alphanumeric()) && path.is_file()
}

/// Opens and locks a file, unless it is gone or a running process holds it.
pub(crate) fn take_if_unlocked(path: &Path) -> io::Result<Option<File>> {
    let file = if_found(File::open(path))?;
    Ok(file.filter(|file| file.try_lock().is_ok()))
}

/// What is in a folder, which need not exist.
pub fn paths_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let Some(entries) = if_found(std::fs::read_dir(folder))? else { return Ok(Vec::new()) };
    entries.map(|entry| Ok(entry?.path())).collect()
}

/// Reads everything, or fails as soon as there is more than `limit` bytes.
pub fn read_bounded(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let cause = format!("it is larger than the limit of {limit} bytes");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

/// Reads a text file of at most `limit` bytes, in UTF-8 or UTF-16. `None` if there is none.
pub fn read_text(path: &Path, limit: usize) -> io::Result<Option<String>> {
    let Some(file) = if_found(File::open(path))? else { return Ok(None) };
    let bytes = read_bounded(file, limit)?;
    let Some(text) = session_core::text::decode(&bytes) else {
        let cause = "it is not UTF-8; save it as UTF-8";
        return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
    };
    Ok(Some(text.into_owned()))
}

/// Turns "not found" into `None`.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}
