//! A real PostgreSQL in a temporary folder, on loopback.

use crate::{daemon::Daemon, home::Home, http::free_port, process::Run, rpc::Rpc, skip::skip};
use nix::unistd::{User, geteuid};
use std::{
    fs::Permissions,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::Command,
};

/// The password of the server's one user, `chat`.
pub const PASSWORD: &str = "pg-secret-77";

const INITDB_ARGUMENTS: &str =
    "-D data -U chat -A scram-sha-256 --pwfile password -E UTF8 --no-sync";

/// A running server, stopped when it is dropped.
pub struct Postgres {
    programs: PathBuf,
    /// Where its programs run. Its files are in `data`.
    pub home: Home,
    pub port: u16,
}

impl Postgres {
    /// `None`, with a word on stderr, where PostgreSQL is not installed. In CI that is a failure.
    pub fn start() -> Option<Self> {
        let Some(programs) = find_programs() else {
            skip("PostgreSQL is not installed");
            return None;
        };

        let server = Self { programs, home: Home::default(), port: free_port() };
        std::fs::set_permissions(server.home.path(""), Permissions::from_mode(0o777)).unwrap();
        server.home.write("password", PASSWORD);
        server.run("initdb", &Vec::from_iter(INITDB_ARGUMENTS.split(' ')));
        server.up("");
        Some(server)
    }

    /// As [`start`](Self::start), for a test that needs at least that major version.
    pub fn start_at_least(major_version: u32) -> Option<Self> {
        let server = Self::start()?;
        let found: u32 = server.home.read("data/PG_VERSION").trim().parse().unwrap();
        if found < major_version {
            skip(&format!("it needs PostgreSQL {major_version} or later, and found {found}"));
            return None;
        }
        Some(server)
    }

    /// Runs a script that makes certificates in its home. `None` where OpenSSL is not installed.
    pub fn make_certificates(&self, script: &str) -> Option<()> {
        if self.home.command("openssl").arg("version").output().is_err() {
            skip("openssl is not on PATH");
            return None;
        }
        Run::of(self.home.command("sh").args(["-ec", script]), "").ok();
        Some(())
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
        if geteuid().is_root()
            && let Some(nobody) = User::from_name("nobody").unwrap()
        {
            command.uid(nobody.uid.as_raw()).gid(nobody.gid.as_raw());
        }
        command
    }

    /// Runs one of its programs, which must succeed, and returns the stdout.
    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        Run::of(self.command(program).args(arguments), "").ok().out
    }

    /// Runs a statement, and returns its rows with no heading.
    pub fn sql(&self, statement: &str) -> String {
        self.run("psql", &["-XAtc", statement]).trim().to_owned()
    }

    /// Whether `text` is in a dump of its rows.
    pub fn holds(&self, text: &str) -> bool {
        let dump = self.run("pg_dump", &["--data-only"]);
        // A dump shows binary columns in hexadecimal.
        let hexadecimal: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
        dump.contains(text) || dump.contains(&hexadecimal)
    }

    /// Starts it, with more of `postgres`'s own options.
    pub fn up(&self, options: &str) {
        let options = format!("-p {} -h 127.0.0.1 -k '' {options}", self.port);
        self.run("pg_ctl", &["start", "-D", "data", "-l", "log", "-o", &options]);
    }

    /// Stops it as a crash would, with no checkpoint. It may be down already.
    pub fn crash(&self) {
        let _ = self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }

    /// Makes an empty database, and returns its URL.
    pub fn create_database(&self) -> String {
        let name = format!("more_{}", self.sql("SELECT count(*) FROM pg_database"));
        self.sql(&format!("CREATE DATABASE {name}"));
        format!("postgres://chat:{PASSWORD}@127.0.0.1:{}/{name}", self.port)
    }

    /// The URL of its default database, with the password.
    pub fn url(&self) -> String {
        format!("postgres://chat:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

/// The folder of PostgreSQL's programs: `POSTGRES_BIN`, the `PATH`, or where Debian puts them.
fn find_programs() -> Option<PathBuf> {
    let mut folders = Vec::new();
    for variable in ["POSTGRES_BIN", "PATH"] {
        if let Some(paths) = std::env::var_os(variable) {
            folders.extend(std::env::split_paths(&paths));
        }
    }
    if let Ok(versions) = std::fs::read_dir("/usr/lib/postgresql") {
        folders.extend(versions.flatten().map(|version| version.path().join("bin")));
    }

    let initdb = folders.iter().find_map(|folder| folder.join("initdb").canonicalize().ok())?;
    Some(initdb.parent()?.to_owned())
}

/// PgBouncer in transaction mode before a [`Postgres`], with few connections for all its clients.
pub struct Pooler {
    daemon: Daemon,
}

impl Pooler {
    /// `None`, with a word on stderr, where PgBouncer is not installed. In CI that is a failure.
    pub fn before(database: &Postgres) -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
        let Some(program) =
            folders.map(|folder| folder.join("pgbouncer")).find(|path| path.is_file())
        else {
            skip("PgBouncer is not installed");
            return None;
        };

        let port = free_port();
        let settings = [
            "[databases]",
            &format!("postgres = host=127.0.0.1 port={}", database.port),
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            &format!("listen_port = {port}"),
            "unix_socket_dir =",
            "auth_type = scram-sha-256",
            "auth_file = users.txt",
            "pool_mode = transaction",
            "default_pool_size = 2",
        ];
        database.home.write("pgbouncer.ini", settings.join("\n"));
        database.home.write("users.txt", format!("\"chat\" \"{PASSWORD}\"\n"));

        let mut command = database.command(program.to_str().unwrap());
        Some(Self { daemon: Daemon::start(command.args(["-q", "pgbouncer.ini"]), port) })
    }

    pub fn url(&self) -> String {
        format!("postgres://chat:{PASSWORD}@127.0.0.1:{}/postgres", self.daemon.port)
    }
}

/// A transaction in `psql` that stays open, with its locks, until this is dropped.
pub struct OpenTransaction {
    _psql: Rpc,
}

impl OpenTransaction {
    /// Returns once `statement`, which must give no rows, has run.
    pub fn after(database: &Postgres, statement: &str) -> Self {
        let mut psql =
            Rpc::spawn(database.command("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1"]));
        psql.write(&format!("BEGIN; {statement}; SELECT 1;\n"));
        assert!(psql.receive().is_some(), "{statement} failed");
        Self { _psql: psql }
    }
}
