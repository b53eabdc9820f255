//! What each stage of ranking is for.
//!
//! Of two messages that score alike the later comes first, so each test puts the one that should
//! win first: without its stage, it would lose.

use super::{
    score::{Goal, Ranked},
    stages::Ranking,
};
use crate::{
    language::words::{self, Purpose},
    search::{Close, covered::Covered, eligible::Eligible, query::Query, term_mask::TermMask},
};
use jiff::{Timestamp, tz::TimeZone};
use session_core::SessionId;
use session_store::index::{Batch, Document, Form, Index, Key, Voice};
use std::sync::Arc;

struct IndexFixture {
    index: Arc<dyn Index>,
    sessions: i64,
    related: Vec<Close>,
}

impl IndexFixture {
    fn new() -> Self {
        Self { index: session_store::index::in_memory(), sessions: 0, related: Vec::new() }
    }

    /// Adds a session of one passage to a message, and returns their keys.
    fn add(&mut self, documents: impl IntoIterator<Item = Document>) -> Vec<Key> {
        self.add_keyed((0..).map(|index| Key::new(0, index)).zip(documents).collect())
    }

    /// Adds a session of one long message, and returns its passages' keys.
    fn add_long<const PARTS: usize>(&mut self, passages: [Document; PARTS]) -> Vec<Key> {
        let keys = (0..).map(|part| Key::new(0, 0).with_part(part));
        let passages = passages.map(|passage| Document { parts: PARTS, ..passage });
        self.add_keyed(keys.zip(passages).collect())
    }

    fn add_keyed(&mut self, documents: Vec<(Key, Document)>) -> Vec<Key> {
        let batch = Batch {
            id: SessionId::random(),
            revision: "1".to_owned(),
            version: 1,
            from: 0,
            to: documents.last().unwrap().0.index() + 1,
            family: 0,
            documents,
            retracted: Vec::new(),
        };
        self.index.extend(std::slice::from_ref(&batch)).unwrap();

        self.sessions += 1;
        batch.documents_in(self.sessions).map(|(key, _)| key).collect()
    }

    /// Adds a session of one message.
    fn add_one(&mut self, document: Document) -> Key {
        self.add([document])[0]
    }

    /// Call it for the closest first.
    fn relate(&mut self, key: Key, closeness: f64) {
        self.related.push(Close { key, closeness });
    }

    fn covered(&self) -> Covered {
        let mut covered = Covered::empty(self.index.clone());
        self.index.sessions(None).unwrap().into_iter().for_each(|session| covered.add(session));
        covered
    }

    fn rank_among(&self, query: &str, eligible: &Eligible, goal: Goal) -> Vec<Ranked> {
        let query = parse(query);
        let mut ranked = Ranking::new(&*self.index, &query, eligible, goal)
            .unwrap()
            .best(100, |_| self.related.clone())
            .unwrap();
        ranked.truncate(5);
        ranked
    }

    fn rank(&self, query: &str) -> Vec<Ranked> {
        self.rank_among(query, &Eligible::in_chats(&self.covered()), Goal::Search)
    }

    fn order(&self, query: &str) -> Vec<Key> {
        keys_of(&self.rank(query))
    }

    #[track_caller]
    fn assert_prefers(&self, query: &str, better: Key, worse: Key) {
        let mut order = self.order(query);
        order.retain(|key| [better, worse].contains(key));
        assert_eq!(order, [better, worse]);
    }
}

fn keys_of(ranked: &[Ranked]) -> Vec<Key> {
    ranked.iter().map(|found| found.key).collect()
}

fn parse(query: &str) -> Query {
    Query::parse(query, &Timestamp::now().to_zoned_datetime(TimeZone::UTC))
}

fn said(text: &str) -> Document {
    Document {
        terms: words::join(&words::terms(text, Purpose::Index)),
        speaker: String::new(),
        time: 0,
        form: Form::Statement,
        voice: Voice::Person,
        bytes: 0..text.len(),
        parts: 1,
    }
}

fn said_by(speaker: &str, text: &str) -> Document {
    Document { speaker: words::exact_terms(speaker), ..said(text) }
}

fn said_on(date: &str, text: &str) -> Document {
    let time: Timestamp = format!("{date}T12:00:00Z").parse().unwrap();
    Document { time: time.as_millisecond(), ..said(text) }
}

#[test]
fn of_two_that_are_alike_the_newer_comes_first() {
    let mut fixture = IndexFixture::new();
    let newest = fixture.add_one(said_on("2024-01-01", "otter"));
    let first = fixture.add_one(said("otter"));
    let second = fixture.add_one(said("otter"));
    assert_eq!(fixture.order("otter"), [newest, second, first]);
}

