//! Files from the Hugging Face hub, in its standard cache. `hf-hub` knows the layout; the transfer
//! is ours, so that it uses the same TLS, proxies and certificates as everything else.

use crate::{Error, Result, Watcher, at, report, room};
use chatbot_env::{expand_tilde, files, net};
use reqwest::{StatusCode, header, redirect::Policy};
use sha2::{Digest, Sha256};
use std::{
    fs::{self, File},
    io::{Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

const ATTEMPTS: usize = 3;
const SILENCE: Duration = Duration::from_secs(120);

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn home() -> PathBuf {
    expand_tilde(&variable("HF_HOME").unwrap_or_else(|| {
        variable("XDG_CACHE_HOME").unwrap_or("~/.cache".into()) + "/huggingface"
    }))
}

fn cache() -> hf_hub::Cache {
    hf_hub::Cache::new(
        variable("HF_HUB_CACHE").map_or_else(|| home().join("hub"), |path| expand_tilde(&path)),
    )
}

/// Whether a name may be part of a path and of a URL as it is.
fn is_plain(name: &str) -> bool {
    name.split('/').all(|part| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    })
}

pub fn cached(repo: &str, file: &str) -> Option<PathBuf> {
    (is_plain(repo) && is_plain(file)).then(|| cache().model(repo.into()).get(file)).flatten()
}

/// The file's path, after downloading it if need be. With no watcher nothing is downloaded.
pub fn fetch(repo: &str, file: &str, watcher: Option<Watcher>) -> Result<PathBuf> {
    let name = format!("{repo}/{file}");
    if let Some(path) = cached(repo, file) {
        return Ok(path);
    }
    if !is_plain(&name) {
        return Err(Error::NotFound(repo.into()));
    }
    let is_offline = variable("HF_HUB_OFFLINE")
        .is_some_and(|value| !matches!(value.to_lowercase().as_str(), "0" | "false"));
    let watcher = watcher.filter(|_| !is_offline).ok_or_else(|| Error::Offline(name.clone()))?;
    let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let download = Download {
        url: format!("{}/{repo}/resolve/main/{file}", endpoint.trim_end_matches('/')),
        name,
        watcher,
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| download.failed(error))?;
    let (commit, hash, size) = runtime.block_on(download.describe())?;

    let folder = cache().path().join(hf_hub::Repo::model(repo.into()).folder_name());
    let (blob, pointer) =
        (folder.join("blobs").join(&hash), folder.join("snapshots").join(&commit).join(file));
    [&blob, &pointer]
        .iter()
        .filter_map(|path| path.parent())
        .try_for_each(|folder| fs::create_dir_all(folder).map_err(at(folder)))?;
    let lock = File::create(blob.with_added_extension("lock"))
        .and_then(|lock| lock.lock().map(|()| lock))
        .map_err(at(&blob))?;
    if !blob.exists() {
        let partial = blob.with_added_extension("incomplete");
        let mut attempts = 1..ATTEMPTS;
        while let Err(error) = runtime.block_on(download.resume(&partial, size)) {
            attempts.next().filter(|_| matches!(error, Error::Download { .. })).ok_or(error)?;
        }
        download.verify(&partial, &hash)?;
        fs::rename(&partial, &blob).map_err(at(&blob))?;
    }
    if !pointer.exists() {
        let _ = fs::remove_file(&pointer);
        #[cfg(unix)]
        std::os::unix::fs::symlink(
            Path::new(&"../".repeat(2 + file.matches('/').count())).join("blobs").join(&hash),
            &pointer,
        )
        .map_err(at(&pointer))?;
        #[cfg(not(unix))]
        fs::hard_link(&blob, &pointer).map_err(at(&pointer))?;
    }
    drop(lock);
    cache().model(repo.into()).create_ref(&commit).map_err(at(&folder))?;
    Ok(pointer)
}

struct Download<'a> {
    url: String,
    name: String,
    watcher: Watcher<'a>,
}

