//! A running `chatbot-client serve`.

use crate::fixture::ClientFixture;
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};
use testkit::{Daemon, http};

pub const KEY: &str = "key-for-tests";
pub const SERVE: [&str; 4] = ["serve", "--listen", "127.0.0.1:0", "--no-open"];

pub struct Served {
    pub daemon: Daemon,
    pub login_url: String,
}

impl Served {
    pub fn new(client: &ClientFixture, flags: &[&str]) -> Self {
        Self::start(client.command(&SERVE).args(flags).env("CHATBOT_SERVE_KEY", KEY))
    }

    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        // The pipe stays open, since it may print more.
        let first_line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
        let login_url = first_line.expect("it prints a link").unwrap();
        let port = login_url.split([':', '/']).nth(4).unwrap().parse().unwrap();
        Self { daemon: Daemon { child, port }, login_url }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.daemon.port)
    }

    pub fn send_as(&self, key: &str, headers: &str, target: &str, body: &str) -> http::Message {
        let mut client = http::Client::new(self.daemon.port, key);
        client.headers += headers;
        client.send(target, body).expect("the server is running")
    }

    pub fn get(&self, path: &str) -> http::Message {
        self.send_as(KEY, "", &format!("GET {path}"), "")
    }

    /// As a form of the page would. `fields` is encoded already.
    pub fn post_as(&self, key: &str, path: &str, fields: &str) -> http::Message {
        self.send_as(key, FORM, &format!("POST {path}"), fields)
    }

    pub fn complete(&self, body: &Value) -> http::Message {
        self.send_as(KEY, "", COMPLETIONS, &body.to_string())
    }

    pub fn respond(&self, body: &Value) -> http::Message {
        self.send_as(KEY, "", "POST /v1/responses", &body.to_string())
    }

    pub fn complete_in(&self, session: &str, body: &Value) -> http::Message {
        self.send_as(KEY, &format!("{SESSION}: {session}\r\n"), COMPLETIONS, &body.to_string())
    }

    /// The chat in which the request is filed.
    #[track_caller]
    pub fn filed_in(&self, body: &Value) -> String {
        let reply = self.complete(body);
        assert_eq!(reply.status(), 200, "{}", reply.text());
        reply.header(SESSION).to_owned()
    }
}

pub const FORM: &str = "Content-Type: application/x-www-form-urlencoded\r\n";
pub const SESSION: &str = "x-chatbot-session";
pub const COMPLETIONS: &str = "POST /v1/chat/completions";

/// A request whose messages are the user's and the model's by turns.
pub fn history(texts: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    let messages = roles.zip(texts).map(|(role, text)| json!({"role": role, "content": text}));
    json!({"model": "small", "messages": Vec::from_iter(messages)})
}

pub fn texts_in(client: &ClientFixture, id: &str) -> Vec<String> {
    let stored = client.home.stored(id);
    stored.iter().map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}
