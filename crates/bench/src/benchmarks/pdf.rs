//! A whole turn with a PDF of 300 pages attached, against `pdftotext` on the same file.

use crate::{
    measure::{alternate, time_program},
    options::Options,
    peers, programs,
    provider::Provider,
    report::at_most,
};
use testkit::Home;

const REPLY: &str = "I have read it.";
const LINES_PER_PAGE: usize = 45;
/// More would pass the limit on a file's text.
const MOST_PAGES: usize = 1_400;
const ROUNDS: usize = 7;

pub fn run(options: &Options) {
    let Some(pdftotext) = peers::find("pdftotext") else { return };
    let pdf = match &options.pdf {
        Some(path) => std::fs::read(path).unwrap(),
        None => {
            let pages = options.size(300).min(MOST_PAGES);
            testkit::pdf::with_pages(&Vec::from_iter((1..=pages).map(page)))
        }
    };
    let provider = Provider::replying(REPLY);
    let (mut our_words, mut their_words) = (0, 0);

    let mut ours = || {
        let home = Home::default();
        home.write("book.pdf", &pdf);
        let arguments = ["-f", "book.pdf", "What is it about?"];
        let turn = time_program(&mut programs::client_command(&home, &provider, &arguments));
        assert_eq!(turn.answer.trim(), REPLY);

        let stored = home.stored(&home.session_ids()[0]);
        our_words = words_in(stored[0]["attachments"][0]["text"].as_str().unwrap());
        turn.milliseconds
    };
    let mut theirs = || {
        let home = Home::default();
        home.write("book.pdf", &pdf);
        let run = time_program(home.command(&pdftotext).args(["book.pdf", "-"]));
        their_words = words_in(&run.answer);
        run.milliseconds
    };
    let [our_time, their_time] =
        alternate(ROUNDS, "ms", [("a turn with the PDF", &mut ours), ("pdftotext", &mut theirs)]);
    assert!(our_words * 10 >= their_words * 9, "we read {our_words} of {their_words} words");
    at_most("a turn with the PDF against pdftotext", our_time / their_time, 3.0);
}

fn page(number: usize) -> String {
    let line =
        |line| format!("Line {line} of page {number} says how the valves of a pump are kept.");
    Vec::from_iter((1..=LINES_PER_PAGE).map(line)).join("\n")
}

fn words_in(text: &str) -> usize {
    text.split_whitespace().filter(|word| word.chars().any(char::is_alphabetic)).count()
}
