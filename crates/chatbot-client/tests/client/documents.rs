//! The files that people attach.

use crate::fixture::{ClientFixture, PNG, assert_contains, assert_lacks, zip_of};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use testkit::{Run, pdf, provider::Script};

const WORD: &[u8] = include_bytes!("samples/lesson.docx");
const WORKBOOK: &[u8] = include_bytes!("samples/marks.xlsx");

/// The text that is stored, and what the user is told.
fn attached(name: &str, bytes: &[u8]) -> (String, String) {
    let client = ClientFixture::new();
    client.home.write(name, bytes);
    let run = client.run(&["-f", name, "read"]).ok();
    (client.stored()[0]["attachments"][0]["text"].as_str().unwrap().to_owned(), run.err)
}

fn attached_text(name: &str, bytes: &[u8]) -> String {
    attached(name, bytes).0
}

/// Chromium printed the PDF, pandoc wrote the book and openpyxl the `.xlsx`. LibreOffice saved the others.
fn sample(name: &str) -> (String, String) {
    let path = format!("{}/tests/client/samples/{name}", env!("CARGO_MANIFEST_DIR"));
    attached(name, &std::fs::read(path).unwrap())
}

#[test]
fn a_printed_page_keeps_its_words_its_scripts_and_its_columns() {
    let (text, _) = sample("printed.pdf");
    for part in [
        "Beautiful gardens need patience, and 10³ seeds.",
        "Add ¹⁄₂ + ³⁄₄",
        "种子的价格",
        "السلام عليكم",
        "| Date | Details | Out | In | Balance |\n| 2 May | Seeds | 12.00 | | 88.00 |\n",
        "| 3 May | Honey, six jars | | 30.00 | 118.00 |",
        "| Day | Sown | Lifted | Grade |\n| Mon | 4 | | A- |\n| Tue | | 9 | B |",
    ] {
        assert_contains(&text, part);
    }
}

#[test]
fn a_document_keeps_its_labels_and_equations_and_says_what_is_left_out() {
    for name in ["rules.docx", "rules.odt"] {
        let (text, told) = sample(name);
        for part in [
            "Part 2 Water",
            "2.1 Use a can.",
            "(a) at dawn",
            "2.2 Close the tap.",
            "The fee is 55 ",
            "[Comment by Ann: Too much & too late]",
            "10³ litres",
            r"\frac{1}{2}+\frac{3}{4}",
            "[Header: Allotment society]",
        ] {
            assert_contains(&text, part);
        }
        assert_lacks(&text, "Unseen");
        for missing in ["hidden text", "tracked changes", "1 picture"] {
            assert_contains(&text, missing);
            assert_contains(&told, missing);
        }
    }
}

#[test]
fn what_word_shows_by_a_font_a_style_or_a_field_is_read_as_shown() {
    let runs = [
        r#"<r><t>5 </t></r><r><sym font="Symbol" char="F06D"/><t>g on pages 10</t><noBreakHyphen/><t>15, </t></r>"#,
        r#"<r><rPr><rFonts ascii="Symbol"/></rPr><t>a £ 3</t></r><r><t>, 10</t></r>"#,
        r#"<r><rPr><rStyle val="Power"/></rPr><t>3</t></r><r><rPr><rStyle val="Aside"/></rPr><t>Unseen</t></r>"#,
        r#"<r><fldChar fldCharType="begin"><ffData><checkBox><checked/></checkBox></ffData></fldChar></r>"#,
        r#"<r><fldChar fldCharType="end"/></r><r><t> smoker </t><sym font="Webdings" char="F021"/></r>"#,
    ];
    let styles = r#"<style styleId="Up"><rPr><vertAlign val="superscript"/></rPr></style>
        <style styleId="Power"><basedOn val="Up"/></style><style styleId="Aside"><rPr><vanish/></rPr></style>"#;
    let namespace = r#"xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main""#;
    let document = zip_of(&[
        (
            "word/document.xml",
            format!("<document {namespace}><body><p>{}</p></body></document>", runs.concat()),
        ),
        ("word/styles.xml", format!("<styles {namespace}>{styles}</styles>")),
        ("word/footer1.xml", format!("<ftr {namespace}><p><r><t>020 7946 0000</t></r></p></ftr>")),
    ]);
    let expected = "5 μg on pages 10-15, α ≤ 3, 10³[x] smoker [symbol]\n\n[Footer: 020 7946 0000]\n\n\
        [Left out of this text: hidden text; 1 symbol.]\n";
    assert_eq!(attached_text("a.docx", &document), expected);
}

