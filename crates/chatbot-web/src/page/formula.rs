//! TeX as MathML.

use chatbot_markup::tex_argument;
use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};
use ratex_parser::mhchem::chem_parse_str;

/// A longer formula is shown as it was written.
const FORMULA_BYTES: usize = 2_000;
/// The converter recurses, and any of these may open a level.
pub(super) const MOST_COMMANDS: usize = 400;
const STACK_BYTES: usize = 64 << 20;

/// The converter knows no box, so that is first drawn as what nobody writes: a cross through a cross.
const TWO_CROSSES: &str = concat!(
    r#"<menclose notation="updiagonalstrike downdiagonalstrike">"#,
    r#"<menclose notation="updiagonalstrike downdiagonalstrike">"#,
);
/// It knows tags only in these.
const NUMBERED: [&str; 4] =
    [r"\begin{align}", r"\begin{align*}", r"\begin{equation", r"\begin{gather}"];

/// What chemistry is expanded to, and the nearest that the converter knows.
const CHEMISTRY_REWRITES: [(&str, &str); 5] = [
    (r"\smash[t]", ""),
    (r"\mathllap", ""),
    (r"\hphantom", r"\vphantom"),
    (r"\longrightleftharpoons", r"\rightleftharpoons"),
    (r"\longleftrightarrows", r"\rightleftarrows"),
];

/// The policy forbids inline styles, and Chromium draws no enclosure and stretches no line. The style
/// sheet makes up for each. No text has a bare `<`, so only tags match.
const REWRITES: [(&str, &str); 7] = [
    (TWO_CROSSES, r#"<mrow data-notation="box"><mrow>"#),
    ("<menclose notation=", "<mrow data-notation="),
    ("</menclose>", "</mrow>"),
    ("<mtd style=", "<mtd data-style="),
    (r#"scriptlevel="0" style="#, r#"scriptlevel="0" data-style="#),
    ("<mo stretchy=\"true\">\u{332}</mo>", r#"<mspace class="line"></mspace>"#),
    ("<mo>\u{332}</mo>", r#"<mspace class="line"></mspace>"#),
];

/// `None` if it cannot be typeset.
pub(super) fn to_mathml(tex: &str, display: MathDisplay) -> Option<String> {
    if tex.len() > FORMULA_BYTES || tex.matches(['\\', '{', '^', '_']).count() > MOST_COMMANDS {
        return None;
    }
    // A thread of its own has room for the deepest formula, and keeps a library's panic from the page.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, || convert(tex, display)).ok()?.join().ok()?
    })
}

fn convert(tex: &str, display: MathDisplay) -> Option<String> {
    let mut tex =
        expanded(tex, "boxed", |inner| Some(format!(r"\xcancel{{\xcancel{{{inner}}}}}")))?;
    if !NUMBERED.iter().any(|start| tex.contains(start)) {
        tex = expanded(&tex, "tag", |label| Some(format!(r"\qquad\text{{({label})}}")))?;
    }
    for command in ["ce", "pu"] {
        tex = expanded(&tex, command, |chemistry| {
            Some(rewritten(chem_parse_str(chemistry, command).ok()?, &CHEMISTRY_REWRITES))
        })?;
    }
    let converter = LatexToMathML::new(MathCoreConfig::default()).ok()?;
    Some(rewritten(converter.convert_with_local_state(&tex, display).ok()?.mathml, &REWRITES))
}

/// Puts what `expand` makes of its argument in the place of each use of a command.
fn expanded(
    mut tex: &str,
    command: &str,
    expand: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = tex.split_once(&format!("\\{command}{{")) {
        let argument = tex_argument(rest)?;
        expanded += &format!("{before}{{{}}}", expand(argument)?);
        tex = &rest[argument.len() + 1..];
    }
    Some(expanded + tex)
}

pub(super) fn rewritten(text: String, rewrites: &[(&str, &str)]) -> String {
    rewrites.iter().fold(text, |text, (written, wanted)| text.replace(written, wanted))
}
