//! One request to the hub, which waits while the hub is busy.

use super::environment;
use crate::{
    error::{Error, Result},
    progress::{Watcher, report},
};
use chatbot_env::net;
use reqwest::{
    Method, Response,
    header::{self, HeaderMap},
    redirect::Policy,
};
use std::time::Duration;
use tokio::runtime::{self, Runtime};

/// How often one thing is tried again.
pub const RETRIES: u32 = 5;
/// The hub counts requests in periods of five minutes.
const LONGEST_WAIT_SECONDS: u64 = 310;
const READ_TIMEOUT: Duration = Duration::from_secs(120);
const PAUSE_STEP: Duration = Duration::from_millis(100);

/// A file on the hub, or an answer of its API.
pub struct Resource<'a> {
    url: String,
    repo: String,
    /// For the user.
    pub name: String,
    pub watcher: Watcher<'a>,
    pub runtime: Runtime,
}

impl<'a> Resource<'a> {
    pub fn file(repo: &str, file: &str, watcher: Watcher<'a>) -> Result<Self> {
        Self::new(repo, format!("{repo}/{file}"), &format!("{repo}/resolve/main/{file}"), watcher)
    }

    pub fn description_of(repo: &str, watcher: Watcher<'a>) -> Result<Self> {
        Self::new(repo, repo.to_owned(), &format!("api/models/{repo}"), watcher)
    }

    fn new(repo: &str, name: String, path: &str, watcher: Watcher<'a>) -> Result<Self> {
        let url = format!("{}/{path}", environment::endpoint());

        match runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => Ok(Self { url, repo: repo.to_owned(), name, watcher, runtime }),
            Err(error) => Err(Error::Download { name, cause: error.to_string() }),
        }
    }

    pub async fn send(
        &self,
        method: Method,
        redirects: Policy,
        first_byte: u64,
    ) -> Result<Response> {
        let builder = net::client_builder(&self.url).redirect(redirects).read_timeout(READ_TIMEOUT);
        let client = builder.build().map_err(|error| self.http_error(&error))?;

        let mut retries = 0;
        loop {
            let mut request = client.request(method.clone(), &self.url);
            if let Some(token) = environment::token() {
                // reqwest keeps the token from any other host that a redirect leads to.
                request = request.bearer_auth(token.trim());
            }
            if first_byte > 0 {
                request = request.header(header::RANGE, format!("bytes={first_byte}-"));
            }

            let response = request.send().await.map_err(|error| self.http_error(&error))?;
            let is_gated = first_header(response.headers(), &["x-error-code"]) == Some("GatedRepo");
            let seconds = asked_wait(response.headers()).unwrap_or(1 << retries);
            match response.status().as_u16() {
                401 | 403 if is_gated => return Err(Error::Gated(self.repo.clone())),
                401 | 403 | 404 => return Err(Error::NotFound(self.name.clone())),
                429 | 500 | 502..=504 if retries < RETRIES && seconds <= LONGEST_WAIT_SECONDS => {
                    self.pause(&format!("The hub is busy; trying again in {seconds} s"), seconds)?;
                    retries += 1;
                }
                400.. => return Err(self.error(format!("HTTP {}", response.status()))),
                _ => return Ok(response),
            }
        }
    }

    /// The watcher can end it. It blocks, since nothing else runs on this runtime.
    pub fn pause(&self, doing: &str, seconds: u64) -> Result<()> {
        for _ in 0..Duration::from_secs(seconds).div_duration_f32(PAUSE_STEP) as u32 {
            report(self.watcher, doing, 0, 0)?;
            std::thread::sleep(PAUSE_STEP);
        }
        Ok(())
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::Download { name: self.name.clone(), cause: cause.into() }
    }

    pub fn http_error(&self, error: &reqwest::Error) -> Error {
        self.error(net::explain_http_error(error))
    }
}

/// Without the marks that an ETag has around it.
pub fn first_header<'a>(headers: &'a HeaderMap, names: &[&str]) -> Option<&'a str> {
    let value = names.iter().find_map(|name| headers.get(*name)?.to_str().ok())?;
    Some(value.trim_start_matches("W/").trim_matches('"'))
}

/// In seconds. The hub's own header reads `"resolvers";r=0;t=55`.
fn asked_wait(headers: &HeaderMap) -> Option<u64> {
    let own = first_header(headers, &["ratelimit"]).filter(|limit| limit.contains("r=0"));
    let own =
        own.and_then(|limit| limit.split(';').find_map(|part| part.trim().strip_prefix("t=")));
    first_header(headers, &["retry-after"]).or(own)?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_from_either_header_once_the_limit_is_reached() {
        let wait = |name, value: &str| {
            asked_wait(&HeaderMap::from_iter([(
                header::HeaderName::from_static(name),
                value.parse().unwrap(),
            )]))
        };

        assert_eq!(wait("retry-after", "7"), Some(7));
        assert_eq!(wait("ratelimit", "\"resolvers\";r=0;t=55"), Some(55));
        assert_eq!(wait("ratelimit", "\"resolvers\";r=2999;t=55"), None);
    }
}
