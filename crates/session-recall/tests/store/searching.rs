//! Search, by words and by meaning. How hits are ranked is tested beside the ranking.

use crate::fixture::*;
use serde_json::json;
use session_core::limits::QUERY_BYTES;
use session_recall::{Embedder, EmbedderSource, Options, SearchFilter, Searcher};
use session_store::{Error, Progress, Result};
use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

/// Knows one thing: that a beagle is a dog. It tells the test each text that it is given.
#[derive(Clone)]
struct DogModel(mpsc::Sender<String>);

impl EmbedderSource for DogModel {
    fn open(&self, label: &str, _: Option<&dyn Fn(Progress)>) -> Result<Box<dyn Embedder>> {
        if label != "dogs" {
            return Err(Error::Embedding(format!("there is no {label}")));
        }
        Ok(Box::new(self.clone()))
    }
}

impl Embedder for DogModel {
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let mut vectors = Vec::new();
        for text in texts {
            let _ = self.0.send(text.to_string());
            let is_dog = text.contains("dog") || text.contains("beagle");
            vectors.push(if is_dog { vec![1.0, 0.0] } else { vec![0.0, 1.0] });
        }
        Ok(vectors)
    }
}

/// Gives the fixture a searcher that has the model, and returns what that is asked to embed.
fn add_dog_model(fixture: &mut StoreFixture, options: Options) -> mpsc::Receiver<String> {
    let (sender, embedded) = mpsc::channel();
    let options = Options { embedders: Some(Arc::new(DogModel(sender))), ..options };
    fixture.searcher = Searcher::new(fixture.store.clone(), options);
    embedded
}

/// The contents of the hits, in alphabetical order.
fn find(fixture: &StoreFixture, query: &str, filter: &SearchFilter) -> Vec<String> {
    let hits = fixture.search(query, filter, 10).unwrap();
    let mut contents: Vec<_> = hits.into_iter().map(|hit| hit.content).collect();
    contents.sort();
    contents
}

#[test]
fn a_hit_says_where_it_is_and_why_it_was_found() {
    on_each_store(|fixture| {
        let attachment = json!({"name": "zoo.txt", "mediaType": "text/plain", "text": "otters"});
        let attached = json!({"role": "user", "content": "see", "attachments": [attachment]});
        let id = fixture.start_on("2020-01-01", [user("Animals"), message(attached)]);

        let hit = fixture.search("otter", &SearchFilter::default(), 1).unwrap().remove(0);
        assert_eq!(hit.session_id, id);
        assert_eq!(hit.id, "#1");
        assert_eq!(hit.title, "Animals");
        assert_eq!(hit.snippet, "see\nzoo.txt\n«otters»");
        assert_eq!(hit.created_at, "2020-01-01T12:00:00.000Z");
        assert_eq!(hit.coverage, 1.0);
        assert!(hit.outside);
    });
}

#[test]
fn search_follows_the_transcript_and_skips_what_only_repeats() {
    on_each_store(|fixture| {
        let id = fixture.start([with_id("otter one"), summary("otter", "#1"), lookup("otter")]);
        assert_eq!(fixture.find("otter"), ["otter one"]);

        fixture.append(id, [retraction("otter one"), user("otter two")]);
        assert_eq!(fixture.find("otter"), ["otter two"]);

        let others = fixture.searcher.search(
            &fixture.sessions_of("ada"),
            "otter",
            &SearchFilter::default(),
            9,
        );
        assert!(others.unwrap().hits.is_empty());
    });
}

#[test]
fn a_filter_narrows_by_session_by_time_and_by_what_is_in_view() {
    on_each_store(|fixture| {
        let old = fixture.start_on("2020-01-01", [user("otter 1"), user("otter 2")]);
        fixture.start_on("2022-01-01", [user("otter 3")]);

        let mut filter = SearchFilter::default();
        filter.leave_out_tail(old, 1);
        assert_eq!(find(fixture, "otter", &filter), ["otter 1", "otter 3"]);
        filter.session = Some(old);
        assert_eq!(find(fixture, "otter", &filter), ["otter 1"]);

        let mut filter = SearchFilter::default();
        filter.since = Some(noon("2022-01-01"));
        assert_eq!(find(fixture, "otter", &filter), ["otter 3"]);

        let mut filter = SearchFilter::default();
        filter.until = Some(noon("2020-01-01"));
        assert_eq!(find(fixture, "otter", &filter), ["otter 1", "otter 2"]);
    });
}

#[test]
fn a_query_has_a_limit() {
    let fixture = StoreFixture::json();
    let filter = SearchFilter::default();
    fixture.search(&"x".repeat(QUERY_BYTES), &filter, usize::MAX).unwrap();
    assert_invalid(fixture.search(&"x".repeat(QUERY_BYTES + 1), &filter, 1), "longer");
}

