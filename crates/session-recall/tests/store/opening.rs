//! Locations. Nothing here connects to a database.

use crate::fixture::*;
use session_store::{Location, Result, SessionStore};

fn parse(text: &str) -> Result<Location> {
    Location::parse(text, &|_| None)
}

#[test]
fn a_location_reads_back_from_its_text() {
    on_each_store(|fixture| {
        assert_eq!(parse(&fixture.location.to_string()).unwrap(), fixture.location);
        assert!(!fixture.location.has_own_runtime());
    });
}

#[test]
fn a_password_is_never_shown() {
    let location = parse(&format!("postgres://ada:{SECRET}@localhost/chat")).unwrap();
    assert!(location.has_password());
    assert!(location.has_own_runtime());

    let shown = "postgres://?dbname=chat&host=localhost&user=ada";
    assert_eq!(location.to_string(), shown);
    assert_eq!(format!("{location:?}"), format!("Location({shown})"));
}

#[test]
fn what_is_nearly_a_url_is_not_taken_for_a_folder() {
    for text in ["", "sqlite:", "sqlite::memory:", "postgres:chat", "postgress://localhost/chat"] {
        assert_invalid(parse(text), "a store is a folder");
    }
}

#[test]
fn a_file_of_the_wrong_kind_is_refused() {
    let fixture = StoreFixture::json();
    let path = fixture.path("notes.txt");
    std::fs::write(&path, "not a database".repeat(99)).unwrap();

    let as_folder = Location::folder(&path);
    assert_invalid(SessionStore::open(&as_folder).map(|_| "opened"), "is a file");

    let as_database = parse(&format!("sqlite:{}", path.display())).unwrap();
    assert_invalid(SessionStore::open(&as_database).map(|_| "opened"), "cannot open");
}
