//! Our results against those of other implementations, which `make_reference.py` recorded.

use local_model::{ChatModel, DEFAULT_EMBEDDER, Embedder, Error, Sampling};
use serde_json::{Value, json};

fn reference() -> Value {
    serde_json::from_str(include_str!("reference.json")).unwrap()
}

fn available<T>(loaded: Result<T, Error>) -> Option<T> {
    if let Err(error @ (Error::Download { .. } | Error::Offline(_))) = &loaded {
        testkit::skip(&error.to_string());
        return None;
    }
    Some(loaded.unwrap())
}

#[test]
fn greedy_tokens_match_llama_cpp_with_the_cache_cut_back_between_them() {
    let Some(mut model) = available(ChatModel::load(testkit::SMALL_MODEL, &|_| true)) else {
        return;
    };
    let (reference, mut sampling) = (reference(), Sampling::default());

    for (place, chat) in reference["chats"].as_array().unwrap().iter().enumerate() {
        (sampling.temperature, sampling.max_tokens) =
            (0.0, chat["reply"].as_array().unwrap().len());
        let done = model
            .reply(
                &[("user".into(), chat["question"].as_str().unwrap().into())],
                &sampling,
                &mut |_| true,
            )
            .unwrap();
        assert_eq!(
            (json!(done.prompt), json!(done.reply)),
            (chat["prompt"].clone(), chat["reply"].clone())
        );
        assert_eq!(done.reused > 10, place > 0);
    }
    let too_long = model.reply(&[("user".into(), "word ".repeat(9_000))], &sampling, &mut |_| true);
    assert!(matches!(too_long, Err(Error::Overflow { window: 8_192, .. })));
}

#[test]
fn embeddings_match_sentence_transformers() {
    let Some(model) = available(Embedder::load(DEFAULT_EMBEDDER, Some(&|_| true))) else { return };
    let reference = reference();
    let expected = reference["embeddings"].as_array().unwrap();
    let vectors = model
        .embed(&Vec::from_iter(expected.iter().map(|entry| entry["text"].as_str().unwrap())))
        .unwrap();
    assert_eq!(vectors.len(), 4);
    for (ours, theirs) in vectors.iter().zip(expected) {
        let cosine: f64 = ours
            .iter()
            .zip(theirs["vector"].as_array().unwrap())
            .map(|(a, b)| f64::from(*a) * b.as_f64().unwrap())
            .sum();
        assert!(cosine >= 0.999, "{cosine} for {}", theirs["text"]);
    }
}
