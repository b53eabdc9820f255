//! Holding a chat in the page.

use super::{
    served::{Served, texts_in},
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, PNG, assert_contains, assert_lacks, fake_server};
use serde_json::json;
use testkit::{
    provider::{Script, event, words},
    wait_until,
};

const RICH_REPLY: &str = "## Roots\n\nThey are $x = \\pm 2$, since\n\n\
    $$x = \\frac{-b \\pm \\sqrt{b^2 - 4ac}}{2a}$$\n\n\
    | root | square |\n|---|--:|\n| 2 | 4 |\n\n\
    ```python\ndef square(x):  # a line that is long enough to need scrolling on a small screen\n    \
    return x * x\n```\n\n";
const GIVE_FILE: &str = "const data = new DataTransfer(); data.items.add(new File([text], `${text}.txt`)); \
    const options = {dataTransfer: data, clipboardData: data, bubbles: true}; \
    document.querySelector('textarea').dispatchEvent(new Kind(type, options))";

#[test]
fn a_reply_is_typeset_and_its_markup_and_images_stay_text() {
    at_both_sizes(|tab| {
        let mut events = vec![event(json!({"reasoning_content": format!("Hmm {MARKUP}")}))];
        events
            .extend(words(&format!("{RICH_REPLY}{MARKUP} ![chart](https://example.com/?allergy)")));
        let client = ClientFixture::playing([Script::finished(events)]);
        let served = Served::new(&client, &["--recall", "session"]);
        tab.log_in(&served);
        tab.check_screen("new-chat");

        tab.chat(&format!("Solve {MARKUP}"));
        tab.expect(".question", MARKUP);
        tab.expect(".reply", MARKUP);
        tab.expect(".reply .keyword", "def");
        tab.expect(".reply td", "4");
        tab.expect(".usage", "11");
        assert_eq!(tab.count("math mfrac msqrt"), 1);
        assert_eq!(tab.count("main img"), 0);
        assert_lacks(&tab.text("main"), "Hmm");
        tab.click("Reasoning");
        tab.expect(".reply", "Hmm");
        tab.check_screen("reply");

        tab.command(
            "/permissions",
            json!({"descriptor": {"name": "clipboard-read"}, "state": "granted"}),
        );
        tab.run("document.querySelector('.copy').ariaLabel = 'The code'");
        tab.click("The code");
        tab.expect(".copy", "Copied");
        let copied = tab.run("return navigator.clipboard.readText()");
        assert!(copied.as_str().unwrap().ends_with("\n    return x * x"), "{copied}");
    });
}

#[test]
fn a_turn_goes_on_without_its_tab_and_streams_into_another() {
    at_both_sizes(|tab| {
        let scripts = [
            Script::pausing("First half.\n\nStill ", "going."),
            Script::pausing("Unseen ", "end."),
        ];
        let client = ClientFixture::playing(scripts);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.send("Begin");
        tab.expect("#live", "Still");
        tab.check_screen("streaming");

        let address = tab.url();
        let second = tab.command("/window/new", json!({"type": "tab"}));
        tab.command("/window", json!({"handle": second["handle"]}));
        tab.open(&address);
        tab.expect("#live", "First half.");
        tab.fill("Message", "Typed meanwhile");
        client.provider.resume();
        tab.wait_for_reply();
        tab.expect(".reply", "Still going.");
        tab.wait_for("document.querySelector('textarea').value === 'Typed meanwhile'");

        tab.send("Again");
        tab.expect("#live", "Unseen");
        tab.open("about:blank");
        client.provider.resume();
        let id = client.only_session();
        wait_until("the reply is stored", || {
            texts_in(&client, &id).last().unwrap() == "Unseen end."
        });

        client.run(&["--resume", &id, "From the terminal"]).ok();
        assert_contains(&client.sent("assistant").concat(), "Unseen end.");
        tab.open(&address);
        client.run(&["--resume", &id, "While the page is open"]).ok();
        tab.expect(".question", "While the page is open");
        tab.chat("And back");
        assert_contains(&client.sent("user").concat(), "While the page is open");
    });
}

