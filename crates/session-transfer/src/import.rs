//! Imports each file under a path, and judges the outcome as a whole.

use crate::{
    archive::Archive,
    error::{Error, unreadable},
    files,
    formats::json::UNKNOWN_FORMAT,
    loader::Loader,
    logs::Known,
    placing::ImportOptions,
    report::{EMPTY_CONVERSATIONS, Report},
    unpack::Unpacker,
};
use std::path::Path;

/// Imports everything that `path` holds, telling `progress` how many bytes of how many are done.
/// A repeat adds only what is new, so after an error it is safe to run it again.
pub fn import(
    path: &Path,
    archive: &dyn Archive,
    options: ImportOptions,
    progress: &dyn Fn(u64, u64),
) -> Result<Report, Error> {
    let files = files::find(path).map_err(unreadable(path))?;
    let total_bytes = files.iter().map(|file| file.size).sum();

    let mut loader = Loader::new(archive, options);
    let mut known = Known::default();
    let mut done_bytes = 0;
    for file in &files {
        // Parts of a zip are read twice.
        let on_read = |read: u64| progress(done_bytes + read.min(file.size), total_bytes);
        let outcome =
            Unpacker { loader: &mut loader, known: &mut known }.read_file(&file.path, &on_read);
        loader.finish_file(outcome)?;
        done_bytes += file.size;
    }
    loader.flush()?;
    loader.add_erasures()?;

    if !is_success(&loader.report, files.len()) {
        return Err(Error::input(path, explain_failure(&loader.report, path)));
    }
    Ok(loader.report)
}

fn is_success(report: &Report, file_count: usize) -> bool {
    let has_problems = !report.problems.is_empty();
    if report.conversations + report.projects > 0 {
        // One bad file among several is only reported.
        return !has_problems || file_count > 1;
    }

    // An export with nothing in it is no error.
    let is_all_known =
        report.skipped.contains_key(EMPTY_CONVERSATIONS) || report.skipped.is_empty();
    file_count > 0 && !has_problems && is_all_known
}

fn explain_failure(report: &Report, path: &Path) -> String {
    if report.problems.is_empty() {
        return UNKNOWN_FORMAT.to_owned();
    }
    if report.conversations > 0 {
        return format!("only a part could be read.\n{report}");
    }

    if let [problem] = report.problems.as_slice()
        && !path.is_dir()
    {
        // The error names the path already.
        return problem.trim_start_matches(&format!("{}: ", path.display())).to_owned();
    }
    format!("{UNKNOWN_FORMAT}.\n{report}")
}
