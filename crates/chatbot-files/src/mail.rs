//! An email or a mailbox: headers, text, and the text of what is attached.

use crate::{
    content::{Content, counted},
    html,
    kind::Kind,
    parse::parse,
    text::{check_length, decode_text},
};
use mail_parser::{
    Address, Message, MessageParser, MessagePart, MimeHeaders, PartType,
    mailbox::mbox::MessageIterator,
};
use session_core::text;
use std::borrow::Cow;

const MOST_DEPTH: usize = 8;
const NOT_AN_EMAIL: &str = "it is not an email in the usual format; save it anew as .eml";

pub(crate) fn read(bytes: &[u8], depth: usize) -> Result<Content, String> {
    // An editor may have saved it as UTF-16, or with the line ends of old Macs.
    let resaved = text::decode(bytes)
        .map(|text| if text.contains('\n') { text } else { text.replace('\r', "\n").into() });
    let bytes = resaved.as_deref().map_or(bytes, str::as_bytes);
    let mut reading = Reading::default();
    if bytes.starts_with(b"From ") {
        for entry in MessageIterator::new(bytes) {
            reading.source(entry.map_err(|_| NOT_AN_EMAIL)?.contents(), depth)?;
        }
    } else {
        reading.source(bytes, depth)?;
    }

    reading.missing.extend(counted(reading.pictures, "picture"));
    let mut content = Content::from_text(reading.text, &reading.missing)?;
    content.warnings.append(&mut reading.warnings);
    Ok(content)
}

#[derive(Default)]
struct Reading {
    text: String,
    missing: Vec<String>,
    warnings: Vec<String>,
    pictures: usize,
}

impl Reading {
    fn source(&mut self, bytes: &[u8], depth: usize) -> Result<(), String> {
        self.message(&MessageParser::default().parse(bytes).ok_or(NOT_AN_EMAIL)?, depth)
    }

    fn message(&mut self, message: &Message, depth: usize) -> Result<(), String> {
        if depth > MOST_DEPTH {
            self.missing.push(format!("an email within more than {MOST_DEPTH} others"));
            return Ok(());
        }
        let headers = [
            ("From", message.from().map(addresses)),
            ("To", message.to().map(addresses)),
            ("Cc", message.cc().map(addresses)),
            ("Date", message.date().map(|date| date.to_rfc3339())),
            ("Subject", message.subject().map(str::to_owned)),
        ];
        for (name, value) in headers {
            self.text.extend(value.map(|value| format!("{name}: {value}\n")));
        }

        // Where there are both, the plain text is often a stub, or has lost its tables.
        for part in message.html_bodies() {
            let text = match &part.body {
                PartType::Html(_) => {
                    let page = self.text_of(part, message);
                    html::to_markdown(&page, &mut self.missing)?
                }
                PartType::Text(_) => self.text_of(part, message).replace("\r\n", "\n"),
                _ => continue,
            };
            self.text += &format!("\n{}\n", text.trim_end());
        }
        for part in message.attachments() {
            self.attachment(part, message, depth)?;
        }
        self.text.push('\n');
        check_length(self.text.len())
    }

    /// The library takes text that names no character set for UTF-8.
    fn text_of<'a>(&mut self, part: &'a MessagePart, message: &Message) -> Cow<'a, str> {
        let text = part.text_contents().unwrap_or_default();
        if !text.contains(char::REPLACEMENT_CHARACTER) {
            return text.into();
        }
        let body = part.raw_body_offset() as usize..part.raw_end_offset() as usize;
        let raw = message.raw_message.get(body).unwrap_or_default();
        let bytes = match part.encoding {
            mail_parser::Encoding::None => Some(raw.to_vec()),
            mail_parser::Encoding::Base64 => mail_parser::decoders::base64::base64_decode(raw),
            mail_parser::Encoding::QuotedPrintable => {
                mail_parser::decoders::quoted_printable::quoted_printable_decode(raw)
            }
        };
        let Some(decoded) = bytes.as_deref().map(decode_text) else { return text.into() };
        self.warnings.extend(decoded.warning);
        decoded.text.into()
    }

    fn attachment(
        &mut self,
        part: &MessagePart,
        within: &Message,
        depth: usize,
    ) -> Result<(), String> {
        if let Some(message) = part.message() {
            self.text += "\n[Attached email]\n";
            return self.message(message, depth + 1);
        }
        let name = part.attachment_name().unwrap_or("a file with no name");
        let text = part.is_text().then(|| self.text_of(part, within));
        let bytes = text.as_deref().map_or(part.contents(), str::as_bytes);
        let kind = Kind::of(name, bytes);
        if kind == Kind::Image {
            self.pictures += 1;
            return Ok(());
        }

        let content = parse(kind, bytes, depth + 1).ok();
        match content.and_then(|content| Some((content.attachment.text?, content.warnings))) {
            Some((text, warnings)) => {
                self.text += &format!("\n[Attached: {name}]\n{}\n", text.trim_end());
                self.warnings.extend(warnings.iter().map(|warning| format!("{name}: {warning}")));
            }
            None => self.missing.push(format!("the attachment {name}")),
        }
        check_length(self.text.len())
    }
}

fn addresses(list: &Address) -> String {
    let written = list.iter().map(|one| match (one.name(), one.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    });
    Vec::from_iter(written).join(", ")
}