#[test]
fn a_rare_word_tells_more_than_a_common_one() {
    let mut fixture = IndexFixture::new();
    let rare = fixture.add_one(said("otter"));
    fixture.add_one(said("river"));
    let common = fixture.add_one(said("river"));
    fixture.assert_prefers("otter river", rare, common);
}

#[test]
fn an_old_message_that_holds_all_of_the_common_words_is_still_found() {
    let mut fixture = IndexFixture::new();
    let old = fixture.add_one(said("otter river"));
    fixture.add(vec![said("otter"); 1_000]);
    fixture.add(vec![said("river"); 1_000]);
    assert_eq!(fixture.order("otter river")[0], old);
}

#[test]
fn the_shortlist_keeps_a_message_whose_neighbour_holds_the_other_word() {
    let mut fixture = IndexFixture::new();
    let pair = fixture.add([said("otter"), said("river")]);
    fixture.add(vec![said("otter"); 50]);
    fixture.add(vec![said("river"); 50]);
    assert_eq!(fixture.order("otter river")[..2], [pair[1], pair[0]]);
}

#[test]
fn a_word_counts_more_when_it_is_repeated_and_less_in_a_long_message() {
    let mut fixture = IndexFixture::new();
    let repeated = fixture.add_one(said("otter otter"));
    let short = fixture.add_one(said("otter swims"));
    let long = fixture.add_one(said("otter swims far up that cold stream"));
    assert_eq!(fixture.order("otter"), [repeated, short, long]);
}

#[test]
fn a_message_borrows_the_words_of_its_neighbours() {
    let mut fixture = IndexFixture::new();
    let near = fixture.add([said("otter"), said("river")]);
    let far = fixture.add([said("otter"), said("well"), said("well"), said("river")]);
    fixture.assert_prefers("otter river", near[0], far[0]);
}

#[test]
fn a_few_words_or_a_whole_match_are_taken_literally() {
    let mut fixture = IndexFixture::new();
    let keys = fixture.add([said("favourite river animal"), said("otters mostly")]);
    assert_eq!(fixture.order("river species"), [keys[0]]);
    assert_eq!(fixture.order("favourite river animal"), [keys[0]]);
    assert_eq!(fixture.order("favourite river species"), keys);
}

#[test]
fn holding_both_words_beats_repeating_one_beside_the_other() {
    let mut fixture = IndexFixture::new();
    let both = fixture.add_one(said("otter river"));
    let split = fixture.add([said("river river river river"), said("otter otter otter otter")]);
    fixture.assert_prefers("otter river", both, split[1]);
}

#[test]
fn naming_a_speaker_prefers_what_they_said() {
    let mut fixture = IndexFixture::new();
    let hers = fixture.add_one(said_by("Ada", "otter"));
    let his = fixture.add_one(said_by("Bob", "otter"));
    fixture.assert_prefers("Ada otter", hers, his);
}

#[test]
fn a_name_alone_finds_what_its_owner_said_and_is_kept_from_the_embedder() {
    let mut fixture = IndexFixture::new();
    let keys = fixture.add([said_by("Bob", "hello Ada"), said_by("Ada", "my otter is well")]);
    assert_eq!(fixture.order("Ada"), [keys[1], keys[0]]);

    let mut names = TermMask::NONE;
    let covered = fixture.covered();
    let eligible = Eligible::in_chats(&covered);
    let query = parse("otter Ada");
    Ranking::new(&*fixture.index, &query, &eligible, Goal::Search)
        .unwrap()
        .best(5, |given| {
            names = given;
            Vec::new()
        })
        .unwrap();
    assert_eq!(names, TermMask::only(1));
}

#[test]
fn naming_a_date_prefers_what_was_said_then() {
    let mut fixture = IndexFixture::new();
    let then = fixture.add_one(said_on("2023-05-08", "otter"));
    let later = fixture.add_one(said_on("2023-09-01", "otter"));
    fixture.assert_prefers("otter on 8 May 2023", then, later);
}

#[test]
fn meaning_finds_a_message_with_no_word_in_common_unless_it_is_unrelated() {
    let mut fixture = IndexFixture::new();
    let related = fixture.add_one(said("my beagle"));
    let faint = fixture.add_one(said("my hamster"));
    fixture.add_one(said("my taxes"));
    fixture.relate(related, 0.6);
    fixture.relate(faint, 0.1);
    assert_eq!(fixture.order("dog"), [related, faint]);
}

