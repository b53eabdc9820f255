//! A home of its own for each test.

use serde_json::Value;
use std::{
    ffi::OsStr,
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::Command,
};

const PROJECT_ID_END: &str = "70726f6a";
const FACTS_ID_END: &str = "66616374";

const RUN_CAPPED: &str = r#"ulimit -d 1000000; ulimit -t 120; exec "$0" "$@""#;

/// A temporary folder that programs take as their home. It is removed when it is dropped.
pub struct Home(tempfile::TempDir);

impl Default for Home {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Home {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file and the folders above it, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command with a bare environment, so that it sees no real key and no real `.env`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.0.path());
        command.env("CHATBOT_HOME", self.0.path());
        command.current_dir(self.0.path());
        command
    }

    /// The same, with at most 1 GB of memory and two minutes of processor time for each process.
    pub fn capped(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command("sh");
        command.args(["-c", RUN_CAPPED]).arg(program);
        command
    }

    /// Writes a file of zeros that takes no room.
    pub fn hollow(&self, name: &str, bytes: u64) {
        let file = File::create(self.write(name, "")).unwrap();
        file.set_len(bytes).unwrap();
    }

    /// The messages in a session's file.
    #[track_caller]
    pub fn stored(&self, id: &str) -> Vec<Value> {
        serde_json::from_str(&self.read(&format!("sessions/{id}.json"))).unwrap()
    }

    /// The ids of the sessions in the default store, in no order, without those that hold settings or facts.
    pub fn session_ids(&self) -> Vec<String> {
        let mut ids = Vec::new();
        for path in entries(&self.path("sessions")) {
            let name = path.file_name().unwrap().to_string_lossy();
            if let Some(id) = name.strip_suffix(".json")
                && !id.ends_with(PROJECT_ID_END)
                && !id.ends_with(FACTS_ID_END)
            {
                ids.push(id.to_owned());
            }
        }
        ids
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut unvisited = entries(self.0.path());
        while let Some(path) = unvisited.pop() {
            if path.is_dir() {
                unvisited.extend(entries(&path));
            } else if path.is_file() {
                found.push(path);
            }
        }
        found
    }

    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        self.files().into_iter().filter(|path| holds(path, text)).collect()
    }
}

/// What is in a folder, which need not exist.
fn entries(folder: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(folder) {
        Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => panic!("cannot list {}: {error}", folder.display()),
    }
}

fn holds(file: &Path, text: &str) -> bool {
    match std::fs::read(file) {
        Ok(bytes) => bytes.windows(text.len()).any(|part| part == text.as_bytes()),
        // A running program may have removed it since it was listed.
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) => panic!("cannot read {}: {error}", file.display()),
    }
}

/// What a program in a temporary home needs to reach the Hugging Face hub and share its cache.
pub fn hub_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars().filter(|(name, _)| is_hub_variable(name))
}

fn is_hub_variable(name: &str) -> bool {
    let has_prefix = ["HF_", "SSL_", "XDG_CACHE"].iter().any(|prefix| name.starts_with(prefix));
    name == "HOME" || has_prefix || name.to_lowercase().ends_with("_proxy")
}
