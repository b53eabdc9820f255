//! Nothing that was retried, edited or undone is out of sight.

use super::{served::Served, tab::at_both_sizes};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use testkit::provider::{Script, words};

#[test]
fn what_was_stopped_retried_or_edited_is_behind_the_arrows() {
    at_both_sizes(|tab| {
        let client = ClientFixture::playing([
            Script::Stall(words("Cut ")),
            Script::text("Of the edit"),
            Script::text("Of the retry"),
        ]);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.send("First");
        tab.expect("#live", "Cut");
        tab.press_all(["Stop", "Edit"]);
        tab.expect_value(".question textarea", "First");
        tab.check_screen("editing");
        tab.fill("Your message", "Changed");
        tab.press("Save and send");
        tab.wait_for_reply();
        tab.press("Retry");
        tab.wait_for_reply();
        assert_eq!(client.sent("user"), ["Changed"]);
        tab.expect(".question .versions", "2 / 2");
        tab.expect(".reply .versions", "2 / 2");
        tab.expect("h1", "Changed");
        tab.check_screen("versions");

        tab.press("Previous version");
        tab.expect(".reply", "Of the edit");
        tab.press("Previous version");
        tab.expect(".question .versions", "1 / 2");
        tab.expect(".reply", "Cut");
        tab.check_screen("earlier-version");

        tab.chat("On from here");
        assert_eq!(client.sent("user"), ["First", "On from here"]);
        tab.press("Next version");
        tab.expect(".question", "Changed");
    });
}

#[test]
fn two_undone_turns_can_be_seen_and_brought_back() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run_lines(&[], "One\nTwo\nThree\n").ok();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.go_to("One");

        tab.press_all(["More", "Undo this turn", "More", "Undo this turn"]);
        assert_lacks(&tab.text("#thread"), "Two");
        tab.press("Show it");
        tab.expect(".question", "Two");
        tab.expect(".question", "Three");
        tab.press("Use this version");
        tab.chat("Four");
        assert_eq!(client.sent("user"), ["One", "Two", "Three", "Four"]);
    });
}

#[test]
fn editing_an_earlier_message_makes_a_branch_that_is_marked_where_it_began() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run_lines(&[], "One\nTwo\nThree\n").ok();
        let original = path_of_chat(&client);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.open(&served.url(&original));

        tab.run("document.querySelector('#m2 [data-edit]').ariaLabel = 'Edit the second'");
        tab.press("Edit the second");
        tab.fill("Your message", "Deux");
        tab.press("Save and send");
        tab.wait_for_reply();
        assert_eq!(client.sent("user"), ["One", "Deux"]);
        tab.expect(".divider:has(+ #m2)", "This branch began here");
        tab.expect("#m2 .versions", "2 / 2");
        tab.check_screen("branch");

        tab.press("Previous version");
        tab.expect("#m2 .versions", "1 / 2");
        tab.press("Retry");
        tab.wait_for_reply();
        tab.press("Previous version");
        tab.expect("#taken-back", "earlier version");
        tab.expect("#m2 .versions", "1 / 2");
        tab.press_all([
            "Back to the latest",
            "More",
            "Branch from here",
            "This chat's options",
            "Details",
        ]);
        assert_eq!(tab.count("dialog .depth1"), 2);
    });
}

#[test]
fn an_edited_message_shows_its_files_and_one_can_be_removed() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.home.write("lease.txt", "Ninety days");
        client.home.write("diary.txt", "Dear diary");
        client.run(&["-f", "lease.txt", "-f", "diary.txt", "Read these"]).ok();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.open(&served.url(&path_of_chat(&client)));

        tab.press("Edit");
        tab.expect(".editor .files", "lease.txt");
        tab.press_all(["Remove diary.txt", "Save and send"]);
        tab.wait_for_reply();

        assert_eq!(client.provider.count(), 2);
        let request = client.provider.last().to_string();
        assert_contains(&request, "Ninety days");
        assert_lacks(&request, "Dear diary");
    });
}

fn path_of_chat(client: &ClientFixture) -> String {
    format!("/s/{}", client.only_session())
}
