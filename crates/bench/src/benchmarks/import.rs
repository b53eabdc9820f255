//! Importing a large export of ChatGPT's.

use crate::{
    corpus,
    measure::{Timed, time},
    options::Options,
    programs,
    report::at_most,
    resident,
};
use fastrand::Rng;
use serde_json::{Map, Value, json};
use std::{
    fs::File,
    io::{BufWriter, Write},
};
use testkit::Home;

const FILE_NAME: &str = "conversations.json";
const CONVERSATION_LENGTH: usize = 100;

struct Export {
    folder: Home,
    conversations: usize,
    bytes: usize,
}

impl Export {
    fn write(least_bytes: usize) -> Self {
        let mut export = Self { folder: Home::default(), conversations: 0, bytes: 0 };
        let mut file = BufWriter::new(File::create(export.folder.path(FILE_NAME)).unwrap());
        let mut random = Rng::with_seed(5);

        while export.bytes < least_bytes {
            let text = conversation(export.conversations, &mut random).to_string();
            let separator = if export.conversations == 0 { '[' } else { ',' };
            write!(file, "{separator}{text}").unwrap();
            export.conversations += 1;
            export.bytes += text.len();
        }
        file.write_all(b"]").unwrap();
        file.flush().unwrap();
        export
    }

    /// Imports it into an empty store, which is then indexed. The answer is the peak in MiB.
    fn import(&self) -> Timed<f64> {
        let home = Home::default();
        let mut command = programs::server_command(&home, &["import"]);
        command.arg(self.folder.path(FILE_NAME));
        let imported = time(|| resident::watch(&mut command, resident::peak));

        let count = self.conversations;
        let messages = count * CONVERSATION_LENGTH;
        let expected =
            format!("Imported {messages} new messages into {count} of {count} conversations.\n");
        assert_eq!(imported.answer.run.ok().out, expected);
        assert_eq!(home.session_ids().len(), count);
        Timed { answer: imported.answer.peak_mib, milliseconds: imported.milliseconds }
    }
}

fn conversation(number: usize, random: &mut Rng) -> Value {
    let mut mapping = Map::new();
    for index in 0..CONVERSATION_LENGTH {
        let message = json!({
            "author": {"role": corpus::role(index)},
            "create_time": 1.7e9,
            "content": {"parts": [corpus::sentence(random, 200)]},
            "metadata": {"other": "x".repeat(900)},
        });
        let parent = index.checked_sub(1).map(|parent| parent.to_string());
        mapping.insert(index.to_string(), json!({"parent": parent, "message": message}));
    }

    let last_node = (CONVERSATION_LENGTH - 1).to_string();
    json!({
        "id": number.to_string(),
        "title": "Chat",
        "current_node": last_node,
        "mapping": mapping,
    })
}

pub fn run(options: &Options) {
    let export = Export::write(options.size(500_000_000));
    let Timed { answer: peak_mib, milliseconds } = export.import();

    let megabytes = export.bytes / 1_000_000;
    let seconds = milliseconds / 1e3;
    let what = format!("peak MiB for {megabytes} MB, imported and indexed in {seconds:.0} s");
    at_most(&what, peak_mib, 200.0);
}
