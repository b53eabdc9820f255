//! Documents, slides, workbooks and books, which `anydoc` reads.
//!
//! It passes over some things in silence, such as comments, exponents and where a slide ends. So each
//! format's module first spells those out in the file's own text, or notes them as missing.

mod open_document;
mod package;
mod sheets;
mod slides;
mod symbols;
mod word;
mod writer;

use crate::{content::Content, html, kind::ZIP};
use anydoc::{ConvertError, Format};
use memchr::memmem;
use package::Package;
use std::{
    borrow::Cow,
    sync::atomic::{AtomicBool, Ordering},
};
use writer::Layout;

const ENCRYPTED: &str = "it is encrypted; save a copy without the password, and attach that";
/// The library runs deleted and inserted words together in these, and drops equations.
const OLDER_FORMAT: &str = "it is encrypted, damaged or in an older Office format; \
    save it as .docx, .pptx, .xlsx or .eml with no password";
const OTHER_ZIP: &str = "it is a binary file, a zip that holds no document that can be read; \
    unpack it, or save it anew";
const RTF_WITH_CHANGES: &str = "it is RTF with tracked changes or hidden text, \
    which would be read as part of the text; save it as .docx";
const COMMENTS: &str = "its comments";
const HIDDEN_TEXT: &str = "hidden text";
const DELETED_TEXT: &str = "what its tracked changes delete";

pub(crate) fn read(bytes: &[u8]) -> Result<Content, String> {
    let renamed = package::with_slashes(bytes);
    let bytes = renamed.as_deref().unwrap_or(bytes);
    let mut package = Package::open(bytes);
    let format = match (Format::from_bytes(bytes), &package) {
        (Some(format), _) if !matches!(format, Format::Doc | Format::Ppt) => format,
        (None, Some(_)) => return Err(OTHER_ZIP.to_owned()),
        _ if bytes.starts_with(ZIP) => return Err(damaged("its zip is broken")),
        _ => return Err(OLDER_FORMAT.to_owned()),
    };

    let mut missing = Vec::new();
    let amended = match (format, &mut package) {
        (Format::Rtf, _) => Cow::Borrowed(checked_rtf(bytes, &mut missing)?),
        (_, None) => Cow::Borrowed(bytes),
        (_, Some(package)) => {
            amend(format, package, &mut missing);
            package.write().map_err(|error| damaged(&error.to_string()))?
        }
    };

    // The library only logs that it has skipped a damaged part.
    let _ = log::set_logger(&DAMAGE);
    log::set_max_level(log::LevelFilter::Warn);
    DAMAGE.0.store(false, Ordering::Relaxed);
    let document = anydoc::to_document(&amended, format).map_err(refusal)?;
    if DAMAGE.0.load(Ordering::Relaxed) {
        missing.push("a part that is damaged".to_owned());
    }

    let layout = match format {
        Format::Pptx | Format::Odp => Layout::Slides,
        Format::Excel | Format::Ods => Layout::Sheets(sheets::first_name(bytes, &mut missing)),
        _ => Layout::Prose,
    };
    let text = writer::write(&document, layout, &mut missing)?;
    Content::from_text(text, &missing)
}

fn amend(format: Format, package: &mut Package, missing: &mut Vec<String>) {
    match format {
        Format::Docx => word::amend(package, missing),
        Format::Pptx => slides::amend(package, missing),
        Format::Excel => sheets::amend(package, missing),
        Format::Odt | Format::Odp | Format::Ods => open_document::amend(package, missing),
        Format::Epub => {
            for name in package.names(|name| name.ends_with("html") || name.ends_with(".htm")) {
                package.rewrite(&name, html::with_scripts_marked);
            }
        }
        Format::Doc | Format::Ppt | Format::Rtf | Format::Pdf | Format::Csv => {}
    }
}

fn checked_rtf<'a>(bytes: &'a [u8], missing: &mut Vec<String>) -> Result<&'a [u8], String> {
    let has = |word: &str| {
        let mut places = memmem::find_iter(bytes, word);
        places.any(|start| {
            bytes.get(start + word.len()).is_some_and(|next| !next.is_ascii_alphanumeric())
        })
    };
    if has("\\deleted") || has("\\v") {
        return Err(RTF_WITH_CHANGES.to_owned());
    }
    for (word, what) in [
        ("\\annotation", COMMENTS),
        ("\\header", "its headers"),
        ("\\footer", "its footers"),
        ("\\super", "which characters are raised, so that 10³ may read as 103"),
        ("\\sub", "which characters are lowered"),
    ] {
        missing.extend(has(word).then(|| what.to_owned()));
    }
    Ok(bytes)
}

fn refusal(error: ConvertError) -> String {
    match error {
        ConvertError::Encrypted => ENCRYPTED.to_owned(),
        ConvertError::ResourceLimit { detail, .. } => {
            format!("it is past a limit ({detail}); save it anew, or split it")
        }
        error => damaged(&error.to_string()),
    }
}

fn damaged(cause: &str) -> String {
    format!("it is damaged ({cause}); download or save it anew")
}

/// Adds to the list, unless that says so already.
fn note(missing: &mut Vec<String>, what: &str) {
    if !missing.iter().any(|known| known == what) {
        missing.push(what.to_owned());
    }
}

fn comment(author: Option<&str>, text: &str) -> String {
    match author.map(str::trim).filter(|author| !author.is_empty()) {
        Some(author) => format!(" [Comment by {author}: {text}]"),
        None => format!(" [Comment: {text}]"),
    }
}

static DAMAGE: DamageLog = DamageLog(AtomicBool::new(false));

struct DamageLog(AtomicBool);

impl log::Log for DamageLog {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("anydoc")
    }

    fn log(&self, record: &log::Record) {
        self.0.fetch_or(self.enabled(record.metadata()), Ordering::Relaxed);
    }

    fn flush(&self) {}
}
