//! Listing sessions.

use crate::fixture::*;
use session_core::{SessionId, filing::SessionList};
use session_store::{Listing, SessionStore};

fn ids_in(page: &SessionList) -> Vec<SessionId> {
    page.sessions.iter().map(|session| session.info.session_id).collect()
}

#[test]
fn pages_run_from_the_last_used_and_a_cursor_works_in_any_process() {
    on_each_store(|fixture| {
        let dates = ["2024-01-01", "2023-01-01", "2022-01-01", "2021-01-01"];
        let ids = dates.map(|date| fixture.start_on(date, []));

        let first =
            fixture.sessions.browse(2, None, Listing::TopLevel, &Default::default()).unwrap();
        assert_eq!(ids_in(&first), ids[..2]);

        let replica = SessionStore::open(&fixture.location).unwrap().sessions(Default::default());
        for sessions in [&fixture.sessions, &replica] {
            let last = sessions
                .browse(2, first.next_cursor.as_deref(), Listing::TopLevel, &Default::default())
                .unwrap();
            assert_eq!(ids_in(&last), ids[2..]);
            assert_eq!(last.next_cursor, None);
        }
    });
}

#[test]
fn another_users_cursor_shows_nothing_of_theirs() {
    on_each_store(|fixture| {
        fixture.start([]);
        fixture.start([]);
        let cursor = fixture
            .sessions
            .browse(1, None, Listing::TopLevel, &Default::default())
            .unwrap()
            .next_cursor;
        let cursor = cursor.unwrap();

        let other = fixture.sessions_of("ada");
        assert_eq!(
            ids_in(
                &other.browse(1, Some(&cursor), Listing::TopLevel, &Default::default()).unwrap()
            ),
            []
        );
        assert_invalid(
            other.browse(1, Some("nonsense"), Listing::TopLevel, &Default::default()),
            "cursor",
        );
    });
}

#[test]
fn delegated_sessions_are_listed_only_on_request() {
    on_each_store(|fixture| {
        let parent = fixture.start_on("2020-01-01", []);
        let child = fixture.start_as(child_of(parent), []);

        let top_level =
            fixture.sessions.browse(9, None, Listing::TopLevel, &Default::default()).unwrap();
        assert_eq!(ids_in(&top_level), [parent]);

        let all =
            fixture.sessions.browse(9, None, Listing::WithDelegated, &Default::default()).unwrap();
        assert_eq!(ids_in(&all), [child, parent]);
    });
}
