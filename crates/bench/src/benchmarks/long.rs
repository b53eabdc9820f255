//! A turn and a resume, whose costs must not grow with the session's length.

use crate::{
    corpus,
    measure::{alternate, time, time_program},
    options::Options,
    programs,
    provider::Provider,
    report::at_most,
};
use fastrand::Rng;
use std::process::Command;
use testkit::{Home, Mcp, Rpc, Run, provider::contents};

const REPLY: &str = "I see.";
const SHORT_LENGTH: usize = 1_000;
/// Small enough that even the short session has a summary, and that recall runs at every turn.
const WINDOW_TOKENS: &str = "16000";
const TURN_ROUNDS: usize = 301;
const RESUME_ROUNDS: usize = 41;
/// Some questions match nothing well, but so many in a row mean that recall does not work.
const MOST_TURNS_WITHOUT_RECALL: usize = 10;

/// A session that has a summary, and a client that keeps it open.
struct LongSession {
    open_client: Rpc,
    provider: Provider,
    questions: Rng,
    turns_without_recall: usize,
    home: Home,
}

fn client(home: &Home, provider: &Provider, arguments: &[&str]) -> Command {
    let shared = ["-c", "-q", "--context-tokens", WINDOW_TOKENS];
    programs::client_command(home, provider, &[&shared, arguments].concat())
}

impl LongSession {
    fn new(length: usize) -> Self {
        let home = Home::default();
        let provider = Provider::replying(REPLY);
        programs::start_server(&home, &[]).session(corpus::messages(length, 2));
        // The first turn writes the summary and the index.
        Run::of(&mut client(&home, &provider, &["w1"]), "").ok();

        Self {
            open_client: Rpc::spawn(&mut client(&home, &provider, &["--lines", "--json"])),
            provider,
            questions: Rng::with_seed(3),
            turns_without_recall: 0,
            home,
        }
    }

    fn turn(&mut self) -> f64 {
        let question = format!("what was it about {}?\n", corpus::sentence(&mut self.questions, 4));
        let turn = time(|| {
            self.open_client.write(&question);
            self.open_client.receive().unwrap()
        });
        assert_eq!(turn.answer["reply"], REPLY, "{}", turn.answer);

        let asked = contents(&self.provider.take_request(), "user").pop().unwrap();
        if asked.contains("[Quotations recalled") {
            self.turns_without_recall = 0;
        } else {
            self.turns_without_recall += 1;
        }
        assert!(self.turns_without_recall <= MOST_TURNS_WITHOUT_RECALL, "nothing is recalled");
        turn.milliseconds
    }

    fn resume(&mut self) -> f64 {
        let mut command = client(&self.home, &self.provider, &["hello again"]);
        let resumed = time_program(&mut command);
        assert_eq!(resumed.answer.trim_end(), REPLY);

        let system = contents(&self.provider.take_request(), "system").concat();
        assert!(system.contains("Summary of the earlier"), "it did not resume: {system}");
        resumed.milliseconds
    }
}

fn long_length(options: &Options) -> usize {
    options.size(100_000).max(SHORT_LENGTH)
}

pub fn run(options: &Options) {
    let mut short = LongSession::new(SHORT_LENGTH);
    let mut long = LongSession::new(long_length(options));

    let [short_turn, long_turn] = alternate(
        TURN_ROUNDS,
        "ms",
        [("a turn at 1,000 messages", &mut || short.turn()), ("at 100,000", &mut || long.turn())],
    );
    at_most("a turn at 100,000 against 1,000", long_turn / short_turn, 1.2);

    let [short_resume, long_resume] = alternate(
        RESUME_ROUNDS,
        "ms",
        [
            ("a resume and its turn at 1,000 messages", &mut || short.resume()),
            ("at 100,000", &mut || long.resume()),
        ],
    );
    at_most("a resume at 100,000 against 1,000", long_resume / short_resume, 1.2);
}
