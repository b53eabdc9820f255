//! A reply as HTML that is safe to put in the page.

use super::formula::{rewritten, to_mathml};
use chatbot_markup::{CodeKind, Highlighter, Typesetter, escape_html, to_typeset_html};
use math_core::MathDisplay;
use std::{collections::HashSet, sync::LazyLock};

/// Longer code is shown without colours.
const COLOURED_BYTES: usize = 30_000;

const TEXT_TAGS: &str = "a blockquote br button code del div em figcaption figure h1 h2 h3 h4 h5 h6 hr li ol \
    p pre span strong table tbody td th thead tr ul";
const MATH_TAGS: &str = "math merror mfrac mi mmultiscripts mn mo mover mpadded mphantom \
    mprescripts mroot mrow mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover";
const ATTRIBUTES: &str = "aria-label class data-notation data-style role start tabindex accent \
    accentunder display displaystyle fence \
    form height linethickness lspace mathsize mathvariant maxsize minsize movablelimits notation rspace \
    scriptlevel separator stretchy symmetric width";

/// The policy forbids inline styles, so the style sheet reads a cell's alignment from another
/// attribute. What scrolls sideways must take the focus. No text has a bare `<`, so only tags match.
const REWRITES: [(&str, &str); 4] = [
    ("<th style=", "<th data-style="),
    ("<td style=", "<td data-style="),
    ("<table>", r#"<div class="wide" tabindex="0"><table>"#),
    ("</table>", "</table></div>"),
];

static SANITISER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
    let mut builder = ammonia::Builder::default();
    builder
        .tags(TEXT_TAGS.split_whitespace().chain(MATH_TAGS.split_whitespace()).collect())
        .generic_attributes(ATTRIBUTES.split_whitespace().collect())
        .url_schemes(HashSet::from(["http", "https", "mailto"]))
        .url_relative(ammonia::UrlRelative::Deny)
        .set_tag_attribute_value("a", "target", "_blank");
    builder
});

/// It may take a while, so call it where blocking is allowed.
pub(super) fn to_html(source: &str) -> String {
    let html = rewritten(to_typeset_html(source, &PageTypesetter), &REWRITES);
    SANITISER.clean(&html).to_string()
}

struct PageTypesetter;

