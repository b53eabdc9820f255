//! The chips under a reply.

use super::{
    served::Served,
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;

#[test]
fn a_chip_names_its_chat_opens_at_the_words_and_can_be_turned_down() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run(&[&format!("Gym {MARKUP}. My locker code is 7431.")]).ok();
        let served = Served::new(&client, &["--recall", "all"]);
        tab.log_in(&served);
        let ask = || {
            tab.open(&served.url("/"));
            tab.chat("What is my locker code?");
            client.provider.last().to_string()
        };

        assert_contains(&ask(), "7431");
        let asking = tab.url();
        tab.expect(".sources a", "Gym");
        tab.check_screen("sources");
        tab.press("Gym");
        tab.expect(".target mark", "locker code is 7431");

        tab.open(&asking);
        tab.press("About Gym");
        tab.expect("dialog blockquote", "7431");
        tab.check_screen("source");
        tab.press("Not about me");
        assert_lacks(&ask(), "7431");
        assert_contains(&served.get("/search?q=7431").text(), "<mark>7431");

        tab.open(&asking);
        tab.press_all(["About Gym", "Use it again"]);
        assert_contains(&ask(), "7431");
    });
}

#[test]
fn a_chip_names_the_page_of_a_file_and_opens_there() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.configure(json!({"contextTokens": 4_000}));
        let mut pages = vec!["The parties shall act in good faith at all times.\n".repeat(30); 30];
        pages[16] = "A tenant may keep one ferret without consent.".to_owned();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.pick("[data-attach]", &client.home.write("law.pdf", testkit::pdf::with_pages(&pages)));
        tab.expect(".files", "law.pdf");
        tab.chat("May a tenant keep a ferret?");
        tab.press("About law.pdf, page 17");
        tab.expect("dialog button", "Don't use this");
        tab.press("law.pdf, page 17");

        tab.expect("h1", "law.pdf, page 17");
        tab.expect("mark", "one ferret");
        tab.expect_in_view("mark");
        tab.check_screen("passage");
    });
}

#[test]
fn a_quotation_names_the_file_that_it_is_from_among_several() {
    let client = ClientFixture::new();
    client.home.write("lease.txt", "The deposit is 900 crowns.");
    client.home.write("menu.txt", "Soup of the day, and then a pudding with cream and cherries.");
    client.run(&["-f", "lease.txt", "-f", "menu.txt", "Keep these"]).ok();

    client.run(&["--recall", "all", "How many crowns is the deposit?"]).ok();
    let request = client.provider.last().to_string();
    assert_contains(&request, "in the file lease.txt");
    assert_lacks(&request, "in the file menu.txt");
}