#[test]
fn second_by_both_words_and_meaning_beats_first_by_one_and_says_so() {
    let mut fixture = IndexFixture::new();
    let by_both = fixture.add_one(said("my dog is a beagle"));
    let by_words = fixture.add_one(said("hot dog"));
    let by_meaning = fixture.add_one(said("my puppy"));
    fixture.relate(by_meaning, 0.9);
    fixture.relate(by_both, 0.4);

    let ranked = fixture.rank("dog");
    assert_eq!(keys_of(&ranked), [by_both, by_meaning, by_words]);
    let why = &ranked[0].explanation;
    assert_eq!(
        (why.rank_by_words, why.rank_by_meaning, why.closeness),
        (Some(2), Some(2), Some(0.4))
    );
    assert_eq!(why.words, ["dog"]);
}

#[test]
fn a_stray_word_counts_for_less_than_meaning() {
    let mut fixture = IndexFixture::new();
    let related = fixture.add_one(said("gluten makes me ill"));
    let stray = fixture.add_one(said("an easy exam"));
    fixture.relate(related, 0.3);
    fixture.assert_prefers("easy weekend bread recipes", related, stray);
}

#[test]
fn what_is_not_eligible_is_not_found_even_as_a_neighbour() {
    let mut fixture = IndexFixture::new();
    let keys = fixture.add([
        said_on("2020-01-01", "too early"),
        said_on("2024-01-01", "favourite river animal"),
        said_on("2024-01-01", "already in view"),
    ]);
    assert_eq!(fixture.order("favourite river species").len(), 3);

    let covered = fixture.covered();
    let mut eligible = Eligible::in_chats(&covered);
    eligible.scope.times = Some(said_on("2022-01-01", "").time..=i64::MAX);
    eligible.leave_out_from(&covered.holding(keys[0]).unwrap().unwrap(), 2);
    let found = fixture.rank_among("favourite river species", &eligible, Goal::Search);
    assert_eq!(keys_of(&found), [keys[1]]);
}

#[test]
fn a_persons_words_beat_a_files_which_beat_a_reply() {
    let mut fixture = IndexFixture::new();
    let keys = [Voice::Person, Voice::File, Voice::Assistant]
        .map(|voice| fixture.add_one(Document { voice, ..said("otter") }));
    assert_eq!(fixture.order("otter"), keys);
}

#[test]
fn a_search_finds_a_long_message_once_and_recall_finds_each_passage() {
    let mut fixture = IndexFixture::new();
    let keys = fixture.add_long([said("otter river"), said("well"), said("well"), said("otter")]);
    assert_eq!(fixture.order("otter river"), [keys[0]]);

    let covered = fixture.covered();
    let recalled = fixture.rank_among("otter river", &Eligible::in_chats(&covered), Goal::Recall);
    assert_eq!(keys_of(&recalled)[..2], [keys[0], keys[3]]);
}

#[test]
fn a_word_itself_beats_another_form_of_it() {
    let mut fixture = IndexFixture::new();
    let exact = fixture.add_one(said("собака"));
    let other_form = fixture.add_one(said("собаку"));
    assert_eq!(fixture.order("собака"), [exact, other_form]);
}

#[test]
fn a_date_alone_finds_each_chat_of_that_day_before_more_of_one() {
    let mut fixture = IndexFixture::new();
    let short = fixture.add_one(said_on("2023-05-08", "otter"));
    let long = fixture.add(vec![said_on("2023-05-08", "river"); 20]);
    fixture.add_one(said_on("2023-05-09", "badger"));
    assert_eq!(fixture.order("2023-05-08")[..3], [long[0], short, long[1]]);
}

#[test]
fn a_message_borrows_the_words_that_are_anywhere_in_its_reply() {
    let mut fixture = IndexFixture::new();
    let mut add_exchange = |last_passage| {
        let reply = (0..).map(|part| Key::new(0, 1).with_part(part));
        let passages = ["well", last_passage].map(|text| Document { parts: 2, ..said(text) });
        let question = (Key::new(0, 0), said("otter"));
        fixture.add_keyed([question].into_iter().chain(reply.zip(passages)).collect())[0]
    };
    let answered = add_exchange("river");
    let unanswered = add_exchange("well");
    // The other session holds the word too, but not in that reply.
    let far = (Key::new(0, 9), said("river"));
    let apart = fixture.add_keyed(vec![(Key::new(0, 0), said("otter")), far])[0];

    fixture.assert_prefers("otter river dam", answered, unanswered);
    fixture.assert_prefers("otter river dam", answered, apart);
}

#[test]
fn recall_prefers_the_quotation_that_takes_less_room() {
    let mut fixture = IndexFixture::new();
    let short = fixture.add_one(Document { bytes: 0..100, ..said("otter") });
    let long = fixture.add_one(Document { bytes: 0..900, ..said("otter") });

    let ranked = fixture.rank_among("otter", &Eligible::in_chats(&fixture.covered()), Goal::Recall);
    assert_eq!(keys_of(&ranked), [short, long]);
}
