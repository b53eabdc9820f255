//! The record of erasures, and the ways in that consult it.

use crate::fixture::*;
use session_core::{
    SessionId, Source,
    conversation::{Conversation, Erased},
    erasure::{Given, Target},
};
use session_store::{CopyReport, Error, NewMemory, NewSession, Sessions, TokenRole};

fn exported(fixture: &StoreFixture, id: SessionId) -> Conversation {
    let info = fixture.sessions.info(id).unwrap();
    let mut conversation = Conversation::new(id, info.created_at);
    conversation.updated_at = info.updated_at;
    conversation.title = Some(info.title);
    conversation.messages = fixture.entries(id).into_iter().map(|entry| entry.message).collect();
    conversation
}

fn copy(source: &StoreFixture, target: &StoreFixture) -> CopyReport {
    let report = source.store.copy_to(&target.store, None, &|_| {}).unwrap();
    assert_eq!(report.faults, [""; 0]);
    report
}

fn writer(fixture: &StoreFixture, name: &str) -> Sessions {
    fixture.sessions.clone().with_author(name.into()).with_role(TokenRole::Writer)
}

#[test]
fn an_import_brings_back_what_was_erased_only_when_it_restores() {
    on_each_store(|fixture| {
        let deleted = fixture.start([user(SECRET), assistant("Noted.")]);
        let emptied = fixture.start([user("stays"), user(SECRET)]);
        let backup = vec![exported(fixture, deleted), exported(fixture, emptied)];
        fixture.sessions.delete(deleted).unwrap();
        fixture.sessions.forget(emptied, 1).unwrap();

        let outcomes = fixture.sessions.import_all(backup.clone(), Erased::Skip).unwrap();
        assert_eq!([outcomes[0].erased, outcomes[1].erased], [2, 1]);
        assert_eq!(fixture.sessions.ids().unwrap(), [emptied]);
        fixture.assert_secret_is_gone();
        assert_invalid(writer(fixture, "bob").import_all(backup.clone(), Erased::Restore), "owner");

        fixture.sessions.import_all(backup, Erased::Restore).unwrap();
        fixture.sessions.erase(&Target::Text("something else".into())).unwrap();
        assert_eq!(fixture.contents(deleted), [SECRET, "Noted."]);
        assert_eq!(fixture.contents(emptied), ["stays", SECRET]);
        assert_eq!(fixture.find(SECRET).len(), 2);
    });
}

#[test]
fn copying_again_undoes_nothing_that_was_done_in_the_target() {
    on_each_store(|target| {
        let source = StoreFixture::json();
        let deleted = source.start([user(SECRET)]);
        let renamed = source.start_as(titled("First name"), [user("stays"), user(SECRET)]);
        let of_ada = source.sessions_of("ada");
        of_ada.append(of_ada.start(NewSession::new()).unwrap(), vec![user(SECRET)]).unwrap();
        for (name, owner) in [("revoked", "default"), ("adas", "ada"), ("kept", "default")] {
            source
                .store
                .add_token(user_named(name), user_named(owner), TokenRole::Owner, None)
                .unwrap();
        }
        copy(&source, target);

        target.sessions.delete(deleted).unwrap();
        target.sessions.forget(renamed, 1).unwrap();
        target.sessions.rename(renamed, "Better name".into()).unwrap();
        target.append(renamed, [user("there")]);
        target.store.revoke_token(&user_named("revoked")).unwrap();
        of_ada.append(of_ada.start(NewSession::new()).unwrap(), vec![user(SECRET)]).unwrap();
        target.store.plan_erase_user(user_named("ada")).unwrap().carry_out(&mut |_| {}).unwrap();
        source.append(renamed, [user("here")]);

        assert_eq!(copy(&source, target).left_out, 3);
        target.assert_secret_is_gone();
        assert_eq!(target.sessions.ids().unwrap(), [renamed]);
        assert_eq!(target.contents(renamed), ["stays", "", "there", "here"]);
        assert_eq!(target.title(renamed), "Better name");
        assert_eq!(target.sessions_of("ada").ids().unwrap(), []);
        let tokens = target.store.tokens().unwrap();
        assert_eq!(Vec::from_iter(tokens.iter().map(|token| token.name.as_str())), ["kept"]);
    });
}

#[test]
fn a_copy_carries_erasures_out_but_pruning_takes_nothing_from_an_archive() {
    on_each_store(|target| {
        let source = StoreFixture::sqlite();
        let old = source.start_on("2001-01-01", [user("old")]);
        let deleted = source.start([user(SECRET)]);
        let named = source.start_as(titled(SECRET), [user("stays")]);
        copy(&source, target);

        source.sessions.delete(deleted).unwrap();
        source.sessions.erase(&Target::Text(SECRET.into())).unwrap();
        source.store.plan_prune(noon("2002-01-01"), None).unwrap().carry_out(&mut |_| {}).unwrap();
        assert_eq!(copy(&source, target).erased_sessions, 1);
        target.assert_secret_is_gone();
        assert_eq!(target.sessions.ids().unwrap(), [named, old]);
    });
}