#[test]
fn slides_have_their_numbers_and_notes_and_a_book_its_chapters() {
    let slides = "[Slide 1]\n## Sowing\n\nNotes: Ask about sowing.\n\n[Slide 2]\n\
        [Slide 3]\n(This slide is hidden in the show.)\n## Weeding\n\nNotes: Ask about weeding.\n\n\
        [Slide 4]\n## Harvest\n\nNotes: Ask about harvest.\n\n";
    for name in ["talk.pptx", "talk.odp"] {
        assert_eq!(sample(name).0, slides, "{name}");
    }
    assert_contains(
        &sample("almanac.epub").0,
        "# Spring\n\nSow 10³ seeds.\n\n# Autumn\n\nLift the beets.",
    );
}

#[test]
fn a_workbook_reads_as_it_is_shown() {
    for (name, of_comment) in
        [("fees.xlsx", "Due in May"), ("fees.ods", "Due in May"), ("fees.xls", "any comments")]
    {
        let (text, told) = sample(name);
        assert_contains(&text, "[Sheet Fees]\nDiscount\t7.5%\nPlot\t0042\nFee\t£55.00");
        assert_contains(&text, of_comment);
        assert_lacks(&text, "Unseen");
        assert_contains(&told, "hidden rows or columns; 1 hidden sheet");
    }
}

#[test]
fn a_table_in_a_page_is_not_padded() {
    let page = format!(
        "<form><table><tr><td>Long<td>{}<td>x{}",
        "word ".repeat(500),
        "<tr><td>Bolt<td><td>2".repeat(200)
    );
    let text = attached_text("parts.html", page.as_bytes());
    assert_contains(&text, "| Bolt |  | 2 |");
    assert!(text.len() < page.len(), "{} bytes", text.len());
}

#[test]
fn what_a_page_loses_is_named() {
    let (text, told) = attached("a.html", b"<ol type=a><li>One</ol><input type=checkbox checked>");
    for missing in ["the labels of some lists' items", "what is filled in"] {
        assert_contains(&text, missing);
        assert_contains(&told, missing);
    }
}

#[test]
fn an_email_is_decoded_with_what_is_attached_to_it() {
    let part = |headers: &str, bytes: &[u8]| {
        format!(
            "--b\r\n{headers}\r\nContent-Transfer-Encoding: base64\r\n\r\n{}\r\n",
            BASE64_STANDARD.encode(bytes)
        )
    };
    let file = |name: &str| {
        format!(
            "Content-Type: application/octet-stream\r\nContent-Disposition: attachment; filename={name}"
        )
    };
    let mail = [
        "From: Ola <ola@example.com>\r\nSubject: =?iso-8859-2?q?=A3=F3d=BC?=\r\n\
         Content-Type: multipart/mixed; boundary=b\r\n\r\n"
            .to_owned(),
        part("Content-Type: text/plain; charset=shift_jis", b"\x82\xe8\x82\xf1\x82\xb2"),
        part("Content-Type: text/plain", b"Un caf\xe9 pour 2 \x80"),
        part(&file("lesson.docx"), WORD),
        part(&file("tool.exe"), b"MZ\0\0"),
        "--b--\r\n".to_owned(),
    ];
    let (text, told) = attached("note.eml", mail.concat().as_bytes());
    for part in [
        "From: Ola <ola@example.com>\nSubject: Łódź",
        "りんご",
        "Un café pour 2 €",
        "[Attached: lesson.docx]",
        "café's cake",
    ] {
        assert_contains(&text, part);
    }
    assert_contains(&text, "the attachment tool.exe");
    assert_contains(&told, "the attachment tool.exe");
}

