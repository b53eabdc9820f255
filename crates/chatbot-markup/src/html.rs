//! A reply as HTML that can run nothing and fetch nothing.

use crate::{
    fence::Fence,
    literal::{FORMULA_MARK, all_literal, characters_of, restore},
    math::{DisplayMath, tex_in},
    prose::{Place, escape_html, link_to},
    protect::{Formulas, marked_formula, protect_line_with},
};
use pulldown_cmark::{
    CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream, html::push_html,
};

/// Writes the parts of a reply that plain HTML does not do justice to.
pub trait Typesetter {
    /// The HTML of a block of code. `language` may be empty.
    fn code(&self, language: &str, code: &str) -> String;

    /// The HTML of a formula within a line, or `None` to show it as it was written.
    fn inline_formula(&self, tex: &str) -> Option<String>;

    /// The same for one that stands by itself.
    fn block_formula(&self, tex: &str) -> Option<String>;
}

/// HTML in the source is shown as text, an image is a link, and a line break stays one.
pub fn to_html(source: &str) -> String {
    convert(source, None)
}

/// As [`to_html`], with code and mathematics written by `typesetter`.
pub fn to_typeset_html(source: &str, typesetter: &dyn Typesetter) -> String {
    convert(source, Some(typesetter))
}

/// How many bytes at the start of an unfinished reply are whole blocks, which nothing later changes.
pub fn settled_length(source: &str) -> usize {
    let mut settled = 0;
    let mut start = 0;
    let mut fence: Option<Fence> = None;
    let mut follows_blank = false;
    for line in source.split_inclusive('\n') {
        if let Some(open) = &fence {
            fence = (!open.is_closed_by(line)).then(|| open.clone());
        } else {
            if follows_blank && !line.starts_with(char::is_whitespace) {
                settled = start;
            }
            fence = Fence::opened_by(line);
            follows_blank = line.trim().is_empty();
        }
        start += line.len();
    }
    settled
}

fn convert(source: &str, typesetter: Option<&dyn Typesetter>) -> String {
    let formulas = if typesetter.is_some() { Formulas::Marked } else { Formulas::InUnicode };
    let protected = protect_all(source, formulas);
    let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES;
    let mut parser = TextMergeStream::new(Parser::new_ext(&protected, options));
    let mut link_ends = Vec::new();
    let mut place = Place::default();
    let events = std::iter::from_fn(|| {
        let event = parser.next()?;
        place.follow(&event);
        Some(match (event, typesetter) {
            (Event::Start(Tag::CodeBlock(kind)), Some(typesetter)) => {
                Event::Html(code_block(&kind, &mut parser, typesetter).into())
            }
            (Event::Text(text), Some(typesetter)) => {
                let (task_mark, text) = place.split_task_mark(&text);
                let html = with_formulas(text, typesetter, &|prose| place.prose(prose));
                Event::InlineHtml(format!("{task_mark}{html}").into())
            }
            (Event::Text(text) | Event::Html(text) | Event::InlineHtml(text), _) => {
                Event::Text(restore(&text).into())
            }
            (Event::Code(code), _) => Event::Code(restore(&code).into()),
            (Event::SoftBreak, _) => Event::HardBreak,
            (Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }), _) => {
                let (start, end) = link_to(&restore(&dest_url));
                link_ends.push(end);
                Event::InlineHtml(start.into())
            }
            (Event::End(TagEnd::Link | TagEnd::Image), _) => {
                Event::InlineHtml(link_ends.pop().unwrap_or_default().into())
            }
            (other, _) => other,
        })
    });

    let mut html = String::new();
    push_html(&mut html, events);
    html
}

/// Takes the block's events, up to and with its end.
fn code_block<'a>(
    kind: &CodeBlockKind<'_>,
    events: &mut impl Iterator<Item = Event<'a>>,
    typesetter: &dyn Typesetter,
) -> String {
    let mut code = String::new();
    while let Some(Event::Text(text)) = events.next() {
        code += &restore(&text);
    }
    let label = match kind {
        CodeBlockKind::Fenced(label) => restore(label).to_lowercase(),
        CodeBlockKind::Indented => String::new(),
    };
    typesetter.code(label.split_whitespace().next().unwrap_or_default(), &code)
}

fn with_formulas(
    text: &str,
    typesetter: &dyn Typesetter,
    prose: &dyn Fn(&str) -> String,
) -> String {
    let mut html = String::new();
    for (place, piece) in text.split(FORMULA_MARK).map(restore).enumerate() {
        let is_formula = place % 2 == 1;
        let typeset = match tex_in(&piece).filter(|_| is_formula) {
            Some((tex, true)) => typesetter.block_formula(tex),
            Some((tex, false)) => typesetter.inline_formula(tex),
            None => None,
        };
        html += &typeset
            .unwrap_or_else(|| if is_formula { escape_html(&piece) } else { prose(&piece) });
    }
    html
}

fn protect_all(source: &str, formulas: Formulas) -> String {
    let mut protected = String::new();
    let mut fence: Option<Fence> = None;
    let mut math = DisplayMath::default();
    // A formula of several lines is marked as one.
    let mut open_formula = String::new();
    for line in String::from_iter(characters_of(source)).lines() {
        if let Some(open) = &fence {
            fence = (!open.is_closed_by(line)).then(|| open.clone());
            protected += line;
        } else if let Some(formula) = math.take_line(line) {
            if formulas == Formulas::InUnicode {
                protected += &all_literal(formula.trim());
            } else {
                open_formula += &format!("{} ", line.trim());
                if math.is_open() {
                    continue;
                }
                protected += &marked_formula(std::mem::take(&mut open_formula).trim());
            }
        } else if let Some(opened) = Fence::opened_by(line) {
            fence = Some(opened);
            protected += line;
        } else {
            protected += &protect_line_with(line, formulas);
        }
        protected.push('\n');
    }
    protected + &all_literal(&open_formula)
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
    fn only_whole_blocks_are_settled() {
        assert_eq!(settled_length("One.\n\nTwo"), 6);
        assert_eq!(settled_length("- One\n\n  more"), 0);
        assert_eq!(settled_length("```\na\n\nb"), 0);
        assert_eq!(settled_length("```\na\n```\n\nb"), 11);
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