#[test]
fn meaning_counts_from_when_a_working_model_is_chosen_until_it_is_turned_off() {
    for mut fixture in [StoreFixture::json(), StoreFixture::sqlite()] {
        fixture.start([user("my beagle"), user("my taxes")]);
        let without_embedders = fixture.searcher.clone();
        add_dog_model(&mut fixture, Options::default());
        let filter = SearchFilter::default();
        assert!(find(&fixture, "dog", &filter).is_empty());

        fixture.searcher.choose_embeddings("dogs", &|_| {}).unwrap();
        let refused = fixture.searcher.choose_embeddings("cats", &|_| {});
        assert!(matches!(refused, Err(Error::Embedding(_))), "{refused:?}");
        assert_eq!(find(&fixture, "dog", &filter), ["my beagle"]);

        let by_words = without_embedders.search(&fixture.sessions, "beagle", &filter, 9).unwrap();
        assert_eq!(by_words.hits[0].content, "my beagle");

        fixture.searcher.choose_embeddings("off", &|_| {}).unwrap();
        assert!(find(&fixture, "dog", &filter).is_empty());
    }
}

#[test]
fn new_messages_can_be_embedded_in_the_background() {
    let mut fixture = StoreFixture::json();
    let id = fixture.start([]);
    let options = Options { embeds_in_background: true, ..Options::default() };
    let embedded = add_dog_model(&mut fixture, options);
    fixture.searcher.choose_embeddings("dogs", &|_| {}).unwrap();
    embedded.try_iter().for_each(drop);

    fixture.append(id, [user("my beagle")]);
    fixture.searcher.embed_soon(&fixture.sessions, id);
    assert_eq!(embedded.recv_timeout(Duration::from_secs(20)).unwrap(), "my beagle");
}

#[test]
fn another_form_of_a_word_is_a_hit_below_the_word_itself() {
    on_each_store(|fixture| {
        for (query, other_form) in [
            ("собака", "собаку"),
            ("Rechnung", "Rechnungen"),
            ("canción", "canciones"),
            ("kitap", "Kitaplarımı"),
            ("مدرسة", "المدرسة"),
            ("Warszawa", "Warszawie"),
            ("Versicherung", "Krankenversicherung"),
            ("Mueller", "Müller"),
            ("Schröder", "I met Schroeder"),
            ("hôtel", "l'hôtel"),
        ] {
            fixture.start([user(query)]);
            fixture.start([user(other_form)]);
            let hits = fixture.search(query, &SearchFilter::default(), 9).unwrap();
            let found: Vec<_> = hits.iter().map(|hit| hit.content.as_str()).collect();
            assert_eq!(found, [query, other_form]);
        }
    });
}

#[test]
fn passages_are_embedded_and_peoples_words_in_all_sessions_come_first() {
    let mut fixture = StoreFixture::json();
    let long_reply = format!("{}\n\nGet a beagle.", "Consider your options. ".repeat(100));
    fixture.start([user("first"), assistant(&long_reply)]);
    fixture.start([user("second"), assistant("reply")]);

    let embedded = add_dog_model(&mut fixture, Options::default());
    fixture.searcher.choose_embeddings("dogs", &|_| {}).unwrap();
    embedded.try_iter().for_each(drop);
    fixture.searcher.embed(&fixture.sessions, &|_| {}).unwrap();

    let texts: Vec<String> = embedded.try_iter().collect();
    assert_eq!(texts[..3], ["second", "first", "reply"]);
    assert_eq!(texts[3..].concat(), long_reply);
    assert_eq!(find(&fixture, "dog", &SearchFilter::default()), [long_reply]);
}

#[test]
fn a_search_counts_its_hits_and_its_pages_give_each_once() {
    on_each_store(|fixture| {
        for number in 0..270 {
            fixture.append(
                fixture.start([user(&format!("Find eigenvalues of M{number}"))]),
                [assistant("Done.")],
            );
        }
        let mut filter = SearchFilter::default();
        let mut seen = Vec::new();
        loop {
            let page =
                fixture.searcher.search(&fixture.sessions, "eigenvalues", &filter, 40).unwrap();
            assert_eq!((page.total, page.typed_with_all_words), (270, 270));
            seen.extend(page.hits.into_iter().map(|hit| hit.content));
            let Some(next) = page.next_offset else { break };
            filter.offset = next as usize;
        }
        assert_eq!(seen.len(), 270);
        assert_eq!(std::collections::HashSet::<String>::from_iter(seen).len(), 270);
    });
}
