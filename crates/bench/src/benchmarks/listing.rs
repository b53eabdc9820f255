//! Listing ten thousand sessions.

use crate::{
    measure::{alternate, time},
    options::Options,
    programs,
    report::at_most,
};
use serde_json::{Value, json};
use std::{collections::HashSet, path::PathBuf};
use testkit::{Home, Mcp, Rpc};

/// A session's file, whose one message gives it the title "hi".
const TRANSCRIPT: &str = r#"[{"role":"user","content":"hi"}]"#;
const DEFAULT_PAGE_LENGTH: usize = 50;
const ROUNDS: usize = 15;

/// A folder of sessions.
struct Store {
    files: Vec<PathBuf>,
    home: Home,
}

impl Store {
    fn new(options: &Options) -> Self {
        let home = Home::default();
        let mut files = Vec::new();
        for number in 0..options.size(10_000) {
            let name = format!("sessions/{number:08x}-0000-4000-8000-000000000000.json");
            files.push(home.write(&name, TRANSCRIPT));
        }
        Self { files, home }
    }

    /// Each way to list gets its own server, so that none gains from what another has read.
    fn lister(&self) -> Lister {
        Lister { server: programs::start_server(&self.home, &[]), sessions: self.files.len() }
    }

    fn stat_each(&self) -> f64 {
        let sizes = self.files.iter().map(|file| file.metadata().unwrap().len());
        let total = time(|| sizes.sum::<u64>());
        assert_eq!(total.answer as usize, self.files.len() * TRANSCRIPT.len());
        total.milliseconds
    }
}

struct Lister {
    server: Rpc,
    sessions: usize,
}

impl Lister {
    fn all_ids(&mut self) -> f64 {
        let listed = time(|| self.server.text("list_sessions", json!({})));
        let ids: HashSet<String> = serde_json::from_str(&listed.answer).unwrap();
        assert_eq!(ids.len(), self.sessions);
        listed.milliseconds
    }

    fn first_page(&mut self) -> f64 {
        let listed = time(|| self.server.text("browse_sessions", json!({})));
        let page = serde_json::from_str(&listed.answer).unwrap();
        check_pages(&[page], self.sessions.min(DEFAULT_PAGE_LENGTH));
        listed.milliseconds
    }

    fn every_page(&mut self) -> f64 {
        let listed = time(|| {
            let mut pages = Vec::new();
            let mut cursor = json!("");
            while !cursor.is_null() {
                let arguments = json!({"limit": 1_000, "cursor": cursor});
                let mut page = self.server.call("browse_sessions", arguments);
                cursor = page["nextCursor"].take();
                pages.push(page);
            }
            pages
        });
        check_pages(&listed.answer, self.sessions);
        listed.milliseconds
    }
}

fn check_pages(pages: &[Value], expected_sessions: usize) {
    let mut ids = HashSet::new();
    for session in pages.iter().flat_map(|page| page["sessions"].as_array().unwrap()) {
        assert_eq!(session["title"], "hi");
        assert!(ids.insert(&session["sessionId"]), "listed twice: {session}");
    }
    assert_eq!(ids.len(), expected_sessions);
}

pub fn run(options: &Options) {
    let store = Store::new(options);
    let mut for_ids = store.lister();
    let mut for_first_page = store.lister();
    let mut for_every_page = store.lister();

    let [stat, ids, first_page] = alternate(
        ROUNDS,
        "ms",
        [
            ("a bare stat of each", &mut || store.stat_each()),
            ("list_sessions", &mut || for_ids.all_ids()),
            ("browse_sessions, the first page", &mut || for_first_page.first_page()),
        ],
    );
    at_most("list_sessions against stat", ids / stat, 3.0);
    at_most("browse_sessions against stat", first_page / stat, 3.0);

    let label = "browse_sessions, every page";
    let [every_page] = alternate(3, "ms", [(label, &mut || for_every_page.every_page())]);
    at_most("every title and date against stat", every_page / stat, 3.0);
}
