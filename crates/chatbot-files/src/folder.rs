//! All the text in a folder.

use crate::{
    content::{Attached, read_file},
    kind::Kind,
    text::TEXT_BYTES,
};
use ignore::WalkBuilder;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::SystemTime,
};

const MOST_ENTRIES: usize = 2_000;
const SKIPPED_NAMED: usize = 30;
const WAY_OUT: &str = "attach a folder within it, or name more in its .gitignore";

/// Makes the attachment of a file, from its name and its bytes.
type AttachBytes<'a> = &'a dyn Fn(&str, &[u8]) -> Result<Attached, String>;

pub(crate) fn attach(root: &Path, attach_bytes: AttachBytes) -> Result<Attached, String> {
    let root = root.canonicalize().map_err(|error| error.to_string())?;
    let name_of = |path: &Path| {
        let relative = path.strip_prefix(root.parent().unwrap_or(&root)).unwrap_or(path);
        relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    };
    let mut skipped = Vec::new();
    let paths = walk(&root, &mut skipped)?;

    let mut all = Attached::default();
    let mut bytes = 0;
    for path in paths.iter().filter(|path| !is_real_folder(path)) {
        let name = name_of(path);
        match attach_member(attach_bytes, path, &name) {
            Ok(Attached { attachments, warnings }) => {
                bytes +=
                    attachments.iter().flat_map(|file| &file.text).map(String::len).sum::<usize>();
                all.attachments.extend(attachments);
                all.warnings.extend(warnings);
            }
            Err(cause) => {
                skipped.push(format!("{name}: {}", cause.split(';').next().unwrap_or_default()))
            }
        }
        if bytes > TEXT_BYTES {
            return Err(format!(
                "its text is larger than the limit of {TEXT_BYTES} bytes; {WAY_OUT}"
            ));
        }
    }
    if all.attachments.is_empty() {
        return Err("it has no file with text, apart from hidden and ignored ones".to_owned());
    }

    skipped.extend(
        passed_over(&paths)
            .iter()
            .map(|path| format!("{}: it is hidden or ignored", name_of(path))),
    );
    all.warnings.extend(skipped.iter().take(SKIPPED_NAMED).map(|line| format!("skipped {line}")));
    if skipped.len() > SKIPPED_NAMED {
        all.warnings.push(format!("skipped {} more", skipped.len() - SKIPPED_NAMED));
    }
    Ok(all)
}

/// Hidden files stay out, since `.env` is one.
fn walk(root: &Path, skipped: &mut Vec<String>) -> Result<Vec<PathBuf>, String> {
    let mut paths = Vec::new();
    for entry in WalkBuilder::new(root).require_git(false).sort_by_file_name(Ord::cmp).build() {
        match entry {
            Ok(entry) => paths.push(entry.into_path()),
            Err(error) => skipped.push(error.to_string()),
        }
        // The first is the folder itself.
        if paths.len() > MOST_ENTRIES + 1 {
            return Err(format!("it has more than the limit of {MOST_ENTRIES} files; {WAY_OUT}"));
        }
    }
    Ok(paths)
}

/// A folder's own time changes when a file in it is added or removed.
pub(crate) fn last_change(root: &Path) -> Result<Option<SystemTime>, String> {
    let paths = walk(root, &mut Vec::new())?;
    Ok(paths.iter().filter_map(|path| path.metadata().and_then(|stat| stat.modified()).ok()).max())
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|stat| stat.is_dir())
}

/// A link may lead out of the folder, and a pipe may never end.
fn attach_member(attach_bytes: AttachBytes, path: &Path, name: &str) -> Result<Attached, String> {
    if !path.symlink_metadata().is_ok_and(|stat| stat.is_file()) {
        return Err("it is a link or a special file".to_owned());
    }
    let bytes = read_file(path)?;
    if Kind::of(name, &bytes) == Kind::Image {
        return Err("it is an image, which is attached only by itself".to_owned());
    }
    attach_bytes(name, &bytes)
}

/// What is in the walked folders, and was not walked.
fn passed_over(walked: &[PathBuf]) -> Vec<PathBuf> {
    let known: HashSet<&PathBuf> = walked.iter().collect();
    let mut others = Vec::new();
    for folder in walked.iter().filter(|path| is_real_folder(path)) {
        others.extend(chatbot_env::files::paths_in(folder).unwrap_or_default());
    }
    others.retain(|path| !known.contains(path));
    others.sort();
    others
}
