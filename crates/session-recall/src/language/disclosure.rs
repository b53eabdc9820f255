//! What a user's text says about the user, judged by its grammar.
//!
//! A clause that is in the first person, and neither asks nor orders, tells of its writer. So does
//! an order about all later answers. Talk of the task in hand ("I need a regex") does not.
//!
//! That needs no model and no table: a statement is marked with a term in the index. The word lists of
//! `topics.rs` only decide which come first.

use super::{
    topics::Topics,
    word_list::WordList,
    words::{Class, Term},
};
use std::ops::Range;

static FIRST_PERSON: WordList = WordList::new(
    "i im ive id my mine me myself we weve our us yo mi mis soy estoy tengo vivo somos tenemos nuestro nuestra je \
     j mon mes nous ich mein meine meinem meinen meiner wir unser unsere io mio ho abito eu meu \
     minha sou estou tenho moro ik mijn jag jestem mam mój moja mieszkam benim saya aku я меня мне \
     мой моя мы наш أنا मैं मेरा मेरी मुझे 我 私 僕 저는 나는",
);
static POSSESSIVES: WordList = WordList::new("my our");
/// A clause that starts with one of these asks or orders.
static ASKING: WordList = WordList::new(
    "what whats who whom whose which where when why how is are was were do does did can could \
     would should will shall may give tell show write explain list make create \
     generate translate summarise summarize describe find help suggest recommend fix draft rewrite \
     compare convert calculate solve check review define outline plan teach remind let lets \
     pretend imagine continue add remove",
);
/// These come before a clause's real start.
static LEAD_INS: WordList = WordList::new(
    "and but so or also now then please ok okay well hi hello hey oh just actually anyway btw",
);
/// Soon after "I", one of these shows talk of the task in hand, or of the chat itself.
static TASK_TALK: WordList = WordList::new(
    "need want try wonder think guess mean see understand look ask hope appreciate agree question \
     sure curious idea tell thank said following error bug code script function query test",
);
/// With one of these, an order is for all later answers.
static LASTING: WordList = WordList::new(
    "always never whenever henceforth future siempre nunca toujours jamais immer nie sempre всегда \
     никогда 总是 以后",
);
static ANSWERING: WordList = WordList::new(
    "answer reply respond response explanation speak talk address call spelling tone units",
);
static MANNER_VERBS: WordList = WordList::new(
    "keep use be stop dont no skip avoid stick answer reply respond speak talk address call",
);
static CHANGES: WordList = WordList::new(
    "now nowadays anymore longer lately finally moved relocated switched changed quit stopped \
     started became left sold gave swapped replaced broke divorced new turns actually instead ahora \
     maintenant jetzt adesso agora теперь 现在",
);
const IRREGULAR_CHANGES: [&str; 6] = ["sold", "gave", "quit", "left", "became", "broke"];

/// Sentences that lie within this many bytes make one disclosure.
const MOST_BYTES: usize = 400;
/// How many words after "I" may show that the clause is about the task.
const TASK_TALK_REACH: usize = 4;
/// Not counting stop words.
const FEWEST_WORDS_OF_A_REMARK: usize = 3;
/// In a clause of code, more than one character in this many is a sign.
const CHARACTERS_PER_SIGN: usize = 16;
const CLAUSE_ENDS: [char; 9] = [',', ';', ':', '(', ')', '–', '—', '，', '；'];
const SENTENCE_ENDS: [&str; 7] = [". ", "!", "?", "\n", "。", "！", "？"];

/// How surely a text tells something lasting of its writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grade {
    /// It touches a part of life, perhaps someone else's, or gives the background to a request.
    Hint = 1,
    Statement = 2,
    /// A statement on a known part of life, or a standing order.
    Fact = 3,
}

/// What a text tells of its writer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Disclosure {
    pub grade: Grade,
    pub topics: Topics,
    /// It says that something is no longer as it was.
    pub is_change: bool,
    /// The bytes of the sentences that tell most.
    pub sentence: Range<usize>,
}

/// `terms` are those of `text`. `None` if it tells nothing of its writer.
pub(crate) fn read(text: &str, terms: &[Term]) -> Option<Disclosure> {
    let mut best: Option<Disclosure> = None;
    let sentences: Vec<_> = terms.chunk_by(|a, b| !ends_sentence(between(text, a, b))).collect();
    for sentence in &sentences {
        let Some(found) = read_sentence(text, sentence) else {
            continue;
        };
        match &mut best {
            Some(best) if found.grade <= best.grade => best.extend_to(&found),
            _ => best = Some(found),
        }
    }
    best.or_else(|| read_background(text, &sentences))
}

