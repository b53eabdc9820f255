//! Tells reasoning from text where a server leaves `<think>…</think>` at the start of the content.

use std::mem::take;

const OPENING: &str = "<think>";
const CLOSING: &str = "</think>";
/// After so much white space, no tag is waited for.
const LONGEST_LEAD: usize = 64;

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Inside,
    /// The white space after the closing tag belongs to neither.
    JustAfter,
    Text,
}

#[derive(Default)]
pub(super) struct ThinkTag {
    place: Place,
    /// What may be the start of a tag.
    held: String,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Sorted {
    pub reasoning: String,
    pub text: String,
}

impl ThinkTag {
    pub fn push(&mut self, piece: &str) -> Sorted {
        let mut sorted = Sorted::default();
        self.held.push_str(piece);
        if self.place == Place::Start {
            self.read_start();
        }
        if self.place == Place::Inside {
            sorted.reasoning = self.read_inside();
        }
        if self.place == Place::JustAfter {
            self.held = self.held.trim_start().to_owned();
            if !self.held.is_empty() {
                self.place = Place::Text;
            }
        }
        if self.place == Place::Text {
            sorted.text = take(&mut self.held);
        }
        sorted
    }

    /// What was held back when the reply ended.
    pub fn finish(&mut self) -> Sorted {
        let held = take(&mut self.held);
        if self.place == Place::Inside {
            return Sorted { reasoning: held, text: String::new() };
        }
        Sorted { reasoning: String::new(), text: held }
    }

    fn read_start(&mut self) {
        let start = self.held.trim_start();
        if let Some(inside) = start.strip_prefix(OPENING) {
            self.held = inside.to_owned();
            self.place = Place::Inside;
        } else if !OPENING.starts_with(start) || self.held.len() > LONGEST_LEAD {
            self.place = Place::Text;
        }
    }

    fn read_inside(&mut self) -> String {
        if let Some((inside, after)) = self.held.split_once(CLOSING) {
            let inside = inside.to_owned();
            self.held = after.to_owned();
            self.place = Place::JustAfter;
            return inside;
        }
        let tag_start = self.held.rfind('<').filter(|at| CLOSING.starts_with(&self.held[*at..]));
        let held = self.held.split_off(tag_start.unwrap_or(self.held.len()));
        std::mem::replace(&mut self.held, held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_sorts_the_content_alike() {
        for (content, reasoning, text) in [
            ("\n<think>a < b</think>\n\nSo <think>x</think>", "a < b", "So <think>x</think>"),
            ("<thing> is a tag", "", "<thing> is a tag"),
            ("<thi", "", "<thi"),
            ("<think>cut </th", "cut </th", ""),
        ] {
            for length in 1..content.len() {
                let mut tag = ThinkTag::default();
                let pieces = content.as_bytes().chunks(length);
                let mut all: Vec<_> =
                    pieces.map(|piece| tag.push(str::from_utf8(piece).unwrap())).collect();
                all.push(tag.finish());
                assert_eq!(
                    String::from_iter(all.iter().map(|sorted| &*sorted.reasoning)),
                    reasoning
                );
                assert_eq!(String::from_iter(all.iter().map(|sorted| &*sorted.text)), text);
            }
        }
    }
}
