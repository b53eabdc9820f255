//! The title that a model gives a new chat.

use super::{
    served::{KEY, Served},
    tab::at_both_sizes,
};
use crate::fixture::{ClientFixture, assert_lacks};
use testkit::provider::contents;

const LONG: &str = "Help me plan three days with Marguerite, in a city that is not too dear";

#[test]
fn a_long_first_message_gets_a_short_title_which_is_erased_with_it() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run(&["memory", "add", "Likes rooibos"]).ok();
        client.provider.name_chats("\"A lovers' weekend\"");
        let served = Served::new(&client, &["--recall", "all"]);
        tab.log_in(&served);

        for message in ["Short enough", LONG] {
            tab.go_to("New chat");
            tab.chat(message);
        }
        tab.expect("h1", "A lovers' weekend");
        tab.chat(&format!("{LONG}, again"));
        let [naming] = client.provider.naming_bodies().try_into().unwrap();
        assert_eq!(contents(&naming, "user"), [LONG]);
        assert_lacks(&naming.to_string(), "rooibos");

        served.post_as(KEY, "/erase", "text=Marguerite&confirmed=yes");
        assert_eq!(client.home.files_holding("lovers").len(), 0);
        tab.expect_gone("h1", "lovers");
    });
}