impl Typesetter for PageTypesetter {
    fn code(&self, language: &str, code: &str) -> String {
        let label = escape_html(language);
        let code = coloured(language, code.trim_end_matches('\n'));
        let caption =
            format!(r#"<figcaption>{label}<button class="copy">Copy</button></figcaption>"#);
        format!(r#"<figure>{caption}<pre tabindex="0"><code>{code}</code></pre></figure>"#)
    }

    fn inline_formula(&self, tex: &str) -> Option<String> {
        to_mathml(tex, MathDisplay::Inline)
    }

    fn block_formula(&self, tex: &str) -> Option<String> {
        let math = to_mathml(tex, MathDisplay::Block)?;
        Some(format!(r#"<span class="wide" tabindex="0">{math}</span>"#))
    }
}

fn coloured(language: &str, code: &str) -> String {
    let Some(mut highlighter) = Highlighter::new(language).filter(|_| code.len() <= COLOURED_BYTES)
    else {
        return escape_html(code);
    };
    let mut lines = Vec::new();
    for line in code.split('\n') {
        let pieces = highlighter.line(line).unwrap_or_else(|| vec![(line, CodeKind::Plain)]);
        let mut html = String::new();
        for (text, kind) in pieces.into_iter().filter(|(text, _)| !text.is_empty()) {
            html += &match class_of(kind) {
                Some(class) => format!(r#"<span class="{class}">{}</span>"#, escape_html(text)),
                None => escape_html(text),
            };
        }
        lines.push(html);
    }
    lines.join("\n")
}

fn class_of(kind: CodeKind) -> Option<&'static str> {
    match kind {
        CodeKind::Comment => Some("comment"),
        CodeKind::String => Some("string"),
        CodeKind::Constant | CodeKind::BuiltIn => Some("constant"),
        CodeKind::Keyword | CodeKind::Deleted => Some("keyword"),
        CodeKind::Name => Some("name"),
        CodeKind::Plain => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{super::formula::MOST_COMMANDS, *};
    use testkit::assert_contains;

    #[test]
    fn what_models_write_beside_commonmark_reads_as_meant() {
        let html = to_html(
            "| a | b |\n|-|-|\n| `x | y` and `\\|` | one<br>two |\n\n- [ ] eggs\n- [x] milk\n\n\
             See https://example.com/a_b_c?d=1&e=2. Write <br>, [x] or `https://example.org`.",
        );
        for part in [
            "<td><code>x | y</code> and <code>|</code></td><td>one<br>two</td>",
            r#"<li><span class="task" role="img" aria-label="To do"></span>eggs"#,
            r#"aria-label="Done"></span>milk"#,
            r#"<a href="https://example.com/a_b_c?d=1&amp;e=2""#,
            "</a>. Write &lt;br&gt;, [x] or <code>https://example.org</code>",
        ] {
            assert_contains(&html, part);
        }
    }

    #[test]
    fn what_tutors_write_is_typeset() {
        for (source, part) in [
            (r"$\boxed{x = 2}$", r#"data-notation="box""#),
            (r"$$E = mc^2 \tag{3.1}$$", "(3.1)"),
            (r"$\cancel{x}$", r#"data-notation="updiagonalstrike""#),
            (r"$\overline{AB}$", r#"class="line""#),
            (r"$\ce{2H2 + O2 -> 2H2O}$", "→"),
            (r"So \ce{SO4^2- <=> ^{14}C} is", "⇌"),
            (r"$\pu{1.2 kJ/mol}$", "kJ"),
            ("\\begin{align}\na &= b \\\\\nc &= d \\tag{7}\n\\end{align}", "(7)"),
            (r"\begin{equation*} a = b \end{equation*}", "<mtable"),
        ] {
            let html = to_html(source);
            assert_contains(&html, "<math");
            assert_contains(&html, part);
            assert!(!html.contains('\\'), "{html}");
        }
    }

    #[test]
    fn code_tables_and_mathematics_survive_the_sanitiser() {
        let html =
            to_html("```rust\nlet a = \"<b>\";\n```\n\n| a |\n|--:|\n| 1 |\n\n$$\\frac{1}{x^2}$$");
        assert_contains(&html, r#"<span class="keyword">let</span>"#);
        assert_contains(&html, "&lt;b&gt;");
        assert_contains(&html, r#"<td data-style="text-align: right">1</td>"#);
        assert_contains(&html, "<mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac>");
    }

    #[test]
    fn markup_stays_text_wherever_it_stands() {
        let markup = "<img src=x onerror=alert(1)>";
        for place in [
            "@",
            "`@`",
            "```@\n@\n```",
            "$$\\text{@}$$",
            "$$@$$",
            "[@](https://a/@)",
            "|@|\n|-|\n|@|",
        ] {
            let html = to_html(&place.replace('@', markup));
            assert!(!html.contains("<img"), "{html}");
        }
    }

    #[test]
    fn the_deepest_formula_is_typeset_and_a_deeper_one_is_shown_as_written() {
        let nested =
            |depth: usize| format!("$$\n{}x{}\n$$", "\\sqrt{".repeat(depth), "}".repeat(depth));
        assert_contains(&to_html(&nested(MOST_COMMANDS / 2)), "<msqrt>");
        assert_contains(&to_html(&nested(MOST_COMMANDS / 2 + 1)), "\\sqrt{");
        assert_contains(&to_html(&format!("{} deep", ">".repeat(50_000))), "deep");
    }

    #[test]
    fn fuzz_no_formula_brings_markup_or_a_panic() {
        let sample = "$x^{2}_i \\le \\frac{\\pi}{\\sqrt[3]{2}}$ \\(\\text{<script>é} \\mathbb{R}\\) $5 2*3*4\n\
            $$\n\\begin{matrix} a & \\left( b' \\right) \\\\ \\hat{c} \\end{matrix}\n$$\n\\[ \\sum_0^n \\]\n\
            \\ce{A2 ->[x] B^+} $\\boxed{1} \\tag{2}$\n\\begin{align}\na &= b\n\\end{align}\n- [x] http://a.b/c";
        assert_contains(&to_html(sample), "<mfrac>");
        assert_contains(&chatbot_markup::to_html(sample), "ℝ");

        testkit::fuzz(&[sample], |bytes| {
            let source = String::from_utf8_lossy(bytes);
            // The second turns formulas into Unicode, as the terminal does.
            for html in [to_html(&source), chatbot_markup::to_html(&source)] {
                assert!(!html.contains("<script"), "{html}");
            }
        });
    }
}
