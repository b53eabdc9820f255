//! Our own time for a turn with `--recall all`, in a running chat, among 100,000 messages.

use crate::{
    builds::Build,
    filler,
    locomo::Conversation,
    measure::{Sample, time},
    options::Options,
    pair::Pair,
    provider::{Embeddings, Provider},
    reach::Store,
};
use serde_json::json;
use testkit::{Rpc, provider::contents};

const REPLY: &str = "I see.";
const ROUNDS: usize = 101;
/// Recall does much more than the release's did, and may take this many times as long.
const ALLOWED_BY_WORDS: f64 = 1.5;
const ALLOWED_WITH_MEANING: f64 = 3.0;

struct RunningChat<'a> {
    client: Option<Rpc>,
    build: &'a Build,
    store: Store<'a>,
    provider: Provider,
    conversation: &'a Conversation,
    turns: usize,
    turns_with_recall: usize,
}

impl<'a> RunningChat<'a> {
    fn new(
        build: &'a Build,
        conversation: &'a Conversation,
        others: &[Conversation],
        count: usize,
    ) -> Self {
        let chats = filler::chats_from(others, conversation, count);
        let store = Store::holding(build, filler::bury(conversation, &chats));
        let provider = Provider::replying(REPLY);
        Self { client: None, build, store, provider, conversation, turns: 0, turns_with_recall: 0 }
    }

    /// The model is left out of the time, and so is the hour that it would take to embed all this.
    fn use_meaning(&mut self, embeddings: &Embeddings) {
        self.client = None;
        let config = json!({"providers": {"instant": {"baseUrl": embeddings.url()}}});
        self.store.home.write("config.json", config.to_string());
        self.store.embed_with("instant:model");
    }

    fn turn(&mut self) -> f64 {
        let client = self.client.get_or_insert_with(|| {
            let arguments = ["--recall", "all", "--lines", "--json"];
            Rpc::spawn(&mut self.build.client_command(&self.store.home, &self.provider, &arguments))
        });
        let questions = &self.conversation.questions;
        let question = &questions[self.turns % questions.len()].text;
        let turn = time(|| {
            client.write(&format!("{question}\n"));
            client.receive().unwrap()
        });
        assert_eq!(turn.answer["reply"], REPLY, "{}", turn.answer);

        let asked = contents(&self.provider.take_request(), "user").pop().unwrap();
        self.turns += 1;
        self.turns_with_recall += usize::from(asked.contains("[Quotations recalled"));
        assert!(
            self.turns < ROUNDS || self.turns_with_recall > self.turns / 2,
            "little is recalled"
        );
        turn.milliseconds
    }
}

pub fn run(options: &Options, build: &Build) {
    let (Some(locomo), Some(beam)) = (options.data_set("locomo"), options.data_set("beam")) else {
        return;
    };
    let mut chat = RunningChat::new(build, &locomo[0], &beam, options.size(100_000));
    Sample::of((0..ROUNDS).map(|_| chat.turn()).collect()).show("a turn by words", "ms");

    let embeddings = Embeddings::start();
    chat.use_meaning(&embeddings);
    Sample::of((0..ROUNDS).map(|_| chat.turn()).collect()).show("a turn with meaning", "ms");
}

pub fn compare(options: &Options, builds: &Pair<Build>) {
    let (Some(locomo), Some(beam)) = (options.data_set("locomo"), options.data_set("beam")) else {
        return;
    };
    let chat_on = |build| RunningChat::new(build, &locomo[0], &beam, options.size(100_000));
    let mut chats = Pair::new(chat_on(&builds.ours), chat_on(&builds.baseline));
    chats.compare_within(ALLOWED_BY_WORDS, "a turn by words", ROUNDS, RunningChat::turn);

    let embeddings = Embeddings::start();
    chats.ours.use_meaning(&embeddings);
    chats.baseline.use_meaning(&embeddings);
    chats.compare_within(ALLOWED_WITH_MEANING, "a turn with meaning", ROUNDS, RunningChat::turn);
}
