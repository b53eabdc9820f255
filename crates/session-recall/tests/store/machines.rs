//! One JSON folder on two machines, through a file-sync tool.

use crate::fixture::*;
use serde_json::json;
use session_core::{SessionId, Source, erasure::Target, tools::FileSession};
use session_store::{NewMemory, Options, SessionStore};
use std::fs;
use testkit::FileSync;

struct Machines {
    laptop: StoreFixture,
    desktop: StoreFixture,
    tool: FileSync,
}

impl Machines {
    fn new() -> Self {
        let [laptop, desktop] = [StoreFixture::json(), StoreFixture::json()];
        Self { tool: FileSync::new(laptop.path(""), desktop.path("")), laptop, desktop }
    }

    fn both(&self) -> [&StoreFixture; 2] {
        [&self.laptop, &self.desktop]
    }

    /// Each machine starts the program after each run of the tool, and the two may merge at once.
    fn settle(&mut self) {
        for _ in 0..2 {
            self.tool.run();
            for machine in self.both() {
                let store = SessionStore::open(&machine.location).unwrap();
                store.sessions(Default::default()).reconcile();
            }
        }
    }
}

fn problems_of(machine: &StoreFixture) -> Vec<String> {
    let options = Options { leaves_erasures: true, ..Options::default() };
    let report = SessionStore::open_with(&machine.location, options).unwrap().check(None).unwrap();
    report.findings.into_iter().filter(|one| one.is_damage).map(|one| one.text).collect()
}

fn memory_texts(machine: &StoreFixture) -> Vec<String> {
    let mut texts =
        Vec::from_iter(machine.sessions.memories().unwrap().into_iter().map(|one| one.text));
    texts.sort();
    texts
}

#[test]
fn what_both_wrote_apart_is_merged_with_memories_and_labels() {
    let mut machines = Machines::new();
    let id = machines.laptop.start([user("first")]);
    machines.settle();
    for (machine, name) in machines.both().into_iter().zip(["laptop", "desktop"]) {
        machine.append(id, [user(name), assistant("ok")]);
        machine.sessions.remember(NewMemory::new(name)).unwrap();
        let tagging = FileSession { tag: Some(name.into()), ..FileSession::new(id) };
        machine.sessions.file(&tagging).unwrap();
        assert_eq!(machine.find(name)[0], name);
    }
    machines.laptop.sessions.rename(id, "Named".into()).unwrap();

    machines.tool.run();
    let problems = problems_of(&machines.laptop);
    assert!(problems.len() == 2 && problems[0].contains("conflict copy"), "{problems:?}");

    machines.settle();
    for machine in machines.both() {
        assert_eq!(machine.contents(id), ["first", "desktop", "ok", "laptop", "ok"]);
        assert_eq!(memory_texts(machine), ["desktop", "laptop"]);
        assert_eq!(machine.sessions.file(&FileSession::new(id)).unwrap().tags.len(), 2);
        assert_eq!(machine.title(id), "Named");
        assert!(machine.find("laptop").contains(&"laptop".to_owned()));
        assert_eq!(problems_of(machine), [""; 0]);
    }
}

#[test]
fn an_erasure_holds_against_the_other_machines_files_and_caches() {
    for is_whole_chat in [false, true] {
        let mut machines = Machines::new();
        let id = machines.laptop.start_as(titled(SECRET), [user(SECRET), assistant("Noted.")]);
        machines.settle();
        machines.both().into_iter().for_each(StoreFixture::assert_secret_is_stored);
        machines.settle();

        let target = if is_whole_chat { Target::Session(id) } else { Target::Text(SECRET.into()) };
        machines.laptop.sessions.erase(&target).unwrap();
        machines.laptop.assert_secret_is_gone();
        machines.desktop.append(id, [user("Written meanwhile")]);
        machines.desktop.sessions.set_agent(id, Some("tutor".into())).unwrap();
        let memory = NewMemory {
            source: Some(Source::new(id, 0)),
            ..NewMemory::new(format!("Uses {SECRET}"))
        };
        machines.desktop.sessions.remember(memory).unwrap();
        machines.desktop.assert_secret_is_stored();

        machines.settle();
        for machine in machines.both() {
            machine.assert_secret_is_gone();
            let reply = if is_whole_chat { "" } else { "Noted." };
            assert_eq!(machine.contents(id), ["", reply, "Written meanwhile"]);
        }
    }
}

