//! Tokens, and the operator's jobs.

use crate::fixture::*;
use session_core::{SessionId, UserId};
use session_store::{CopyReport, NewSession, PrunePlan, TokenHash, TokenRole};

fn add_token(fixture: &StoreFixture, name: &str, user: &str) -> Option<String> {
    fixture.store.add_token(user_named(name), user_named(user), TokenRole::Owner, None).unwrap()
}

fn token_names(fixture: &StoreFixture) -> Vec<String> {
    fixture.store.tokens().unwrap().iter().map(|token| token.name.to_string()).collect()
}

fn copy(source: &StoreFixture, target: &StoreFixture) -> CopyReport {
    source.store.copy_to(&target.store, None, &|_| {}).unwrap()
}

/// Returns the sessions that were kept.
fn carry_out(plan: PrunePlan) -> Vec<SessionId> {
    let mut kept = Vec::new();
    plan.carry_out(&mut |id| kept.push(id)).unwrap();
    kept
}

#[test]
fn a_token_works_until_it_is_revoked_and_its_secret_is_kept_nowhere() {
    on_each_store(|fixture| {
        let secret = add_token(fixture, "laptop", "ada").unwrap();
        assert_eq!(add_token(fixture, "laptop", "bob"), None);
        assert!(fixture.files_holding(&secret).is_empty());

        let hash = TokenHash::of(&secret);
        assert_eq!(fixture.store.find_token(&hash).unwrap().unwrap().user, user_named("ada"));
        assert!(fixture.store.find_token(&TokenHash::of("other")).unwrap().is_none());

        assert!(fixture.store.revoke_token(&user_named("laptop")).unwrap());
        assert!(!fixture.store.revoke_token(&user_named("laptop")).unwrap());
        assert!(fixture.store.find_token(&hash).unwrap().is_none());
    });
}

#[test]
fn check_and_index_cover_everyone_or_one_user() {
    on_each_store(|fixture| {
        fixture.start([user("a"), user("b")]);
        let ada = fixture.sessions_of("Ada L.");
        ada.append(ada.start(NewSession::new()).unwrap(), vec![user("c")]).unwrap();

        assert_eq!(fixture.store.check(None).unwrap().sessions, 2);
        assert_eq!(fixture.store.check(Some(ada.user())).unwrap().sessions, 1);

        let everyone = fixture.searcher.rebuild_index(None, &|_| {}).unwrap();
        assert_eq!(everyone.sessions, 2);
        assert_eq!(everyone.messages, 3);
        assert_eq!(fixture.searcher.rebuild_index(Some(ada.user()), &|_| {}).unwrap().messages, 1);
    });
}

#[test]
fn a_copy_is_equal_and_a_second_run_brings_it_up_to_date() {
    on_each_store(|target| {
        let source = StoreFixture::json();
        let id = source.start_as(titled("Plans"), [user("a"), user(SECRET)]);
        source.start_as(child_of(id), [user("delegated")]);
        add_token(&source, "laptop", "ada");

        let report = copy(&source, target);
        assert_eq!(report.sessions, 2);
        assert_eq!(report.messages, 3);
        assert_eq!(report.tokens, 1);
        assert_eq!(target.sessions.all().unwrap(), source.sessions.all().unwrap());
        assert_eq!(token_names(target), ["laptop"]);
        target.assert_secret_is_stored();

        source.sessions.forget(id, 1).unwrap();
        source.sessions.rename(id, "New plans".into()).unwrap();
        source.append(id, [user("b")]);
        assert_eq!(copy(&source, target).faults, Vec::<String>::new());
        target.assert_secret_is_gone();
        assert_eq!(target.entries(id), source.entries(id));
        assert_eq!(target.title(id), "New plans");
    });
}

#[test]
fn a_copy_overwrites_nothing_that_differs() {
    on_each_store(|target| {
        let source = StoreFixture::sqlite();
        let session = NewSession::new();
        let id = source.start_as(session.clone(), [user("ours")]);
        source.sessions.forget(id, 0).unwrap();
        target.start_as(session, [user("theirs")]);
        add_token(&source, "laptop", "ada");
        add_token(target, "laptop", "ada");

        let faults = copy(&source, target).faults;
        assert!(faults[0].contains("holds other messages"), "{faults:?}");
        assert_eq!(faults[1], "the target has another token named laptop");
        assert_eq!(target.contents(id), ["theirs"]);
    });
}

#[test]
fn pruning_deletes_old_sessions_unless_they_were_used_meanwhile() {
    on_each_store(|fixture| {
        let old = fixture.start_on("2020-01-01", [user(SECRET)]);
        let delegate = fixture.start_as(child_of(old), []);
        fixture.sessions.restore(delegate, vec![user(SECRET)], noon("2020-01-01")).unwrap();
        let used_meanwhile = fixture.start_on("2020-06-01", [user("a")]);
        let just_new_enough = fixture.start_on("2021-01-01", []);

        let mut old_delegate = child_of(just_new_enough);
        old_delegate.created_at = Some(noon("2019-01-01"));
        let old_delegate = fixture.start_as(old_delegate, []);
        fixture.assert_secret_is_stored();

        let plan = fixture.store.plan_prune(noon("2021-01-01"), None).unwrap();
        let planned: Vec<_> = plan.deletions().iter().map(|one| one.session().session_id).collect();
        assert_eq!(planned, [used_meanwhile, old]);

        fixture.append(used_meanwhile, [user("b")]);
        assert_eq!(carry_out(plan), [used_meanwhile]);
        fixture.assert_secret_is_gone();
        assert_eq!(
            fixture.sessions.ids().unwrap(),
            [used_meanwhile, just_new_enough, old_delegate]
        );
    });
}

#[test]
fn erasing_a_user_takes_all_that_is_theirs_even_what_is_newer_than_the_plan() {
    on_each_store(|fixture| {
        let id = fixture.start([user(SECRET)]);
        add_token(fixture, "laptop", UserId::default().as_str());
        let ada = fixture.sessions_of("ada");
        let hers = ada.start(NewSession::new()).unwrap();
        add_token(fixture, "phone", "ada");

        let plan = fixture.store.plan_erase_user(UserId::default()).unwrap();
        assert_eq!(plan.deletions().len(), 1);
        assert_eq!(plan.tokens().len(), 1);

        fixture.append(id, [user(SECRET)]);
        fixture.start([user(SECRET)]);
        fixture.assert_secret_is_stored();

        assert_eq!(carry_out(plan), []);
        fixture.assert_secret_is_gone();
        assert_eq!(token_names(fixture), ["phone"]);
        assert_eq!(ada.ids().unwrap(), [hers]);
    });
}
