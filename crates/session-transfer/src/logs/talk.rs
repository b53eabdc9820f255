//! Picks what was said out of a record, whichever program wrote it.

use crate::{
    formats::time,
    report::{HOOK_TEXT, MACHINE_TEXT, Report},
};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use session_core::{
    agents::{HOOK_CLOSING, HOOK_OPENING},
    text,
};

/// A field that is parsed only when it is asked for. Most of a log is never looked at, and a field
/// of an unexpected type counts as absent.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Lazy<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Lazy<'a> {
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.json()).ok()
    }

    /// A short word such as a type's name, which needs no escapes.
    pub fn word(self) -> &'a str {
        self.json().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default()
    }

    /// `None` if it is empty too.
    pub fn text(self) -> Option<String> {
        let json = Some(self.json()).filter(|json| json.starts_with('"'))?;
        text::parse_json(json.as_bytes()).ok().filter(|text: &String| !text.is_empty())
    }

    pub fn is_true(self) -> bool {
        self.json() == "true"
    }

    pub fn time(self) -> Option<Timestamp> {
        time::from_text(self.word()).or_else(|| time::from_value(&self.parse()?))
    }
}

/// What a program wraps around, or puts in place of, the user's words.
pub(super) struct MachineText {
    /// These elements are cut off where they open or close a text.
    pub tags: &'static [&'static str],
    /// A text that opens with one of these is the program's own.
    pub openings: &'static [&'static str],
}

impl MachineText {
    /// What the user typed of one part of a message, if anything.
    pub fn typed_in(&self, part: &str, report: &mut Report) -> Option<String> {
        let part = without_our_quotations(part, report);
        let mut rest = part.trim();
        let whole = rest;
        for _ in 0..MOST_ELEMENTS {
            match self.tags.iter().find_map(|tag| without_element(rest, tag)) {
                Some(inner) => rest = inner.trim(),
                None => break,
            }
        }
        let opens_with_tag = rest.strip_prefix('<').is_some_and(|after| {
            self.tags
                .iter()
                .any(|tag| after.strip_prefix(tag).is_some_and(|end| end.starts_with(['>', ' '])))
        });
        if opens_with_tag || self.openings.iter().any(|opening| rest.starts_with(opening)) {
            rest = "";
        }
        report.skip(MACHINE_TEXT, usize::from(rest != whole));
        (!rest.is_empty()).then(|| rest.to_owned())
    }
}

/// Bounds the work on a text that is nothing but such elements.
const MOST_ELEMENTS: usize = 32;

/// One at the end counts only on a line of its own, since the user may be asking about it.
fn without_element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    if !text.starts_with('<') && !text.ends_with('>') {
        return None;
    }
    let opening = format!("<{tag}>");
    let closing = format!("</{tag}>");
    if let Some(inner) = text.strip_prefix(&opening) {
        return Some(inner.split_once(&closing)?.1);
    }
    Some(text.strip_suffix(&closing)?.rsplit_once(&format!("\n{opening}"))?.0)
}

fn without_our_quotations(part: &str, report: &mut Report) -> String {
    let mut kept = String::new();
    let mut rest = part;
    while let Some((before, quoted)) = rest.split_once(HOOK_OPENING)
        && let Some((_, after)) = quoted.split_once(&format!("\n{HOOK_CLOSING}"))
    {
        report.skip(HOOK_TEXT, 1);
        kept += before;
        rest = after;
    }
    kept + rest
}

/// Counts a record that the program wrote in a message's place.
pub(super) fn count_machine_text(json: &str, report: &mut Report) {
    report.skip(if json.contains(HOOK_OPENING) { HOOK_TEXT } else { MACHINE_TEXT }, 1);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(part: &str) -> Option<String> {
        let rules = MachineText { tags: &["note", "file"], openings: &["[Stopped"] };
        rules.typed_in(part, &mut Report::default())
    }

    #[test]
    fn what_is_wrapped_around_a_prompt_goes_and_the_prompt_stays() {
        let ours = format!("{HOOK_OPENING}\n> old\n> {HOOK_CLOSING}\n> more\n{HOOK_CLOSING}\n");
        for part in [
            "<file>a</file>\n<note>b</note> Fix it",
            "Fix it\n<note>b</note>",
            &format!("{ours}Fix it"),
            &format!("Fix it\n<note>{ours}</note>"),
        ] {
            assert_eq!(typed(part).unwrap(), "Fix it", "{part}");
        }
    }

    #[test]
    fn a_prompt_that_only_speaks_of_markup_stays_whole() {
        for part in
            ["<div>a</div> is wrong", "Why <note>b</note>", "<notebook> fails", HOOK_OPENING]
        {
            assert_eq!(typed(part).unwrap(), part);
        }
        assert_eq!(typed("<note>never closed"), None);
        assert_eq!(typed("[Stopped by the user]"), None);
    }
}
