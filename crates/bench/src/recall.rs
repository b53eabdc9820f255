//! Evidence recall@10 on LoCoMo (Maharana et al., ACL 2024), through `search_messages`.

use crate::{
    Options, fixtures,
    measure::{self, Sample, at_least, at_most, milliseconds},
};
use serde_json::{Value, json};
use testkit::{Home, Mcp, Run, postgres::Postgres};

struct Conversation {
    sessions: Vec<Vec<Value>>,
    /// Each question, and the ids of the messages that answer it.
    questions: Vec<(String, Vec<String>)>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The sessions of a conversation as its authors published it.
fn published_sessions(conversation: &Value) -> Vec<Vec<Value>> {
    let session = |number: usize| {
        let when = conversation[format!("session_{number}_date_time")].as_str()?;
        let when = jiff::civil::DateTime::strptime("%I:%M %p on %d %B, %Y", when).unwrap();
        let message = |turn: &Value| {
            let caption = turn["blip_caption"]
                .as_str()
                .map(|caption| format!(" [shares {caption}]"))
                .unwrap_or_default();
            let role =
                if turn["speaker"] == conversation["speaker_a"] { "user" } else { "assistant" };
            json!({"role": role, "name": turn["speaker"], "id": turn["dia_id"], "createdAt": format!("{when}Z"), "content": format!("{}{caption}", turn["text"].as_str().unwrap())})
        };
        Some(conversation[format!("session_{number}")].as_array()?.iter().map(message).collect())
    };
    (1..).map_while(session).collect()
}

fn read(entry: &Value) -> Conversation {
    let sessions = match entry.get("conversation") {
        Some(published) => published_sessions(published),
        None => serde_json::from_value(entry["sessions"].clone()).unwrap(),
    };
    let exists = |id: &&str| sessions.iter().flatten().any(|message| message["id"] == *id);
    let question = |asked: &Value| {
        let evidence = items(&asked["evidence"])
            .filter_map(Value::as_str)
            .flat_map(|ids| ids.split([';', ',', ' ']))
            .filter(exists);
        (
            asked["question"].as_str().unwrap().to_owned(),
            Vec::from_iter(evidence.map(str::to_owned)),
        )
    };
    // Category 5 is the questions that have no answer.
    let asked = items(entry.get("qa").unwrap_or(&entry["questions"]))
        .filter(|asked| asked["category"] != 5);
    Conversation {
        questions: asked.map(question).filter(|(_, evidence)| !evidence.is_empty()).collect(),
        sessions,
    }
}

fn recall(conversations: &[Conversation], home: &Home, store: &str, embeds: bool) -> f64 {
    let (mut shares, mut times, mut each) = (Vec::new(), Vec::new(), String::new());
    let mean = |shares: &[f64]| shares.iter().sum::<f64>() / shares.len() as f64;
    for (number, conversation) in conversations.iter().enumerate() {
        let arguments = ["--store", store, "--user", &format!("user{number}")];
        let mut server = fixtures::server(home, &arguments);
        conversation.sessions.iter().for_each(|session| _ = server.session(session.clone()));
        if embeds {
            Run::of(
                fixtures::server_command(home, &["index", "--embeddings", "local"]).args(arguments),
                "",
            )
            .ok();
        }
        let first = shares.len();
        for (question, evidence) in &conversation.questions {
            let mut found = Vec::new();
            times.push(milliseconds(|| {
                found = server.found(json!({"query": question, "limit": 10}), "id")
            }));
            shares.push(
                evidence.iter().filter(|id| found.contains(id)).count() as f64
                    / evidence.len() as f64,
            );
        }
        each += &format!(" {:.3}", mean(&shares[first..]));
    }
    Sample::of(times)
        .show(&format!("{:.4} on {:.8}; each{each}", mean(&shares), store), "ms a query");
    mean(&shares)
}

pub fn run(options: &Options) {
    let Some(path) = &options.locomo else { return measure::skipped("give --locomo PATH") };
    let conversations: Vec<_> =
        items(&serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()).map(read).collect();
    let (home, database) = (Home::default(), Postgres::start());
    let stores = ["json".to_owned(), "sqlite:chat.db".to_owned()]
        .into_iter()
        .chain(database.iter().map(Postgres::url));
    let figures: Vec<f64> =
        stores.map(|store| recall(&conversations, &home, &store, false)).collect();
    at_least("recall@10", figures[0], 0.78);
    at_most(
        "the largest difference between stores",
        figures.iter().map(|figure| (figure - figures[0]).abs()).fold(0.0, f64::max),
        0.02,
    );
    at_least("recall@10 with embeddings", recall(&conversations, &home, "embedded", true), 0.82);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_layout_is_read() {
        let turn =
            json!({"speaker": "A", "dia_id": "D1:1", "text": "Look", "blip_caption": "a cat"});
        let asked = |category, evidence| json!({"question": "q", "category": category, "evidence": [evidence]});
        let conversation = read(&json!({
            "conversation": {"speaker_a": "A", "session_1_date_time": "1:05 pm on 8 May, 2023", "session_1": [turn]},
            "qa": [asked(1, "D1:1; D9:9"), asked(5, "D1:1"), asked(2, "D9:9")],
        }));
        assert_eq!(conversation.sessions[0][0]["createdAt"], "2023-05-08T13:05:00Z");
        assert_eq!(conversation.questions, [("q".to_owned(), vec!["D1:1".to_owned()])]);
    }
}
