//! A PDF's text, page by page.
//!
//! The library gives each character with its place. `joining` and `fractions` make lines of them,
//! `rows` puts those in order, and `tables` keeps the columns apart.

mod fractions;
mod glyph;
mod joining;
mod line;
mod rows;
mod tables;

use crate::{
    content::{Content, binary, counted},
    superscript,
    text::{TEXT_BYTES, check_length},
};
use joining::Producer;
use line::Line;
use pdfrum::{Annotation, Document, Error, Name, Page, RenderSession, Subtype};
use session_core::{Attachment, located::PartKind};
use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

const ENCRYPTED: &str = "it is encrypted; save a copy without the password, and attach that";
const PAGES_NAMED: usize = 20;
const MOST_THREADS: usize = 4;
/// Each thread reads the fonts anew, which fewer pages are not worth.
const LEAST_SHARE: usize = 8;
/// A scanner's stamp is shorter than this.
const STAMP_LETTERS: usize = 40;
/// A page that is scanned at 100 dots to the inch has more.
const SCAN_PIXELS: i64 = 800_000;

pub(crate) fn read(bytes: &[u8]) -> Result<Content, String> {
    let file: Arc<[u8]> = bytes.into();
    let document = Document::from_bytes(file.clone()).map_err(|error| match error {
        Error::WrongPassword => ENCRYPTED.to_owned(),
        error => damaged(&error.to_string()),
    })?;
    if document.page_count() == 0 {
        return Err(damaged("it has no pages"));
    }

    let mut tables = tables::Writer::default();
    let mut text = String::new();
    let mut unread = Vec::new();
    let mut garbled = Vec::new();
    for (number, rows) in (1..).zip(rows_of_pages(&file, document.page_count())?) {
        text += &format!("{}\n", PartKind::Page.heading(&number.to_string()));
        let Ok(page) = document.page(number - 1) else {
            unread.push(number);
            text += "(no text could be read)\n\n";
            continue;
        };

        let mut own = superscript::write_out(&tables.write(&rows));
        let mut written =
            Vec::from_iter(page.annotations().filter_map(|one| written_in(&one, &document)));
        // Each button of a group has the group's value.
        written.dedup();
        own.extend(written.iter().map(|line| format!("{line}\n")));

        let letters = own.chars().filter(|character| character.is_alphanumeric()).count();
        if letters == 0 || (letters < STAMP_LETTERS && has_scan(&page, &document)) {
            unread.push(number);
            own += "(no text could be read)\n";
        } else if own.contains(char::REPLACEMENT_CHARACTER) {
            garbled.push(number);
        }
        text += &format!("{}\n", PartKind::Page.escape(&with_gaps_named(&own)));
        check_length(text.len())?;
    }

    if unread.len() == document.page_count() as usize {
        return as_scan(bytes, &document);
    }
    let missing = Vec::from_iter(counted(document.attachments().len(), "attached file"));
    let mut content = Content::from_text(text, &missing)?;
    for (what, numbers) in
        [("no text could be read", unread), ("some characters could not be read", garbled)]
    {
        content.warnings.extend(pages(&numbers).map(|pages| format!("{what} on {pages}")));
    }
    Ok(content)
}

/// Each core takes a share of the pages. All stop once their text is past the limit.
fn rows_of_pages(file: &Arc<[u8]>, count: u32) -> Result<Vec<Vec<Line>>, String> {
    let pages = Vec::from_iter(0..count);
    let cores = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let bytes = AtomicUsize::new(0);
    let read_share = |share: &[u32]| {
        // Threads that share a document now and then lose a font, and misread its page.
        let document = Document::from_bytes(file.clone()).ok()?;
        let producer = Producer::named(&document.metadata().producer.unwrap_or_default());
        let mut session = RenderSession::default();
        let within_limit = share.iter().take_while(|_| bytes.load(Ordering::Relaxed) <= TEXT_BYTES);
        Some(Vec::from_iter(within_limit.map(|index| {
            let Ok(page) = document.page(*index) else { return Vec::new() };
            let lines =
                fractions::inlined(joining::lines_of(&page.text_on(&mut session), producer));
            let cells = lines.iter().flat_map(|line| &line.cells);
            bytes.fetch_add(cells.map(|cell| cell.text.len()).sum(), Ordering::Relaxed);
            rows::in_reading_order(lines)
        })))
    };

    let shares = thread::scope(|scope| {
        let shares = pages.chunks(pages.len().div_ceil(cores).max(LEAST_SHARE));
        let threads = Vec::from_iter(shares.map(|share| scope.spawn(|| read_share(share))));
        threads.into_iter().map(|thread| thread.join().ok()?).collect::<Option<Vec<_>>>()
    });
    check_length(bytes.into_inner())?;
    Ok(shares.ok_or_else(|| damaged("a page cannot be read"))?.into_iter().flatten().collect())
}

