//! Finding elements in the XML files that hold ACE's and ERE's labels.

use std::path::Path;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::input::Input;
use crate::limits::MAX_DEPTH;
use crate::wording::excerpt;
use crate::{Error, Result};

/// An element's name and attributes.
pub(super) struct Element<'a>(BytesStart<'a>);

impl Element<'_> {
    pub fn is(&self, name: &str) -> bool {
        self.0.name().as_ref().eq_ignore_ascii_case(name)
    }

    pub fn attribute(&self, name: &str) -> Result<String, String> {
        for attribute in self.0.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| error.to_string())?;
            if attribute.key.as_ref().eq_ignore_ascii_case(name) {
                return unescape(&attribute.value).map(|value| value.trim().into()).map_err(|error| error.to_string());
            }
        }
        Err(format!("<{}> has no attribute {name}", self.name()))
    }

    pub fn number(&self, name: &str) -> Result<usize, String> {
        let value = self.attribute(name)?;
        value.parse().map_err(|_| format!("{name} should be an offset, not {}", excerpt(&value)))
    }

    fn name(&self) -> String {
        self.0.name().as_ref().into()
    }
}

/// Calls `visit` for each element called `name`, with the path from the root to it and its text.
///
/// No DTD is read and no entity of one is expanded.
pub(super) fn for_each(
    path: &Path,
    name: &str,
    visit: impl FnMut(&[Element], &str) -> Result<(), String>,
) -> Result<()> {
    let xml = Input::open(path)?.into_text()?;
    let mut reader = Reader::from_str(&xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    walk(&mut reader, name, visit).map_err(|cause| {
        let read = xml.bytes().take(reader.buffer_position() as usize);
        Error::on_line(path, 1 + read.filter(|&byte| byte == b'\n').count(), cause)
    })
}

fn walk(
    reader: &mut Reader<&[u8]>,
    name: &str,
    mut visit: impl FnMut(&[Element], &str) -> Result<(), String>,
) -> Result<(), String> {
    let (mut open, mut text, mut has_root) = (Vec::<Element>::new(), String::new(), false);
    loop {
        let is_wanted = open.last().is_some_and(|element| element.is(name));
        match reader.read_event().map_err(|error| error.to_string())? {
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(format!("elements nest deeper than the limit of {MAX_DEPTH}"));
            }
            Event::Start(start) => {
                has_root = true;
                open.push(Element(start));
            }
            Event::End(_) => {
                if is_wanted {
                    visit(&open, &std::mem::take(&mut text))?;
                }
                open.pop();
            }
            Event::Text(part) if is_wanted => text += &part,
            Event::CData(part) if is_wanted => text += &part,
            Event::GeneralRef(entity) if is_wanted => {
                text += &unescape(&format!("&{};", &*entity)).map_err(|error| error.to_string())?;
            }
            Event::Eof => {
                return match open.last() {
                    Some(element) => Err(format!("the file ends inside <{}>", element.name())),
                    None if has_root => Ok(()),
                    None => Err("the file holds no XML element".into()),
                };
            }
            _ => {}
        }
    }
}
