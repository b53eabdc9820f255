//! A connection URL with libpq's usual options, variables and password file.

use crate::error::{Error, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use session_core::limits::MIB;
use std::{collections::BTreeMap, path::Path, time::Duration};
use tokio_postgres::config::SslMode;

/// Each keyword, and the variable that gives it where the URL does not.
const VARIABLES: [(&str, &str); 27] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslsni", "PGSSLSNI"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("gssencmode", "PGGSSENCMODE"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("service", "PGSERVICE"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
];
/// A database that is down or cut off should be noticed in seconds.
const DEFAULTS: [(&str, &str); 6] = [
    ("port", "5432"),
    ("application_name", "chatbot-server"),
    ("connect_timeout", "3"),
    ("keepalives_idle", "10"),
    ("keepalives_interval", "2"),
    // In milliseconds, unlike the others.
    ("tcp_user_timeout", "10000"),
];
/// The keywords that the driver would refuse. We act on them ourselves, or ignore them.
const UNKNOWN_TO_DRIVER: [&str; 14] = [
    "sslrootcert",
    "sslcrl",
    "sslcert",
    "sslkey",
    "sslcertmode",
    "sslsni",
    "sslcompression",
    "ssl_min_protocol_version",
    "ssl_max_protocol_version",
    "passfile",
    "client_encoding",
    "gssencmode",
    "fallback_application_name",
    "pgbouncer",
];
/// What we cannot honour: a keyword, the value if only one is meant, and the way out. Ignoring any
/// would reach another server, or trust one that libpq would not.
const UNSUPPORTED: [(&str, Option<&str>, &str); 6] = [
    ("service", None, "write the service's settings into the URL"),
    ("sslcrldir", None, "put the lists into one file, and name it with sslcrl"),
    ("gssencmode", Some("require"), "use sslmode=verify-full"),
    ("sslcertmode", Some("require"), "leave it out; a certificate that is there is sent"),
    ("require_auth", None, "use channel_binding=require"),
    ("requirepeer", None, "leave it out"),
];
/// A login takes a few round trips after the connection is made.
const LOGIN_TIME: Duration = Duration::from_secs(2);
/// What a `connect_timeout` of 0, which is none, comes to.
const LONGEST_CONNECT_TIME: Duration = Duration::from_secs(600);
const WEAK_MODE: &str = "sslrootcert=system needs sslmode=verify-full, \
    since anyone can get a certificate from those roots; leave sslmode out";
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

/// libpq's keywords and their values.
#[derive(Clone, PartialEq)]
pub(crate) struct ConnectionOptions(BTreeMap<String, String>);

impl ConnectionOptions {
    /// No error quotes the URL, which may hold a password.
    pub fn parse(url: &str, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let mut options = Self(BTreeMap::new());
        for (keyword, value) in DEFAULTS {
            options.set(keyword, value);
        }
        for (keyword, name) in VARIABLES {
            if let Some(value) = variable(name) {
                options.set(keyword, &value);
            }
        }
        if variable("PGREQUIRESSL").as_deref() == Some("1") && options.get("sslmode").is_none() {
            options.set("sslmode", "require");
        }
        options.set_from_url(url);
        options.check_is_supported()?;

        if options.host().is_none() {
            options.set("host", default_host(options.port()));
        }
        if options.get("sslrootcert") == Some("system") && options.asked_sslmode() != "verify-full"
        {
            return Err(Error::Invalid(WEAK_MODE.into()));
        }
        // What the driver would refuse is better said now.
        options.driver_config()?;
        Ok(options)
    }

