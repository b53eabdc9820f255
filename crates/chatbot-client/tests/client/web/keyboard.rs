//! The page with no pointer at all.

use super::{
    served::Served,
    tab::{Tab, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains, fake_server};
use serde_json::json;
use testkit::{Browser, provider::Script};

const MOST_STOPS: usize = 80;
const FOCUSED: &str = "const element = document.activeElement;
    const isSeen = element.checkVisibility({opacityProperty: true}) && element.offsetWidth > 1;
    return isSeen && element !== document.body
        ? (element.ariaLabel ?? (element.labels?.[0] ?? element).innerText).trim() : ''";

/// Presses Tab until a control with that name has the focus, and can be seen.
#[track_caller]
fn reach(tab: &Tab, name: &str) {
    for _ in 0..MOST_STOPS {
        if tab.run(FOCUSED).as_str().unwrap().starts_with(name) {
            return;
        }
        tab.hold(Browser::TAB);
    }
    panic!("Tab does not reach {name:?}. The page shows:\n{}", tab.text("body"));
}

fn write(tab: &Tab, keys: &str) {
    for key in keys.chars() {
        tab.hold(&key.to_string());
    }
    tab.settle();
}

#[track_caller]
fn choose<const N: usize>(tab: &Tab, names: [&str; N]) {
    for name in names {
        reach(tab, name);
        write(tab, Browser::ENTER);
    }
}

#[track_caller]
fn choose_in_sidebar(tab: &Tab, name: &str) {
    if tab.is_phone() && tab.count(".with-sidebar") == 0 {
        choose(tab, ["Chats and settings"]);
    }
    choose(tab, [name]);
}

#[test]
fn a_chat_is_held_edited_found_remembered_and_deleted_by_keyboard_alone() {
    at_both_sizes(|tab| {
        let client = ClientFixture::playing([Script::call("kit__echo", json!({"text": "hi"}))]);
        client.configure(json!({"mcpServers": {"kit": fake_server(&["tools=echo"])}}));
        let served = Served::new(&client, &["--recall", "all"]);
        tab.log_in(&served);

        choose_in_sidebar(tab, "Memories");
        reach(tab, "New memory");
        write(tab, &format!("Tea{}", Browser::ENTER));
        choose(tab, ["Edit"]);
        write(tab, &format!("cups{}", Browser::ENTER));
        choose_in_sidebar(tab, "Settings");
        choose(tab, ["Edit the standing instructions"]);
        write(tab, "Rhyme");
        choose(tab, ["Save"]);

        choose_in_sidebar(tab, "New chat");
        reach(tab, "Message");
        write(tab, "Heron");
        choose(tab, ["Send"]);
        tab.expect("#question", "Allow");
        choose(tab, ["Allow"]);
        tab.wait_for_reply();
        assert_contains(&client.sent_system(), "Teacups");
        assert_contains(&client.sent_system(), "Rhyme");

        choose(tab, ["Edit"]);
        write(tab, "ry");
        choose(tab, ["Save and send"]);
        tab.wait_for_reply();
        assert_eq!(client.sent("user"), ["Heronry"]);
        choose(tab, ["Previous version"]);
        assert_eq!(tab.run(FOCUSED), "Next version");

        choose(tab, ["This chat's options"]);
        write(tab, Browser::ESCAPE);
        assert_eq!(tab.run(FOCUSED), "This chat's options");
        choose_in_sidebar(tab, "New chat");
        tab.hold(&format!("{}k", Browser::CONTROL));
        write(tab, "her");
        write(tab, &format!("{}{}", Browser::DOWN, Browser::ENTER));
        tab.expect(".question", "Heronry");

        choose_in_sidebar(tab, "Options for Heron");
        choose(tab, ["Delete"]);
        assert_eq!(tab.run(FOCUSED), "Keep it");
        choose(tab, ["Erase for good"]);
        tab.expect("#toast", "Erased");
    });
}
