//! Evidence recall@10 on LoCoMo (Maharana et al., ACL 2024), through `search_messages`.

use crate::{
    builds::Build,
    locomo::{self, Conversation, Question},
    measure::{Sample, mean, time},
    options::Options,
    report::{self, Verdict, at_least},
};
use serde_json::json;
use testkit::{Home, Mcp, Rpc, Run, postgres::Postgres};

const LARGEST_DIFFERENCE: f64 = 0.02;

#[derive(Clone, Copy, PartialEq)]
enum Ranking {
    Words,
    WordsAndEmbeddings,
}

/// The share of a question's evidence that is among the hits.
fn share_found(question: &Question, hit_ids: &[String]) -> f64 {
    let found = question.evidence.iter().filter(|id| hit_ids.contains(id)).count();
    found as f64 / question.evidence.len() as f64
}

/// The conversations, and where they are stored.
struct Evaluation<'a> {
    build: &'a Build,
    home: Home,
    conversations: Vec<Conversation>,
}

impl Evaluation<'_> {
    /// Stores one conversation as a user's sessions, and returns that user's server.
    fn load(&self, number: usize, store: &str, ranking: Ranking) -> Rpc {
        let arguments = ["--store", store, "--user", &format!("user{number}")];
        let mut server = self.build.start_server(&self.home, &arguments);
        for session in &self.conversations[number].sessions {
            server.session(session.clone());
        }

        if ranking == Ranking::WordsAndEmbeddings {
            let mut index = self.build.server_command(&self.home, &["index"]);
            Run::of(index.args(["--embeddings", "local"]).args(arguments), "").ok();
        }
        server
    }

    fn recall(&self, store: &str, ranking: Ranking) -> f64 {
        let mut shares = Vec::new();
        let mut times = Vec::new();
        let mut by_conversation = String::new();

        for (number, conversation) in self.conversations.iter().enumerate() {
            let mut server = self.load(number, store, ranking);
            let first = shares.len();
            for question in &conversation.questions {
                let hits =
                    time(|| server.found(json!({"query": question.text, "limit": 10}), "id"));
                shares.push(share_found(question, &hits.answer));
                times.push(hits.milliseconds);
            }
            by_conversation += &format!(" {:.3}", mean(&shares[first..]));
        }

        let recall = mean(&shares);
        let label = format!("{recall:.4} on {store:.8}; each{by_conversation}");
        Sample::of(times).show(&label, "ms a query");
        recall
    }
}

pub fn run(options: &Options, build: &Build) {
    let Some(path) = &options.locomo else {
        report::skipped("give --locomo PATH");
        return;
    };
    let evaluation = Evaluation { build, home: Home::default(), conversations: locomo::read(path) };

    let on_json = evaluation.recall("json", Ranking::Words);
    let on_sqlite = evaluation.recall("sqlite:chat.db", Ranking::Words);
    let mut difference = (on_sqlite - on_json).abs();
    if let Some(postgres) = Postgres::start() {
        let on_postgres = evaluation.recall(&postgres.url(), Ranking::Words);
        difference = difference.max((on_postgres - on_json).abs());
    }
    at_least("recall@10", on_json, 0.78);

    // This is no cost for `at_most`: at its best it is 0.
    let verdict = if difference <= LARGEST_DIFFERENCE { Verdict::Met } else { Verdict::Missed };
    verdict.print(&format!(
        "the largest difference between stores: {difference:.3} (at most {LARGEST_DIFFERENCE:.3})"
    ));

    let with_embeddings = evaluation.recall("embedded", Ranking::WordsAndEmbeddings);
    at_least("recall@10 with embeddings", with_embeddings, 0.82);
}
