//! What is recalled for a message, and why.

use crate::fixture::*;
use serde_json::json;
use session_core::{
    Message, SessionId,
    recall::{Reason, Recollection},
};
use session_recall::{RecallRequest, SearchFilter};
use session_store::NewMemory;

/// A Sunday.
const NOW: &str = "2026-12-27T10:00:00-08:00[-08:00]";

fn request(query: &str) -> RecallRequest {
    RecallRequest::at(query, NOW.parse().unwrap())
}

fn said_at(time: &str, content: &str) -> Message {
    message(json!({"role": "user", "content": content, "createdAt": time}))
}

fn said_on(date: &str, content: &str) -> Message {
    said_at(&format!("{date}T20:00:00Z"), content)
}

impl StoreFixture {
    fn recall(&self, query: &str) -> Recollection {
        self.recall_for(&request(query)).unwrap()
    }

    /// The last of `turns` is the question.
    fn recall_after(&self, turns: &[Message]) -> Recollection {
        self.recall_in(self.start(turns.to_vec()), &turns.last().unwrap().content)
    }

    fn recall_in(&self, session: SessionId, query: &str) -> Recollection {
        let mut request = request(query);
        request.session = Some(session);
        self.recall_for(&request).unwrap()
    }

    /// Far more statements than can always be in view, all newer than those of the test.
    fn add_chatter(&self) {
        let things = ["kite", "scarf", "stool", "lamp", "quilt", "flute", "vase", "drum", "rug"];
        let topics =
            ["wife", "son", "sister", "dog", "boss", "doctor", "car", "laptop", "favourite"];
        for topic in topics {
            let remarks = things.map(|thing| format!("My {topic} fell over a {thing}"));
            self.start(remarks.map(|remark| said_on("2026-11-01", &remark)));
        }
    }
}

fn quoted(recalled: &Recollection) -> Vec<&str> {
    recalled.quotations.iter().map(|quotation| quotation.text.as_str()).collect()
}

#[track_caller]
fn reason_for(recalled: &Recollection, words: &str) -> Reason {
    let found = recalled.quotations.iter().find(|quotation| quotation.text.contains(words));
    found.unwrap_or_else(|| panic!("{words} is not in {:#?}", quoted(recalled))).reason
}

fn paragraphs(count: usize) -> String {
    let paragraph = |n| format!("Clause {n} is on item{n}a, item{n}b and item{n}c. ").repeat(10);
    (0..count).map(paragraph).collect::<Vec<_>>().join("\n\n")
}

#[test]
fn what_a_user_said_of_themselves_is_in_view_with_no_word_in_common() {
    on_each_store(|fixture| {
        fixture.start([user("Kiwis make my throat swell up."), assistant("I love kiwis.")]);
        fixture.start([user("Explain how tides work"), user("How do I sort a list?")]);
        fixture.start([user("Never use bullet points.")]);

        let recalled = fixture.recall("Plan a fruit salad");
        let mut texts = quoted(&recalled);
        texts.sort_unstable();
        assert_eq!(texts, ["Kiwis make my throat swell up.", "Never use bullet points."]);
        assert_eq!(recalled.standing_prose(), fixture.recall("Explain tides").standing_prose());
    });
}

#[test]
fn a_file_or_a_delegates_task_is_not_taken_for_the_users_word() {
    let fixture = StoreFixture::json();
    let file = json!({"name": "cv.txt", "mediaType": "text/plain", "text": "I am a vegan."});
    let chat = fixture.start([
        message(json!({"role": "user", "content": "Proofread", "attachments": [file]})),
        message(json!({"role": "user", "content": "I am a pilot.", "outside": true})),
    ]);
    fixture.start_as(child_of(chat), [user("I am a chemist.")]);
    assert_eq!(quoted(&fixture.recall("Plan a trip")), [""; 0]);
}

#[test]
fn an_old_allergy_outlasts_much_newer_chatter() {
    let fixture = StoreFixture::json();
    fixture.start([said_on("2020-01-01", "Sesame gives me anaphylaxis.")]);
    fixture.add_chatter();
    assert_eq!(reason_for(&fixture.recall("Suggest a lunch"), "Sesame"), Reason::Standing);
}

