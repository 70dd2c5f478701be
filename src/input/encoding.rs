//! A table's bytes as UTF-8, whatever they were saved in.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, BufRead, BufReader, Cursor, Read};

const BLOCK_BYTES: usize = 64 << 10;
/// A sample takes no more than this of one line.
const LONGEST_LINE: u64 = 1 << 20;
/// A few accents fit many code pages. The detector is told to expect those of western Europe.
const REGION: &[u8] = b"fr";

/// Text that is still to be read.
pub type Bytes<'a> = BufReader<Box<dyn Read + Send + 'a>>;

/// The first lines of a text, which are enough to tell its form, and all of it. UTF-16 becomes UTF-8, as does any
/// `encoding` that is given.
pub fn opening<'a>(
    bytes: impl Read + Send + 'a,
    encoding: Option<&'static Encoding>,
) -> io::Result<(Vec<u8>, Bytes<'a>)> {
    let mut text = decoded(bytes, encoding);
    let mut start = Vec::new();
    // A table's header alone says too little, as does the bracket that opens an array.
    let is_too_little = |start: &[u8]| start == b"[" || super::is_table(start) && !start.contains(&b'\n');
    while is_too_little(start.trim_ascii()) && start.len() < BLOCK_BYTES && !text.fill_buf()?.is_empty() {
        start.extend(whole_lines(&mut text, 1)?);
    }
    Ok((start.clone(), buffered(Cursor::new(start).chain(text))))
}

/// Undoes the encoding that a byte order mark gives, or else this one. UTF-8 is passed on unchecked.
fn decoded<'a>(bytes: impl Read + Send + 'a, encoding: Option<&'static Encoding>) -> Bytes<'a> {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding.filter(|&it| it != UTF_8)).utf8_passthru(true).strip_bom(true).bom_override(true);
    buffered(builder.build(bytes))
}

/// Text whose encoding is detected where it first goes beyond ASCII, which may be far into a file.
pub struct Detected<'a> {
    bytes: Bytes<'a>,
    is_known: bool,
}

impl<'a> Detected<'a> {
    pub fn new(bytes: Bytes<'a>) -> Self {
        Self { bytes, is_known: false }
    }
}

impl Read for Detected<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if !self.is_known {
            let ahead = self.bytes.fill_buf()?;
            let ascii = Encoding::ascii_valid_up_to(&ahead[..ahead.len().min(out.len())]);
            if ascii == ahead.len().min(out.len()) {
                return self.bytes.read(&mut out[..ascii]);
            }
            let sample = whole_lines(&mut self.bytes, 1)?;
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&sample, sample.len() < LONGEST_LINE as usize);
            let encoding = detector.guess(Some(REGION), Utf8Detection::Allow);
            let rest = std::mem::replace(&mut self.bytes, buffered(io::empty()));
            (self.bytes, self.is_known) = (decoded(Cursor::new(sample).chain(rest), Some(encoding)), true);
        }
        self.bytes.read(out)
    }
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

/// Reads in blocks.
pub fn buffered<'a>(bytes: impl Read + Send + 'a) -> Bytes<'a> {
    BufReader::with_capacity(BLOCK_BYTES, Box::new(bytes))
}
