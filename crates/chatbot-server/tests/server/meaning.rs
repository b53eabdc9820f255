//! Search by meaning.

use crate::{
    site::Site,
    support::{Calls, assert_contains, items_of, said, text_of},
};
use serde_json::{Value, json};
use testkit::{
    Mcp, Rpc, http,
    provider::{Provider, Script},
};

#[test]
#[cfg(feature = "local")]
fn the_local_model_finds_the_beagle() {
    let site = Site::default();
    let mut server = Rpc::start(site.command(&[]).envs(testkit::hub_variables()));
    for text in ["we named the beagle Rex", "the invoice is overdue", "it rained all week in Oslo"]
    {
        server.session([said(text)]);
    }
    let question = "What is my dog called?";
    assert_eq!(server.search(question, "content").len(), 0);

    let mut turn_on = site.command(&["index", "--embeddings", "local"]);
    let turned_on = testkit::Run::of(turn_on.envs(testkit::hub_variables()), "");
    if turned_on.err.contains("cannot download") {
        return testkit::skip("the Hugging Face hub cannot be reached");
    }
    turned_on.ok();
    assert_eq!(server.search(question, "content"), ["we named the beagle Rex"]);
}

/// Starts the site's provider `p`, whose vectors `embed` makes from a model's name and a text.
fn start_provider(site: &Site, embed: fn(&str, &str) -> Value) -> Provider {
    let provider = Provider::answering(move |body| {
        let mut rows = Vec::new();
        for text in items_of(&body["input"]) {
            rows.push(json!({"embedding": embed(text_of(&body["model"]), text_of(text))}));
        }
        Script::Status(200, http::JSON, json!({"data": rows}).to_string())
    });

    let config = json!({"providers": {"p": {"baseUrl": provider.url()}}});
    site.home.write("config.json", config.to_string());
    provider
}

/// The model `pets` tells pets from all else. Any other finds nothing alike.
fn embed_pets(model: &str, text: &str) -> Value {
    if model != "pets" {
        return json!([0, 0, 0]);
    }
    let is_pet = ["dog", "beagle", "kitten"].iter().any(|word| text.contains(word));
    if is_pet { json!([3, 0]) } else { json!([0, 1]) }
}

fn lacks_pgvector(site: &Site) -> bool {
    let Some(database) = &site.postgres else { return false };
    database.sql("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'") != "1"
}

#[test]
fn a_small_project_recalls_the_same_beside_a_large_one() {
    for site in Site::of_every_store().iter().filter(|site| !lacks_pgvector(site)) {
        let _provider = start_provider(site, embed_pets);
        let mut small = Rpc::start(&mut site.command(&["--project", "/home/ada/small"]));
        small.session(
            ["we walked the beagle home", "the invoice is overdue", "a blue invoice, paid"]
                .map(said),
        );
        site.run(&["index", "--embeddings", "p:pets"]).ok();
        let mut answers = || {
            ["my dog", "overdue invoice"].map(|query| {
                (small.search(query, "content"), small.text("recall", json!({"query": query})))
            })
        };
        let alone = answers();
        assert_contains(&alone[0].1, "beagle");

        // More than any search keeps, and each a better match.
        let mut large = Rpc::start(&mut site.command(&["--project", "/home/ada/large"]));
        for _ in 0..3 {
            large
                .session((0..500).map(|number| said(&format!("my dog, overdue invoice {number}"))));
        }
        site.run(&["index", "--embeddings", "p:pets"]).ok();
        assert_eq!(answers(), alone);
    }
}

#[test]
fn a_providers_vectors_work_on_every_store_and_words_outlast_them() {
    for site in Site::of_every_store() {
        if lacks_pgvector(&site) {
            site.run(&["index", "--embeddings", "p:pets"]).fails(1, "pgvector");
            testkit::skip("PostgreSQL has no pgvector");
            continue;
        }

        let provider = start_provider(&site, embed_pets);
        let mut server = Rpc::start(site.command(&[]).stderr(site.create_log()));
        let beagle = server.session([said("a beagle"), said("a tax form")]);
        site.run(&["index", "--embeddings", "p:pets"]).ok();
        assert_eq!(server.search("dog", "content"), ["a beagle"]);

        server.session([said("a kitten")]);
        testkit::wait_until("it is embedded in the background", || {
            provider.bodies().iter().any(|body| body["input"] == json!(["a kitten"]))
        });
        server.call("forget_message", json!({"sessionId": beagle, "index": 0}));
        assert_eq!(server.search("dog", "content"), ["a kitten"]);
        assert_eq!(site.serve_user("other").search("dog", "id").len(), 0);

        site.run(&["index", "--embeddings", "p:another"]).ok();
        assert_eq!(server.search("dog", "id").len(), 0);

        drop(provider);
        assert_eq!(server.search("tax", "content"), ["a tax form"]);
        assert_contains(&site.log(), "searching by words alone");
    }
}

/// A text's last word, if it is a number, is its cosine to any text that ends in none.
fn embed_by_last_word(_model: &str, text: &str) -> Value {
    let last_word = text.rsplit(' ').next().unwrap();
    let cosine: f64 = last_word.parse().unwrap_or(1.0);
    json!([cosine, (1.0 - cosine * cosine).sqrt()])
}

#[test]
fn a_question_that_is_in_view_does_not_favour_its_own_session() {
    let site = Site::default();
    let _provider = start_provider(&site, embed_by_last_word);
    let mut server = site.serve();
    server.session([said("closer 0.55")]);
    let own = server.session([said("further 0.5"), said("question")]);
    site.run(&["index", "--embeddings", "p:m"]).ok();

    let arguments = json!({"query": "question", "outOfView": format!("{own}:1")});
    assert_eq!(server.found(arguments, "content"), ["closer 0.55", "further 0.5"]);
}

#[test]
fn a_speakers_name_finds_what_they_said() {
    let site = Site::default();
    let mut server = site.serve();
    server.session([
        json!({"role": "user", "name": "Ada", "content": "Hello, Zoë"}),
        json!({"role": "user", "name": "Zoë", "content": "I keep bees"}),
    ]);

    let found = server.search("Who is Zoë?", "content");
    assert!(found.contains(&"I keep bees".into()), "{found:?}");
}

#[test]
fn what_is_still_being_typed_is_not_sent_to_be_embedded() {
    let site = Site::default();
    let provider = start_provider(&site, embed_pets);
    let mut server = site.serve();
    server.session(["we walked the beagle home", "the invoice is overdue"].map(said));
    site.run(&["index", "--embeddings", "p:pets"]).ok();
    provider.take_requests();

    assert_eq!(server.found(json!({"query": "dog", "partial": true}), "content").len(), 0);
    assert_eq!(provider.count(), 0);
    assert_eq!(server.search("dog", "content"), ["we walked the beagle home"]);
}
