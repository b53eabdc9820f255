//! The transfer of one file, which goes on from where an earlier one stopped.

use super::request::{RETRIES, Resource, first_header};
use crate::{
    capacity,
    error::{Error, Result, file_error},
    progress::report,
};
use reqwest::{
    Method, StatusCode,
    header::HeaderMap,
    redirect::{Action, Attempt, Policy},
};
use sha2::{Digest, Sha256};
use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

const MAX_REDIRECTS: usize = 5;
const SHA256_DIGITS: usize = 64;
pub const NOT_THE_HUB: &str = "the answer is not the hub's; check HF_ENDPOINT and any proxy";

/// Whether a name may be one part of a path and of a URL as it is.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// What the hub says of a file.
pub struct Description {
    pub commit: String,
    pub hash: String,
    size: u64,
}

impl Description {
    fn read(headers: &HeaderMap) -> Option<Self> {
        let commit = first_header(headers, &["x-repo-commit"])?;
        let hash = first_header(headers, &["x-linked-etag", "etag"])?;
        let size = first_header(headers, &["x-linked-size", "content-length"])?.parse().ok()?;

        // Both become names of files.
        if !is_plain_name(commit) || !is_plain_name(hash) {
            return None;
        }
        Some(Self { commit: commit.to_owned(), hash: hash.to_owned(), size })
    }
}

impl Resource<'_> {
    /// The hub describes a file before it redirects to its file host.
    pub fn describe(&self) -> Result<Description> {
        let request = self.send(Method::HEAD, Policy::custom(follow_within_hub), 0);
        let response = self.runtime.block_on(request)?;
        Description::read(response.headers()).ok_or_else(|| self.error(NOT_THE_HUB))
    }

    /// Makes `path` hold the whole file, keeping what it already has of it.
    pub fn complete(&self, path: &Path, description: &Description) -> Result<()> {
        let length = || path.metadata().map_or(0, |file| file.len());
        let (mut furthest, mut retries) = (length(), 0);

        while let Err(error) = self.runtime.block_on(self.resume(path, description.size)) {
            // A line that drops now and then still gets there.
            if length() > furthest {
                (furthest, retries) = (length(), 0);
            }
            if retries == RETRIES || !matches!(error, Error::Download { .. }) {
                return Err(error);
            }
            self.pause("The download broke off; trying again", retries.min(1).into())?;
            retries += 1;
        }
        self.verify(path, &description.hash)
    }

    async fn resume(&self, path: &Path, size: u64) -> Result<()> {
        let on_error = file_error(path);
        let mut file = File::options().create(true).append(true).open(path).map_err(&on_error)?;
        let mut done = file.metadata().map_err(&on_error)?.len();
        if done > size {
            done = 0;
        }
        capacity::require_disk(path.parent().unwrap_or(path), size - done)?;

        let doing = format!("Downloading {} ({:.1} MB)", self.name, size as f64 / 1e6);
        report(self.watcher, &doing, done, size)?;

        if done < size {
            let mut response = self.send(Method::GET, Policy::default(), done).await?;
            if response.status() != StatusCode::PARTIAL_CONTENT {
                done = 0;
                file.set_len(0).map_err(&on_error)?;
            }

            while done <= size {
                let chunk = response.chunk().await.map_err(|error| self.http_error(&error))?;
                let Some(chunk) = chunk else { break };
                file.write_all(&chunk).map_err(&on_error)?;
                done += chunk.len() as u64;
                report(self.watcher, &doing, done, size)?;
            }
        }

        file.sync_all().map_err(&on_error)?;
        if done != size {
            return Err(self.error(format!("{done} of {size} bytes came")));
        }
        Ok(())
    }

    /// Only large files are named by their SHA-256, so only they can be checked.
    fn verify(&self, path: &Path, hash: &str) -> Result<()> {
        if hash.len() != SHA256_DIGITS || sha256(path).map_err(file_error(path))? == hash {
            return Ok(());
        }

        fs::remove_file(path).map_err(file_error(path))?;
        Err(self.error("what came does not match its checksum, and was discarded"))
    }
}

fn follow_within_hub(redirect: Attempt) -> Action {
    let earlier = redirect.previous();
    if earlier.len() < MAX_REDIRECTS && earlier[0].origin() == redirect.url().origin() {
        return redirect.follow();
    }
    redirect.stop()
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut digest = Sha256::new();
    let mut buffer = vec![0; 1 << 20];

    loop {
        let length = file.read(&mut buffer)?;
        if length == 0 {
            return Ok(session_core::text::hex(&digest.finalize()));
        }
        digest.update(&buffer[..length]);
    }
}