/// Names each stretch of glyphs whose font does not say what they mean.
fn with_gaps_named(text: &str) -> String {
    let pieces = Vec::from_iter(text.split(char::REPLACEMENT_CHARACTER));
    let is_kept = |(place, piece): &(usize, &&str)| {
        *place == 0 || place + 1 == pieces.len() || !piece.trim().is_empty()
    };
    Vec::from_iter(pieces.iter().enumerate().filter(is_kept).map(|(_, piece)| *piece))
        .join("[unreadable]")
}

fn damaged(cause: &str) -> String {
    format!("it is a damaged PDF ({cause}); download or save it anew")
}

fn as_scan(bytes: &[u8], document: &Document) -> Result<Content, String> {
    if document.xref_was_rebuilt() && memchr::memmem::rfind(bytes, b"%%EOF").is_none() {
        return Err(damaged("it is cut off"));
    }
    if bytes.len() > TEXT_BYTES {
        return Err(format!(
            "it has no text, and is larger than the limit of {TEXT_BYTES} bytes for a scanned PDF; \
             run it through OCR, or split it"
        ));
    }
    Ok(binary(Attachment::PDF, bytes).into())
}

fn has_scan(page: &Page, document: &Document) -> bool {
    let file = document.parser();
    let pictures = || {
        let resources = file.page(page.index()).ok()?.inherited(&Name::from("Resources"), file)?;
        resources.as_dict()?.dict(&Name::from("XObject"), file)
    };
    let Some(pictures) = pictures() else { return false };
    pictures.keys().filter_map(|name| pictures.stream(name, file)).any(|picture| {
        let side = |key: &str| picture.dict.int(&Name::from(key), file).unwrap_or(0);
        side("Width").saturating_mul(side("Height")) >= SCAN_PIXELS
    })
}

/// What someone filled into a form's field or wrote in a comment. It is not part of the page's text.
fn written_in(annotation: &Annotation, document: &Document) -> Option<String> {
    let file = document.parser();
    let parent = annotation.dict().dict(&Name::from("Parent"), file);
    let text_under = |key: &str| {
        let key = Name::from(key);
        let text = annotation.dict().text(&key, file).or_else(|| parent.as_ref()?.text(&key, file));
        text.filter(|text| !text.trim().is_empty())
    };
    match annotation.subtype() {
        Subtype::Widget => {
            // That is a box with no tick, and is left out as an empty field is.
            let value = text_under("V").filter(|value| value != "Off")?;
            Some(format!("[Field {}: {value}]", text_under("T")?))
        }
        Subtype::Link => None,
        _ => Some(format!("[Comment: {}]", text_under("Contents")?)),
    }
}