#[test]
fn a_deleted_chat_that_the_tool_brings_back_unchanged_goes_again() {
    let fixture = StoreFixture::json();
    let id = fixture.start([user(SECRET)]);
    let file = fs::read(fixture.path(format!("{id}.json"))).unwrap();
    fixture.sessions.delete(id).unwrap();

    for name in [format!("{id}.json"), format!("{id} (conflicted copy).json")] {
        fs::write(fixture.path(name), &file).unwrap();
        SessionStore::open(&fixture.location).unwrap().sessions(Default::default()).reconcile();
        assert_eq!(fixture.sessions.ids().unwrap(), []);
        fixture.assert_secret_is_gone();
    }
}

#[test]
fn a_memory_follows_its_message_to_its_new_place() {
    let mut machines = Machines::new();
    let id = machines.laptop.start([user("first")]);
    machines.settle();
    machines.laptop.append(id, [user("I am vegan")]);
    let memory = NewMemory { source: Some(Source::new(id, 1)), ..NewMemory::new("Is vegan") };
    machines.laptop.sessions.remember(memory).unwrap();
    machines.desktop.append(id, [user("Something else")]);
    machines.settle();

    let sessions = &machines.desktop.sessions;
    assert_eq!(sessions.memories().unwrap()[0].sources, [Source::new(id, 2)]);
    assert_eq!(sessions.forget(id, 1).unwrap().memories, 0);
    assert_eq!(sessions.forget(id, 2).unwrap().memories, 1);
}

#[test]
fn an_unfinished_erasure_that_travels_takes_its_message_wherever_that_stands() {
    let fixture = StoreFixture::json();
    let id = fixture.start([with_id("of the other machine"), with_id("meant")]);
    let record = json!({"at": noon("2020-01-01"), "actor": "", "user": "default", "action": "", "detail": ""});
    let plan = json!({
        "keys": {id.to_string(): {"meant": "erase"}},
        "titles": [], "drafts": [], "deletions": [], "isWholeUser": false,
    });
    fs::create_dir(fixture.path(".chatbot/erasures")).unwrap();
    fs::write(
        fixture.path(".chatbot/erasures/1"),
        json!({"record": record, "plan": plan}).to_string(),
    )
    .unwrap();

    SessionStore::open(&fixture.location).unwrap();
    assert_eq!(fixture.contents(id), ["of the other machine", ""]);
}

#[test]
fn messages_with_no_id_merge_once_and_a_copy_that_cannot_be_merged_stays() {
    let fixture = StoreFixture::json();
    let id = SessionId::random();
    let write = |name: String, texts: &[&str]| {
        let messages = Vec::from_iter(texts.iter().map(|text| user(text)));
        fs::write(fixture.path(name), json!(messages).to_string()).unwrap();
    };
    write(format!("{id}.json"), &["yes", "one"]);
    write(format!("{id} 2.json"), &["yes", "two", "yes"]);
    write(format!("{id} 3.json"), &["yes", "two", "yes"]);
    fs::write(fixture.path(format!("{id} 4.json")), r#"[{"role": "user", "content": "cut"#)
        .unwrap();

    fixture.sessions.reconcile();
    assert_eq!(fixture.contents(id), ["yes", "one", "two", "yes"]);
    let [problem] = problems_of(&fixture).try_into().unwrap();
    assert!(problem.contains(" 4.json"), "{problem}");
}
