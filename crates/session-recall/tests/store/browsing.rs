//! Listing sessions.

use crate::fixture::*;
use session_store::{Listing, Sessions};

#[test]
fn another_users_cursor_shows_nothing_of_theirs() {
    let browse = |sessions: &Sessions, cursor: Option<&str>| {
        sessions.browse(1, cursor, Listing::TopLevel, &Default::default())
    };
    on_each_store(|fixture| {
        fixture.start([]);
        fixture.start([]);
        let cursor = browse(&fixture.sessions, None).unwrap().next_cursor.unwrap();

        let other = fixture.sessions_of("ada");
        assert_eq!(browse(&other, Some(&cursor)).unwrap().sessions, []);
        assert_invalid(browse(&other, Some("nonsense")), "cursor");
    });
}
