//! Which project a folder belongs to.

use crate::files;
use session_core::limits::PATH_BYTES;
use std::path::{Path, PathBuf};

/// The top of the git repository that `folder` is in, or of the one whose worktree it is in. A folder
/// in no repository stands for itself, and so does one in a repository that holds the home folder.
pub fn project_root(folder: &str) -> String {
    root_below(Path::new(folder), std::env::home_dir().as_deref()).display().to_string()
}

/// What a server is to be told for a project that someone has typed: a path becomes that of its
/// project's top, and a name stays as it is.
pub fn project_named(typed: &str) -> String {
    let path = crate::expand_tilde(typed);
    let has_separator = typed.contains(std::path::is_separator);
    let is_path = path.is_absolute()
        || path.starts_with(".")
        || path.starts_with("..")
        || (has_separator && path.is_dir());
    match std::path::absolute(path) {
        Ok(whole) if is_path => project_root(&whole.display().to_string()),
        _ => typed.to_owned(),
    }
}

fn root_below(folder: &Path, home: Option<&Path>) -> PathBuf {
    // A log may name a folder that has been deleted since, or one of another machine.
    let resolve =
        |there: &Path| Some(there.canonicalize().ok()?.join(folder.strip_prefix(there).ok()?));
    let Some(real) = folder.ancestors().filter(|_| folder.is_absolute()).find_map(resolve) else {
        return folder.to_owned();
    };
    let real = PathBuf::from_iter(real.components());
    let home = home.and_then(|home| home.canonicalize().ok());
    let holds_home = |top: &Path| {
        top.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(top))
    };
    match real.ancestors().take_while(|top| !holds_home(top)).find(|top| top.join(".git").exists())
    {
        Some(top) => main_worktree(top).unwrap_or_else(|| top.to_owned()),
        None => real,
    }
}

/// `None` unless `top` is a linked worktree.
fn main_worktree(top: &Path) -> Option<PathBuf> {
    let link = top.join(".git");
    let own = path_in(&link, "gitdir:")?;
    // Any download may hold a `.git` file that names a repository, so that must name it too.
    if path_in(&own.join("gitdir"), "")? != link {
        return None;
    }
    let common = path_in(&own.join("commondir"), "")?;
    Some(if common.ends_with(".git") { common.parent()?.to_owned() } else { common })
}

/// The path that one of git's small files gives after `label`.
fn path_in(file: &Path, label: &str) -> Option<PathBuf> {
    let text = files::read_text(file, PATH_BYTES).ok()??;
    file.parent()?.join(text.strip_prefix(label)?.trim()).canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_holds_its_subfolders_and_worktrees_and_the_home_holds_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        for (name, content) in [
            (".git/HEAD", ""),
            ("notes/drafts/a.txt", ""),
            ("shop/src/main.rs", ""),
            ("shop/vendor/lib/.git", "gitdir: ../../.git/modules/lib"),
            ("shop/.git/modules/lib/HEAD", ""),
            ("shop/.git/worktrees/fix/commondir", "../..\n"),
            ("shop/.git/worktrees/fix/gitdir", "../../../../fix/.git\n"),
            ("fix/.git", "gitdir: ../shop/.git/worktrees/fix\n"),
            ("download/.git", "gitdir: ../shop/.git/worktrees/fix\n"),
        ] {
            files::replace(&home.join(name), content.as_bytes()).unwrap();
        }

        for (folder, root) in [
            ("shop/", "shop"),
            ("shop/src", "shop"),
            ("shop/deleted/since", "shop"),
            ("fix/src", "shop"),
            ("shop/vendor/lib", "shop/vendor/lib"),
            ("download", "download"),
            ("notes/drafts", "notes/drafts"),
            ("", ""),
        ] {
            assert_eq!(root_below(&home.join(folder), Some(&home)), home.join(root), "{folder}");
        }
        assert_eq!(root_below(Path::new("D:\\code"), Some(&home)), Path::new("D:\\code"));
    }
}