/// People give the reason for a request in a sentence beside it, often with no "I": "Which polish is
/// safe? The floors are all cork."
fn read_background(text: &str, sentences: &[&[Term]]) -> Option<Disclosure> {
    if sentences.len() < 2 || text.len() > MOST_BYTES || is_code(text) {
        return None;
    }
    let is_remark = |sentence: &&[Term]| {
        let is_question =
            sentence.last().is_some_and(|last| text[last.at.end..].starts_with(['?', '？']));
        let is_order = without_lead_in(sentence).first().is_some_and(opens_request);
        let words = sentence.iter().filter(|term| term.class == Class::Word).count();
        !is_question
            && !is_order
            && words >= FEWEST_WORDS_OF_A_REMARK
            && !has_any(sentence, &TASK_TALK)
    };
    let hint = Disclosure {
        grade: Grade::Hint,
        topics: Topics::NONE,
        is_change: false,
        sentence: 0..text.len(),
    };
    sentences.iter().any(is_remark).then_some(hint)
}

impl Disclosure {
    /// Takes in a later sentence that tells as much, if it is near enough.
    fn extend_to(&mut self, later: &Self) {
        if later.grade == self.grade && later.sentence.end - self.sentence.start <= MOST_BYTES {
            self.sentence.end = later.sentence.end;
            self.topics |= later.topics;
            self.is_change |= later.is_change;
        }
    }
}

fn read_sentence(text: &str, terms: &[Term]) -> Option<Disclosure> {
    let start = terms.first()?.at.start;
    let last_word_end = terms.last()?.at.end;
    let rest = &text[last_word_end..];
    let marks = rest.find(|c: char| c.is_whitespace() || c.is_alphanumeric()).unwrap_or(rest.len());
    let sentence = start..last_word_end + marks;
    if is_code(&text[sentence.clone()]) {
        return None;
    }

    let is_question = rest[..marks].contains(['?', '？']);
    let clauses: Vec<&[Term]> = terms.chunk_by(|a, b| !starts_clause(text, a, b)).collect();
    let mut grade = None;
    let mut topics = Topics::NONE;
    for (place, clause) in clauses.iter().enumerate() {
        let ends_question = is_question && place + 1 == clauses.len();
        let clause = without_lead_in(clause);
        if !ends_question && is_standing_order(clause, terms) {
            grade = Some(Grade::Fact);
            topics |= Topics::named("style");
            continue;
        }

        let asks = ends_question || clause.first().is_some_and(opens_request);
        let told = if asks { topics_of_own(clause) } else { Topics::told_by(clause) };
        let found = if asks { grade_of_request(told) } else { grade_of_statement(clause, told) };
        if found.is_some() {
            grade = grade.max(found);
            topics |= told;
        }
    }

    let is_change = has_any(terms, &CHANGES);
    // "Sold the old one" leaves out its "I".
    let first = without_lead_in(terms).first();
    let starts_with_change = first.is_some_and(|first| is_past_change(text, first));
    if starts_with_change && !is_question && terms.len() > 2 {
        grade = grade.max(Some(Grade::Statement));
    }
    Some(Disclosure { grade: grade?, topics, is_change, sentence })
}

fn opens_request(first: &Term) -> bool {
    ASKING.contains(&first.text) && !is_first_person(first)
}

/// "We're" has the same term as "were", and one more character.
fn is_first_person(term: &Term) -> bool {
    FIRST_PERSON.contains(&term.text) || (term.text == "were" && term.at.len() > "were".len())
}

/// "Moved" tells of a change, and "Move", which has the same stem, is an order.
fn is_past_change(text: &str, term: &Term) -> bool {
    let written = text[term.at.clone()].to_lowercase();
    let is_past = written.ends_with("ed") || IRREGULAR_CHANGES.contains(&written.as_str());
    is_past && CHANGES.contains(&term.text)
}

fn grade_of_statement(clause: &[Term], told: Topics) -> Option<Grade> {
    let has_topic = told != Topics::NONE;
    let Some(person) = clause.iter().position(is_first_person) else {
        return has_topic.then_some(Grade::Hint);
    };
    let after = &clause[person + 1..];
    let is_task_talk = has_any(&after[..after.len().min(TASK_TALK_REACH)], &TASK_TALK);
    let says_something = clause.iter().any(|term| term.class != Class::Stop);

    match (has_topic, is_task_talk) {
        (true, false) => Some(Grade::Fact),
        (true, true) => Some(Grade::Statement),
        (false, false) => says_something.then_some(Grade::Statement),
        (false, true) => None,
    }
}

/// A request tells of its writer only by the way, as in "a gift for my daughter".
fn grade_of_request(own: Topics) -> Option<Grade> {
    (own != Topics::NONE).then_some(Grade::Statement)
}

/// The topics of what follows "my" or "I'm".
fn topics_of_own(clause: &[Term]) -> Topics {
    let is_own = |term: &Term| POSSESSIVES.contains(&term.text) || term.text == "im";
    match clause.iter().position(is_own) {
        Some(place) => Topics::told_by(&clause[place..]),
        None => Topics::NONE,
    }
}