    fn check_is_supported(&self) -> Result<()> {
        for (keyword, meant, way_out) in UNSUPPORTED {
            if self.get(keyword).is_some_and(|value| meant.is_none_or(|meant| meant == value)) {
                let variable = VARIABLES
                    .iter()
                    .find(|(known, _)| *known == keyword)
                    .map_or("", |(_, name)| name);
                let value = meant.map(|meant| format!("={meant}")).unwrap_or_default();
                return Err(Error::Invalid(format!(
                    "we cannot honour PostgreSQL's {keyword}{value}, from the URL or {variable}; {way_out}"
                )));
            }
        }
        Ok(())
    }

    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.0.get(keyword).map(String::as_str)
    }

    /// Where it is, for messages.
    pub fn place(&self) -> String {
        format!("PostgreSQL at {}:{}", self.host().unwrap_or_default(), self.port())
    }

    /// A URL with everything but the password.
    pub fn public_url(&self) -> String {
        let mut pairs = Vec::new();
        for (keyword, value) in &self.0 {
            let is_default = DEFAULTS.contains(&(keyword.as_str(), value.as_str()));
            if keyword != "password" && !is_default {
                pairs.push(format!("{keyword}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
            }
        }
        format!("postgres://?{}", pairs.join("&"))
    }

    pub(super) fn driver_config(&self) -> Result<tokio_postgres::Config> {
        let mut options = self.0.clone();
        options.retain(|keyword, _| !UNKNOWN_TO_DRIVER.contains(&keyword.as_str()));

        options.insert("sslmode".into(), driver_sslmode(self.sslmode()).into());
        if let Some(count) = options.remove("keepalives_count") {
            options.insert("keepalives_retries".into(), count);
        }
        if let Some(wanted) = options.get_mut("target_session_attrs") {
            *wanted = driver_session_attrs(wanted).into();
        }
        if self.get("password").is_none()
            && let Some(password) = self.password_from_file()
        {
            options.insert("password".into(), password);
        }

        let mut pairs = String::new();
        for (keyword, value) in &options {
            let escaped = value.replace('\\', "\\\\").replace('\'', "\\'");
            pairs.push_str(&format!("{keyword}='{escaped}' "));
        }
        pairs.parse().map_err(invalid_url)
    }

    /// There is no TLS on a socket file.
    pub(super) fn sslmode(&self) -> &str {
        let is_socket_file = self.host().is_some_and(|host| host.starts_with('/'));
        if is_socket_file { "disable" } else { self.asked_sslmode() }
    }

    fn asked_sslmode(&self) -> &str {
        let trusts_system = self.get("sslrootcert") == Some("system");
        self.get("sslmode").unwrap_or(if trusts_system { "verify-full" } else { "prefer" })
    }

    /// What libpq tries when the server does not take the first attempt.
    pub(super) fn second_sslmode(&self) -> Option<SslMode> {
        match self.sslmode() {
            "allow" => Some(SslMode::Require),
            "prefer" => Some(SslMode::Disable),
            _ => None,
        }
    }

    /// For trying every host, and logging in.
    pub(super) fn connect_time(&self) -> Duration {
        let seconds = self.get("connect_timeout").and_then(|seconds| seconds.parse::<u16>().ok());
        let hosts = self.host().unwrap_or_default().split(',').count() as u64;
        match seconds {
            Some(seconds @ 1..) => Duration::from_secs(u64::from(seconds) * hosts) + LOGIN_TIME,
            _ => LONGEST_CONNECT_TIME,
        }
    }

    fn host(&self) -> Option<&str> {
        self.get("host").or(self.get("hostaddr"))
    }

    fn port(&self) -> &str {
        self.get("port").unwrap_or_default()
    }

    /// An empty value leaves the earlier one in force.
    fn set(&mut self, keyword: &str, value: &str) {
        if !value.is_empty() {
            self.0.insert(keyword.to_owned(), value.to_owned());
        }
    }

    fn set_encoded(&mut self, keyword: &str, value: &str) {
        self.set(keyword, &percent_decode_str(value).decode_utf8_lossy());
    }

    fn set_from_url(&mut self, url: &str) {
        let rest = url.split_once("://").map_or("", |(_, rest)| rest);
        let (login, rest) = split_login(rest);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (places, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = places.split(',').map(split_port).unzip();

        self.set_encoded("user", user);
        self.set_encoded("password", password);
        self.set_encoded("host", &hosts.join(","));
        self.set_encoded("port", &ports.join(","));
        self.set_encoded("dbname", database);
        for pair in query.split('&') {
            match pair.split_once('=') {
                Some(("ssl", "true") | ("requiressl", "1")) => self.set("sslmode", "require"),
                Some((keyword, value)) => self.set_encoded(keyword, value),
                None => {}
            }
        }
    }

    fn password_from_file(&self) -> Option<String> {
        let path = chatbot_env::expand_tilde(self.get("passfile").unwrap_or("~/.pgpass"));
        let text = chatbot_env::files::read_text(&path, MIB).ok()??;

        let host = match self.get("host") {
            Some(host) if !host.starts_with('/') => host,
            _ => "localhost",
        };
        let database = self.get("dbname").or(self.get("user"));
        let wanted = [Some(host), self.get("port"), database, self.get("user")];
        text.lines().find_map(|line| password_in_line(line, wanted))
    }
}

/// Splits `USER:PASSWORD` from what follows it. A password may hold a raw `?`, `/` or `@`, and an
/// option an `@`, so the login ends at the last `@` before the first option.
fn split_login(url: &str) -> (&str, &str) {
    let mut question_marks = url.match_indices('?').map(|(at, _)| at);
    let query_start = question_marks.find(|at| starts_with_option(&url[at + 1..]));

    match url[..query_start.unwrap_or(url.len())].rfind('@') {
        Some(at) => (&url[..at], &url[at + 1..]),
        None => ("", url),
    }
}

fn starts_with_option(text: &str) -> bool {
    let after_keyword = text.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_');
    after_keyword.starts_with('=')
}

/// Splits `HOST:PORT`, where the port may be missing and the host may be `[::1]`.
fn split_port(place: &str) -> (&str, &str) {
    let (host, port) = match place.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, port),
        _ => (place, ""),
    };
    (host.trim_matches(['[', ']']), port)
}

