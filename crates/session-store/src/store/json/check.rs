//! Looking for damage in one user's folder, without repairing any.

use super::{
    folder::{Folder, entries, session_in},
    scan::Scan,
    synced::conflict_copy_named,
};
use crate::{
    error::{Error, Result},
    store::records::Finding,
};
use chatbot_env::files;
use session_core::SessionId;
use std::path::Path;

const TORN: &str = "ends in a torn write. \
    Open the session: every whole message is kept, and the rest is moved aside.";
const IGNORED: &str =
    "is ignored, because it is not a file named <UUID>.json. If it is a chat, `import` it.";
const UNMERGED: &str = "is a conflict copy that is not merged. `sessions` merges it, unless \
    it is cut short, its session's own file is missing, or the two differ in a message with one id.";
const HALF_WRITTEN: &str =
    "is a half-written copy of a transcript. The next erasure removes it, and so may you.";
const MOVED_ASIDE: &str =
    "holds the unfinished part of a torn write. Delete it if you do not need it.";

pub(super) fn check(folder: &Folder) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for entry in entries(&folder.path)? {
        let path = entry.path();
        let finding = match session_in(&entry) {
            Some(session) => check_session(folder, session.id, &path),
            None => check_other_file(&path),
        };
        if let Some(finding) = finding {
            findings.push(finding);
        }
    }

    for entry in entries(&folder.torn_writes())? {
        findings.push(Finding::note(format!("{} {MOVED_ASIDE}", entry.path().display())));
    }
    Ok(findings)
}

fn check_session(folder: &Folder, id: SessionId, path: &Path) -> Option<Finding> {
    match read_whole(folder, id) {
        Ok(scan) if scan.is_torn => Some(Finding::damage(format!("{} {TORN}", path.display()))),
        Ok(_) | Err(Error::NotFound(_)) => None,
        Err(error) => Some(Finding::damage(error.to_string())),
    }
}

fn read_whole(folder: &Folder, id: SessionId) -> Result<Scan> {
    let file = folder.lock(id)?;
    folder.labels(id)?;
    file.scan(|_, _| {})
}

/// Whoever put a JSON file here may think that it is a session.
fn check_other_file(path: &Path) -> Option<Finding> {
    if files::is_draft(path) {
        return Some(Finding::note(format!("{} {HALF_WRITTEN}", path.display())));
    }
    if conflict_copy_named(path.file_name()?.to_str()?).is_some() {
        return Some(Finding::damage(format!("{} {UNMERGED}", path.display())));
    }
    let is_json = path.extension()?.eq_ignore_ascii_case("json");
    is_json.then(|| Finding::note(format!("{} {IGNORED}", path.display())))
}
