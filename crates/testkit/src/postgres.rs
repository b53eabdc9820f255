//! A real PostgreSQL in a temporary folder, on loopback.

use crate::Home;
use std::{
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::Command,
};

pub const PASSWORD: &str = "pg-secret-77";

pub struct Postgres {
    programs: PathBuf,
    pub home: Home,
    pub port: u16,
}

/// The folder of PostgreSQL's programs: `POSTGRES_BIN`, the `PATH`, or where Debian puts them.
fn programs() -> Option<PathBuf> {
    let named = ["POSTGRES_BIN", "PATH"]
        .into_iter()
        .filter_map(std::env::var_os)
        .flat_map(|paths| Vec::from_iter(std::env::split_paths(&paths)));
    let debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|version| version.path().join("bin"));
    named
        .chain(debian)
        .find_map(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.to_owned()))
}

impl Postgres {
    /// `None`, with a word on stderr, where PostgreSQL is not installed. In CI that is a failure.
    pub fn start() -> Option<Self> {
        let Some(programs) = programs() else {
            crate::skip("PostgreSQL is not installed");
            return None;
        };
        let server = Self { programs, home: Home::default(), port: crate::http::free_port() };
        std::fs::set_permissions(server.home.path(""), PermissionsExt::from_mode(0o777)).unwrap();
        server.home.write("password", PASSWORD);
        server.run(
            "initdb",
            &[
                "-D",
                "data",
                "-U",
                "chat",
                "-A",
                "scram-sha-256",
                "--pwfile",
                "password",
                "-E",
                "UTF8",
                "--no-sync",
            ],
        );
        server.up("");
        Some(server)
    }

    /// One of PostgreSQL's programs, set up for this server.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.home.command(self.programs.join(program));
        command.envs([
            ("PGHOST", "127.0.0.1"),
            ("PGUSER", "chat"),
            ("PGPASSWORD", PASSWORD),
            ("PGDATABASE", "postgres"),
            ("PGPORT", &self.port.to_string()),
        ]);
        // PostgreSQL refuses to run as root.
        if let Some(nobody) = nix::unistd::User::from_name("nobody")
            .unwrap()
            .filter(|_| nix::unistd::geteuid().is_root())
        {
            command.uid(nobody.uid.as_raw()).gid(nobody.gid.as_raw());
        }
        command
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        crate::Run::of(self.command(program).args(arguments), "").ok().out
    }

    pub fn sql(&self, statement: &str) -> String {
        self.run("psql", &["-XAtc", statement]).trim().to_owned()
    }

    /// Starts it, with more of `postgres`'s own options.
    pub fn up(&self, options: &str) {
        let options = format!("-p {} -h 127.0.0.1 -k '' {options}", self.port);
        self.run("pg_ctl", &["start", "-D", "data", "-l", "log", "-o", &options]);
    }

    /// Stops it as a crash would, with no checkpoint.
    pub fn crash(&self) {
        let _ = self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }

    pub fn url(&self) -> String {
        format!("postgres://chat:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
