//! In a store with many chats, recall keeps its list of them from turn to turn. It must see every change.

use crate::fixture::{StoreFixture, on_each_store, quoted, request, user};
use session_store::{NewSession, SessionStore};

fn otters_in(fixture: &StoreFixture, project: &str) -> Vec<String> {
    let within = fixture.sessions.narrowed(Some(project), None).unwrap();
    let recalled = fixture.searcher.recall(&within, &request("my otter")).unwrap();
    let mut texts = Vec::from_iter(quoted(&recalled).into_iter().map(str::to_owned));
    texts.sort();
    texts
}

#[test]
fn a_kept_roster_follows_what_another_process_adds_hides_moves_and_deletes() {
    on_each_store(|fixture| {
        for number in 0..300 {
            fixture.start([user(&format!("Note {number}"))]);
        }
        fixture.add_project("zoo");
        let first = fixture.start([user("An otter swims")]);
        let other = SessionStore::open(&fixture.location).unwrap().sessions(Default::default());
        // Twice, since what one recall has listed anew the next takes from the note.
        let expect =
            |texts: &[&str]| (0..2).for_each(|_| assert_eq!(otters_in(fixture, "none"), texts));
        expect(&["An otter swims"]);
        expect(&["An otter swims"]);

        let second = other.start(NewSession::new()).unwrap();
        other.append(second, vec![user("Every otter dives")]).unwrap();
        expect(&["An otter swims", "Every otter dives"]);

        other.place(first, None, Some(true), true).unwrap();
        expect(&["Every otter dives"]);
        other.place(first, None, Some(false), true).unwrap();
        expect(&["An otter swims", "Every otter dives"]);

        other.place(second, Some("zoo"), None, true).unwrap();
        expect(&["An otter swims"]);
        assert_eq!(otters_in(fixture, "zoo"), ["Every otter dives"]);
        other.place(second, Some("none"), None, true).unwrap();
        expect(&["An otter swims", "Every otter dives"]);

        other.delete(first).unwrap();
        expect(&["Every otter dives"]);
    });
}
