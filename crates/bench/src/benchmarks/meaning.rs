//! What search by meaning adds to a one-shot turn and to the hook, in a small store and a large one.

use crate::{
    filler,
    measure::{alternate, time_program},
    options::Options,
    programs,
    provider::Provider,
    reach::Store,
    report::at_most,
};
use testkit::Home;

const ROUNDS: usize = 41;
const MOST_RATIO: f64 = 2.0;

pub fn run(options: &Options) {
    let (Some(locomo), Some(beam)) = (options.data_set("locomo"), options.data_set("beam")) else {
        return;
    };
    let conversation = &locomo[0];
    let own_count: usize = conversation.sessions.iter().map(Vec::len).sum();

    for (label, count) in [("500", 500), ("100,000", options.size(100_000))] {
        let chats = filler::chats_from(&beam, conversation, count.saturating_sub(own_count));
        let [by_words, with_meaning] = ["off", "local"].map(|model| {
            let mut store = Store::holding(filler::bury(conversation, &chats));
            store.embed_with(model);
            store.into_home()
        });

        let questions =
            || conversation.questions.iter().map(|question| question.text.as_str()).cycle();
        for (what, ask) in [("the hook", hook as fn(&Home, &str) -> f64), ("a one-shot turn", turn)]
        {
            let (mut first, mut second) = (questions(), questions());
            let [words, meaning] = alternate(
                ROUNDS,
                "ms",
                [
                    (&format!("{what} by words"), &mut || ask(&by_words, first.next().unwrap())),
                    (&format!("{what} with meaning"), &mut || {
                        ask(&with_meaning, second.next().unwrap())
                    }),
                ],
            );
            at_most(
                &format!("{what} among {label} messages, with meaning against by words"),
                meaning / words,
                MOST_RATIO,
            );
        }
    }
}

fn hook(home: &Home, question: &str) -> f64 {
    let hook = programs::time_hook(home, question);
    assert!(hook.answer.contains("[Quotations recalled"), "nothing was recalled for {question:?}");
    hook.milliseconds
}

fn turn(home: &Home, question: &str) -> f64 {
    let provider = Provider::replying("I see.");
    let mut client = programs::client_command(home, &provider, &["--recall", "all", question]);
    let turn = time_program(client.envs(testkit::hub_variables()));
    assert!(provider.take_request().to_string().contains("[Quotations recalled"));
    turn.milliseconds
}
