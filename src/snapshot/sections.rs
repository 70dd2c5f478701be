//! Writing and reading the sections of a snapshot. Each has its name, its revision, its length and its postcard bytes.

use super::revisions::{Section, WHOLE};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// The version of this framing. Up to version 4, a snapshot was in one piece.
pub const VERSION: u32 = 5;

/// Why a snapshot cannot be read.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SnapshotError {
    /// It is from before revision 4, the first that is migrated.
    #[error("it is too old to be migrated")]
    Obsolete,
    /// It is from a later release.
    #[error("a newer version of Portent wrote it; upgrade")]
    Newer,
    /// Its bytes are not what their revision says.
    #[error("it is not what its revision says")]
    Malformed,
}

/// Adds sections to the bytes that it is given.
pub struct Writer(pub Vec<u8>);

/// The sections of a snapshot.
pub struct Reader<'a>(Vec<(Header<'a>, &'a [u8])>);

#[derive(Serialize, Deserialize)]
struct Header<'a> {
    name: &'a str,
    revision: u32,
    /// Of fixed width, so that it can be filled in afterwards.
    #[serde(with = "postcard::fixint::le")]
    len: u64,
}

impl Writer {
    pub fn add(&mut self, section: Section, content: &impl Serialize) {
        self.append(&Header { name: section.into(), revision: section.revision().number, len: 0 });
        let start = self.0.len();
        self.append(content);
        let len = ((self.0.len() - start) as u64).to_le_bytes();
        self.0[start - len.len()..start].copy_from_slice(&len);
    }

    fn append(&mut self, value: &impl Serialize) {
        self.0 = postcard::to_extend(value, std::mem::take(&mut self.0)).expect("plain data goes into a vector");
    }
}

impl<'a> Reader<'a> {
    pub fn new(version: u32, mut bytes: &'a [u8]) -> Result<Self, SnapshotError> {
        let mut sections = Vec::new();
        match version {
            VERSION => {
                while !bytes.is_empty() {
                    let (header, mut rest): (Header, _) =
                        postcard::take_from_bytes(bytes).map_err(|_| SnapshotError::Malformed)?;
                    let content = rest.split_off(..header.len as usize).ok_or(SnapshotError::Malformed)?;
                    sections.push((header, content));
                    bytes = rest;
                }
            }
            // Each section's first migration takes what it needs from the whole.
            _ if version == WHOLE.number => {
                let header = |section: Section| Header { name: section.into(), revision: version, len: 0 };
                sections.extend(<Section as strum::VariantArray>::VARIANTS.iter().map(|&it| (header(it), bytes)));
            }
            _ => return Err(if version > VERSION { SnapshotError::Newer } else { SnapshotError::Obsolete }),
        }
        Ok(Self(sections))
    }

    pub fn read<T: DeserializeOwned>(&self, section: Section) -> Result<T, SnapshotError> {
        postcard::from_bytes(&self.bytes(section)?).map_err(|_| SnapshotError::Malformed)
    }

    /// Whether the section is of an older revision, so that today's learner would have learned something else.
    pub fn is_migrated(&self, section: Section) -> bool {
        self.find(section).is_ok_and(|(revision, _)| revision < section.revision().number)
    }

    /// In today's layout.
    pub(super) fn bytes(&self, section: Section) -> Result<Cow<'a, [u8]>, SnapshotError> {
        let (revision, bytes) = self.find(section)?;
        if revision > section.revision().number {
            return Err(SnapshotError::Newer);
        }
        section.migrate(revision, bytes).ok_or(SnapshotError::Malformed)
    }

    fn find(&self, section: Section) -> Result<(u32, &'a [u8]), SnapshotError> {
        let found = self.0.iter().find(|(header, _)| header.name == <&str>::from(section));
        found.map(|(header, bytes)| (header.revision, *bytes)).ok_or(SnapshotError::Malformed)
    }
}
