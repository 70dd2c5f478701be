//! The events of an XES log (IEEE 1849). Each has its own attributes, and those of its trace under `case:`.

use super::encoding::Bytes;
use super::error::{InputError, Reason, line_breaks};
use crate::observation::Name;
use encoding_rs::Encoding;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use std::collections::VecDeque;

/// Attributes, by key.
type Fields = Vec<(Name, Name)>;

pub struct Xes<'a> {
    reader: quick_xml::Reader<Bytes<'a>>,
    buffer: Vec<u8>,
    line: usize,
    /// The elements around the place that has been reached.
    path: Vec<Element>,
    trace: Fields,
    /// The events of the last trace, each with its line. They wait for its end, as its attributes may follow them.
    events: VecDeque<(usize, Fields)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Log,
    Trace,
    Event,
    Other,
}

/// That which a text's XML declaration names. UTF-16 has been undone by then.
pub fn declared_encoding(start: &[u8]) -> Option<&'static Encoding> {
    let mut buffer = Vec::new();
    let Event::Decl(declaration) = quick_xml::Reader::from_reader(start).read_event_into(&mut buffer).ok()? else {
        return None;
    };
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}

impl<'a> Xes<'a> {
    pub fn new(text: Bytes<'a>) -> Self {
        let mut reader = quick_xml::Reader::from_reader(text);
        reader.config_mut().expand_empty_elements = true;
        Self { reader, buffer: Vec::new(), line: 1, path: Vec::new(), trace: Vec::new(), events: VecDeque::new() }
    }

    pub fn next_event(&mut self) -> Result<Option<(usize, Fields)>, InputError> {
        let mut buffer = std::mem::take(&mut self.buffer);
        while self.events.is_empty() || self.path.len() > 1 {
            buffer.clear();
            let outcome = match self.reader.read_event_into(&mut buffer) {
                Ok(Event::Start(tag)) => self.enter(&tag),
                Ok(Event::End(_)) => self.path.pop().map(drop).ok_or_else(|| "nothing is open here".into()),
                Ok(Event::Eof) if self.path.is_empty() => return Ok(None),
                Ok(Event::Eof) => Err("the log is not closed; the text may have been cut short".into()),
                Ok(_) => Ok(()),
                Err(error) => Err(error.to_string()),
            };
            outcome.map_err(|cause| Reason::NotXes(cause).on(self.line))?;
            self.line += line_breaks(&buffer);
        }
        self.buffer = buffer;
        Ok(self.events.pop_front().map(|(line, fields)| (line, [fields, self.trace.clone()].concat())))
    }

    fn enter(&mut self, tag: &BytesStart) -> Result<(), String> {
        let attribute = |name| -> Result<Name, String> {
            let Some(found) = tag.try_get_attribute(name).map_err(|error| error.to_string())? else {
                return Ok(Name::default());
            };
            found.normalized_value(XmlVersion::Implicit1_0).map(Name::from).map_err(|error| error.to_string())
        };
        let parent = self.path.last().copied();
        let element = match (parent, tag.local_name().into_inner()) {
            (None, "log") => Element::Log,
            (None, _) => return Err("it must begin with <log>".into()),
            (Some(Element::Log), "trace") => Element::Trace,
            (Some(Element::Log | Element::Trace), "event") => Element::Event,
            _ => Element::Other,
        };
        match (parent, element, self.events.back_mut()) {
            (_, Element::Event, _) => self.events.push_back((self.line, Vec::new())),
            (Some(Element::Event), _, Some((_, event))) => event.push((attribute("key")?, attribute("value")?)),
            (Some(Element::Trace), ..) => {
                self.trace.push((Name::from("case:") + &attribute("key")?, attribute("value")?))
            }
            _ => {}
        }
        if parent == Some(Element::Log) {
            self.trace.clear();
        }
        self.path.push(element);
        Ok(())
    }
}
