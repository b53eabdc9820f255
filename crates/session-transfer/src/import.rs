//! Finds what a path holds: a file, a zip, a database or a folder of them.

use crate::{Archive, Error, Report, formats, loader::Loader};
use jiff::Timestamp;
use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek},
    path::{Path, PathBuf},
};

const ZIP_DEPTH: usize = 3;
const FOLDER_DEPTH: usize = 4;
/// Text packs about tenfold. Far beyond that is a zip bomb.
const ZIP_RATIO: u64 = 1_000;
const UTF16_BYTES: u64 = 256 << 20;

/// Imports everything that `path` holds, telling `progress` how many bytes of how many are done.
/// A repeat adds only what is new, so after an error it is safe to run it again.
pub fn import(
    path: &Path,
    archive: &dyn Archive,
    progress: &dyn Fn(u64, u64),
) -> Result<Report, Error> {
    let mut files = Vec::new();
    find_files(path, FOLDER_DEPTH, &mut files).map_err(unreadable(path))?;
    let total = files.iter().map(|(_, size)| size).sum();
    let mut loader = Loader::new(archive);
    let mut done = 0;
    for (file, size) in &files {
        let outcome = read_file(file, &mut loader, &|read| progress(done + read.min(*size), total));
        note(outcome, &mut loader)?;
        done += size;
    }
    let report = loader.report;
    let failed_alone = files.len() == 1 && !report.problems.is_empty();
    if report.conversations > 0 && !failed_alone
        || report.problems.is_empty()
            && !files.is_empty()
            && report.skipped.keys().all(|reason| reason.starts_with("conversations"))
    {
        return Ok(report);
    }
    let cause = match &report.problems[..] {
        [] => formats::UNKNOWN.to_owned(),
        _ if report.conversations > 0 => format!("only a part could be read.\n{report}"),
        [only] if !path.is_dir() => {
            only.trim_start_matches(&format!("{}: ", path.display())).to_owned()
        }
        _ => format!("{}.\n{report}", formats::UNKNOWN),
    };
    Err(Error::Input { path: path.to_owned(), cause })
}

/// One bad file does not stop the others, and what it held before the fault is kept.
fn note(outcome: Result<(), Error>, loader: &mut Loader) -> Result<(), Error> {
    match outcome {
        Err(Error::Input { path, cause }) => {
            loader.report.problems.push(format!("{}: {cause}", path.display()))
        }
        other => other?,
    }
    loader.finish()
}

pub(crate) fn unreadable<E: ToString>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::Input { path: path.to_owned(), cause: cause.to_string() }
}

fn may_hold_chats(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.starts_with('.')
        && [".json", ".jsonl", ".ndjson", ".zip", ".db"].iter().any(|ending| name.ends_with(ending))
}

fn find_files(path: &Path, depth: usize, files: &mut Vec<(PathBuf, u64)>) -> io::Result<()> {
    if !path.is_dir() {
        files.push((path.to_owned(), path.metadata()?.len()));
        return Ok(());
    }
    let mut entries: Vec<PathBuf> =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    entries.sort();
    for entry in entries {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        // In a store of ours, `users` holds other people's sessions.
        let is_wanted_folder = entry.is_dir()
            && depth > 0
            && !name.starts_with('.')
            && name != "node_modules"
            && name != "users";
        if is_wanted_folder || entry.is_file() && may_hold_chats(&entry) {
            find_files(&entry, depth - usize::from(is_wanted_folder), files)?;
        }
    }
    Ok(())
}

fn read_file(path: &Path, loader: &mut Loader, progress: &dyn Fn(u64)) -> Result<(), Error> {
    let file = File::open(path).map_err(unreadable(path))?;
    let modified =
        file.metadata().and_then(|stat| stat.modified()).ok().and_then(|time| time.try_into().ok());
    let modified = modified.unwrap_or_else(Timestamp::now);
    let mut input = BufReader::with_capacity(1 << 16, Counted { inner: file, read: 0, progress });
    match input.fill_buf().map_err(unreadable(path))? {
        [b'P', b'K', ..] => read_zip(path, input, modified, ZIP_DEPTH, loader),
        start if start.starts_with(b"SQLite format 3") => formats::llm::read(path, loader),
        _ => read_text(path, input, modified, loader),
    }
}

fn read_text(
    path: &Path,
    mut input: impl BufRead,
    modified: Timestamp,
    loader: &mut Loader,
) -> Result<(), Error> {
    if !matches!(input.fill_buf().map_err(unreadable(path))?, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return formats::read_json(path, input, modified, loader);
    }
    let mut bytes = Vec::new();
    input.take(UTF16_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable(path))?;
    if bytes.len() as u64 > UTF16_BYTES {
        return Err(unreadable(path)(
            "it is larger than the limit of 256 MiB for UTF-16; save it as UTF-8",
        ));
    }
    let text = session_core::text::decode(&bytes)
        .ok_or("it is broken UTF-16; save it as UTF-8")
        .map_err(unreadable(path))?;
    formats::read_json(path, text.as_bytes(), modified, loader)
}

fn read_zip(
    path: &Path,
    input: impl Read + Seek,
    modified: Timestamp,
    depth: usize,
    loader: &mut Loader,
) -> Result<(), Error> {
    let broken = |error: zip::result::ZipError| {
        unreadable(path)(format!("the zip is broken ({error}); download it again"))
    };
    let mut zip = zip::ZipArchive::new(input).map_err(broken)?;
    for number in 0..zip.len() {
        let entry = zip.by_index(number).map_err(broken)?;
        // The name is only ever shown, never opened.
        let name = path.join(String::from_utf8_lossy(entry.name_raw()).trim_start_matches('/'));
        let limit = entry.compressed_size().max(1 << 16).saturating_mul(ZIP_RATIO);
        if entry.is_dir()
            || !may_hold_chats(&name)
            || name.extension().is_some_and(|extension| extension == "db")
        {
            continue;
        }
        let outcome = if entry.size() > limit {
            Err(unreadable(&name)(format!(
                "it unpacks to more than {ZIP_RATIO} times its size; unpack it yourself if you trust it"
            )))
        } else if !name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")) {
            read_text(&name, BufReader::with_capacity(1 << 16, entry.take(limit)), modified, loader)
        } else if depth > 1 {
            let mut copy = tempfile::tempfile().map_err(unreadable(&name))?;
            io::copy(&mut entry.take(limit), &mut copy).map_err(unreadable(&name))?;
            read_zip(&name, BufReader::new(copy), modified, depth - 1, loader)
        } else {
            Err(unreadable(&name)(format!(
                "zips are nested more than {ZIP_DEPTH} deep; unpack the outer ones"
            )))
        };
        note(outcome, loader)?;
    }
    Ok(())
}

struct Counted<'a> {
    inner: File,
    read: u64,
    progress: &'a dyn Fn(u64),
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        self.read += read as u64;
        (self.progress)(self.read);
        Ok(read)
    }
}

impl Seek for Counted<'_> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
