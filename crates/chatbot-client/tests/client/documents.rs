//! The files that people attach.

use crate::fixture::{ClientFixture, PNG, assert_contains, assert_lacks};
use testkit::{Run, pdf};

const WORD: &[u8] = include_bytes!("samples/lesson.docx");
const WORKBOOK: &[u8] = include_bytes!("samples/marks.xlsx");

fn attached_text(name: &str, bytes: &[u8]) -> String {
    let client = ClientFixture::new();
    client.home.write(name, bytes);
    client.run(&["-f", name, "read"]).ok();
    client.stored()[0]["attachments"][0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn word_html_and_spreadsheets_become_text_whatever_their_names() {
    let lesson = attached_text("lesson", WORD);
    for part in ["Fractions", "Half of a café's cake.", "Ann", "12"] {
        assert_contains(&lesson, part);
    }
    let marks =
        "[Sheet Term 1]\nName\tDate\tMark\nZoë\t2026-03-01\t0.3\t=C2*2\n\n[Sheet Notes]\nlate\n\n";
    assert_eq!(attached_text("marks.txt", WORKBOOK), marks);

    let page = attached_text("a.HTM", b"<script>hidden()</script><h1>Caf\xe9 menu</h1><p>1 &lt; 2");
    assert_eq!(page, "# Café menu\n\n1 < 2\n");
}

#[test]
fn a_legacy_encoding_reads_right_from_a_file_and_a_pipe() {
    let csv = b"Caf\xe9;12 \x80\r\n";
    assert_eq!(attached_text("a.csv", csv), "Café;12 €\n");
    for flags in [&[][..], &["--lines"]] {
        let client = ClientFixture::new();
        Run::of(&mut client.command(flags), *csv).ok();
        assert_eq!(client.sent("user"), ["Café;12 €"]);
    }
}

#[test]
fn a_question_about_one_page_of_a_long_pdf_gets_that_page() {
    let filler = "The committee met again and discussed the budget at length.\n".repeat(30);
    let mut pages = vec![filler.clone(); 300];
    pages[249] = format!("The walrus enclosure needs a heated pool.\n{filler}");
    pages[9].clear();
    let client = ClientFixture::new();
    client.home.write("report.pdf", pdf::with_pages(&pages));

    let flags = ["--context-tokens", "8000"];
    let run =
        client.run(&[&flags[..], &["-f", "report.pdf", "What does page 250 say?"]].concat()).ok();
    assert_contains(&run.err, "no text could be read on page 10");
    assert_contains(&client.take_last_body().to_string(), "heated pool");

    client.run(&[&flags[..], &["-c", "What does the walrus need?"]].concat()).ok();
    let request = client.take_last_body().to_string();
    assert_contains(&request, "heated pool");
    assert_contains(&request, "report.pdf, page 2");
}

#[test]
fn a_folder_gives_its_text_and_names_what_it_skips() {
    let client = ClientFixture::new();
    client.home.write("book/.gitignore", "old/\n");
    client.home.write("book/.env", "hidden words");
    client.home.write("book/old/draft.txt", "hidden words");
    client.home.write("book/part/one.md", "It begins.");
    client.home.write("book/cover.png", PNG);

    let run = client.run(&["-f", "book", "read"]).ok();
    for name in ["book/.env", "book/old", "book/cover.png"] {
        assert_contains(&run.err, &format!("skipped {name}"));
    }
    let request = client.sent("user").concat();
    assert_contains(&request, "\"book/part/one.md\">\nIt begins.");
    assert_lacks(&request, "hidden words");
}

#[test]
fn what_cannot_be_read_is_refused_and_the_chat_goes_on() {
    let client = ClientFixture::new();
    let whole = pdf::with_pages(&["text".into()]);
    let files: [(&str, &[u8], &str); 7] = [
        ("scan.pdf", &pdf::with_pages(&[String::new()]), "scanned"),
        ("cut.pdf", &whole[..200], "damaged"),
        ("cut.docx", &WORD[..WORD.len() - 30], "damaged"),
        ("cut.xlsx", &WORKBOOK[..WORKBOOK.len() - 30], "damaged"),
        ("cut.png", &PNG[..20], "damaged"),
        ("locked.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted"),
        ("far.xlsx", include_bytes!("samples/far-corner.xlsx"), "save it anew"),
    ];
    for (name, bytes, cause) in files {
        client.home.write(name, bytes);
        let run = client.run_lines(&[], &format!("/attach {name}\nstill here\n"));
        assert_contains(&run.fails(1, &format!("cannot attach {name}")).err, cause);
        assert_eq!(client.sent("user"), ["still here"]);
    }
}
