//! What is recalled for a message, and why.

use crate::fixture::{NOW, quoted, reason_for, request, said_at, said_on, *};
use serde_json::json;
use session_core::{
    Message, SessionId,
    recall::{Reason, Recollection},
};
use session_recall::{RecallRequest, SearchFilter};
use session_store::NewMemory;
use std::collections::BTreeSet;

impl StoreFixture {
    /// The last of `turns` is the question.
    fn recall_after(&self, turns: &[Message]) -> Recollection {
        self.recall_in(self.start(turns.to_vec()), &turns.last().unwrap().content)
    }

    fn recall_in(&self, session: SessionId, query: &str) -> Recollection {
        let mut request = request(query);
        request.session = Some(session);
        self.recall_for(&request).unwrap()
    }
}

fn paragraphs(count: usize) -> String {
    let paragraph = |n| format!("Clause {n} is on item{n}a, item{n}b and item{n}c. ").repeat(10);
    (0..count).map(paragraph).collect::<Vec<_>>().join("\n\n")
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
    fixture.start([user("Good morning, I get up early"), user("おはよう、今日は雨です")]);
    for message in [
        "Thanks",
        "Good morning!",
        "Hi, how are you doing?",
        "おはよう",
        "What is 12 × 12?",
        "¿Qué es la derivada de una función?",
    ] {
        assert_eq!(quoted(&fixture.recall(message)), [""; 0], "{message}");
    }
    assert_eq!(reason_for(&fixture.recall("¿Cuál es la capital?"), "provincia"), Reason::Words);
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

        let listed = fixture.searcher.memories(&fixture.sessions, request("").max_bytes).unwrap();
        let in_view =
            listed.into_iter().filter(|memory| !memory.out_of_view).map(|memory| memory.id);
        let sent = fixture.recall("Thanks").memories.into_iter().map(|sent| sent.memory.id);
        assert_eq!(BTreeSet::from_iter(in_view), BTreeSet::from_iter(sent));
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

#[test]
fn nothing_that_was_typed_is_sent_in_every_turn() {
    on_each_store(|fixture| {
        fixture.start([user("Translate into French: I am diabetic and I live in Lyon.")]);
        fixture.start([user("Answer only yes or no. Is 91 prime?")]);
        fixture.start([user("Kiwis make my throat swell up.")]);
        fixture.start([user("Explain index funds")]);

        assert_eq!(fixture.prose("Good morning!"), "");
        assert_eq!(fixture.prose("Explain the tides"), "");
        assert_eq!(fixture.recall("Where do I live?").standing_prose(), "");
    });
}

#[test]
fn a_quotation_comes_with_how_its_message_and_its_chat_began_at_any_budget() {
    let fixture = StoreFixture::json();
    let letter =
        format!("Proofread my aunt's letter.\n\n{}\n\nI keep a pet iguana.", paragraphs(6));
    fixture.start([
        user("Hello!"),
        user("Let us write a novel."),
        assistant("Gladly."),
        user(&letter),
    ]);

    let mut times_in_view = 0;
    for max_bytes in (200..3_000).step_by(40) {
        let request = RecallRequest { max_bytes, ..request("What does my iguana eat?") };
        let prose = fixture.recall_for(&request).unwrap().prose(None);
        assert!(prose.len() <= max_bytes, "{prose}");
        if prose.contains("iguana") {
            assert!(prose.contains("aunt's letter") && prose.contains("a novel"), "{prose}");
            times_in_view += 1;
        }
    }
    assert!(times_in_view > 40, "{times_in_view}");
}

#[test]
fn a_restatement_is_in_view_whenever_what_it_changes_is() {
    let fixture = StoreFixture::json();
    fixture.start([said_on("2026-01-01", "The board meeting with Okafor is on Tuesday.")]);
    fixture.start([said_on("2026-02-01", "The board meeting with Okafor is on Thursday instead.")]);

    let mut times_in_view = 0;
    for max_bytes in (200..1_500).step_by(10) {
        let request = RecallRequest { max_bytes, ..request("Is my board meeting on Tuesday?") };
        let prose = fixture.recall_for(&request).unwrap().prose(None);
        assert!(!prose.contains("Tuesday") || prose.contains("Thursday"), "{prose}");
        times_in_view += usize::from(prose.contains("Tuesday"));
    }
    assert!(times_in_view > 60, "{times_in_view}");
}

#[test]
fn a_reply_that_echoes_an_outdated_message_never_comes_last() {
    let fixture = StoreFixture::json();
    let echo = "Your job is nurse, as you told me.";
    let echo = json!({"role": "assistant", "content": echo, "createdAt": "2026-03-09T20:00:01Z"});
    fixture.start([said_on("2026-03-01", "My job is nurse.")]);
    fixture.start([said_on("2026-03-03", "I quit, and my job is teacher.")]);
    fixture.start([said_on("2026-03-09", "Remind me"), message(echo)]);

    let prose = fixture.prose("Which job do I have?");
    assert!(prose.contains("Your job is nurse"), "{prose}");
    assert!(prose.rfind("nurse") < prose.rfind("teacher"), "{prose}");
}

#[test]
fn a_plain_question_that_shares_a_word_with_many_chats_gets_little() {
    let fixture = StoreFixture::json();
    let mut random = fastrand::Rng::with_seed(26);
    let mut word = || String::from_iter((0..9).map(|_| random.lowercase()));
    for _ in 0..60 {
        fixture.start([user(&format!("Raise capital for {} {} {}", word(), word(), word()))]);
    }
    assert!(fixture.prose("What is the capital of France?").len() <= 1_000);
    assert!(fixture.prose("What did I say about capital?").len() > 2_000);
}

#[test]
fn a_memory_that_bears_is_said_again_just_before_the_message() {
    let fixture = StoreFixture::json();
    for text in ["Works as a teacher", "Has a dog called Rex"] {
        fixture.sessions.remember(NewMemory::new(text)).unwrap();
    }
    let prose = fixture.recall("What should my dog eat?").turn_prose(None);
    assert!(prose.contains("Rex") && !prose.contains("teacher"), "{prose}");
    assert_eq!(fixture.recall("Thanks").turn_prose(None), "");
}

#[test]
fn having_asked_before_does_not_hide_the_answer() {
    for question in ["What is the code of the blue gym locker?", "code of the blue gym locker"] {
        let fixture = StoreFixture::json();
        fixture.start([said_on("2026-03-01", "The code of the blue gym locker is 4815.")]);
        for _ in 0..5 {
            fixture.start([user(question), assistant("I cannot say.")]);
        }
        assert!(fixture.prose(question).contains("4815"), "{question}");
    }
}