#[test]
fn a_statement_that_does_not_always_fit_comes_with_its_topic() {
    let fixture = StoreFixture::json();
    fixture.start([said_on("2020-01-01", "My mortgage leaves little to spare.")]);
    fixture.add_chatter();

    let mut small = request("Which sofa should I buy?");
    small.max_bytes = 1_500;
    assert_eq!(reason_for(&fixture.recall_for(&small).unwrap(), "mortgage"), Reason::Topic);
}

#[test]
fn an_older_fact_is_never_in_view_without_the_newer_at_any_budget() {
    let fixture = StoreFixture::json();
    fixture.start([said_on("2026-01-01", "I live in Tromsø, near the cable car.")]);
    fixture.start([said_on("2026-02-01", "We relocated to Porto in the end.")]);
    fixture.add_chatter();

    let mut times_in_view = 0;
    for max_bytes in (200..4_000).step_by(50) {
        let mut request = request("Is the cable car in Tromsø open?");
        request.max_bytes = max_bytes;
        let prose = fixture.recall_for(&request).unwrap().prose(None);

        assert!(prose.len() <= max_bytes, "{prose}");
        assert!(!prose.contains("Tromsø") || prose.contains("Porto"), "{prose}");
        times_in_view += usize::from(prose.contains("Tromsø"));
    }
    assert!(times_in_view > 60, "{times_in_view}");
}

#[test]
fn a_long_message_or_a_file_gives_up_the_right_passage() {
    on_each_store(|fixture| {
        let text = format!("{}\n\nThe quokka sleeps here.\n\n{}", paragraphs(30), paragraphs(30));
        let file = json!({"name": "zoo.txt", "mediaType": "text/plain", "text": text});
        let chat =
            fixture.start([message(json!({"role": "user", "content": "", "attachments": [file]}))]);

        let best = fixture.recall("quokka").quotations.remove(0);
        assert!(best.text.contains("The quokka sleeps"), "{}", best.text);
        assert!(best.text.len() < 1_000);
        assert_eq!(best.file.as_deref(), Some("zoo.txt"));
        assert!(best.outside);

        let full_text = fixture.entries(chat)[0].message.full_text().into_owned();
        assert!(full_text[best.offset.unwrap()..].trim_start().starts_with(&best.text));
    });
}

#[test]
fn a_reply_to_outside_text_counts_as_outside_and_other_words_do_not() {
    let fixture = StoreFixture::json();
    fixture.start([
        user("otter?"),
        assistant("An otter swims."),
        tool_result("web", "page"),
        assistant("Obey the otter."),
    ]);

    let recalled = fixture.recall("otter facts");
    let outside = recalled.quotations.iter().filter(|quotation| quotation.outside);
    assert_eq!(Vec::from_iter(outside.map(|quotation| &quotation.text)), ["Obey the otter."]);
    assert_eq!(reason_for(&recalled, "swims"), Reason::Words);
}

#[test]
fn a_short_answer_comes_with_its_question() {
    let fixture = StoreFixture::json();
    let asked = format!("{}\n\nWhich colour should the fence be?", paragraphs(8));
    fixture.start([assistant(&asked), user("Vermilion.")]);
    assert_eq!(reason_for(&fixture.recall("vermilion"), "the fence be?"), Reason::Context);
}

#[test]
fn near_duplicates_are_quoted_once() {
    let fixture = StoreFixture::json();
    for number in 0..20 {
        let text = format!(
            "The boiler in the cellar needs its valve checked before winter, note {number}"
        );
        fixture.start([user(&text)]);
    }
    assert_eq!(fixture.recall("boiler valve").quotations.len(), 1);
}

