//! Bytes to observations. A [`Reader`] takes JSON, atom text, tables and XES, in Portent's own form or through a
//! [`Mapping`](crate::mapping::Mapping). [`records`], [`frames`] and [`read_all`] read a whole text with one.

mod atoms;
mod dates;
mod days;
mod encoding;
mod entry;
mod error;
mod header;
mod json;
mod limits;
mod mapper;
mod notation;
mod order;
mod parser;
mod plan;
mod reader;
mod row;
mod source;
mod split;
mod table;
mod timeline;
mod units;
mod values;
mod xes;

pub use encoding::text;
pub use entry::{Edge, Entry, Omissions, footprint};
pub use error::{InputError, MAX_RECORDS, Reason};
pub use json::document;
pub use limits::Limits;
pub use order::{Overlaps, SortKeys, gathered, ordered};
pub use parser::FrameRecord;
pub use plan::Plan;
pub use reader::{Reader, frames, kind_of, read_all, records};
pub use source::opening;
pub use table::is_formula;
pub use timeline::seconds;
pub use values::{Text, Value, Values};

#[cfg(test)]
mod tests;
