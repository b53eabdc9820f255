//! The GGUF file on the hub that a model's name means.

use crate::{
    error::{Error, Result},
    hub, models,
    progress::Watcher,
};
use std::path::PathBuf;

const USUAL_QUANTISATION: &str = "Q4_K_M";
const FILES_NAMED: usize = 12;

pub enum Published<'a> {
    /// `OWNER/REPO/FILE.gguf`
    File { repo: &'a str, file: &'a str },
    /// `OWNER/REPO` or `OWNER/REPO:Q4_K_M`
    Quantised { repo: &'a str, quantisation: Option<&'a str> },
}

impl<'a> Published<'a> {
    pub fn named(name: &'a str) -> Self {
        let name = models::known(name).and_then(|known| known.gguf).unwrap_or(name);

        match (name.match_indices('/').nth(1), name.split_once(':')) {
            (Some((slash, _)), _) => Self::File { repo: &name[..slash], file: &name[slash + 1..] },
            (None, Some((repo, wanted))) => Self::Quantised { repo, quantisation: Some(wanted) },
            (None, None) => Self::Quantised { repo: name, quantisation: None },
        }
    }

    pub fn cached(&self) -> Option<PathBuf> {
        match *self {
            Self::File { repo, file } => hub::cached(repo, file),
            Self::Quantised { repo, quantisation } => {
                repos(repo, quantisation).iter().find_map(|repo| {
                    hub::cached(repo, best_file(&hub::cached_files(repo), quantisation)?)
                })
            }
        }
    }

    pub fn fetch(&self, watcher: Watcher) -> Result<PathBuf> {
        match *self {
            Self::File { repo, file } => hub::fetch(repo, file, Some(watcher)),
            Self::Quantised { repo, quantisation } => {
                let mut first_refusal = None;
                for candidate in repos(repo, quantisation) {
                    match fetch_from(&candidate, quantisation, watcher) {
                        Err(error @ Error::NotFound(_)) => {
                            first_refusal = first_refusal.or(Some(error))
                        }
                        outcome => return outcome,
                    }
                }
                Err(first_refusal.unwrap_or(Error::NotFound(repo.into())))
            }
        }
    }
}

/// Publishers keep their GGUF files in a repository beside the model's own.
fn repos(repo: &str, quantisation: Option<&str>) -> Vec<String> {
    if repo.to_uppercase().ends_with("-GGUF") {
        return vec![repo.to_owned()];
    }
    Vec::from_iter(
        quantisation.map(|_| repo.to_owned()).into_iter().chain([format!("{repo}-GGUF")]),
    )
}

fn fetch_from(repo: &str, quantisation: Option<&str>, watcher: Watcher) -> Result<PathBuf> {
    let wanted = quantisation.unwrap_or(USUAL_QUANTISATION);
    let model = repo.rsplit('/').next().unwrap_or_default().trim_end_matches("-GGUF");

    // A mirror may serve files, and no list of them.
    let usual_name = format!("{model}-{wanted}.gguf");
    for file in [usual_name.to_lowercase(), usual_name, format!("{model}.{wanted}.gguf")] {
        match hub::fetch(repo, &file, Some(watcher)) {
            Err(Error::NotFound(_)) => {}
            outcome => return outcome,
        }
    }

    let mut files = hub::files(repo, watcher)?;
    files.retain(|file| file.ends_with(".gguf"));
    match best_file(&files, quantisation) {
        Some(file) => hub::fetch(repo, file, Some(watcher)),
        None if files.is_empty() => Err(Error::NotFound(format!("a GGUF file of {repo}"))),
        None => {
            files.truncate(FILES_NAMED);
            Err(Error::NoSuchQuantisation { repo: repo.into(), wanted: wanted.into(), files })
        }
    }
}

fn best_file<'a>(files: &'a [String], quantisation: Option<&str>) -> Option<&'a str> {
    let ending = format!("{}.gguf", quantisation.unwrap_or(USUAL_QUANTISATION)).to_lowercase();
    let is_wanted = |file: &&str| {
        let file = file.to_lowercase();
        let start = file.strip_suffix(&ending).filter(|start| !start.contains("mmproj"));
        start.is_some_and(|start| start.is_empty() || start.ends_with(['-', '.', '_']))
    };
    files.iter().map(String::as_str).filter(is_wanted).min_by_key(|file| file.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_the_whole_last_part_of_its_name() {
        let files = [
            "mmproj-F16.gguf",
            "x-BF16.gguf",
            "x-UD-Q4_K_M.gguf",
            "x.Q4_K_M.gguf",
            "x-iq4_xs.gguf",
        ];
        let files = files.map(str::to_owned);

        assert_eq!(best_file(&files, None), Some("x.Q4_K_M.gguf"));
        assert_eq!(best_file(&files, Some("IQ4_XS")), Some("x-iq4_xs.gguf"));
        assert_eq!(best_file(&files, Some("F16")), None);
    }
}
