//! What the page says of an erasure, and what it lets go of.

use super::{
    served::{KEY, Served},
    tab::at_both_sizes,
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;
use testkit::{
    Mcp,
    provider::{Script, event},
};

#[test]
fn a_deletion_names_what_goes_spares_what_is_new_and_offers_a_reply_that_repeats_it() {
    at_both_sizes(|tab| {
        let client = ClientFixture::playing([
            Script::call("remember", json!({"text": "Has a terrier"})),
            Script::text("Noted."),
            Script::text("Your terrier is Biscuit."),
        ]);
        client.run(&["--recall", "all", "My terrier is called Biscuit"]).ok();
        let id = client.run(&["sessions", "--json"]).ok().json()[0]["sessionId"]
            .as_str()
            .unwrap()
            .to_owned();
        client.run(&["--recall", "all", "What is my terrier called?"]).ok();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.open(&served.url(&format!("/s/{id}")));
        tab.press_all(["This chat's options", "Delete"]);
        for part in [
            "“My terrier is called Biscuit”, with 4 messages",
            "Has a terrier",
            "Your terrier is Biscuit.",
        ] {
            tab.expect("dialog", part);
        }
        tab.check_screen("erase-preview");
        client.run(&[&format!("--resume={id}"), "Written meanwhile"]).ok();

        tab.press("Erase for good");
        tab.expect("dialog", "the memory “Has a terrier”");
        tab.expect("dialog", "2 messages were written after the preview, and stay");
        tab.check_screen("erase-result");
        tab.run("document.querySelector('[data-repeat] button').click()");
        tab.expect("[data-repeat]", "what will go");
        tab.check_screen("erase-repeat");
        tab.click("Erase for good");
        tab.expect("[data-repeat]", "Erased:");
        assert_eq!(tab.count("[data-repeat] button"), 1, "the other is still offered");
        assert_eq!(client.home.files_holding("Biscuit").len(), 0);
        assert_eq!(client.home.stored(&id)[4]["content"], "Written meanwhile");
    });
}

#[test]
fn forgetting_in_the_terminal_reaches_the_pages_reasoning_a_folder_and_a_killed_upload() {
    let thinking = vec![
        event(json!({"reasoning_content": "Perhaps hunter2"})),
        event(json!({"content": "Hm."})),
    ];
    let client = ClientFixture::playing([Script::finished(thinking)]);
    let served = Served::new(&client, &[]);
    served.post_as(KEY, "/send", "text=Guess");
    let id = client.only_session();
    let page = || served.get(&format!("/s/{id}")).text();
    testkit::wait_until("the reasoning is shown", || page().contains("Perhaps hunter2"));
    client.server().call("file_session", json!({"sessionId": id, "project": "/work/hunter2"}));
    client.home.write("state/imports-chatbot-1/a/export.json", "hunter2");

    assert_contains(&client.run_lines(&["-y"], "/forget hunter2\n").ok().err, "/work/hunter2");
    assert_lacks(&page(), "hunter2");
    assert_eq!(client.home.files_holding("hunter2").len(), 0);
    assert_contains(&served.post_as(KEY, "/erase", "text=hunter2").text(), "Nothing holds that");
}

#[test]
fn a_preview_marks_the_words_and_says_how_many_more_there_are() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let said = |n| json!({"role": "user", "content": format!("Day {n} with Marguerite.")});
        client.server().session(
            [json!({"role": "user", "content": "Diary"})].into_iter().chain((0..120).map(said)),
        );
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.go_to("Memories");
        tab.press("Forget a text");
        tab.submit("Text to forget", "marguerite");
        tab.expect("dialog li", "A message in “Diary”");
        tab.expect("dialog li mark", "Marguerite");
        tab.expect("dialog li", &format!("And {} more", 120 - tab.count("dialog li mark")));

        tab.press("Keep it");
        assert!(!client.home.files_holding("Marguerite").is_empty());
    });
}

#[test]
fn a_temporary_chat_is_in_the_preview_and_does_not_shield_its_project() {
    let client = ClientFixture::new();
    let project = client.run(&["project", "add", "Acme", "--json"]).ok().json()["id"].take();
    let project = project.as_str().unwrap();
    client.run(&["--project", "Acme", "Saved quinsy"]).ok();
    let served = Served::new(&client, &[]);
    let fields = format!("text=Unsaved+quinsy&kind=temporary&project={project}");
    let temporary = served.post_as(KEY, "/send", &fields).header("location").to_owned();
    served.get(&format!("{temporary}/live"));

    for target in ["text=quinsy".to_owned(), format!("session={project}")] {
        let preview = served.post_as(KEY, "/erase", &target).text();
        assert_contains(&preview, "“Unsaved quinsy”");
        assert_contains(&preview, "“Saved quinsy”");
    }
    served.post_as(KEY, "/erase", &format!("session={project}&confirmed=yes"));
    assert_eq!(client.home.files_holding("quinsy").len(), 0);
    assert_eq!(served.get(&temporary).status(), 404);
}

#[test]
fn deleting_a_chat_says_that_its_other_branches_stay_and_offers_them() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run_lines(&[], "I have quinsy\nThanks\n").ok();
        let served = Served::new(&client, &[]);
        let edit = format!("session={}&edit=0&text=Never+mind", client.only_session());
        let branch = served.post_as(KEY, "/send", &edit).header("location").to_owned();
        tab.log_in(&served);
        tab.open(&served.url(&branch));
        tab.wait_for_reply();

        tab.press_all(["This chat's options", "Delete"]);
        tab.expect("dialog", "Its other branches stay");
        tab.check_screen("delete-a-branch");
        tab.press_all(["Erase for good", "Delete this too", "Erase for good"]);
        assert_eq!(client.home.files_holding("quinsy").len(), 0);
    });
}
