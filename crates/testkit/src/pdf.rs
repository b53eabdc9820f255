//! A PDF with given text.

/// Each page has the lines of one text, which must be ASCII with no brackets.
pub fn with_pages(pages: &[String]) -> Vec<u8> {
    let stream_of = |text: &String| {
        let lines: Vec<String> = text.lines().map(|line| format!("({line}) Tj T*")).collect();
        format!("BT /F 10 Tf 14 TL 50 750 Td {} ET", lines.join("\n"))
    };
    with_streams(&Vec::from_iter(pages.iter().map(stream_of)), "")
}

/// Each page has some texts, which are drawn in this order at their distances from its left and its top.
/// `annotations` are the dictionaries that each page has.
pub fn with_placed(pages: &[&[(u32, u32, &str)]], annotations: &str) -> Vec<u8> {
    let drawn = |(left, top, text): &(u32, u32, &str)| {
        format!("BT /F 10 Tf {left} {} Td ({text}) Tj ET\n", 792 - top)
    };
    with_streams(
        &Vec::from_iter(pages.iter().map(|page| page.iter().map(drawn).collect())),
        annotations,
    )
}

fn with_streams(pages: &[String], annotations: &str) -> Vec<u8> {
    let kids: Vec<String> = (0..pages.len()).map(|page| format!("{} 0 R", 4 + 2 * page)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{}]/Count {}>>", kids.join(" "), pages.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>".to_owned(),
    ];
    for stream in pages {
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>\
             /Annots[{annotations}]/Contents {} 0 R>>",
            objects.len() + 2
        ));
        objects.push(format!("<</Length {}>>\nstream\n{stream}\nendstream", stream.len()));
    }

    let size = objects.len() + 1;
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer =
        format!("trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len());
    [file, table, trailer].concat().into_bytes()
}