/// The folder of the local server's socket, if there is one.
fn default_host(port: &str) -> &'static str {
    for folder in SOCKET_FOLDERS {
        if Path::new(&format!("{folder}/.s.PGSQL.{port}")).exists() {
            return folder;
        }
    }
    "localhost"
}

/// The driver only knows whether to insist on TLS; `tls` does the verifying.
fn driver_sslmode(mode: &str) -> &str {
    match mode {
        "allow" => "disable",
        "verify-ca" | "verify-full" => "require",
        other => other,
    }
}

/// The driver knows a standby only by its being read-only.
fn driver_session_attrs(wanted: &str) -> &str {
    match wanted {
        "primary" => "read-write",
        "standby" => "read-only",
        "prefer-standby" => "any",
        other => other,
    }
}

fn invalid_url(error: tokio_postgres::Error) -> Error {
    let cause = std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
    Error::Invalid(format!(
        "the PostgreSQL URL is not valid ({cause}); \
         write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE"
    ))
}

/// Reads `HOST:PORT:DATABASE:USER:PASSWORD`, if its first four fields are `*` or as `wanted`.
fn password_in_line(line: &str, wanted: [Option<&str>; 4]) -> Option<String> {
    // Control characters stand in for the escapes while the line is split.
    let line = line.replace("\\\\", "\u{1}").replace("\\:", "\u{2}");
    let mut fields =
        line.splitn(5, ':').map(|field| field.replace('\u{1}', "\\").replace('\u{2}', ":"));

    for wanted in wanted {
        let field = fields.next()?;
        if field != "*" && Some(field.as_str()) != wanted {
            return None;
        }
    }
    fields.next()
}

#[cfg(test)]
mod tests {
    use super::*;

    const URL: &str =
        "postgresql://ada:p@s?s%27/@[::1]/chat?sslmode=verify-full&application_name=a@b";

    fn variables(name: &str) -> Option<String> {
        matches!(name, "PGPORT" | "PGUSER").then(|| "7".to_owned())
    }

    #[test]
    fn the_url_beats_the_variables() {
        let options = ConnectionOptions::parse(URL, &variables).unwrap();
        assert_eq!(options.get("user"), Some("ada"));
        assert_eq!(options.get("password"), Some("p@s?s'/"));
        assert_eq!(options.get("host"), Some("::1"));
        assert_eq!(options.get("port"), Some("7"));
        assert_eq!(options.get("dbname"), Some("chat"));
        assert_eq!(options.get("application_name"), Some("a@b"));
    }

    #[test]
    fn the_public_url_holds_all_but_the_password() {
        let mut options = ConnectionOptions::parse(URL, &variables).unwrap();
        let public = ConnectionOptions::parse(&options.public_url(), &|_| None).unwrap();

        options.0.remove("password").unwrap();
        assert_eq!(public.0, options.0);
    }

    #[test]
    fn an_error_never_shows_the_password() {
        let parsed = ConnectionOptions::parse("postgres://u:secret@h:x/db", &|_| None);
        let text = parsed.err().unwrap().to_string();
        assert!(text.contains("`port`"), "{text}");
        assert!(!text.contains("secret"), "{text}");
    }

    #[test]
    fn a_line_of_the_password_file_has_wildcards_and_escapes() {
        let wanted = [Some("db"), Some("5432"), Some("chat"), Some("a:da")];
        assert_eq!(password_in_line(r"db:*:chat:a\:da:p\\a:ss", wanted).unwrap(), r"p\a:ss");
        assert_eq!(password_in_line("other:*:*:*:pass", wanted), None);
        assert_eq!(password_in_line("*:*:*:*", wanted), None);
    }
}
