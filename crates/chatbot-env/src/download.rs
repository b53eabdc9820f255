//! Fetches a page or a file that a user names. Each address on the way is looked up and judged here, and
//! the connection is then made to that very address, so neither a redirect nor a second look-up gets past.

use crate::net::{client_builder, explain_http_error};
use reqwest::{
    Response, StatusCode, Url,
    header::{ACCEPT, CONTENT_TYPE, LOCATION},
    redirect::Policy,
};
use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

const MOST_REDIRECTS: usize = 10;
const TIME_LIMIT: Duration = Duration::from_secs(60);
const URL_BYTES: usize = 8_192;

/// Which addresses may be fetched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// For the user of this machine. A public page still may not lead to a private one.
    AnyNamed,
    /// For anyone else. No proxy is used, since it would look the name up again.
    Public,
}

pub struct Download {
    pub content_type: String,
    pub bytes: Vec<u8>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DownloadError {
    #[error(
        "it is not a web address of up to {URL_BYTES} bytes that starts with http:// or https://"
    )]
    NotWeb,
    #[error(
        "it is, or leads to, a private address, which is not fetched; save the file, and attach that"
    )]
    Private,
    #[error("its server's name was not found; check the address")]
    UnknownHost,
    #[error(
        "it redirects more than {MOST_REDIRECTS} times; save it from a browser, and attach that"
    )]
    Redirects,
    #[error(
        "its server answered {0}; check the address, or save it from a browser and attach that"
    )]
    Status(StatusCode),
    #[error("it is larger than the limit of {0} bytes; attach a part of it")]
    TooLarge(usize),
    #[error("it took more than the limit of {} seconds; save the file, and attach that", TIME_LIMIT.as_secs())]
    TooSlow,
    #[error("{0}")]
    Network(String),
}

impl From<reqwest::Error> for DownloadError {
    fn from(error: reqwest::Error) -> Self {
        Self::Network(explain_http_error(&error))
    }
}

/// Whether someone who typed this meant a web address, and not a path.
pub fn is_web_address(typed: &str) -> bool {
    typed.split_once("://").is_some_and(|(scheme, _)| is_web_scheme(&scheme.to_lowercase()))
}

fn is_web_scheme(scheme: &str) -> bool {
    matches!(scheme, "http" | "https")
}

pub async fn download(
    url: &str,
    reach: Reach,
    most_bytes: usize,
) -> Result<Download, DownloadError> {
    let downloading = async { read_body(follow_redirects(url, reach).await?, most_bytes).await };
    tokio::time::timeout(TIME_LIMIT, downloading).await.unwrap_or(Err(DownloadError::TooSlow))
}

async fn follow_redirects(url: &str, reach: Reach) -> Result<Response, DownloadError> {
    let mut next = Url::parse(url.trim());
    let mut may_be_private = reach == Reach::AnyNamed;
    for _ in 0..=MOST_REDIRECTS {
        let is_usable = |url: &Url| is_web_scheme(url.scheme()) && url.as_str().len() <= URL_BYTES;
        let url = next.ok().filter(is_usable).ok_or(DownloadError::NotWeb)?;
        let addresses = look_up(&url).await;
        may_be_private = check_addresses(&addresses, may_be_private)?;

        let mut client = client_builder(url.as_str()).gzip(true).redirect(Policy::none());
        if reach == Reach::Public {
            client = client.no_proxy();
        }
        match url.domain() {
            // Behind a proxy, only that may know the name.
            Some(_) if addresses.is_empty() && reach == Reach::AnyNamed => {}
            _ if addresses.is_empty() => return Err(DownloadError::UnknownHost),
            Some(name) => client = client.resolve_to_addrs(name, &addresses),
            None => {}
        }
        let request = client.build()?.get(url.clone()).header(ACCEPT, "text/html, */*;q=0.8");
        let response = request.send().await?;

        let target =
            response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
        match target {
            Some(target) => next = url.join(&String::from_utf8_lossy(target.as_bytes())),
            None if response.status().is_success() => return Ok(response),
            None => return Err(DownloadError::Status(response.status())),
        }
    }
    Err(DownloadError::Redirects)
}

