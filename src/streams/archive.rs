//! What a backup file holds: items in zstd frames with checksums, each after its length. Users' data is kept in this
//! form, so it may only be added to.

use crate::store::FORMAT;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::io::{self, BufReader, Read};

#[derive(Serialize, Deserialize)]
pub enum Item {
    /// The first: the data format of the records.
    Format(u32),
    /// With a cut come its last record dropped, its preface and its snapshot.
    Stream { name: String, cut: Option<(u64, ByteBuf, ByteBuf)> },
    /// The next of the last stream's.
    Records(Vec<ByteBuf>),
    /// The last stream was deleted while it was copied.
    Withdrawn,
    /// Why the rest of the last stream could not be read.
    Damage(String),
    /// A stream of which nothing could be read.
    Lost { name: String, damage: String },
    /// The last.
    End,
}

/// Why a file is not a backup that can be restored.
#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    /// A newer version wrote it.
    #[error("a newer version of Portent wrote it in format {0}, and this one reads up to format {FORMAT}; upgrade")]
    Newer(u32),
    /// It is not whole.
    #[error("it is cut short, damaged, or not a backup of Portent ({0})")]
    Unreadable(#[from] io::Error),
}

/// What a whole backup holds.
#[derive(Debug, Default, PartialEq)]
pub struct Contents {
    /// The names of its streams.
    pub streams: Vec<String>,
    /// The streams whose logs were damaged when it was taken, and how. It has what came before the damage.
    pub damaged: Vec<(String, String)>,
}

pub struct Items<R: Read>(zstd::Decoder<'static, BufReader<R>>);

pub fn pack(item: &Item) -> Vec<u8> {
    let mut plain = postcard::to_extend(item, vec![0; 8]).expect("plain data goes into a vector");
    let length = plain.len() as u64 - 8;
    plain[..8].copy_from_slice(&length.to_le_bytes());
    let compress = || {
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        compressor.include_checksum(true)?;
        compressor.compress(&plain)
    };
    compress().expect("plain data compresses")
}

impl<R: Read> Items<R> {
    pub fn open(file: R) -> Result<Self, ArchiveError> {
        let mut items = Self(zstd::Decoder::new(file)?);
        match items.read()? {
            Item::Format(format) if format > FORMAT => Err(ArchiveError::Newer(format)),
            Item::Format(_) => Ok(items),
            _ => Err(io::Error::other("it has no header").into()),
        }
    }

    /// None after the last, and only if the file is whole.
    pub fn next(&mut self) -> Result<Option<Item>, ArchiveError> {
        match self.read()? {
            Item::End if self.0.read(&mut [0])? == 0 => Ok(None),
            Item::End => Err(io::Error::other("more follows its end").into()),
            item => Ok(Some(item)),
        }
    }

    fn read(&mut self) -> io::Result<Item> {
        let (mut length, mut plain) = ([0; 8], Vec::new());
        self.0.read_exact(&mut length)?;
        self.0.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut plain)?;
        postcard::from_bytes(&plain).map_err(io::Error::other)
    }
}

impl Contents {
    /// Reads a whole backup, and checks it.
    pub fn of(file: impl Read) -> Result<Self, ArchiveError> {
        let (mut items, mut contents) = (Items::open(file)?, Self::default());
        while let Some(item) = items.next()? {
            match item {
                Item::Stream { name, .. } => contents.streams.push(name),
                Item::Withdrawn => drop(contents.streams.pop()),
                Item::Damage(damage) => contents.damaged.extend(contents.streams.last().map(|it| (it.clone(), damage))),
                Item::Lost { name, damage } => contents.damaged.push((name, damage)),
                Item::Format(_) | Item::Records(_) | Item::End => {}
            }
        }
        Ok(contents)
    }
}