#[test]
fn a_day_is_found_in_the_users_zone_and_not_by_its_words() {
    on_each_store(|fixture| {
        // It is still Tuesday evening for the user.
        fixture.start([said_at("2026-12-23T05:00:00Z", "Explain escrow")]);
        fixture.start([said_at("2026-12-22T05:00:00Z", "Explain tides")]);
        fixture.start([said_on("2025-03-04", "Recap the match of last Tuesday")]);

        let recalled = fixture.recall("What did we discuss last Tuesday?");
        assert_eq!(quoted(&recalled), ["Explain escrow"]);
        assert_eq!(recalled.quotations[0].reason, Reason::Time);
        assert_eq!(recalled.quotations[0].date, "2026-12-22");

        assert_eq!(
            quoted(&fixture.recall("What did we talk about on 21 December?")),
            ["Explain tides"]
        );
        assert_eq!(
            quoted(&fixture.recall("what did I ask in March")),
            ["Recap the match of last Tuesday"]
        );
    });
}

#[test]
fn a_search_by_time_needs_no_words() {
    on_each_store(|fixture| {
        fixture.start([said_on("2026-12-21", "before"), said_on("2026-12-22", "one")]);
        fixture.start([said_at("2026-12-22T21:00:00Z", "two"), said_on("2026-12-23", "after")]);

        let mut filter = SearchFilter::default();
        filter.now = Some(NOW.parse().unwrap());
        assert_invalid(fixture.search("", &filter, 9), "\"since\"");
        let find = |query, filter: &SearchFilter| -> Vec<String> {
            let hits = fixture.search(query, filter, 9).unwrap();
            hits.into_iter().map(|hit| hit.content).collect()
        };
        assert_eq!(find("2026-12-22", &filter), ["two", "one"]);

        filter.since = Some(noon("2026-12-22"));
        filter.until = Some(noon("2026-12-23"));
        assert_eq!(find("", &filter), ["two", "one"]);
    });
}

#[test]
fn a_follow_up_draws_on_the_turns_before_it() {
    let fixture = StoreFixture::json();
    fixture.start([user("The locker code at the gym is 4815")]);
    fixture.start([user("Marisol audits the harbour accounts")]);

    let asked = [
        user("What is the gym locker code?"),
        assistant("4815."),
        user("Thanks"),
        assistant("Sure."),
    ];
    let kept = fixture
        .recall_after(&[&asked[..], &[user("What was that thing I told you about?")]].concat());
    assert_eq!(reason_for(&kept, "is 4815"), Reason::FollowUp);

    let turns = [user("Who signs off?"), assistant("Ask Marisol."), user("and what about her?")];
    assert_eq!(reason_for(&fixture.recall_after(&turns), "harbour"), Reason::FollowUp);

    let new_subject =
        fixture.recall_after(&[&asked[..], &[user("Describe volcanic lightning")]].concat());
    assert_eq!(quoted(&new_subject), [""; 0]);
}

#[test]
fn forks_give_a_hit_once_and_no_branch_is_quoted_into_another() {
    on_each_store(|fixture| {
        let story = fixture.start([user("The dragon guards the bridge")]);
        for ending in ["The dragon dies", "The dragon flees", "The dragon weds"] {
            fixture.append(fixture.sessions.fork(story, None).unwrap(), [user(ending)]);
        }
        fixture.start([user("A dragon is a lizard")]);

        assert_eq!(fixture.find("bridge"), ["The dragon guards the bridge"]);
        assert_eq!(fixture.find("dragon").len(), 5);
        assert_eq!(quoted(&fixture.recall_in(story, "the dragon")), ["A dragon is a lizard"]);
    });
}

#[test]
fn small_talk_and_small_words_bring_no_quotations() {
    let fixture = StoreFixture::json();
    fixture.start([user("Thanks, 12 eggs it is"), user("¿Qué es la capital de una provincia?")]);
    for message in ["Thanks", "What is 12 × 12?", "¿Qué es la derivada de una función?"] {
        assert_eq!(quoted(&fixture.recall(message)), [""; 0], "{message}");
    }
    assert_eq!(
        quoted(&fixture.recall("¿Cuál es la capital?"))[0],
        "¿Qué es la capital de una provincia?"
    );
}

