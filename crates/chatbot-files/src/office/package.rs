//! A zip of XML parts, whose text can be amended before the library reads it.

use crate::superscript::Marks;
use roxmltree::Node;
use session_core::limits::MIB;
use std::{
    borrow::Cow,
    collections::BTreeMap,
    io::{self, Cursor, Read, Write},
    ops::Range,
};
use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipResult, write::SimpleFileOptions};

/// The library refuses a larger part.
const PART_BYTES: u64 = 128 * MIB as u64;

pub(super) struct Package<'a> {
    original: &'a [u8],
    zip: ZipArchive<Cursor<&'a [u8]>>,
    changed: BTreeMap<String, String>,
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes)).ok().filter(|zip| zip.offset() == 0)?;
        Some(Self { original: bytes, zip, changed: BTreeMap::new() })
    }

    pub fn names(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let names = self.zip.file_names().flatten();
        names.filter(|name| is_wanted(name)).map(Cow::into_owned).collect()
    }

    /// `None` if the part is missing or damaged. The library says so.
    pub fn text(&mut self, name: &str) -> Option<String> {
        let part = self.zip.by_name(name).ok().filter(|part| part.size() <= PART_BYTES)?;
        io::read_to_string(part.take(PART_BYTES)).ok()
    }

    pub fn query<T>(&mut self, name: &str, query: impl FnOnce(Node) -> T) -> Option<T> {
        Some(query(roxmltree::Document::parse(&self.text(name)?).ok()?.root()))
    }

    pub fn rewrite(&mut self, name: &str, rewrite: impl FnOnce(&str) -> String) {
        let Some(old) = self.text(name) else { return };
        let new = rewrite(&old);
        if new != old {
            self.changed.insert(name.to_owned(), new);
        }
    }

    pub fn amend(&mut self, name: &str, amend: impl FnOnce(Node, &mut Edits)) {
        self.rewrite(name, |xml| {
            let mut edits = Edits::default();
            if let Ok(document) = roxmltree::Document::parse(xml) {
                amend(document.root(), &mut edits);
            }
            edits.apply_to(xml)
        });
    }

    pub fn write(&mut self) -> ZipResult<Cow<'a, [u8]>> {
        if self.changed.is_empty() {
            return Ok(self.original.into());
        }
        let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for index in 0..self.zip.len() {
            let part = self.zip.by_index_raw(index)?;
            match self.changed.remove_entry(part.name()?.as_ref()) {
                Some((name, text)) => {
                    copy.start_file(name, stored)?;
                    copy.write_all(text.as_bytes())?;
                }
                None => copy.raw_copy_file(part)?,
            }
        }
        Ok(copy.finish()?.into_inner().into())
    }
}

/// Some programs on Windows name the parts with backslashes. `None` if this one does not.
pub(super) fn with_slashes(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut package = Package::open(bytes)
        .filter(|package| !package.names(|name| name.contains('\\')).is_empty())?;
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..package.zip.len() {
        let part = package.zip.by_index_raw(index).ok()?;
        let name = part.name().ok()?.replace('\\', "/");
        copy.raw_copy_file_rename(part, name).ok()?;
    }
    Some(copy.finish().ok()?.into_inner())
}

/// Each is some bytes of a part, and the XML to put in their place.
#[derive(Default)]
pub(super) struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn replace(&mut self, bytes: Range<usize>, xml: impl Into<String>) {
        self.0.push((bytes, xml.into()));
    }

    pub fn insert(&mut self, offset: usize, xml: impl Into<String>) {
        self.replace(offset..offset, xml);
    }

    /// Says whether the element has an end tag to put it before.
    pub fn append(&mut self, element: Node, xml: impl Into<String>) -> bool {
        end_tag(element).map(|offset| self.insert(offset, xml)).is_some()
    }

    /// Puts the marks around the element's content.
    pub fn enclose(&mut self, element: Node, marks: Marks) {
        if let Some(first) = element.first_child() {
            self.insert(first.range().start, marks.start);
            self.append(element, marks.end);
        }
    }

    /// Changes each character of an element that has only text.
    pub fn map_text(&mut self, element: Node, change: impl Fn(char) -> char) {
        if let Some((first, end)) = element.first_child().zip(end_tag(element))
            && !element.children().any(|child| child.is_element())
        {
            let text = String::from_iter(first.text().unwrap_or_default().chars().map(change));
            self.replace(first.range().start..end, escaped(&text));
        }
    }

    /// An edit within bytes that another replaces is void.
    fn apply_to(mut self, xml: &str) -> String {
        self.0.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
        let mut amended = String::with_capacity(xml.len());
        let mut done = 0;
        for (bytes, new) in self.0 {
            if let Some(between) = xml.get(done..bytes.start) {
                amended += between;
                amended += &new;
                done = bytes.end;
            }
        }
        amended + &xml[done..]
    }
}

/// Where it starts, unless the element is one empty tag.
pub(super) fn end_tag(element: Node) -> Option<usize> {
    let source = &element.document().input_text()[element.range()];
    source.rfind("</").map(|offset| element.range().start + offset)
}

// Names are matched without their namespace, which differs between the versions of a format.

pub(super) fn all<'a, 'xml>(
    within: Node<'a, 'xml>,
    name: &'static str,
) -> impl Iterator<Item = Node<'a, 'xml>> {
    within.descendants().filter(move |node| is(*node, name))
}

pub(super) fn child<'a, 'xml>(parent: Node<'a, 'xml>, name: &str) -> Option<Node<'a, 'xml>> {
    parent.children().find(|node| is(*node, name))
}

pub(super) fn is(node: Node, name: &str) -> bool {
    node.tag_name().name() == name
}

pub(super) fn attribute<'a>(element: Node<'a, '_>, name: &str) -> Option<&'a str> {
    element.attributes().find(|attribute| attribute.name() == name).map(|found| found.value())
}

/// The text of its paragraphs, on one line.
pub(super) fn paragraphs_in(element: Node) -> String {
    let mut text = String::new();
    for node in element.descendants() {
        let around = || node.ancestors().take_while(|outer| *outer != element);
        let is_within = |name| around().any(|outer| is(outer, name));
        let is_code = is_within("instrText") || is_within("delText") || is_within("drawing");
        if node.is_text() && is_within("p") && !is_code {
            text += node.text().unwrap_or_default();
        } else if ["p", "tab", "br", "s", "line-break"].iter().any(|name| is(node, name)) {
            text.push(' ');
        }
    }
    Vec::from_iter(text.split_whitespace()).join(" ")
}

pub(super) fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

/// A header or a footer as a line of the text. A page's number alone says nothing.
pub(super) fn margin(label: &str, element: Node) -> Option<String> {
    let text = paragraphs_in(element);
    (!text.is_empty() && text.parse::<u16>().is_err()).then(|| format!("[{label}: {text}]"))
}