#[test]
fn a_page_and_an_email_are_read_as_they_were_saved() {
    let (text, told) = attached("a.html", b"<meta charset=\"iso-8859-15\"><p>2 \xa4");
    assert_eq!((text.as_str(), told.as_str()), ("2 €\n", ""));

    let mail = "Subject: Plan\n\nCafé at five.\n";
    let in_utf16 =
        Vec::from_iter(format!("\u{feff}{mail}").encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [mail.replace('\n', "\r").into_bytes(), in_utf16] {
        assert_eq!(attached_text("a.eml", &bytes).trim_end(), mail.trim_end());
    }
}

#[test]
fn a_notebook_gives_its_cells_and_no_plot() {
    let plot = json!({"output_type": "display_data", "data": {"image/png": "iVBORw0KGgo", "text/plain": ["<Figure>"]}});
    let error = json!({"output_type": "error", "ename": "KeyError", "evalue": "'x'",
                       "traceback": ["\u{1b}[31mline 2"]});
    let cells = json!([
        {"cell_type": "markdown", "source": ["# Yield\n", "![](data:image/png;base64,iVBORw0KGgo)"]},
        {"cell_type": "code", "source": "plot(x)",
         "outputs": [{"output_type": "stream", "text": ["41\n"]}, plot, error]},
    ]);
    let notebook = json!({"cells": cells, "metadata": {"language_info": {"name": "python"}}});
    let expected = "# Yield\n![]()\n\n```python\nplot(x)\n```\n\nOutput:\n41\n\nOutput:\n[Picture] <Figure>\n\n\
        Output:\nKeyError: 'x'\nline 2\n\n[Left out of this text: 2 pictures.]\n";
    assert_eq!(attached_text("a.ipynb", notebook.to_string().as_bytes()), expected);
}

#[test]
fn a_scan_goes_as_it_is_to_a_model_that_takes_pdfs_and_to_no_other() {
    let scan = pdf::with_pages(&[String::new()]);
    let data = BASE64_STANDARD.encode(&scan);
    let url = format!("data:application/pdf;base64,{data}");
    let source = json!({"type": "base64", "media_type": "application/pdf", "data": data});
    for (api, part) in [
        ("responses", json!({"type": "input_file", "filename": "scan.pdf", "file_data": url})),
        ("anthropic", json!({"type": "document", "source": source})),
        ("chat", json!({"type": "file", "file": {"filename": "scan.pdf", "file_data": url}})),
    ] {
        let models = json!({"providers": {"openai": {"models": {"reads": {"pdfs": true}, "blind": {"pdfs": false}}}}});
        let client = ClientFixture::new().speaking(api, models);
        client.home.write("scan.pdf", &scan);
        client.run(&["-m", "blind", "-f", "scan.pdf", "read"]).fails(1, "scanned");
        assert_eq!((client.provider.count(), client.session_count()), (0, 0));

        let model = if api == "chat" { "reads" } else { "any" };
        client.run(&["-m", model, "-f", "scan.pdf", "read"]).ok();
        assert_contains(
            &client.take_last_body().to_string(),
            part.to_string().trim_end_matches('}'),
        );

        let run = client.run(&["-m", "blind", "-c", "again"]).ok();
        assert_contains(&run.err, "does not take PDFs");
        let request = client.take_last_body().to_string();
        assert_contains(&request, "The PDF scan.pdf cannot be shown to you");
        assert_lacks(&request, &data);
    }
}

#[test]
fn a_scan_that_the_provider_refuses_is_left_out_and_both_are_told() {
    let client = ClientFixture::playing([Script::error(400, "input_file is not supported")])
        .speaking("responses", json!({}));
    client.home.write("scan.pdf", pdf::with_pages(&[String::new()]));
    assert_contains(&client.run(&["-f", "scan.pdf", "read"]).ok().err, "does not take PDFs");
    assert_contains(
        &client.take_last_body().to_string(),
        "The PDF scan.pdf cannot be shown to you",
    );
}

fn lines_of_page(page: usize) -> Vec<String> {
    Vec::from_iter((1..=36).map(|line| {
        format!("Clause {} of the schedule sets fee {line} for the year.", page * 1_000 + line)
    }))
}

#[track_caller]
fn assert_has_pages(client: &ClientFixture, wanted: &[usize]) {
    let request = client.take_last_body().to_string();
    let is_whole = |page: &usize| lines_of_page(*page).iter().all(|line| request.contains(line));
    assert_eq!(Vec::from_iter((10..50).filter(is_whole)), wanted);
}

#[test]
fn a_page_that_is_named_comes_whole_from_this_chat_its_project_or_another_that_has_the_file() {
    let client = ClientFixture::new();
    client.home.write(
        "tariff.pdf",
        pdf::with_pages(&Vec::from_iter((1..=60).map(|page| lines_of_page(page).join("\n")))),
    );
    let ask = |arguments: &[&str]| {
        client.run(&[&["--context-tokens", "8000", "--recall", "all"], arguments].concat()).ok()
    };

    ask(&["-f", "tariff.pdf", "Summarise page 17"]);
    assert_has_pages(&client, &[17]);
    ask(&["-c", "And pages 30-31?"]);
    assert_has_pages(&client, &[30, 31]);
    ask(&["What is on page 40 of tariff.pdf?"]);
    assert_has_pages(&client, &[40]);
    ask(&["My book has a typo on page 41."]);
    assert_has_pages(&client, &[]);

    client.run(&["project", "add", "desk"]).ok();
    ask(&["--project", "desk", "What is on page 40 of tariff.pdf?"]);
    assert_has_pages(&client, &[]);
    client.run(&["project", "attach", "desk", "tariff.pdf"]).ok();
    ask(&["--project", "desk", "Explain p. 22"]);
    assert_has_pages(&client, &[22]);
}

#[test]
fn a_quotation_keeps_to_one_file_of_more_than_a_message_has_passages() {
    let client = ClientFixture::new();
    for number in 1..=1_500 {
        let animal = if number == 700 { "walrus" } else { "heron" };
        client
            .home
            .write(&format!("cards/{number:04}.txt"), format!("Card {number} shows a {animal}."));
    }
    client.run(&["--context-tokens", "8000", "-f", "cards", "Which shows the walrus?"]).ok();
    let request = client.sent("user").concat();
    let quotation = request
        .split("[End of")
        .next()
        .unwrap()
        .split("in the file ")
        .find(|quotation| quotation.contains("shows a walrus"))
        .unwrap();
    assert!(quotation.starts_with("cards/0700.txt"), "{quotation}");
    assert_lacks(quotation, "heron");
}

#[test]
fn a_file_of_a_folder_that_is_named_comes_whole_under_its_own_name() {
    let client = ClientFixture::new();
    for page in 1..=60 {
        client.home.write(&format!("book/{page:02}/notes.md"), lines_of_page(page).join("\n"));
    }
    client.run(&["--context-tokens", "8000", "-f", "book", "Summarise 23/notes.md"]).ok();
    assert_contains(&client.provider.last().to_string(), "in the file book/23/notes.md");
    assert_has_pages(&client, &[23]);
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
    let pounds =
        [&b"Date,Description,Amount\n"[..], &b"01/03/2026,Rent,\xa33.50\n".repeat(28)].concat();
    let (text, told) = attached("a.csv", &pounds);
    assert_contains(&text, "Rent,£3.50");
    assert_contains(&told, "read as windows-1252");
    for flags in [&[][..], &["--lines"]] {
        let client = ClientFixture::new();
        assert_contains(
            &Run::of(&mut client.command(flags), *csv).ok().err,
            "read as windows-1252",
        );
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
    let files: [(&str, &[u8], &str); 10] = [
        ("scan.pdf", &pdf::with_pages(&[String::new()]), "scanned"),
        ("cut.pdf", &whole[..200], "damaged"),
        ("cut.docx", &WORD[..WORD.len() - 30], "damaged"),
        ("cut.xlsx", &WORKBOOK[..WORKBOOK.len() - 30], "damaged"),
        ("noise.pdf", b"\0\x01\x02", "damaged PDF"),
        ("cut.ipynb", b"{\"cells\": [", "damaged"),
        ("changes.rtf", br"{\rtf1 Rent is {\deleted 900}950}", "tracked changes"),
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

#[test]
fn each_reader_takes_what_is_within_its_limit_and_names_what_is_past_it() {
    let scan = |bytes: usize| {
        let mut file = pdf::with_pages(&[String::new()]);
        file.resize(bytes, b'\n');
        file
    };
    let client = ClientFixture::new().speaking("responses", json!({}));
    client.home.write("a.pdf", scan(4 << 20));
    client.run(&["-f", "a.pdf", "read"]).ok();
    client.home.write("a.pdf", scan((4 << 20) + 1));
    client.run(&["-f", "a.pdf", "read"]).fails(1, "limit of 4194304 bytes for a scanned PDF");

    let mail = |depth: usize| {
        "Subject: Fwd\nContent-Type: message/rfc822\n\n".repeat(depth) + "Subject: Hi\n\nheron"
    };
    assert_contains(&attached_text("a.eml", mail(8).as_bytes()), "heron");
    assert_contains(&attached("a.eml", mail(9).as_bytes()).1, "an email within more than 8 others");

    let nested = |depth: usize| {
        let namespace = r#"xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main""#;
        let inner = format!(
            "{}<p><r><t>heron</t></r></p>{}",
            "<customXml>".repeat(depth),
            "</customXml>".repeat(depth)
        );
        zip_of(&[(
            "word/document.xml",
            format!("<document {namespace}><body>{inner}</body></document>"),
        )])
    };
    assert_contains(&attached_text("a.docx", &nested(240)), "heron");
    client.home.write("a.docx", nested(260));
    client.run(&["-f", "a.docx", "read"]).fails(1, "past a limit");
}
