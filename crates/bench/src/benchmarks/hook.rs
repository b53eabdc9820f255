//! `hook prompt` among 100,000 messages, against one of our own turns on an empty store.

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

const ROUNDS: usize = 101;

pub fn run(options: &Options) {
    let (Some(locomo), Some(beam)) = (options.data_set("locomo"), options.data_set("beam")) else {
        return;
    };
    let conversation = &locomo[0];
    let chats = filler::chats_from(&beam, conversation, options.size(100_000));
    let store = Store::holding(filler::bury(conversation, &chats));
    programs::server_command(&store.home, &["index"]).output().unwrap();

    let mut questions = conversation.questions.iter().cycle();
    let mut answered = 0;
    let mut hook = || {
        let hook = programs::time_hook(&store.home, &questions.next().unwrap().text);
        answered += usize::from(hook.answer.contains("[Quotations recalled"));
        hook.milliseconds
    };

    let provider = Provider::replying("I see.");
    let empty = Home::default();
    let mut turn = || {
        let turn = time_program(&mut programs::client_command(&empty, &provider, &["Hello"]));
        assert_eq!(turn.answer, "I see.\n");
        std::fs::remove_file(empty.path(&format!("sessions/{}.json", empty.session_ids()[0])))
            .unwrap();
        turn.milliseconds
    };

    let [hook, turn] = alternate(ROUNDS, "ms", [("the hook", &mut hook), ("a turn", &mut turn)]);
    assert!(answered > ROUNDS * 9 / 10, "only {answered} prompts got quotations");
    at_most("the hook against a turn on an empty store", hook / turn, 3.0);
}
