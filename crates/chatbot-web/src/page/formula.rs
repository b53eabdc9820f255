//! TeX as MathML.

use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};
use ratex_parser::mhchem::chem_parse_str;

/// A longer formula is shown as it was written.
const FORMULA_BYTES: usize = 2_000;
/// The converter recurses, and any of these may open a level.
pub(super) const MOST_COMMANDS: usize = 400;
const STACK_BYTES: usize = 64 << 20;

/// The converter knows no box, so that is first drawn as what nobody writes: a line through a line.
const BOXED: (&str, &str) = ("boxed", r"\sout{\sout{#1}}");
const TWO_LINES: &str =
    r#"<menclose notation="horizontalstrike"><menclose notation="horizontalstrike">"#;
/// It knows tags only where lines are numbered.
const TAG: (&str, &str) = ("tag", r"\qquad\text{(#1)}");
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
    (TWO_LINES, r#"<mrow data-notation="box"><mrow>"#),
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
    let is_numbered = NUMBERED.iter().any(|start| tex.contains(start));
    let macros = [BOXED].into_iter().chain((!is_numbered).then_some(TAG));
    let macros = macros.map(|(name, body)| (name.to_owned(), body.to_owned())).collect();
    let converter =
        LatexToMathML::new(MathCoreConfig { macros, ..MathCoreConfig::default() }).ok()?;

    let tex = with_chemistry_expanded(&with_chemistry_expanded(tex, "ce")?, "pu")?;
    Some(rewritten(converter.convert_with_local_state(&tex, display).ok()?.mathml, &REWRITES))
}

fn with_chemistry_expanded(mut tex: &str, command: &str) -> Option<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = tex.split_once(&format!("\\{command}{{")) {
        let mut depth = 1;
        let length = rest.find(|character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0
        })?;
        let chemistry = chem_parse_str(&rest[..length], command).ok()?;
        expanded += &format!("{before}{{{}}}", rewritten(chemistry, &CHEMISTRY_REWRITES));
        tex = &rest[length + 1..];
    }
    Some(expanded + tex)
}

fn rewritten(text: String, rewrites: &[(&str, &str)]) -> String {
    rewrites.iter().fold(text, |text, (written, wanted)| text.replace(written, wanted))
}
