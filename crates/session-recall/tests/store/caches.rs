//! The JSON store's caches, when someone or something has been at them.

use crate::fixture::*;
use rusqlite::Connection;
use session_core::SessionId;
use session_store::SessionStore;
use std::fs;

const CACHE: &str = ".chatbot/cache";

fn thirty_messages(fixture: &StoreFixture) -> (SessionId, Vec<String>) {
    let texts: Vec<String> = (0..30).map(|number| format!("message {number}")).collect();
    (fixture.start(texts.iter().map(|text| user(text))), texts)
}

fn change_catalog(fixture: &StoreFixture, sql: &str) {
    let catalog = Connection::open(fixture.cache("catalog")).unwrap();
    assert!(catalog.execute(sql, []).unwrap() > 0);
}

fn flip(column: &str, bit: u32) -> String {
    format!("{column} = ({column} | (1 << {bit})) - ({column} & (1 << {bit}))")
}

#[test]
fn a_wrong_bit_in_the_end_offset_overwrites_nothing() {
    for bit in (0..14).chain([40, 63]) {
        let fixture = StoreFixture::json();
        let (id, mut texts) = thirty_messages(&fixture);
        change_catalog(&fixture, &format!("UPDATE files SET {}", flip("end_offset", bit)));

        assert_eq!(fixture.append(id, [user("last")]), 31);
        texts.push("last".into());
        assert_eq!(fixture.contents(id), texts);
    }
}

#[test]
fn a_wrong_place_or_count_erases_nothing_else() {
    for (column, bit) in [("start", 0), ("start", 8), ("start", 63), ("size", 2), ("size", 40)] {
        let fixture = StoreFixture::json();
        let (id, mut texts) = thirty_messages(&fixture);
        change_catalog(&fixture, &format!("UPDATE places SET {} WHERE idx = 5", flip(column, bit)));

        fixture.sessions.forget(id, 5).unwrap();
        texts[5].clear();
        assert_eq!(fixture.contents(id), texts);

        change_catalog(&fixture, "UPDATE files SET count = 0");
        assert_invalid(fixture.sessions.delete_if_empty(id), "not empty");
    }
}

#[test]
fn caches_that_are_cut_short_while_open_are_rebuilt() {
    for ending in ["", ".db", "-shm", "-wal"] {
        let fixture = StoreFixture::json();
        let (id, _) = thirty_messages(&fixture);
        assert_eq!(fixture.find("7"), ["message 7"]);

        for entry in fs::read_dir(fixture.path(CACHE)).unwrap() {
            let path = entry.unwrap().path();
            if path.to_str().unwrap().ends_with(ending) {
                fs::write(path, "").unwrap();
            }
        }
        assert_eq!(fixture.append(id, [user("otter")]), 31);
        assert_eq!(fixture.find("otter"), ["otter"]);
        assert_eq!(fixture.find("7"), ["message 7"]);
    }
}

#[test]
fn a_cache_that_another_process_made_anew_is_erased_from_too() {
    let fixture = StoreFixture::json();
    let id = fixture.start([user(SECRET)]);
    fixture.assert_secret_is_stored();
    fs::remove_dir_all(fixture.path(CACHE)).unwrap();

    let other = SessionStore::open(&fixture.location).unwrap();
    let searcher = session_recall::Searcher::new(other.clone(), Default::default());
    searcher.update_index(&other.sessions(user_named("default")), &|_| {}).unwrap();
    assert!(fixture.files_holding(SECRET).len() >= 2);
    fixture.sessions.delete(id).unwrap();
    fixture.assert_secret_is_gone();
}

#[test]
fn a_file_that_was_removed_by_hand_leaves_the_catalog_at_the_next_listing() {
    let fixture = StoreFixture::json();
    let id = fixture.start([user(SECRET)]);
    fs::remove_file(fixture.path(format!("{id}.json"))).unwrap();
    assert!(!fixture.files_holding(SECRET).is_empty());

    assert_eq!(fixture.sessions.ids().unwrap(), []);
    fixture.assert_secret_is_gone();
}

#[test]
fn any_erasure_also_takes_what_was_edited_out_by_hand() {
    let fixture = StoreFixture::json();
    let id = fixture.start([user(SECRET)]);
    let other = fixture.start([user("else")]);
    fixture.assert_secret_is_stored();
    fs::write(fixture.path(format!("{id}.json")), "[]").unwrap();

    fixture.sessions.delete(other).unwrap();
    fixture.assert_secret_is_gone();
}
