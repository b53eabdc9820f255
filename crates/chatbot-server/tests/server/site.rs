//! Where a test's servers run, and on which store.

use std::{fs::File, process::Command};
use testkit::{
    Daemon, Home, Rpc, Run,
    postgres::{Pooler, Postgres},
};

pub const SERVER: &str = env!("CARGO_BIN_EXE_chatbot-server");

/// A home, and the store that its servers use. By default that is a folder of JSON files.
#[derive(Default)]
pub struct Site {
    pub home: Home,
    pub store: Option<String>,
    pub postgres: Option<Postgres>,
    pub pooler: Option<Pooler>,
}

impl Site {
    pub fn sqlite() -> Self {
        let home = Home::default();
        let store = format!("sqlite:{}", home.path("data/chat.db").display());
        Self { home, store: Some(store), ..Self::default() }
    }

    /// `None`, and the test is reported as skipped, where PostgreSQL is not installed.
    pub fn postgres() -> Option<Self> {
        Postgres::start().map(Self::on)
    }

    pub fn on(postgres: Postgres) -> Self {
        Self { store: Some(postgres.url()), postgres: Some(postgres), ..Self::default() }
    }

    /// The same, behind PgBouncer.
    pub fn pooled() -> Option<Self> {
        let mut site = Self::postgres()?;
        let pooler = Pooler::before(site.database())?;
        site.store = Some(pooler.url());
        site.pooler = Some(pooler);
        Some(site)
    }

    pub fn of_every_store() -> Vec<Self> {
        let mut sites = vec![Self::default(), Self::sqlite()];
        if let Some(site) = Self::postgres() {
            sites.push(site);
        }
        sites
    }

    pub fn database(&self) -> &Postgres {
        self.postgres.as_ref().expect("the store is PostgreSQL")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.home.command(SERVER);
        command.args(arguments);
        if let Some(store) = &self.store {
            command.env("CHATBOT_STORE", store);
        }
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments), "")
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn output(&self, arguments: &[&str]) -> String {
        self.run(arguments).ok().out
    }

    /// Runs `token add` with these arguments, and returns the new token.
    pub fn token(&self, arguments: &[&str]) -> String {
        self.output(&[&["token", "add"], arguments].concat()).trim_end().to_owned()
    }

    pub fn serve(&self) -> Rpc {
        Rpc::start(self.command(&[]).env("RUST_LOG", "error"))
    }

    pub fn serve_user(&self, user: &str) -> Rpc {
        Rpc::start(&mut self.command(&["--user", user]))
    }

    pub fn serve_http(&self, arguments: &[&str]) -> Daemon {
        Daemon::http(self.command(arguments).env("RUST_LOG", "off"))
    }

    /// A file for a server's stderr.
    pub fn create_log(&self) -> File {
        File::create(self.home.path("log")).unwrap()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.home.path("log")).unwrap()
    }

    /// Whether `text` is in any file of the home, or in any row of PostgreSQL.
    pub fn holds(&self, text: &str) -> bool {
        !self.home.files_holding(text).is_empty()
            || self.postgres.as_ref().is_some_and(|database| database.holds(text))
    }
}
