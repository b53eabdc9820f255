//! `hook prompt` among 100,000 messages, against one of our own turns on an empty store.

use crate::{
    filler,
    measure::{alternate, time, time_program},
    options::Options,
    programs,
    provider::Provider,
    reach::Store,
    report::at_most,
};
use serde_json::json;
use std::fs::File;
use testkit::{Home, Run};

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
        let prompt = &questions.next().unwrap().text;
        let input = json!({"session_id": "1", "cwd": "/home/ada/shop", "prompt": prompt});
        let mut command = store.home.command(programs::client_path());
        command.args(["hook", "prompt", "--project", "none"]);
        command.stdin(File::open(store.home.write("input", input.to_string())).unwrap());
        let run = time(|| command.output().unwrap());
        answered += usize::from(Run::from(run.answer).ok().out.contains("[Quotations recalled"));
        run.milliseconds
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