#[test]
fn a_reply_is_refused_only_if_its_model_was_given_what_is_erased() {
    on_each_store(|fixture| {
        let id = fixture.start([with_id("erased"), with_id("kept")]);
        let other = fixture.start([user("erased"), user("kept")]);
        let [dropped, kept] = ["dropped", "kept"]
            .map(|text| fixture.sessions.remember(NewMemory::new(text)).unwrap());
        fixture.sessions.erase(&Target::Text("erased".into())).unwrap();
        fixture.sessions.forget_memory(&dropped).unwrap();

        let harmless = Given {
            messages: vec!["kept".into()],
            with_calls: Vec::new(),
            quotations: vec![Source::new(other, 1)],
            memories: vec![kept],
        };
        fixture.sessions.check_given(id, &harmless).unwrap();
        for given in [
            Given { messages: vec!["erased".into()], ..harmless.clone() },
            Given { quotations: vec![Source::new(other, 0)], ..harmless.clone() },
            Given { memories: vec![dropped], ..harmless },
        ] {
            assert!(matches!(
                fixture.sessions.check_given(id, &given),
                Err(Error::ErasedMeanwhile)
            ));
        }
    });
}

#[test]
fn a_writer_can_neither_age_a_chat_nor_hide_anothers_words() {
    on_each_store(|fixture| {
        let [ada, bob] = ["ada", "bob"].map(|name| writer(fixture, name));
        let id = ada.start(NewSession::new()).unwrap();
        ada.append(id, vec![with_id("hers")]).unwrap();
        let last_use = ada.info(id).unwrap().updated_at;
        bob.restore(id, vec![with_id("his")], noon("2001-01-01")).unwrap();
        assert_eq!(ada.info(id).unwrap().updated_at, last_use);

        for key in ["hers", "#0"] {
            assert_invalid(bob.append(id, vec![retraction(key)]), "only an owner's");
        }
        let replacing = NewMemory {
            replaces: Some(ada.remember(NewMemory::new("Hers")).unwrap()),
            ..NewMemory::new("His")
        };
        assert_invalid(bob.remember(replacing), "only an owner's");
        bob.append(id, vec![retraction("his")]).unwrap();
        assert_eq!(fixture.store.audit(None).unwrap(), []);

        fixture
            .sessions
            .clone()
            .with_author("boss".into())
            .append(id, vec![retraction("hers")])
            .unwrap();
        let [record] = fixture.store.audit(None).unwrap().try_into().unwrap();
        assert_eq!((record.actor.as_str(), record.action.as_str()), ("token boss", "retract"));
    });
}

#[test]
fn what_the_target_wrote_since_outlasts_an_erasure_that_is_copied_there() {
    on_each_store(|target| {
        let source = StoreFixture::json();
        let chat = source.start([user(SECRET)]);
        let delegate = source.start_as(child_of(chat), [user("A task")]);
        let named = source.start_as(titled("swordfish"), [user("stays")]);
        copy(&source, target);

        source.sessions.delete(chat).unwrap();
        source.sessions.erase(&Target::Text("swordfish".into())).unwrap();
        target.append(delegate, [user("Later")]);
        target.sessions.rename(named, "A later title".into()).unwrap();
        let memory = NewMemory { source: Some(Source::new(chat, 0)), ..NewMemory::new(SECRET) };
        target.sessions.remember(memory).unwrap();

        copy(target, &source);
        source.assert_secret_is_gone();
        copy(&source, target);
        target.assert_secret_is_gone();
        assert_eq!(target.contents(delegate), ["", "Later"]);
        assert_eq!(target.title(named), "A later title");
    });
}

#[test]
fn a_record_takes_nothing_from_another_conversation_that_was_imported_under_its_id() {
    let id = SessionId::random();
    let [one, other] = ["2020-01-01", "2021-01-01"].map(|date| {
        let fixture = StoreFixture::json();
        let mut conversation = Conversation::new(id, noon(date));
        conversation.messages = vec![user("Hi"), user(date)];
        fixture.sessions.import_all(vec![conversation], Erased::Skip).unwrap();
        fixture
    });
    one.sessions.delete(id).unwrap();
    other.sessions.add_erasures(one.sessions.list_erasures(None).unwrap().erasures).unwrap();
    other.sessions.reconcile();
    assert_eq!(other.contents(id), ["Hi", "2021-01-01"]);
}

#[test]
fn a_damaged_record_stops_an_import_and_not_a_chat() {
    let fixture = StoreFixture::json();
    let id = fixture.start([user("one"), user("two")]);
    fixture.sessions.forget(id, 0).unwrap();
    let [record] = fixture.files_holding("\"changes\"").try_into().unwrap();
    std::fs::write(record.with_file_name(SessionId::random().to_string()), "").unwrap();

    fixture.sessions.check_given(id, &Given::default()).unwrap();
    fixture.sessions.forget(id, 1).unwrap();
    assert!(matches!(
        fixture.sessions.import_all(Vec::new(), Erased::Skip),
        Err(Error::Damaged { .. })
    ));
    assert!(fixture.store.check(None).unwrap().findings.iter().any(|finding| finding.is_damage));
}
