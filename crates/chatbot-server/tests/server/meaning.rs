//! Search by meaning.

use crate::{Site, said};
use serde_json::{Value, json};
use testkit::{
    Mcp, Rpc, Run, http,
    provider::{Provider, Script},
};

#[test]
#[cfg(feature = "local")]
fn the_local_model_finds_the_beagle() {
    let site = Site::default();
    let command = |arguments: &[&str]| {
        let mut command = site.command(arguments);
        command.envs(testkit::hub_variables());
        command
    };
    let mut server = Rpc::start(&mut command(&[]));
    for text in ["we named the beagle Rex", "the invoice is overdue", "it rained all week in Oslo"]
    {
        server.session([said(text)]);
    }
    let question = json!({"query": "What is my dog called?"});
    assert!(server.found(question.clone(), "content").is_empty());
    let turned_on = Run::of(&mut command(&["index", "--embeddings", "local"]), "");
    if turned_on.err.contains("cannot download") {
        return testkit::skip("the Hugging Face hub cannot be reached");
    }
    turned_on.ok();
    assert_eq!(server.found(question, "content"), ["we named the beagle Rex"]);
}

#[test]
fn a_providers_vectors_work_on_every_store_and_words_outlast_them() {
    let has_pgvector = |site: &Site| {
        let is_there = site
            .postgres
            .as_ref()
            .unwrap()
            .sql("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'")
            == "1";
        if !is_there {
            site.run(&["index", "--embeddings", "p:pets"]).fails(1, "pgvector");
            testkit::skip("PostgreSQL has no pgvector");
        }
        is_there
    };
    for site in
        [Site::default(), Site::sqlite()].into_iter().chain(Site::postgres().filter(has_pgvector))
    {
        let provider = Provider::answering(|body| {
            let row = |text: &Value| {
                let is_pet =
                    ["dog", "beagle", "kitten"].iter().any(|word| text.to_string().contains(word))
                        && body["model"] == "pets";
                json!({"embedding": if body["model"] == "pets" { json!([u8::from(is_pet) * 3, u8::from(!is_pet)]) } else { json!([0, 0, 0]) }})
            };
            Script::Status(200, http::JSON, json!({"data": Value::from_iter(body["input"].as_array().unwrap().iter().map(row))}).to_string())
        });
        site.home.write(
            "config.json",
            json!({"providers": {"p": {"baseUrl": provider.url()}}}).to_string(),
        );
        let log = std::fs::File::create(site.home.path("log")).unwrap();
        let mut server = Rpc::start(site.command(&[]).stderr(log));
        let beagle = server.session([said("a beagle"), said("a tax form")]);
        site.run(&["index", "--embeddings", "p:pets"]).ok();
        assert_eq!(server.found(json!({"query": "dog"}), "content"), ["a beagle"]);

        server.session([said("a kitten")]);
        testkit::wait_until("it is embedded in the background", || {
            provider.bodies().iter().any(|body| body["input"] == json!(["a kitten"]))
        });
        server.call("forget_message", json!({"sessionId": beagle, "index": 0}));
        assert_eq!(server.found(json!({"query": "dog"}), "content"), ["a kitten"]);
        assert!(
            Rpc::start(&mut site.command(&["--user", "other"]))
                .found(json!({"query": "dog"}), "id")
                .is_empty()
        );

        site.run(&["index", "--embeddings", "p:another"]).ok();
        assert!(server.found(json!({"query": "dog"}), "id").is_empty());
        drop(provider);
        assert_eq!(server.found(json!({"query": "tax"}), "content"), ["a tax form"]);
        assert!(
            std::fs::read_to_string(site.home.path("log"))
                .unwrap()
                .contains("searching by words alone")
        );
    }
}

#[test]
fn a_question_that_is_in_view_does_not_favour_its_own_session() {
    let provider = Provider::answering(|body| {
        let row = |text: &Value| {
            let cosine: f64 =
                text.as_str().unwrap().rsplit(' ').next().unwrap().parse().unwrap_or(1.0);
            json!({"embedding": [cosine, (1.0 - cosine * cosine).sqrt()]})
        };
        Script::Status(
            200,
            http::JSON,
            json!({"data": Value::from_iter(body["input"].as_array().unwrap().iter().map(row))})
                .to_string(),
        )
    });
    let site = Site::default();
    site.home
        .write("config.json", json!({"providers": {"p": {"baseUrl": provider.url()}}}).to_string());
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
    server.session(
        [("Ada", "Hello, Zoë"), ("Zoë", "I keep bees")]
            .map(|(name, text)| json!({"role": "user", "name": name, "content": text})),
    );
    assert!(
        server.found(json!({"query": "Who is Zoë?"}), "content").contains(&"I keep bees".into())
    );
}
