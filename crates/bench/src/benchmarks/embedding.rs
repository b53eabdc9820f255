//! The built-in embedder against onnxruntime, on the same model, passages and cores.

use crate::{
    measure::{alternate, time},
    options::Options,
    peers,
    report::at_least,
};
use local_model::{DEFAULT_EMBEDDER, Embedder};
use serde_json::{Value, json};
use testkit::{Home, Rpc};

const PASSAGES: usize = 128;
const PASSAGE_BYTES: usize = 500;
/// As the store sends them.
const BATCH: usize = 32;
const ROUNDS: usize = 5;

pub fn run(options: &Options) {
    let home = Home::default();
    let Some(conversations) = options.data_set("beam") else { return };
    let Some(mut python) = peers::python(&home, "onnxruntime", "onnx_embeddings.py") else {
        return;
    };
    let mut rival = Rpc::spawn(python.envs(testkit::hub_variables()));
    let ours = Embedder::load(DEFAULT_EMBEDDER, Some(&|_| true)).unwrap();

    let mut passages = Vec::new();
    for message in conversations[0].sessions.iter().flatten().take(options.size(PASSAGES)) {
        let content = message["content"].as_str().unwrap();
        passages.push(&content[..content.floor_char_boundary(PASSAGE_BYTES)]);
    }
    let last_vector = ours.embed(&passages[passages.len() - 1..]).unwrap().concat();
    let rate = |milliseconds: f64| passages.len() as f64 / milliseconds * 1e3;

    let mut embed_ours = || {
        let batches = passages.chunks(BATCH);
        let mut done =
            time(|| Vec::from_iter(batches.flat_map(|batch| ours.embed(batch).unwrap())));
        assert_eq!(done.answer.len(), passages.len());
        assert_same(&done.answer.pop().unwrap(), &last_vector);
        rate(done.milliseconds)
    };
    let mut embed_theirs = || {
        rival.write(&format!("{}\n", json!(passages)));
        let mut answer: Value = rival.receive().unwrap();
        assert_same(
            &serde_json::from_value::<Vec<f32>>(answer["last"].take()).unwrap(),
            &last_vector,
        );
        rate(answer["milliseconds"].as_f64().unwrap())
    };
    let contenders = [("ours", &mut embed_ours as _), ("onnxruntime", &mut embed_theirs as _)];
    let [ours, theirs] = alternate(ROUNDS, "passages a second", contenders);
    at_least("our speed against onnxruntime", ours / theirs, 0.7);
}

fn assert_same(one: &[f32], other: &[f32]) {
    let cosine: f32 = one.iter().zip(other).map(|(a, b)| a * b).sum();
    assert!(cosine > 0.999, "the two give different vectors: cosine {cosine}");
}
