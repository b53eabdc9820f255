//! Gets at what one file holds: it may be a zip, a database, or text in UTF-8 or UTF-16.

use crate::{
    error::{Error, unreadable},
    files::may_hold_chats,
    formats::{conversation::SourceFile, json, llm},
    loader::Loader,
};
use jiff::Timestamp;
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    path::Path,
};
use zip::{ZipArchive, read::ZipFile, result::ZipError};

const BUFFER_BYTES: usize = 1 << 16;
const MAX_ZIP_DEPTH: usize = 3;
/// Text packs about tenfold. Far beyond that is a zip bomb.
const MAX_ZIP_RATIO: u64 = 1_000;
/// A smaller entry counts as this large, because it can do no harm however well it packs.
const MIN_PACKED_BYTES: u64 = 1 << 16;
const MAX_UTF16_BYTES: u64 = 256 << 20;
const UTF16_TOO_LARGE: &str = "it is larger than the limit of 256 MiB for UTF-16; save it as UTF-8";

/// `on_read` hears how many bytes have been read so far.
pub(crate) fn read_file(
    path: &Path,
    loader: &mut Loader,
    on_read: &dyn Fn(u64),
) -> Result<(), Error> {
    let file = File::open(path).map_err(unreadable(path))?;
    let source = SourceFile { path, modified: modified(&file).unwrap_or_else(Timestamp::now) };
    let counted = CountingReader { file, bytes_read: 0, on_read };
    let mut input = BufReader::with_capacity(BUFFER_BYTES, counted);

    let start = input.fill_buf().map_err(unreadable(path))?;
    if start.starts_with(b"PK") {
        read_zip(source, input, 1, loader)
    } else if start.starts_with(b"SQLite format 3") {
        llm::read(path, loader)
    } else {
        read_text(source, input, loader)
    }
}

fn modified(file: &File) -> Option<Timestamp> {
    let time = file.metadata().ok()?.modified().ok()?;
    time.try_into().ok()
}

fn read_text(
    source: SourceFile,
    mut input: impl BufRead,
    loader: &mut Loader,
) -> Result<(), Error> {
    let path = source.path;
    let start = input.fill_buf().map_err(unreadable(path))?;
    let is_utf16 = matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if !is_utf16 {
        return json::read(source, input, loader);
    }

    let mut bytes = Vec::new();
    input.take(MAX_UTF16_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable(path))?;
    if bytes.len() as u64 > MAX_UTF16_BYTES {
        return Err(Error::input(path, UTF16_TOO_LARGE));
    }

    let Some(text) = session_core::text::decode(&bytes) else {
        return Err(Error::input(path, "it is broken UTF-16; save it as UTF-8"));
    };
    json::read(source, text.as_bytes(), loader)
}

/// The outermost zip is at `depth` 1.
fn read_zip(
    source: SourceFile,
    input: impl Read + Seek,
    depth: usize,
    loader: &mut Loader,
) -> Result<(), Error> {
    let mut zip = ZipArchive::new(input).map_err(|error| broken_zip(source.path, &error))?;

    for index in 0..zip.len() {
        let entry = zip.by_index(index).map_err(|error| broken_zip(source.path, &error))?;
        // The name is only ever shown, never opened.
        let name = String::from_utf8_lossy(entry.name_raw());
        let path = source.path.join(name.trim_start_matches('/'));

        let is_database = path.extension().is_some_and(|extension| extension == "db");
        if entry.is_dir() || is_database || !may_hold_chats(&path) {
            continue;
        }

        let entry_source = SourceFile { path: &path, modified: source.modified };
        let outcome = read_zip_entry(entry_source, entry, depth, loader);
        loader.finish_file(outcome)?;
    }
    Ok(())
}

fn read_zip_entry(
    source: SourceFile,
    entry: ZipFile<impl Read>,
    depth: usize,
    loader: &mut Loader,
) -> Result<(), Error> {
    let path = source.path;
    let limit = entry.compressed_size().max(MIN_PACKED_BYTES).saturating_mul(MAX_ZIP_RATIO);
    if entry.size() > limit {
        let cause = format!(
            "it unpacks to more than {MAX_ZIP_RATIO} times its size; \
             unpack it yourself if you trust it"
        );
        return Err(Error::input(path, cause));
    }
    let mut content = entry.take(limit);

    let is_zip = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"));
    if !is_zip {
        return read_text(source, BufReader::with_capacity(BUFFER_BYTES, content), loader);
    }
    if depth == MAX_ZIP_DEPTH {
        let cause =
            format!("zips are nested more than {MAX_ZIP_DEPTH} deep; unpack the outer ones");
        return Err(Error::input(path, cause));
    }

    // A zip is read by seeking, which an entry cannot do.
    let mut copy = tempfile::tempfile().map_err(unreadable(path))?;
    io::copy(&mut content, &mut copy).map_err(unreadable(path))?;
    read_zip(source, BufReader::new(copy), depth + 1, loader)
}

fn broken_zip(path: &Path, error: &ZipError) -> Error {
    Error::input(path, format!("the zip is broken ({error}); download it again"))
}

struct CountingReader<'a> {
    file: File,
    bytes_read: u64,
    on_read: &'a dyn Fn(u64),
}

impl Read for CountingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.bytes_read += length as u64;
        (self.on_read)(self.bytes_read);
        Ok(length)
    }
}

impl Seek for CountingReader<'_> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
