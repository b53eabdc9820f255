//! Our results against those of other implementations, which `make_reference.py` recorded.

use local_model::{ChatModel, Completion, DEFAULT_EMBEDDER, Embedder, Error, Prompt, Sampling};
use serde::Deserialize;

#[derive(Deserialize)]
struct Reference {
    chats: Vec<Chat>,
    embeddings: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Chat {
    question: String,
    prompt: Vec<u32>,
    reply: Vec<u32>,
}

#[derive(Deserialize)]
struct Embedding {
    text: String,
    vector: Vec<f64>,
}

fn reference() -> Reference {
    serde_json::from_str(include_str!("reference.json")).unwrap()
}

/// Skips the test if the model cannot be downloaded.
fn available<T>(loaded: Result<T, Error>) -> Option<T> {
    if let Err(error @ (Error::Download { .. } | Error::Offline(_))) = &loaded {
        testkit::skip(&error.to_string());
        return None;
    }
    Some(loaded.unwrap())
}

fn ask(model: &mut ChatModel, question: &str, max_tokens: usize) -> Result<Completion, Error> {
    let greedy = Sampling { temperature: 0.0, max_tokens, schema: None };

    model.reply(
        &Prompt::new(vec![("user".into(), question.into())]),
        &greedy,
        &|_| true,
        &mut |_| true,
    )
}

#[test]
fn greedy_tokens_match_llama_cpp_with_the_cache_cut_back_between_them() {
    let loaded = ChatModel::load(testkit::SMALL_MODEL, &|_| true);
    let Some(mut model) = available(loaded) else { return };
    let chats = reference().chats;
    assert_eq!(chats.len(), 5);

    for (index, chat) in chats.iter().enumerate() {
        let completion = ask(&mut model, &chat.question, chat.reply.len()).unwrap();

        assert_eq!(completion.prompt, chat.prompt);
        assert_eq!(completion.reply, chat.reply);
        // All share the template's system prompt.
        assert_eq!(completion.reused > 10, index > 0);
    }

    let too_long = ask(&mut model, &"word ".repeat(9_000), 1);
    assert!(matches!(too_long, Err(Error::Overflow { window: 8_192, .. })));
}

#[test]
fn embeddings_match_sentence_transformers() {
    let loaded = Embedder::load(DEFAULT_EMBEDDER, Some(&|_| true));
    let Some(model) = available(loaded) else { return };
    let embeddings = reference().embeddings;
    let texts: Vec<&str> = embeddings.iter().map(|embedding| embedding.text.as_str()).collect();

    let vectors = model.embed(&texts).unwrap();

    assert_eq!(vectors.len(), 4);
    for (vector, expected) in vectors.iter().zip(&embeddings) {
        let vector: Vec<f64> = vector.iter().copied().map(f64::from).collect();
        assert_eq!(vector.len(), expected.vector.len());

        // A dot product is a cosine only at length 1. A longer vector could pass by its length.
        let length = dot(&vector, &vector).sqrt();
        assert!((length - 1.0).abs() < 1e-4, "length {length} for {}", expected.text);

        let cosine = dot(&vector, &expected.vector);
        assert!(cosine >= 0.999, "{cosine} for {}", expected.text);
    }
}

#[test]
fn the_multilingual_model_pairs_each_text_with_its_translation() {
    let loaded =
        Embedder::load("ibm-granite/granite-embedding-97m-multilingual-r2", Some(&|_| true));
    let Some(model) = available(loaded) else { return };
    let english =
        ["I cannot eat nuts.", "The train leaves at noon.", "My dog is ill.", "We sold the house."];
    let others =
        ["ナッツは食べられません。", "Pociąg odjeżdża w południe.", "كلبي مريض.", "Evi sattık."];

    let widen = |vector: Vec<f32>| Vec::from_iter(vector.into_iter().map(f64::from));
    let [english, others] = [english, others]
        .map(|texts| Vec::from_iter(model.embed(&texts).unwrap().into_iter().map(widen)));

    for (place, other) in others.iter().enumerate() {
        let cosines = Vec::from_iter(english.iter().map(|english| dot(other, english)));
        let closest =
            (0..cosines.len()).max_by(|one, other| cosines[*one].total_cmp(&cosines[*other]));
        assert_eq!(closest, Some(place), "{cosines:?}");
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}
