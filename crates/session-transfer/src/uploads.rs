//! The files that people uploaded, which ChatGPT's export holds beside its chats.

use chatbot_env::files::read_bounded;
use session_core::{limits::MIB, text};
use std::{
    cell::RefCell,
    collections::HashMap,
    fmt::Debug,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    rc::Rc,
    sync::Arc,
};
use zip::ZipArchive;

const NAMES: &str = "conversation_asset_file_names.json";
const UPLOAD_BYTES: usize = 100 * MIB;
/// With the rest of a message, this much still fits in one.
const TEXT_BYTES: usize = 4 * MIB;

/// Turns a document into text. Without one, only the uploads that are text already are kept.
pub trait DocumentReader: Debug + Send + Sync {
    /// `None` if it has none that can be read.
    fn text_of(&self, name: &str, bytes: &[u8]) -> Option<String>;
}

/// Gives the bytes of a file beside the one that is being read, by its name.
type Neighbours<'a> = Box<dyn FnMut(&str) -> Option<Vec<u8>> + 'a>;

pub(crate) struct Uploads<'a> {
    neighbours: Neighbours<'a>,
    reader: Option<Arc<dyn DocumentReader>>,
    /// By the file's name in the export. They are read at the first need.
    names: Option<HashMap<String, String>>,
}

impl<'a> Uploads<'a> {
    pub fn beside(path: &'a Path, reader: Option<Arc<dyn DocumentReader>>) -> Self {
        let neighbours = move |name: &str| {
            // A link may lead out of the export.
            let path = Some(path.with_file_name(name))
                .filter(|path| path.symlink_metadata().is_ok_and(|stat| stat.is_file()))?;
            read_bounded(File::open(path).ok()?, UPLOAD_BYTES).ok()
        };
        Self { neighbours: Box::new(neighbours), reader, names: None }
    }

    pub fn in_zip(
        mut zip: ZipArchive<impl Read + Seek + 'a>,
        reader: Option<Arc<dyn DocumentReader>>,
    ) -> Self {
        let mut places: Option<HashMap<String, usize>> = None;
        let neighbours = move |name: &str| {
            let places = places.get_or_insert_with(|| {
                let names = zip.file_names().map(Result::unwrap_or_default);
                names
                    .map(|path| path.rsplit('/').next().unwrap_or_default().to_owned())
                    .zip(0..)
                    .collect()
            });
            read_bounded(zip.by_index(*places.get(name)?).ok()?, UPLOAD_BYTES).ok()
        };
        Self { neighbours: Box::new(neighbours), reader, names: None }
    }

    /// The name that the file with this id had for its user.
    pub fn name_of(&mut self, id: &str) -> Option<&str> {
        let names = self.names.get_or_insert_with(|| {
            let listed =
                (self.neighbours)(NAMES).and_then(|bytes| serde_json::from_slice(&bytes).ok());
            listed.unwrap_or_default()
        });
        names.get(&format!("{id}.dat")).map(String::as_str)
    }

    pub fn text_of(&mut self, id: &str, name: &str) -> Option<String> {
        // Older exports put the name after the id.
        let files = [format!("{id}.dat"), format!("{id}-{name}")];
        let mut files = files.iter().filter(|file| !file.contains(['/', '\\', ':']));
        let bytes = files.find_map(|file| (self.neighbours)(file))?;
        match &self.reader {
            Some(reader) => reader.text_of(name, &bytes),
            None => {
                let is_text = |text: &str| {
                    text.len() <= TEXT_BYTES && !text.contains('\0') && !text.starts_with("%PDF-")
                };
                text::decode(&bytes).filter(|text| is_text(text)).map(Into::into)
            }
        }
    }
}

/// One of several readers of a file, each at its own place. A zip's uploads are read amid its chats.
pub(crate) struct SharedFile<R> {
    /// With the place at which it stands.
    file: Rc<RefCell<(R, u64)>>,
    place: u64,
}

impl<R> SharedFile<R> {
    pub fn new(file: R) -> Self {
        Self { file: Rc::new(RefCell::new((file, u64::MAX))), place: 0 }
    }
}

impl<R> Clone for SharedFile<R> {
    fn clone(&self) -> Self {
        Self { file: self.file.clone(), place: self.place }
    }
}

impl<R: Read + Seek> Read for SharedFile<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (file, place) = &mut *self.file.borrow_mut();
        if *place != self.place {
            *place = file.seek(SeekFrom::Start(self.place))?;
        }
        let length = file.read(buffer)?;
        *place += length as u64;
        self.place = *place;
        Ok(length)
    }
}

impl<R: Seek> Seek for SharedFile<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let (file, place) = &mut *self.file.borrow_mut();
        *place = file.seek(match to {
            SeekFrom::Current(offset) => SeekFrom::Start(self.place.saturating_add_signed(offset)),
            to => to,
        })?;
        self.place = *place;
        Ok(self.place)
    }
}
