//! Gets at what one file holds: it may be a zip, a database, or text that is packed or in UTF-16.

use crate::{
    error::{Error, unreadable},
    files::{lowercase_name, may_hold_chats},
    formats::{aichat, conversation::SourceFile, json, llm},
    loader::Loader,
    logs::{self, Known},
    uploads::{SharedFile, Uploads},
};
use jiff::Timestamp;
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    path::Path,
};
use zip::{ZipArchive, read::ZipFile, result::ZipError};

const BUFFER_BYTES: usize = 1 << 16;
/// How much of a text is looked at to tell an agent's log.
const HEAD_BYTES: u64 = 1 << 18;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const MAX_UNPACKED_BYTES: u64 = 8 << 30;
const UNPACKS_TOO_FAR: &str = "it unpacks to more than 8 GiB; unpack it yourself if you trust it";
const MAX_ZIP_DEPTH: usize = 3;
/// Text packs about tenfold. Far beyond that is a zip bomb.
const MAX_ZIP_RATIO: u64 = 1_000;
/// A smaller entry counts as this large, because it can do no harm however well it packs.
const MIN_PACKED_BYTES: u64 = 1 << 16;
const MAX_UTF16_BYTES: u64 = 256 << 20;
const UTF16_TOO_LARGE: &str = "it is larger than the limit of 256 MiB for UTF-16; save it as UTF-8";

pub(crate) struct Unpacker<'a, 'archive> {
    pub loader: &'a mut Loader<'archive>,
    pub known: &'a mut Known,
}

impl Unpacker<'_, '_> {
    /// `on_read` hears how many bytes have been read so far.
    pub fn read_file(&mut self, path: &Path, on_read: &dyn Fn(u64)) -> Result<(), Error> {
        let file = File::open(path).map_err(unreadable(path))?;
        let source = SourceFile { path, modified: modified(&file) };
        let mut input = buffered(file, on_read);

        let start = input.fill_buf().map_err(unreadable(path))?;
        if start.starts_with(b"PK") {
            self.read_zip(source, input, 1)
        } else if start.starts_with(b"SQLite format 3") {
            llm::read(path, self.loader)
        } else {
            self.read_text(source, input, &mut Uploads::beside(path, self.loader.reader.clone()))
        }
    }

    fn read_text(
        &mut self,
        source: SourceFile,
        input: impl BufRead,
        uploads: &mut Uploads,
    ) -> Result<(), Error> {
        let name = lowercase_name(source.path);
        if name.ends_with(".yaml") || name.ends_with(".yml") {
            return aichat::read(source, input, self.loader);
        }
        let mut text = as_utf8(input).map_err(unreadable(source.path))?;
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable(source.path))?;

        let whole = head.as_slice().chain(text);
        match logs::program_of(&head) {
            Some(program) => logs::read(program, source, whole, self.loader, self.known).map(drop),
            None => json::read(source, whole, uploads, self.loader),
        }
    }

    /// The outermost zip is at `depth` 1.
    fn read_zip(
        &mut self,
        source: SourceFile,
        input: impl Read + Seek,
        depth: usize,
    ) -> Result<(), Error> {
        let mut zip = ZipArchive::new(SharedFile::new(input))
            .map_err(|error| broken_zip(source.path, &error))?;
        let mut uploads = Uploads::in_zip(zip.clone(), self.loader.reader.clone());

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
            let outcome = self.read_zip_entry(entry_source, entry, &mut uploads, depth);
            self.loader.finish_file(outcome)?;
        }
        Ok(())
    }

    fn read_zip_entry(
        &mut self,
        source: SourceFile,
        entry: ZipFile<impl Read>,
        uploads: &mut Uploads,
        depth: usize,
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

        let is_zip =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"));
        if !is_zip {
            return self.read_text(
                source,
                BufReader::with_capacity(BUFFER_BYTES, content),
                uploads,
            );
        }
        if depth == MAX_ZIP_DEPTH {
            let cause =
                format!("zips are nested more than {MAX_ZIP_DEPTH} deep; unpack the outer ones");
            return Err(Error::input(path, cause));
        }

        // A zip is read by seeking, which an entry cannot do.
        let mut copy = tempfile::tempfile().map_err(unreadable(path))?;
        io::copy(&mut content, &mut copy).map_err(unreadable(path))?;
        self.read_zip(source, BufReader::new(copy), depth + 1)
    }
}

pub(crate) fn modified(file: &File) -> Timestamp {
    let time = file.metadata().and_then(|stat| stat.modified());
    time.ok().and_then(|time| time.try_into().ok()).unwrap_or_else(Timestamp::now)
}

/// `on_read` hears how many bytes have been read so far.
pub(crate) fn buffered(file: File, on_read: &dyn Fn(u64)) -> impl BufRead + Seek {
    BufReader::with_capacity(BUFFER_BYTES, CountingReader { file, bytes_read: 0, on_read })
}

/// Whether [`as_utf8`] leaves a file that starts so as it is.
pub(crate) fn is_plain(start: &[u8]) -> bool {
    !session_core::text::is_utf16(start) && !start.starts_with(&ZSTD_MAGIC)
}

/// Undoes Zstandard or UTF-16.
pub(crate) fn as_utf8<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn BufRead + 'a>> {
    let start = input.fill_buf()?;
    if is_plain(start) {
        return Ok(Box::new(input));
    }
    if start.starts_with(&ZSTD_MAGIC) {
        let unpacked = Bounded(zstd::Decoder::with_buffer(input)?.take(MAX_UNPACKED_BYTES));
        return Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, unpacked)));
    }

    let mut bytes = Vec::new();
    input.take(MAX_UTF16_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_UTF16_BYTES {
        return Err(io::Error::other(UTF16_TOO_LARGE));
    }
    match session_core::text::decode(&bytes) {
        Some(text) => Ok(Box::new(io::Cursor::new(text.into_owned()))),
        None => Err(io::Error::other("it is broken UTF-16; save it as UTF-8")),
    }
}

/// Fails at its limit, where a plain `Take` would seem to end.
struct Bounded<R>(io::Take<R>);

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            return Err(io::Error::other(UNPACKS_TOO_FAR));
        }
        self.0.read(buffer)
    }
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