/// Such as "Always answer in French", "From now on, be brief" or "Keep your answers short".
fn is_standing_order(clause: &[Term], sentence: &[Term]) -> bool {
    let Some(first) = clause.first() else {
        return false;
    };
    if LASTING.contains(&first.text) {
        return clause.len() > 2;
    }
    let is_from_now_on = sentence
        .windows(2)
        .any(|pair| matches!((&*pair[0].text, &*pair[1].text), ("now", "on") | ("go", "forward")));
    if is_from_now_on {
        return true;
    }
    MANNER_VERBS.contains(&first.text) && (has_any(clause, &ANSWERING) || has_any(clause, &LASTING))
}

fn without_lead_in(clause: &[Term]) -> &[Term] {
    let is_lead_in = |term: &Term| term.class == Class::Loose || LEAD_INS.contains(&term.text);
    let start = clause.iter().position(|term| !is_lead_in(term)).unwrap_or(clause.len());
    &clause[start..]
}

fn has_any(terms: &[Term], list: &WordList) -> bool {
    terms.iter().any(|term| list.contains(&term.text))
}

/// Empty where two terms overlap, as a word's forms do.
fn between<'a>(text: &'a str, earlier: &Term, later: &Term) -> &'a str {
    text.get(earlier.at.end..later.at.start).unwrap_or_default()
}

fn ends_sentence(gap: &str) -> bool {
    gap != " " && SENTENCE_ENDS.iter().any(|end| gap.contains(end))
}

fn starts_clause(text: &str, earlier: &Term, later: &Term) -> bool {
    let gap = between(text, earlier, later);
    let is_conjunction = matches!(&*later.text, "so" | "but" | "because" | "sinc");
    is_conjunction || gap.contains(CLAUSE_ENDS) || gap == " - "
}

fn is_code(sentence: &str) -> bool {
    let signs = sentence.bytes().filter(|byte| b"=<>{}[]`_\\|".contains(byte)).count();
    signs * CHARACTERS_PER_SIGN > sentence.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::words::{Purpose, terms};

    fn disclosure_of(text: &str) -> Option<Disclosure> {
        read(text, &terms(text, Purpose::Index))
    }

    #[test]
    fn statements_and_standing_orders_are_found_in_any_words() {
        for text in [
            "Kiwis make my throat swell up",
            "We keep bees on the roof.",
            "I only have one good eye, so which monitor should I get?",
            "As I work nights, when should I nap?",
            "What is a good gift for my niece?",
            "we're teetotal",
            "Anything woollen makes me itch",
            "Never use tables.",
            "From now on, British spelling",
            "Keep your replies under fifty words",
            "Sold the van last week",
            "Soy celíaca desde niña",
            "Ich spiele seit Jahren Cello",
            "我对花生过敏。",
        ] {
            let grade = disclosure_of(text).map(|found| found.grade);
            assert!(grade >= Some(Grade::Statement), "{text}: {grade:?}");
        }
    }

    #[test]
    fn questions_orders_and_talk_of_the_task_are_not() {
        for text in [
            "How do I rebase in git?",
            "Give me a recipe for soup",
            "Can you help me with my essay?",
            "I need a regex for dates",
            "I'm trying to parse this file",
            "Thanks, I see.",
            "Write a story about a dog",
            "Replace the word in each line",
            "The invoice is overdue",
            "for i in my_list: x[i] = 0",
            "¿Qué es la derivada de una función?",
        ] {
            assert_eq!(disclosure_of(text), None, "{text}");
        }
    }

    #[test]
    fn the_background_to_a_request_is_a_hint() {
        let grade = |text| disclosure_of(text).map(|found| found.grade);
        assert_eq!(grade("Which polish is safe? The floors are all old cork."), Some(Grade::Hint));
        assert_eq!(grade("Which polish is safe? List three good brands."), None);
    }

    #[test]
    fn the_telling_sentence_is_picked_out_with_its_topic() {
        let text = "Sort this list. We finally moved to Leeds! Use Python.";
        let found = disclosure_of(text).unwrap();
        assert_eq!(&text[found.sentence], "We finally moved to Leeds!");
        assert_eq!(found.topics, Topics::named("home"));
        assert!(found.is_change);
    }

    #[test]
    fn fuzz_any_text_is_read_within_its_bounds() {
        let seed = "I'm vegan, so l'hôtel? 我对花生过敏。Never use foo-bar; İstanbul'da собаку.";
        assert!(disclosure_of(seed).is_some());
        testkit::fuzz(&[seed], |bytes| {
            let text = String::from_utf8_lossy(bytes);
            if let Some(found) = disclosure_of(&text) {
                assert!(text.get(found.sentence).is_some());
            }
        });
    }
}
