//! Holding a chat in the page.

use super::{
    served::{Served, texts_in},
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, PNG, assert_contains, assert_lacks};
use serde_json::json;
use testkit::{
    provider::{Script, event, words},
    wait_until,
};

const RICH_REPLY: &str = "## Roots\n\nThey are $x = \\pm 2$, since\n\n\
    $$x = \\frac{-b \\pm \\sqrt{b^2 - 4ac}}{2a}$$\n\n\
    | root | square |\n|---|--:|\n| `2 | -2` | 4<br>always |\n\n- [x] Checked at https://example.com/roots\n\n\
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
        tab.expect(".reply td code", "2 | -2");
        tab.expect(".reply td", "4\nalways");
        tab.expect(".reply li:has(.task.done) a", "https://example.com/roots");
        assert_lacks(&tab.text("main"), "tokens");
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

        tab.press("More");
        tab.expect("dialog .usage", "11 tokens");
        tab.check_screen("reply-menu");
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
        tab.new_tab();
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
fn what_tutors_write_is_typeset_in_our_own_font() {
    at_both_sizes(|tab| {
        let reply = r"$\boxed{x}$ $\cancel{y}$ $\overline{AB}$ $\ce{2H2 + O2 -> 2H2O}$

$$\left(\frac{\frac{a}{b}}{\frac{c}{d}}\right) \tag{3.1}$$

\begin{align}
a &= b
\end{align}";
        let client = ClientFixture::playing([Script::text(reply)]);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("Show me");

        assert_eq!(tab.count(".reply math"), 6);
        assert_lacks(&tab.text(".reply"), "\\");
        tab.expect("math", "(3.1)");
        tab.wait_for("[...document.fonts].some((font) => font.status === 'loaded')");
        let style = |selector| format!("getComputedStyle(document.querySelector('{selector}'))");
        tab.wait_for(&format!("{}.borderLeftStyle === 'solid'", style("[data-notation=box]")));
        tab.wait_for(&format!("{}.borderTopStyle === 'solid'", style("mover")));
        tab.wait_for("document.querySelector('.wide mo').getBoundingClientRect().height > 35");
        tab.check_screen("mathematics");
    });
}

#[test]
fn a_reply_that_was_cut_in_its_code_is_continued_as_one() {
    at_both_sizes(|tab| {
        let cut = Script::Stall(words("Like so:\n\n```python\ndef area(side):\n    return "));
        let client =
            ClientFixture::playing([cut, Script::text("side * side\n```\n\nThat is all.")]);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.send("Write it");
        tab.expect("#live", "return");
        tab.press("Stop");
        tab.expect(".reply", "This reply was cut short");
        tab.press("Continue");
        tab.wait_for_reply();

        assert_eq!([".question", ".reply", "figure"].map(|part| tab.count(part)), [1, 1, 1]);
        tab.expect("figure", "def area(side):\n    return side * side");
        tab.expect(".prose > p", "That is all.");
        assert_lacks(&tab.text("main"), "cut short");
    });
}

#[test]
fn an_error_advises_what_can_be_done_on_the_page() {
    at_both_sizes(|tab| {
        let no_room = json!({"choices": [{"delta": {}, "finish_reason": "length"}]});
        let client = ClientFixture::playing([
            Script::error(401, &format!("bad key {MARKUP}")),
            Script::Stream(vec![format!("data: {no_room}\n\ndata: [DONE]\n\n")]),
        ]);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.chat("Hello");
        tab.expect(".problem", MARKUP);
        tab.expect(".problem", "in Settings");
        assert_lacks(&tab.text("main"), "OPENAI");
        tab.check_screen("failed-turn");

        tab.press("Try again");
        tab.expect("main", "choose another model");
        assert_lacks(&tab.text("main"), "--");

        let id = "5b0e7c1e-8a53-4a0c-9d55-0c7a3f1e2b44";
        tab.open(&served.url(&format!("/s/{id}")));
        tab.expect("main", "may have been deleted");
        assert_lacks(&tab.text("main"), id);
        tab.check_screen("not-found");
    });
}

#[test]
fn files_come_by_picker_drop_and_paste_and_a_draft_survives_a_reload() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.pick("[data-attach]", &client.home.write("broken.pdf", "%PDF-1.4 and no more"));
        tab.expect("#toast", "broken.pdf");
        tab.pick("[data-attach]", &client.home.write("<u id=injected>.png", PNG));
        tab.run(&format!("const [Kind, type, text] = [DragEvent, 'drop', 'dropped']; {GIVE_FILE}"));
        tab.run(&format!(
            "const [Kind, type, text] = [ClipboardEvent, 'paste', 'pasted']; {GIVE_FILE}"
        ));
        tab.wait_for("document.querySelectorAll('.files button').length === 3");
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

        tab.pick(
            "[data-attach]",
            &client.home.write("scan.pdf", testkit::pdf::with_pages(&[String::new()])),
        );
        tab.wait_for("document.querySelectorAll('.files button').length === 1");
        tab.fill("Message", "And this");
        tab.press("Send");
        tab.expect("#toast", "scanned PDF");
        assert_eq!(tab.run("return document.querySelector('textarea').value"), "And this");
    });
}
