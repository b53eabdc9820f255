//! 20,000 small sessions: the first turn on them with no cache, importing them, and pruning them.

use crate::{
    corpus,
    measure::{alternate, time, time_program},
    options::Options,
    peers, programs,
    provider::Provider,
    report::at_most,
};
use serde_json::json;
use session_core::SessionId;
use std::{
    fs::{self, File},
    path::PathBuf,
    process::Command,
    time::{Duration, SystemTime},
};
use testkit::Home;

const SESSIONS: usize = 20_000;
const SESSION_MESSAGES: usize = 10;
const ROUNDS: usize = 3;
const YEAR: Duration = Duration::from_secs(365 * 86_400);
const QUESTION: &str = "What is the code of the boathouse? And what am I allergic to?";
/// They lie in the oldest sessions.
const PLANTED: [&str; 2] = ["The code of the boathouse is 7431.", "I am allergic to peanuts."];

/// Each file's name and content, as the TypeScript chatbot would have left them.
struct Files(Vec<(String, String)>);

impl Files {
    fn new(options: &Options) -> Self {
        let mut files = Vec::new();
        for number in 0..options.size(SESSIONS) {
            let mut messages = corpus::messages(SESSION_MESSAGES, number as u64);
            if let Some(planted) = PLANTED.get(number) {
                messages[0]["content"] = json!(planted);
            }
            files.push((format!("{}.json", SessionId::random()), json!(messages).to_string()));
        }
        Self(files)
    }

    /// Writes them, a year old, into a new home's store. The last step is one sync.
    fn write(&self) -> Home {
        let home = Home::default();
        let folder = folder_of(&home);
        fs::create_dir(&folder).unwrap();
        let first_time = SystemTime::now() - YEAR;
        for (number, (name, content)) in (0..).zip(&self.0) {
            let mut file = File::create(folder.join(name)).unwrap();
            std::io::Write::write_all(&mut file, content.as_bytes()).unwrap();
            file.set_modified(first_time + Duration::from_secs(number)).unwrap();
        }
        sync(&home);
        home
    }

    fn unlink(&self) -> f64 {
        let home = self.write();
        let unlinked = time(|| {
            for (name, _) in &self.0 {
                fs::remove_file(folder_of(&home).join(name)).unwrap();
            }
            sync(&home);
        });
        unlinked.milliseconds
    }

    fn import(&self, source: &Home) -> f64 {
        let home = Home::default();
        sync(&home);
        let imported =
            time_program(programs::server_command(&home, &["import"]).arg(folder_of(source)));
        assert_eq!(home.session_ids().len(), self.0.len(), "{}", imported.answer);
        imported.milliseconds
    }

    /// They are indexed, as those of a store in use are.
    fn prune(&self) -> f64 {
        let home = self.write();
        time_program(&mut programs::server_command(&home, &["index"]));
        sync(&home);
        let pruned = time_program(&mut programs::server_command(
            &home,
            &["prune", "--older-than", "30d", "--yes"],
        ));
        assert!(home.session_ids().is_empty(), "{}", pruned.answer);
        pruned.milliseconds
    }

    fn first_turn(&self) -> f64 {
        let home = self.write();
        let provider = Provider::replying("I see.");
        let turn = time_program(&mut programs::client_command(
            &home,
            &provider,
            &["--recall", "all", QUESTION],
        ));
        let request = provider.take_request().to_string();
        for planted in PLANTED {
            assert!(request.contains(planted), "{planted:?} was not recalled");
        }
        turn.milliseconds
    }
}

fn folder_of(home: &Home) -> PathBuf {
    home.path("sessions")
}

fn sync(home: &Home) {
    time_program(Command::new("sync").arg("--file-system").arg(home.path("")));
}

pub fn run(options: &Options) {
    let files = Files::new(options);
    let source = files.write();

    if let Some(mut python) = peers::python(&source, "json", "read_files.py") {
        python.arg(folder_of(&source));
        let mut read_all = || {
            let read = time_program(&mut python);
            assert_eq!(read.answer.trim(), (files.0.len() * SESSION_MESSAGES).to_string());
            read.milliseconds
        };
        let [ours, theirs] = alternate(
            5,
            "ms",
            [
                ("the first turn", &mut || files.first_turn()),
                ("Python, reading each file", &mut read_all),
            ],
        );
        at_most("the first turn with no cache against Python's reading", ours / theirs, 3.0);
    }

    let [ours, bare] = alternate(
        ROUNDS,
        "ms",
        [
            ("importing and indexing", &mut || files.import(&source)),
            ("a bare write of each, and one sync", &mut || time(|| files.write()).milliseconds),
        ],
    );
    at_most("importing against a bare write", ours / bare, 2.0);

    let [ours, bare] = alternate(
        ROUNDS,
        "ms",
        [
            ("pruning", &mut || files.prune()),
            ("a bare unlink of each, and one sync", &mut || files.unlink()),
        ],
    );
    at_most("pruning against a bare unlink", ours / bare, 2.0);
}