#[test]
fn a_turn_is_stopped_retried_undone_edited_and_forked() {
    at_both_sizes(|tab| {
        let failure = Script::error(400, &format!("no good {MARKUP}"));
        let client =
            ClientFixture::playing([Script::Stall(words("Cut ")), failure, Script::text("Whole")]);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.send("First");
        tab.expect("#live", "Cut");
        tab.press("Stop");
        tab.expect(".reply", "This reply was cut short");
        tab.press("Retry");
        tab.expect(".problem", MARKUP);
        tab.check_screen("failed-turn");
        tab.press("Retry");
        tab.wait_for_reply();
        tab.press("Other reply");
        tab.expect(".reply", "Cut");
        tab.press("Other reply");
        tab.expect(".reply", "Whole");

        tab.chat("Second");
        tab.press("Undo");
        assert_lacks(&tab.text("main"), "Second");
        tab.press("Redo");
        tab.press("Edit");
        tab.wait_for("document.querySelector('textarea').value === 'Second'");
        tab.check_screen("editing");
        tab.chat("Changed");
        assert_eq!(client.sent("user"), ["First", "Changed"]);
        assert_eq!(client.session_count(), 1);

        let original = tab.url();
        tab.open(&format!("{original}/0?edit"));
        tab.chat("Another start");
        assert_eq!(client.sent("user"), ["Another start"]);
        assert_eq!(client.session_count(), 2);

        tab.open(&original);
        tab.press("Fork");
        assert_ne!(tab.url(), original);
        tab.expect(".question", "Changed");
        tab.press("Details");
        assert_eq!(tab.count(".entries .depth1"), 2);
    });
}

#[test]
fn a_call_is_approved_in_place_by_the_chosen_agent_and_model() {
    at_both_sizes(|tab| {
        let call = Script::call("kit__echo", json!({"text": MARKUP}));
        let client =
            ClientFixture::playing([call.clone(), Script::text("No"), call, Script::text("Done")]);
        client.configure(json!({
            "mcpServers": {"kit": fake_server(&["tools=echo"])},
            "agents": {"tutor": {"system": "You are a tutor.", "servers": ["kit"]}},
        }));
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.expect("select option", "large");
        tab.run(
            "composer.elements.model.selectedIndex = 1; composer.elements.agent.value = 'tutor'",
        );

        tab.send("Call it");
        tab.expect("#question", "Allow kit__echo?");
        tab.check_screen("approval");
        tab.press("Refuse");
        tab.wait_for_reply();
        assert_eq!(client.provider.last()["model"], "large");
        assert_contains(&client.sent_system(), "You are a tutor.");
        assert_lacks(&client.sent("tool")[0], "injected");

        tab.send("Once more");
        tab.press("Allow");
        tab.wait_for_reply();
        assert_contains(&client.sent("tool")[1], "injected");
        assert_eq!(client.provider.last()["model"], "large");
        tab.click("Used kit__echo");
        tab.expect(".fold", "<u id=injected>");
        tab.check_screen("tool-call");
    });
}

#[test]
fn files_come_by_picker_drop_and_paste_and_a_draft_survives_a_reload() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.pick("#picker", &client.home.write("broken.pdf", "%PDF-1.4 and no more"));
        tab.expect("#toast", "broken.pdf");
        tab.pick("#picker", &client.home.write("<u id=injected>.png", PNG));
        tab.run(&format!("const [Kind, type, text] = [DragEvent, 'drop', 'dropped']; {GIVE_FILE}"));
        tab.run(&format!(
            "const [Kind, type, text] = [ClipboardEvent, 'paste', 'pasted']; {GIVE_FILE}"
        ));
        tab.wait_for("document.querySelectorAll('#files button').length === 3");
        tab.fill("Message", "Look at these");
        tab.check_screen("attaching");

        tab.open(&served.url("/"));
        tab.press("Send");
        tab.wait_for_reply();
        let request = client.provider.last().to_string();
        for part in ["Look at these", "dropped.txt", "pasted.txt", "data:image/png"] {
            assert_contains(&request, part);
        }
        tab.wait_for("document.querySelector('.question img').naturalWidth === 1");
        assert_eq!(tab.run("return localStorage.length"), 0);
        tab.check_screen("attached");
    });
}
