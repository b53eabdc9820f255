//! A reply as HTML that can run nothing and fetch nothing.

use crate::{
    fence::Fence,
    literal::{all_literal, characters_of, restore},
    math::DisplayMath,
    protect::protect_line,
};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html::push_html};

const LINK_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

/// Text for an element or a quoted attribute.
pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// HTML in the source is shown as text, an image is a link, and a line break stays one.
pub fn to_html(source: &str) -> String {
    let protected = protect_all(source);
    let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES;
    let mut link_ends = Vec::new();
    let events = Parser::new_ext(&protected, options).map(|event| match event {
        Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
            Event::Text(restore(&text).into())
        }
        Event::Code(code) => Event::Code(restore(&code).into()),
        Event::SoftBreak => Event::HardBreak,
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            let (start, end) = link_to(&restore(&dest_url));
            link_ends.push(end);
            Event::InlineHtml(start.into())
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            Event::InlineHtml(link_ends.pop().unwrap_or_default().into())
        }
        other => other,
    });

    let mut html = String::new();
    push_html(&mut html, events);
    html
}

/// The HTML before and after a link's text. An address that is not the web's is only shown.
fn link_to(address: &str) -> (String, String) {
    let escaped = escape_html(address);
    if LINK_SCHEMES.iter().any(|scheme| address.starts_with(scheme)) {
        return (format!(r#"<a href="{escaped}" rel="noreferrer">"#), "</a>".to_owned());
    }
    (String::new(), format!(" ({escaped})"))
}

fn protect_all(source: &str) -> String {
    let mut protected = String::new();
    let mut fence: Option<Fence> = None;
    let mut math = DisplayMath::default();
    for line in String::from_iter(characters_of(source)).lines() {
        if let Some(open) = &fence {
            fence = (!open.is_closed_by(line)).then(|| open.clone());
            protected += line;
        } else if let Some(formula) = math.take_line(line) {
            protected += &all_literal(formula.trim());
        } else if let Some(opened) = Fence::opened_by(line) {
            fence = Some(opened);
            protected += line;
        } else {
            protected += &protect_line(line);
        }
        protected.push('\n');
    }
    protected
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_can_run_or_be_fetched() {
        let html = to_html("<script>x</script> [a](javascript:b) ![c](https://d/\"e)");
        let expected = "<p>&lt;script&gt;x&lt;/script&gt; a (javascript:b) \
            <a href=\"https://d/&quot;e\" rel=\"noreferrer\">c</a></p>\n";
        assert_eq!(html, expected);
    }

    #[test]
    fn emphasis_around_words_is_still_emphasis() {
        for (source, html) in [
            ("*a*, _b_ and ~~c~~", "<em>a</em>, <em>b</em> and <del>c</del>"),
            (
                "**Note:**this **a *b* c**",
                "<strong>Note:</strong>this <strong>a <em>b</em> c</strong>",
            ),
            ("これは**「重要」**です", "これは<strong>「重要」</strong>です"),
            ("**2*3** is `2*3`", "<strong>2*3</strong> is <code>2*3</code>"),
        ] {
            assert_eq!(to_html(source), format!("<p>{html}</p>\n"));
        }
    }
}
