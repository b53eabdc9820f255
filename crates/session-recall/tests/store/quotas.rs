//! What each user may store.

use crate::fixture::*;
use session_store::{NewMemory, NewSession, Options, SessionStore, Sessions};

fn limited(fixture: &StoreFixture, bytes: Option<u64>, sessions: Option<u64>) -> [Sessions; 2] {
    let mut options = Options::default();
    options.quota.bytes = bytes;
    options.quota.sessions = sessions;
    let store = SessionStore::open_with(&fixture.location, options).unwrap();
    ["default", "ada"].map(|name| store.sessions(user_named(name)))
}

#[test]
fn past_the_bytes_nothing_is_added_until_something_is_erased() {
    on_each_store(|fixture| {
        let large = || vec![user(&"x".repeat(4_000))];
        let id = fixture.start([large(), large()].concat());
        let [own, adas] = limited(fixture, Some(10_000), None);

        assert_invalid(own.append(id, large()), "quota of 10000 bytes");
        assert_invalid(own.fork(id, None), "quota of 10000 bytes");
        assert_invalid(own.fork(id, Some(1)), "quota of 10000 bytes");
        assert_eq!(own.append(id, vec![user("small")]).unwrap().count, 3);
        assert_eq!(own.ids().unwrap(), [id]);
        assert!(fixture.store.check(None).unwrap().findings.is_empty());
        adas.append(adas.start(NewSession::new()).unwrap(), large()).unwrap();

        own.forget(id, 0).unwrap();
        assert_eq!(own.append(id, large()).unwrap().count, 4);
        assert_invalid(own.append(id, large()), "quota");
    });
}

#[test]
fn past_the_sessions_the_old_ones_and_memories_still_grow() {
    on_each_store(|fixture| {
        let [own, _] = limited(fixture, None, Some(2));
        own.remember(NewMemory::new("first")).unwrap();
        let id = own.start(NewSession::new()).unwrap();
        let fork = own.fork(id, None).unwrap();

        assert_invalid(own.start(NewSession::new()), "quota of 2 sessions");
        assert_invalid(own.fork(id, None), "quota of 2 sessions");
        own.append(id, vec![user("more")]).unwrap();
        own.remember(NewMemory::new("second")).unwrap();

        own.delete_if_empty(fork).unwrap();
        own.start(NewSession::new()).unwrap();
    });
}
