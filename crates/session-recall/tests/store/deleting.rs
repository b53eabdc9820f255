//! Deleting sessions.

use crate::fixture::*;

#[test]
fn no_byte_of_a_deleted_session_is_left_and_the_others_are_whole() {
    on_each_store(|fixture| {
        let id = fixture.start_as(titled(SECRET), [user(SECRET), assistant(SECRET)]);
        let other = fixture.start([user("otter")]);
        fixture.assert_secret_is_stored();

        fixture.sessions.delete(id).unwrap();
        fixture.assert_secret_is_gone();
        assert_not_found(fixture.sessions.info(id));
        assert_not_found(fixture.sessions.delete(id));

        assert_eq!(fixture.sessions.ids().unwrap(), [other]);
        assert_eq!(fixture.find("otter"), ["otter"]);
    });
}

#[test]
fn all_that_a_session_delegated_goes_with_it() {
    on_each_store(|fixture| {
        let grandparent = fixture.start([user("stays")]);
        let id = fixture.start_as(child_of(grandparent), []);
        let child = fixture.start_as(child_of(id), [user(SECRET)]);
        fixture.start_as(child_of(child), [user(SECRET)]);

        let already_gone = fixture.start_as(child_of(id), []);
        fixture.sessions.delete(already_gone).unwrap();
        fixture.assert_secret_is_stored();

        // That it is empty itself is enough.
        fixture.sessions.delete_if_empty(id).unwrap();
        fixture.assert_secret_is_gone();
        assert_eq!(fixture.sessions.ids().unwrap(), [grandparent]);
    });
}

#[test]
fn a_session_that_is_not_empty_can_be_spared_with_its_delegates() {
    on_each_store(|fixture| {
        let id = fixture.start([user("stays")]);
        let child = fixture.start_as(child_of(id), []);

        assert_invalid(fixture.sessions.delete_if_empty(id), "not empty");
        assert_eq!(fixture.sessions.ids().unwrap(), [child, id]);
    });
}

#[test]
fn a_new_session_under_a_deleted_ones_id_inherits_nothing() {
    on_each_store(|fixture| {
        let mut session = titled("old");
        let id = fixture.start_as(session.clone(), [with_id("a"), with_id("b")]);
        fixture.sessions.delete(id).unwrap();

        session.title = None;
        fixture.start_as(session, [with_id("b")]);
        assert_eq!(fixture.contents(id), ["b"]);
        assert_eq!(fixture.title(id), "b");
    });
}
