//! Finds the files under a path that may hold chats.

use crate::order;
use std::{
    fs, io,
    path::{Path, PathBuf},
};

const MAX_FOLDER_DEPTH: usize = 6;
const ENDINGS: [&str; 8] =
    [".json", ".jsonl", ".ndjson", ".zip", ".db", ".jsonl.zst", ".yaml", ".yml"];

pub(crate) struct FoundFile {
    pub path: PathBuf,
    pub size: u64,
}

/// In the order of their names. A file that is named outright is taken whatever its name.
pub(crate) fn find(path: &Path) -> io::Result<Vec<FoundFile>> {
    let mut files = Vec::new();
    if path.is_dir() {
        search_folder(path, MAX_FOLDER_DEPTH, &mut files)?;
    } else {
        files.push(found_file(path.to_owned())?);
    }
    Ok(files)
}

pub(crate) fn may_hold_chats(path: &Path) -> bool {
    let name = lowercase_name(path);
    !name.starts_with('.') && ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub(crate) fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn search_folder(folder: &Path, depth_left: usize, files: &mut Vec<FoundFile>) -> io::Result<()> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    paths.sort();
    paths.sort_by_cached_key(|path| order::place_of(path));

    for path in paths {
        if path.is_dir() {
            if depth_left > 0 && is_worth_searching(&path) {
                search_folder(&path, depth_left - 1, files)?;
            }
        } else if path.is_file() && may_hold_chats(&path) {
            files.push(found_file(path)?);
        }
    }
    Ok(())
}

fn is_worth_searching(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    // In a store of ours, `users` holds other people's sessions.
    !name.starts_with('.') && name != "node_modules" && name != "users"
}

fn found_file(path: PathBuf) -> io::Result<FoundFile> {
    let size = path.metadata()?.len();
    Ok(FoundFile { path, size })
}