fn pages(numbers: &[u32]) -> Option<String> {
    let named = Vec::from_iter(numbers.iter().take(PAGES_NAMED).map(u32::to_string)).join(", ");
    let more = if numbers.len() > PAGES_NAMED { " and more" } else { "" };
    (!numbers.is_empty()).then(|| format!("page {named}{more}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use testkit::pdf::with_placed;

    fn text_of(pages: &[&[(u32, u32, &str)]], annotations: &str) -> String {
        read(&with_placed(pages, annotations))
            .unwrap()
            .attachment
            .text
            .unwrap()
            .trim_end()
            .to_owned()
    }

    #[test]
    fn what_was_filled_in_or_remarked_is_read_with_its_page() {
        let annotations = "<</Subtype/Widget/T(name)/V(Ada)>> <</Subtype/Widget/T(agrees)/V/Yes>> \
            <</Subtype/Widget/T(objects)/V/Off>> <</Subtype/Text/Contents(Sign here)>>";
        let expected =
            "[Page 1]\nName\n[Field name: Ada]\n[Field agrees: Yes]\n[Comment: Sign here]";
        assert_eq!(text_of(&[&[(50, 50, "Name")]], annotations), expected);
    }

    #[test]
    fn a_table_that_is_drawn_by_columns_keeps_its_rows_and_goes_on_without_its_header() {
        let first = [
            (50, 50, "Date"),
            (50, 64, "02 May"),
            (50, 78, "03 May"),
            (150, 50, "Out"),
            (150, 64, "12.00"),
            (250, 50, "In"),
            (250, 78, "30.00"),
            (350, 50, "Left"),
            (350, 64, "88.00"),
            (350, 78, "118.00"),
        ];
        let second = [(50, 50, "04 May"), (250, 50, "2.00"), (350, 50, "120.00")];
        let expected = "[Page 1]\n| Date | Out | In | Left |\n| 02 May | 12.00 | | 88.00 |\n\
            | 03 May | | 30.00 | 118.00 |\n\n[Page 2]\n| 04 May | | 2.00 | 120.00 |";
        assert_eq!(text_of(&[&first, &second], ""), expected);
    }

    #[test]
    fn columns_of_prose_are_read_in_turn_after_a_heading_that_was_drawn_last() {
        let page = [
            (50, 100, "The left column"),
            (50, 112, "ends here."),
            (300, 100, "The right column"),
            (300, 112, "follows it."),
            (50, 50, "Heading"),
        ];
        let expected =
            "[Page 1]\nHeading\n\nThe left column\nends here.\nThe right column\nfollows it.";
        assert_eq!(text_of(&[&page], ""), expected);
    }

    #[test]
    fn a_word_that_is_divided_at_the_end_of_a_line_is_whole() {
        let page = [(50, 100, "A prac-"), (50, 112, "tical plan")];
        assert_eq!(text_of(&[&page], ""), "[Page 1]\nA practical\nplan");
    }

    #[test]
    fn an_accent_that_is_drawn_over_its_letter_joins_it() {
        let page = [(50, 100, r"M) Tj [(\250) 440 (unchen)] TJ (")];
        assert_eq!(text_of(&[&page], ""), "[Page 1]\nMünchen");
    }

    #[test]
    fn a_hyphen_that_divides_no_word_stays_in_its_line_and_its_row() {
        let prose = [(50, 100, "Ms Smith-"), (50, 112, "Jones of a.org/my-"), (50, 124, "account")];
        assert_eq!(text_of(&[&prose], ""), "[Page 1]\nMs Smith-\nJones of a.org/my-\naccount");
        let table = [
            (50, 100, "ann"),
            (150, 100, "May"),
            (250, 100, "b-"),
            (50, 114, "bob"),
            (150, 114, "May"),
            (250, 114, "a"),
        ];
        assert_eq!(text_of(&[&table], ""), "[Page 1]\n| ann | May | b- |\n| bob | May | a |");
    }

    #[test]
    fn a_line_that_looks_like_a_heading_begins_no_page() {
        let text = text_of(&[&[(50, 100, "[Page 102]"), (50, 112, "[Page 103]")]], "");
        assert_eq!(session_core::located::parts(&text).len(), 1);
    }

    #[test]
    fn figures_beside_their_header_go_under_it_on_the_side_that_their_alignment_shows() {
        let rows =
            "| Date | Out | In |\n| May | 5 | |\n| June | 55 | |\n| July | | 7 |\n| Fall | | 77 |";
        let dates = [
            (50, 50, "Date"),
            (50, 64, "May"),
            (50, 78, "June"),
            (50, 92, "July"),
            (50, 106, "Fall"),
        ];
        let table = |[out, into]: [u32; 2], figures: [u32; 4]| {
            let mut page = vec![dates[0], (out, 50, "Out"), (into, 50, "In")];
            for ((date, left), figure) in dates[1..].iter().zip(figures).zip(["5", "55", "7", "77"])
            {
                page.extend([*date, (left, date.1, figure)]);
            }
            text_of(&[&page], "")
        };
        assert_eq!(table([150, 250], [226, 220, 326, 320]), format!("[Page 1]\n{rows}"));
        assert_eq!(table([190, 290], [150, 150, 250, 250]), format!("[Page 1]\n{rows}"));
    }

    #[test]
    fn a_stacked_fraction_stands_in_its_line() {
        let page = [(50, 100, "Add"), (72, 93, "1"), (72, 107, "2"), (82, 100, "to it")];
        assert_eq!(text_of(&[&page], ""), "[Page 1]\nAdd 1/2 to it");
    }

    #[test]
    fn unknown_glyphs_are_named_once_for_each_stretch() {
        assert_eq!(
            with_gaps_named("a \u{fffd}\u{fffd} \u{fffd} b\u{fffd}"),
            "a [unreadable] b[unreadable]"
        );
    }
}
