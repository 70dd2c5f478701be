//! Bytes as UTF-8, whatever they were saved in.

use super::error::{InputError, Reason, line_breaks};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};

pub const BLOCK_BYTES: usize = 64 << 10;
/// A sample takes no more than this of one line.
const LONGEST_LINE: u64 = 1 << 20;

/// Text that is still to be read.
pub type Bytes<'a> = BufReader<Box<dyn Read + Send + 'a>>;

/// Reads UTF-8, or UTF-16 with a byte order mark.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>, InputError> {
    let (text, _, has_faults) = UTF_8.decode(bytes);
    match has_faults.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten() {
        Some(at) => Err(Reason::NotUtf8.on(1 + line_breaks(text[..at].as_bytes()))),
        None => Ok(text),
    }
}

/// Undoes the encoding that a byte order mark gives, or else this one. UTF-8 is passed on unchecked.
pub fn decoded<'a>(bytes: impl Read + Send + 'a, encoding: Option<&'static Encoding>) -> Bytes<'a> {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding.filter(|&it| it != UTF_8)).utf8_passthru(true).strip_bom(true).bom_override(true);
    buffered(builder.build(bytes))
}

pub fn detect(block: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(block, block.len() < LONGEST_LINE as usize);
    detector.guess(None, Utf8Detection::Allow)
}

/// Waits for so many lines, and takes with them whatever else has arrived, up to the end of a line.
pub fn whole_lines(bytes: &mut Bytes, least: usize) -> io::Result<Vec<u8>> {
    let mut taken = Vec::new();
    for _ in 0..least {
        bytes.take(LONGEST_LINE).read_until(b'\n', &mut taken)?;
    }
    loop {
        taken.extend_from_slice(bytes.buffer());
        bytes.consume(bytes.buffer().len());
        // The first read gives only the few bytes of a byte order mark, so ending its line may bring much more.
        let is_whole = taken.ends_with(b"\n") || bytes.take(LONGEST_LINE).read_until(b'\n', &mut taken)? == 0;
        if is_whole || taken.len() >= BLOCK_BYTES / 2 {
            return Ok(taken);
        }
    }
}

/// All of a text, of which the start has been taken.
pub fn rejoined<'a>(start: &[u8], rest: Bytes<'a>) -> Bytes<'a> {
    buffered(Cursor::new(start.to_vec()).chain(rest))
}

fn buffered<'a>(bytes: impl Read + Send + 'a) -> Bytes<'a> {
    BufReader::with_capacity(BLOCK_BYTES, Box::new(bytes))
}