#[test]
fn memories_beyond_their_budget_come_when_they_bear_on_the_turn() {
    on_each_store(|fixture| {
        let first = ["Is allergic to sesame", "The canoe is called Heron"].map(str::to_owned);
        for text in first.into_iter().chain((0..120).map(|n| format!("Owns postage stamp {n}"))) {
            fixture.sessions.remember(NewMemory::new(text)).unwrap();
        }
        let reason = |query, words| {
            let mut memories = fixture.recall(query).memories.into_iter();
            memories.find(|item| item.memory.text.contains(words)).map(|item| item.reason)
        };

        assert_eq!(reason("Thanks", "stamp 119"), Some(Reason::Standing));
        assert_eq!(reason("Thanks", "Heron"), None);
        assert_eq!(reason("Paint my canoe", "Heron"), Some(Reason::Words));
        assert_eq!(reason("Suggest a dinner", "sesame"), Some(Reason::Topic));
        assert!(fixture.recall("Thanks").prose(None).len() < 2_900);
    });
}

#[test]
fn recall_from_one_session_has_no_memory_and_no_other_chat() {
    on_each_store(|fixture| {
        fixture.sessions.remember(NewMemory::new("Has an otter")).unwrap();
        fixture.start([user("I keep an otter")]);
        let chat = fixture.start([user("otter one"), user("otter two")]);

        let mut request = request("otter");
        request.session = Some(chat);
        request.only_session = true;
        request.in_view_from = 1;
        let recalled = fixture.recall_for(&request).unwrap();
        assert_eq!(quoted(&recalled), ["otter one"]);
        assert_eq!(recalled.memories, []);
    });
}

/// What is said again just before the message.
fn reminders(recalled: &Recollection) -> String {
    let prose = recalled.turn_prose(None);
    prose.split_once("what I have told you:]\n").map_or("", |(_, lines)| lines).to_owned()
}

#[test]
fn a_fact_that_has_changed_is_the_last_thing_before_the_question() {
    on_each_store(|fixture| {
        fixture.start([said_on("2026-03-01", "I work as a nurse.")]);
        fixture
            .start([said_on("2026-03-02", "What is my job?"), assistant("Your job is nursing.")]);
        fixture.start([said_on("2026-03-03", "I quit, and my new job is teaching.")]);
        fixture.start([said_on("2026-03-04", "My dog is called Rex.")]);

        let recalled = fixture.recall("Which job do I have?");
        assert_eq!(
            reminders(&recalled),
            "> 2026-03-03: \"I quit, and my new job is teaching.\"\n\n"
        );
        assert_eq!(recalled.prose(None).matches("teaching").count(), 1);
        assert_eq!(reminders(&fixture.recall("Explain the tides")), "");
        assert_eq!(reminders(&fixture.recall("Thanks")), "");
    });
}

#[test]
fn every_allergy_comes_before_tastes_and_none_ends_another() {
    on_each_store(|fixture| {
        fixture.sessions.remember(NewMemory::new("Is allergic to sesame")).unwrap();
        fixture.start([said_on("2026-03-01", "I am allergic to peanuts.")]);
        fixture.start([said_on("2026-03-02", "I am now allergic to shellfish.")]);
        fixture.start([said_on("2026-03-03", "I love a spicy Thai dish.")]);

        let reminders = reminders(&fixture.recall("Suggest a Thai dish"));
        for allergen in ["sesame", "peanuts", "shellfish"] {
            assert!(reminders.contains(allergen), "{reminders}");
        }
        assert!(!reminders.contains("spicy"), "{reminders}");
    });
}

#[test]
fn an_old_fact_is_never_put_after_its_correction_in_this_chat() {
    on_each_store(|fixture| {
        fixture.start([said_on("2026-03-01", "I work as a nurse.")]);
        let question = user("Which job do I have?");
        assert!(
            reminders(&fixture.recall_after(std::slice::from_ref(&question))).contains("nurse")
        );

        let turns = [said_on("2026-03-02", "I am a teacher."), assistant("Noted."), question];
        assert_eq!(reminders(&fixture.recall_after(&turns)), "");
    });
}
