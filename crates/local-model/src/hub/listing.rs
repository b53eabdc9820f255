//! The names of a repository's files.

use super::{
    cache::{is_plain_path, snapshot},
    download::{NOT_THE_HUB, is_plain_name},
    environment,
    request::Resource,
};
use crate::{
    error::{Error, Result},
    json::items,
    progress::Watcher,
};
use reqwest::{Method, redirect::Policy};
use serde_json::Value;

const MAX_DESCRIPTION_BYTES: usize = 16 << 20;

/// Those that have been downloaded, outside any folder.
pub fn cached_files(repo: &str) -> Vec<String> {
    let entries = snapshot(repo).and_then(|folder| folder.read_dir().ok());
    entries
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .collect()
}

/// Those that the hub has, outside any folder.
pub fn files(repo: &str, watcher: Watcher) -> Result<Vec<String>> {
    if !is_plain_path(repo) {
        return Err(Error::NotFound(repo.into()));
    }
    if environment::is_offline() {
        return Err(Error::Offline(repo.into()));
    }

    let resource = Resource::description_of(repo, watcher)?;
    let body = resource.runtime.block_on(read_body(&resource))?;
    let description: Value =
        serde_json::from_slice(&body).map_err(|_| resource.error(NOT_THE_HUB))?;

    let names =
        items(&description["siblings"]).iter().filter_map(|file| file["rfilename"].as_str());
    Ok(names.filter(|name| is_plain_name(name)).map(str::to_owned).collect())
}

async fn read_body(resource: &Resource<'_>) -> Result<Vec<u8>> {
    let mut response = resource.send(Method::GET, Policy::default(), 0).await?;
    let mut body = Vec::new();

    while let Some(chunk) = response.chunk().await.map_err(|error| resource.http_error(&error))? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_DESCRIPTION_BYTES {
            return Err(resource.error("its list of files is larger than the limit of 16 MiB"));
        }
    }
    Ok(body)
}
