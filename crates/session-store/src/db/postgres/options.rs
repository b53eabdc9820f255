//! A connection URL with libpq's usual options, variables and password file.

use crate::error::{Error, Result};
use percent_encoding::percent_decode_str;
use std::collections::BTreeMap;

const VARIABLES: [(&str, &str); 16] = [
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
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
];
/// A database that is down or cut off should be noticed in seconds.
const DEFAULTS: [(&str, &str); 7] = [
    ("port", "5432"),
    ("sslmode", "prefer"),
    ("application_name", "chatbot-server"),
    ("connect_timeout", "3"),
    ("keepalives_idle", "10"),
    ("keepalives_interval", "2"),
    ("tcp_user_timeout", "10"),
];

/// libpq's keywords and their values.
#[derive(Clone, PartialEq)]
pub(crate) struct ConnectionOptions(BTreeMap<String, String>);

impl ConnectionOptions {
    /// No error quotes the URL, which may hold a password.
    pub fn parse(url: &str, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let rest = url.split_once("://").map_or("", |(_, rest)| rest);
        // A password may hold a raw `?`, `/` or `@`, and an option an `@`.
        let starts_option = |at: &usize| {
            rest[at + 1..]
                .trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_')
                .starts_with('=')
        };
        let query_start = rest.match_indices('?').map(|(at, _)| at).find(starts_option);
        let (login, rest) = rest[..query_start.unwrap_or(rest.len())]
            .rfind('@')
            .map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (places, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let split = |place| {
            str::rsplit_once(place, ':')
                .filter(|(_, port)| !port.contains(']'))
                .unwrap_or((place, ""))
        };
        let (hosts, ports): (Vec<_>, Vec<_>) = places
            .split(',')
            .map(split)
            .map(|(host, port)| (host.trim_matches(['[', ']']), port))
            .unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let given = [
            ("user", user),
            ("password", password),
            ("host", &hosts),
            ("port", &ports),
            ("dbname", database),
        ];
        let given =
            given.into_iter().chain(query.split('&').filter_map(|pair| pair.split_once('=')));
        let given = given.map(|(name, value)| {
            (name, percent_decode_str(value).decode_utf8_lossy().into_owned())
        });
        let from_variables =
            VARIABLES.into_iter().filter_map(|(name, from)| Some((name, variable(from)?)));
        let all = DEFAULTS
            .into_iter()
            .map(|(name, value)| (name, value.to_owned()))
            .chain(from_variables)
            .chain(given);
        let mut options = Self(
            all.filter(|(_, value)| !value.is_empty())
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
        );
        if options.get("host").or(options.get("hostaddr")).is_none() {
            let socket = ["/var/run/postgresql", "/tmp"].into_iter().find(|folder| {
                std::path::Path::new(&format!("{folder}/.s.PGSQL.{}", options.0["port"])).exists()
            });
            options.0.insert("host".into(), socket.unwrap_or("localhost").into());
        }
        options.driver_config()?;
        Ok(options)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn driver_config(&self) -> Result<tokio_postgres::Config> {
        let mut options = self.0.clone();
        options.retain(|name, _| {
            !["sslrootcert", "sslcert", "sslkey", "passfile", "client_encoding", "gssencmode"]
                .contains(&name.as_str())
        });
        // The driver only knows whether to insist on TLS; `tls` does the verifying.
        options.entry("sslmode".into()).and_modify(|mode| {
            *mode = mode
                .replace("allow", "prefer")
                .replace("verify-ca", "require")
                .replace("verify-full", "require")
        });
        if let Some(password) =
            self.get("password").is_none().then(|| self.password_from_file()).flatten()
        {
            options.insert("password".into(), password);
        }
        let pairs: String = options
            .iter()
            .map(|(name, value)| {
                format!("{name}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'"))
            })
            .collect();
        pairs.parse().map_err(|error: tokio_postgres::Error| {
            let cause = std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
            Error::Invalid(format!("the PostgreSQL URL is not valid ({cause}); write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE"))
        })
    }

    fn password_from_file(&self) -> Option<String> {
        let path = chatbot_env::expand_tilde(self.get("passfile").unwrap_or("~/.pgpass"));
        let host = self.get("host").filter(|host| !host.starts_with('/')).unwrap_or("localhost");
        let wanted = [
            Some(host),
            self.get("port"),
            self.get("dbname").or(self.get("user")),
            self.get("user"),
        ];
        chatbot_env::files::read_text(&path, 1 << 20).ok()??.lines().find_map(|line| {
            let line = line.replace("\\\\", "\u{1}").replace("\\:", "\u{2}");
            let fields: Vec<_> = line
                .splitn(5, ':')
                .map(|field| field.replace('\u{1}', "\\").replace('\u{2}', ":"))
                .collect();
            fields
                .get(4)
                .filter(|_| {
                    fields
                        .iter()
                        .zip(wanted)
                        .all(|(field, wanted)| field == "*" || Some(field.as_str()) == wanted)
                })
                .cloned()
        })
    }

    /// Where it is, for messages.
    pub fn place(&self) -> String {
        format!(
            "PostgreSQL at {}:{}",
            self.get("host").or(self.get("hostaddr")).unwrap_or_default(),
            self.0["port"]
        )
    }

    /// A URL with everything but the password.
    pub fn public_url(&self) -> String {
        let is_shown = |(name, value): &(&String, &String)| {
            *name != "password" && !DEFAULTS.contains(&(name.as_str(), value.as_str()))
        };
        let pair = |(name, value): (&String, &String)| {
            format!(
                "{name}={}",
                percent_encoding::utf8_percent_encode(value, percent_encoding::NON_ALPHANUMERIC)
            )
        };
        format!(
            "postgres://?{}",
            self.0.iter().filter(is_shown).map(pair).collect::<Vec<_>>().join("&")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_beats_the_variables_and_the_password_is_never_shown() {
        let variables = |name: &str| matches!(name, "PGPORT" | "PGUSER").then(|| "7".to_owned());
        let options = ConnectionOptions::parse(
            "postgresql://ada:p@s?s%27/@[::1]/chat?sslmode=verify-full&application_name=a@b",
            &variables,
        )
        .unwrap();
        let values = ["user", "password", "host", "port", "dbname", "application_name"]
            .map(|name| options.get(name).unwrap());
        assert_eq!(values, ["ada", "p@s?s'/", "::1", "7", "chat", "a@b"]);
        let public = ConnectionOptions::parse(&options.public_url(), &|_| None).unwrap();
        assert_eq!((public.get("password"), public.get("host")), (None, Some("::1")));
        assert!(
            !ConnectionOptions::parse("postgres://u:secret@h:x/db", &|_| None)
                .err()
                .unwrap()
                .to_string()
                .contains("secret")
        );
    }
}