async fn look_up(url: &Url) -> Vec<SocketAddr> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let found = tokio::net::lookup_host((host, url.port_or_known_default().unwrap_or(80))).await;
    found.into_iter().flatten().collect()
}

/// Says whether the next address may be private. A name with both kinds could be answered by either.
fn check_addresses(addresses: &[SocketAddr], may_be_private: bool) -> Result<bool, DownloadError> {
    let private = addresses.iter().filter(|address| !is_public(address.ip())).count();
    if private > 0 && !may_be_private {
        return Err(DownloadError::Private);
    }
    Ok(private > 0 && private == addresses.len())
}

/// By IANA's registries of special addresses. The standard library's `is_global` is not stable yet.
fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_special = matches!(
                address.octets(),
                [0 | 224..=255, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_special
                || address.is_private()
                || address.is_loopback()
                || address.is_link_local()
                || address.is_documentation())
        }
        // Teredo and 6to4 hold an IPv4 address, which may be private.
        IpAddr::V6(address) => match address.segments() {
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

async fn read_body(mut response: Response, most_bytes: usize) -> Result<Download, DownloadError> {
    if response.content_length().is_some_and(|length| length > most_bytes as u64) {
        return Err(DownloadError::TooLarge(most_bytes));
    }
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or_default().to_owned();
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > most_bytes {
            return Err(DownloadError::TooLarge(most_bytes));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Download { content_type, bytes })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;
    use testkit::http::{Server, respond};

    const HUNDRED_LETTERS: &[u8] =
        b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\x4c\xa4\x3d\x00\x00\x64\x7a\x70\xaf\x64\x00\x00\x00";

    #[test]
    fn only_addresses_of_the_internet_are_public() {
        let private = "0.0.0.0 127.0.0.1 10.1.2.3 172.31.0.1 192.168.1.1 169.254.7.7 100.64.0.1 198.18.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 fd00::1 fe80::1 64:ff9b::a00:1 2002:a00:1:: 2001::1";
        for address in private.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in
            ["93.184.216.34", "100.128.0.1", "172.32.0.1", "2606:4700::1", "::ffff:93.184.216.34"]
        {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn once_a_public_page_has_answered_no_private_one_is_fetched() {
        let [public, private] =
            ["93.184.216.34:80", "10.0.0.1:80"].map(|address| address.parse().unwrap());
        assert_eq!(check_addresses(&[private], true), Ok(true));
        assert_eq!(check_addresses(&[public], true), Ok(false));
        assert_eq!(check_addresses(&[public, private], true), Ok(false));
        assert_eq!(check_addresses(&[public, private], false), Err(DownloadError::Private));
    }

    #[tokio::test]
    async fn a_compressed_answer_is_unpacked_and_measured_then() {
        let server = Server::start(0, |_, mut stream| {
            let head = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Encoding: gzip\r\n\r\n";
            stream.write_all(&[&head[..], HUNDRED_LETTERS].concat()).unwrap();
        });
        let fetched = download(&server.origin(), Reach::AnyNamed, 100).await.unwrap();
        assert_eq!(fetched.bytes, [b'a'; 100]);
        let refused = download(&server.origin(), Reach::AnyNamed, 99).await.err();
        assert_eq!(refused, Some(DownloadError::TooLarge(99)));
    }

    #[tokio::test]
    async fn the_limits_on_size_and_redirects_hold_from_both_sides() {
        let server =
            Server::start(0, |request, stream| match request.path()[1..].parse::<usize>() {
                Ok(0) => respond(stream, 200, "", "12345"),
                Ok(left) => respond(stream, 302, &format!("Location: /{}\r\n", left - 1), ""),
                Err(_) => respond(stream, 302, "Location: ftp://127.0.0.1/\r\n", ""),
            });
        let get = async |path: &str, most_bytes| {
            let url = format!("{}/{path}", server.origin());
            download(&url, Reach::AnyNamed, most_bytes).await.map(|download| download.bytes)
        };
        assert_eq!(get("10", 5).await.unwrap(), b"12345");
        assert_eq!(get("11", 5).await, Err(DownloadError::Redirects));
        assert_eq!(get("0", 4).await, Err(DownloadError::TooLarge(4)));
        assert_eq!(get("other", 5).await, Err(DownloadError::NotWeb));
    }
}