impl Download<'_> {
    fn failed(&self, cause: impl ToString) -> Error {
        Error::Download { name: self.name.clone(), cause: cause.to_string() }
    }

    /// reqwest keeps the token from any other host that a redirect leads to.
    async fn send(
        &self,
        method: reqwest::Method,
        redirects: Policy,
        from: u64,
    ) -> Result<reqwest::Response> {
        let send = async {
            let mut request = net::client_builder(&self.url)
                .redirect(redirects)
                .read_timeout(SILENCE)
                .build()?
                .request(method, &self.url);
            if let Some(token) = variable("HF_TOKEN")
                .or_else(|| files::read_text(&home().join("token"), 4_096).ok()?)
            {
                request = request.bearer_auth(token.trim());
            }
            if from > 0 { request.header(header::RANGE, format!("bytes={from}-")) } else { request }
                .send()
                .await
        };
        let response = send.await.map_err(|error| self.failed(net::explain_http_error(&error)))?;
        match response.status().as_u16() {
            401 | 403 | 404 => Err(Error::NotFound(self.name.clone())),
            400.. => Err(self.failed(format_args!("HTTP {}", response.status()))),
            _ => Ok(response),
        }
    }

    /// The commit, the hash and the size. The hub gives them before it redirects to its file host.
    async fn describe(&self) -> Result<(String, String, u64)> {
        let within_hub = Policy::custom(|next| {
            if next.previous().len() < 5 && next.previous()[0].origin() == next.url().origin() {
                next.follow()
            } else {
                next.stop()
            }
        });
        let response = self.send(reqwest::Method::HEAD, within_hub, 0).await?;
        let first = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| response.headers().get(*name)?.to_str().ok())
                .map(|value| value.trim_start_matches("W/").trim_matches('"').to_owned())
        };
        let is_name = |text: &String| is_plain(text) && !text.contains('/');
        let described = || {
            Some((
                first(&["x-repo-commit"]).filter(is_name)?,
                first(&["x-linked-etag", "etag"]).filter(is_name)?,
                first(&["x-linked-size", "content-length"])?.parse().ok()?,
            ))
        };
        described().ok_or_else(|| {
            self.failed("the answer is not the hub's; check HF_ENDPOINT and any proxy")
        })
    }

    async fn resume(&self, path: &Path, size: u64) -> Result<()> {
        let mut file = File::options().create(true).append(true).open(path).map_err(at(path))?;
        let mut done = Some(file.metadata().map_err(at(path))?.len())
            .filter(|&done| done <= size)
            .unwrap_or(0);
        room::on_disk(path.parent().unwrap_or(path), size - done)?;
        let doing = format!("Downloading {} ({:.1} MB)", self.name, size as f64 / 1e6);
        report(self.watcher, &doing, done, size)?;
        if done < size {
            let mut response = self.send(reqwest::Method::GET, Policy::default(), done).await?;
            if response.status() != StatusCode::PARTIAL_CONTENT {
                done = 0;
                file.set_len(0).map_err(at(path))?;
            }
            while done <= size
                && let Some(chunk) = response
                    .chunk()
                    .await
                    .map_err(|error| self.failed(net::explain_http_error(&error)))?
            {
                file.write_all(&chunk).map_err(at(path))?;
                done += chunk.len() as u64;
                report(self.watcher, &doing, done, size)?;
            }
        }
        file.sync_all().map_err(at(path))?;
        (done == size)
            .then_some(())
            .ok_or_else(|| self.failed(format_args!("{done} of {size} bytes came")))
    }

    /// Large files are named by their SHA-256.
    fn verify(&self, path: &Path, hash: &str) -> Result<()> {
        if hash.len() != 64 {
            return Ok(());
        }
        let (mut file, mut digest, mut buffer) =
            (File::open(path).map_err(at(path))?, Sha256::new(), vec![0; 1 << 20]);
        while let read @ 1.. = file.read(&mut buffer).map_err(at(path))? {
            digest.update(&buffer[..read]);
        }
        if session_core::text::hex(&digest.finalize()) == hash {
            return Ok(());
        }
        fs::remove_file(path).map_err(at(path))?;
        Err(self.failed("what came does not match its checksum, and was discarded"))
    }
}
