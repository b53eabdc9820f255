//! A turn through each route of the API, in a short chat and in long ones, and a page that is attached by its
//! address.

use super::serve::{self, KEY};
use crate::{
    corpus,
    measure::{alternate, time, time_program},
    options::Options,
    programs,
    provider::Provider,
    report::at_most,
};
use serde_json::{Value, json};
use testkit::{
    Home, Mcp, assert_contains,
    http::{self, Client, Server},
};

const ROUNDS: usize = 31;
const REPLY: &str = "It moves water.";

pub fn run(options: &Options) {
    let short = turns_in_chat_of(20);
    let long = turns_in_chat_of(options.size(2_000));
    let longer = turns_in_chat_of(options.size(20_000));
    at_most(
        "a response against a completion, in a short chat",
        short.response / short.completion,
        1.2,
    );
    at_most(
        "a response against a completion, at 2,000 messages",
        long.response / long.completion,
        1.2,
    );
    at_most("a response at 20,000 messages against 2,000", longer.response / long.response, 1.5);
    at_most(
        "a completion at 20,000 messages against 2,000",
        longer.completion / long.completion,
        1.5,
    );
    page_by_address(options);
}

/// In ms.
struct Turns {
    completion: f64,
    response: f64,
}

/// Each names its chat, and sends only its new message.
fn turns_in_chat_of(length: usize) -> Turns {
    let (home, provider) = (Home::default(), Provider::replying(REPLY));
    let [named, previous] = [1, 2]
        .map(|seed| programs::start_server(&home, &[]).session(corpus::messages(length, seed)));
    let daemon = serve::start(&home, &provider.url());
    let post = |headers: &str, route: &str, body: Value| {
        let mut client = Client::new(daemon.port, KEY);
        client.headers += headers;
        let timed = time(|| client.send(&format!("POST /v1/{route}"), &body.to_string()).unwrap());
        assert_contains(&timed.answer.text(), REPLY);
        timed
    };
    let question = json!([{"role": "user", "content": "How does the pump work?"}]);

    let mut complete = || {
        let header = format!("X-Chatbot-Session: {named}\r\n");
        post(&header, "chat/completions", json!({"messages": question})).milliseconds
    };
    let mut id = json!(format!("resp_{previous}_{length}"));
    let mut respond = || {
        let timed = post("", "responses", json!({"input": question, "previous_response_id": id}));
        assert_eq!(timed.answer.header("x-chatbot-session"), previous);
        id = timed.answer.json()["id"].take();
        timed.milliseconds
    };
    println!("  in a chat of {length} messages:");
    let [completion, response] =
        alternate(ROUNDS, "ms", [("a completion", &mut complete), ("a response", &mut respond)]);
    Turns { completion, response }
}

fn page_by_address(options: &Options) {
    let page =
        "<p>A <b>pump</b> moves water when its valve is open.</p>\n".repeat(options.size(5_000));
    let (home, provider) = (Home::default(), Provider::replying(REPLY));
    home.write("page.html", &page);
    let site = Server::start(0, move |_, stream| {
        http::respond(stream, 200, "Content-Type: text/html\r\n", &page)
    });
    let attaching = |source: String| {
        let (home, provider) = (&home, &provider);
        move || {
            let mut command = programs::client_command(home, provider, &["-f", &source, "Sum up"]);
            let timed = time_program(&mut command);
            assert_contains(&provider.take_request().to_string(), "A **pump** moves water");
            timed.milliseconds
        }
    };
    let [file, address] = alternate(
        ROUNDS,
        "ms",
        [
            ("a page as a file", &mut attaching("page.html".to_owned())),
            ("by its address", &mut attaching(site.origin())),
        ],
    );
    at_most("a turn with a page by its address, against the same as a file", address / file, 1.2);
}
