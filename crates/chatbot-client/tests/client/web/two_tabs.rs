//! A tab follows what other tabs and the terminal do.

use super::{served::Served, tab::at_both_sizes};
use crate::fixture::{ClientFixture, assert_lacks};
use testkit::provider::Script;

#[test]
fn a_reply_that_the_terminal_is_writing_is_shown_and_cannot_be_asked_for_again() {
    at_both_sizes(|tab| {
        let client = ClientFixture::playing([
            Script::text("Hi"),
            Script::pausing("First half, ", "and the end."),
        ]);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("Hello");
        let id = client.only_session();

        std::thread::scope(|scope| {
            scope.spawn(|| {
                client.run_lines(&["--resume", &id], "Go on\n/rename Renamed there\n").ok()
            });
            tab.expect("#arriving", "being written in another window");
            tab.expect("#arriving", "First half");
            assert_eq!(tab.count("[formaction$=retry]"), 0);
            client.provider.resume();
        });

        tab.expect(".reply", "and the end.");
        tab.expect("h1", "Renamed there");
        assert_eq!(client.stored().len(), 4);
    });
}

#[test]
fn what_one_tab_forgets_or_deletes_leaves_the_other() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run_lines(&[], "Banking\nMy PIN is 7431\n").ok();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.go_to("Banking");
        tab.expect(".question", "7431");

        let first = tab.new_tab();
        tab.open(&served.url("/memories"));
        tab.press("Forget a text");
        tab.submit("Text to forget", "7431");
        tab.press("Erase for good");
        let second = tab.switch_to(&first);
        tab.expect_gone("main", "7431");

        tab.switch_to(&second);
        tab.go_to("Options for Banking");
        tab.press_all(["Delete", "Erase for good"]);
        tab.switch_to(&first);
        tab.expect("#toast", "has been deleted");
        assert_lacks(tab.run("return document.body.textContent").as_str().unwrap(), "Banking");

        tab.switch_to(&second);
        tab.go_to("Log out");
        tab.switch_to(&first);
        tab.expect("h1", "Log in");
    });
}
