//! Why input is refused, and where. All the words of a refusal are here.

use crate::observation::{MAX_NAME_BYTES, MAX_NUMBER, Name};

/// The most records in one request.
pub const MAX_RECORDS: usize = 1_000_000;

/// Why input was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    /// A record cannot be read.
    #[error("line {line}{}: {reason}", field.as_ref().map(|field| format!(", field `{field}`")).unwrap_or_default())]
    Invalid {
        /// Counted from 1.
        line: usize,
        /// The field at fault, if it is one field.
        field: Option<Name>,
        /// What is wrong.
        reason: Reason,
    },
    /// There are no records.
    #[error(r#"there are no records; send {{"predicate": "loc+", "args": ["Ed"]}}, {{"on": ["touch"]}} or (loc+ Ed)"#)]
    Empty,
    /// There are more than [`MAX_RECORDS`].
    #[error("there are more than {MAX_RECORDS} records; split them over several requests")]
    TooMany,
}

/// What is wrong with a record or a text. Each message also says how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum Reason {
    /// In the words of the parser, the file or the stream that found it.
    #[error("{0}")]
    Reported(String),
    #[error("this is not UTF-8; save it as UTF-8, or give a table's encoding as `charset` or with --encoding")]
    NotUtf8,
    #[error("this is not text; save a table as CSV, and send gzip with `Content-Encoding: gzip`")]
    NotText,
    #[error("expected JSON, or an atom such as (loc+ Ed road); send a table with `Content-Type: text/csv`")]
    UnknownForm,
    #[error("this is not valid JSON: {0}")]
    NotJson(String),
    #[error("this is not valid XES: {0}")]
    NotXes(String),
    #[error("XES needs a `mapping`, such as that of the shipped settings `process-log`")]
    UnmappedXes,
    #[error(
        "this is no table with a header, but plain text such as a log or line protocol; add a first row that names \
         the columns, set `mapping.delimiter`, or convert the lines to JSON"
    )]
    NoTable,
    #[error("the table has no header; add a first row that names the columns")]
    NoHeader,
    #[error("this may be the header, or a title above that of line {0}; take out a title, or set `mapping.values`")]
    TwoHeaders(usize),
    #[error("JSON or atoms begin here; take out the lines before them")]
    RecordsInTable,
    #[error("a quote opens here and is never closed; close it, or double it")]
    OpenQuote,
    #[error("the row has {0} cells, but the header has {1}; quote a value that has the delimiter, or name the column")]
    RowWidth(usize, usize),
    #[error("there is no such column among: {0}; set `mapping.{1}` to one of them, or set `mapping.delimiter`")]
    NoColumn(Name, &'static str),
    #[error("the column of {0:?} has no name; give it one")]
    UnnamedColumn(Name),
    #[error("two columns have this name; rename one")]
    RepeatedColumn,

    #[error("a record, or a line of atoms, may have at most {0} bytes; see `max_line_bytes`")]
    LineTooLong(usize),
    #[error("a percept may have at most {0} arguments; choose them in `mapping.args`, or see `max_arity`")]
    TooManyArguments(usize),
    #[error("a record may have at most {0} sensors; choose them in `mapping.values`, or see `max_sensors`")]
    TooManySensors(usize),
    #[error("a frame may have at most {0} features, controls and goals; set `mapping.values`, or see `max_features`")]
    TooManyFeatures(usize),
    #[error("the records come to over {0} MiB here; split them, as `portent send` does")]
    TooLarge(usize),
    #[error("a name of {0} bytes is too long; the limit is {MAX_NAME_BYTES}")]
    NameTooLong(usize),
    #[error("the path to a nested value may have at most {0} bytes; name it in `mapping.values`")]
    PathTooLong(usize),
    #[error("a name is empty")]
    EmptyName,

    #[error(
        "unknown field; a record has `time`, `track` and `end`, with `predicate` and `args` for a percept; `on`, \
         `values` or `bits` for a vector; or `values`, `controls` and `reward` for a frame; for another layout, \
         give the stream a `mapping`, such as {{\"kind\": \"frames\"}} for nested numbers"
    )]
    UnknownField,
    #[error("missing; a percept needs `predicate`, a vector `on`, `values` or `bits`, and a frame `values`")]
    NoContent,
    #[error("a record may have only one of `predicate` with `args`, `on`, `bits`, and `values` with its `controls`")]
    TwoKinds,
    #[error("a tick must have a `time`, and nothing else")]
    BadTick,
    #[error("this may be history or be meant for the mapping; say which with `mapping=false` or `mapping=true`")]
    MayBeHistory,
    #[error("there is no such field; name it in `mapping.{0}`, or send sensors as vectors and numbers as frames")]
    NoField(&'static str),
    #[error("the {0} is missing; fill it in, change `mapping.{0}`, or leave out such records with `mapping.where`")]
    Missing(&'static str),
    #[error("this holds several values; have the mapping point at one, as in /a/b or /a/0")]
    SeveralValues,
    #[error("the record has no values; choose them in `mapping.values`")]
    NoValues,
    #[error("expected true, false or \"cut\"; if it ends an interval, set `mapping.until`")]
    NotAnEnd,
    #[error("{0} is not on or off; list it in `mapping.states`, or send numbers and categories as frames")]
    NotAState(Name),
    #[error("these look like states; `on` takes names, and `bits` takes states")]
    StatesAsNames,
    #[error("{0} is not a number")]
    NotANumber(Name),
    #[error("it is out of range, at over {MAX_NUMBER:e}; send null for missing, or see `mapping.states.unknown`")]
    OutOfRange,
    #[error(r#"the mark in {0:?} may be decimal or separate thousands; set `mapping.decimal` to "." or ",""#)]
    UnclearDecimal(Name),
    #[error("it has been in {0}, but this is in {1}; use one unit, or make it a category in `frames.features`")]
    OtherUnit(Name, Name),
    #[error("only a percept or a sensor can be an interval; leave out `mapping.until`")]
    NotAnInterval,
    #[error("the interval has no start before this end; see `mapping.time` and `mapping.until`")]
    EndBeforeStart,

    #[error("{0:?} is not a time; write it like 2026-03-04 05:06:07+01:00, or set `mapping.time_format`")]
    NotATime(Name),
    #[error("{0:?} does not fit `mapping.time_format`: {1}")]
    NotInFormat(Name, String),
    #[error(r#"{0:?} is too large to be seconds; set `mapping.time_unit` to "ms", "us", "ns" or "s""#)]
    TimeTooLarge(Name),
    #[error(
        "{0:?} may be a date or be seconds; set `mapping.time_format`, as to %Y%m%d, or set `mapping.time_unit` to \
         \"spreadsheet\" or \"s\""
    )]
    DateOrSeconds(Name),
    #[error(r#"{0:?} may begin with day or month; set `mapping.date_order` to "day-first" or "month-first""#)]
    UnclearDateOrder(Name),
    #[error("{0:?} has its day and month the other way round from earlier dates, or from `mapping.date_order`")]
    OtherDateOrder(Name),
    #[error("{0:?} can mean several zones; set `time.zone` to one that uses it on that date, or write an offset")]
    UnknownZone(Name),
    #[error("there is no such time on that date in its zone; check the date, and `time.zone`")]
    NoSuchTime,
    #[error(
        "the rows have times of day alone, and their order does not show which day this one is of; add a `date` \
         column or, if all are of one day, set `mapping.time` to [{{\"const\": \"2026-03-04\"}}, \"time\"] or the like"
    )]
    UnclearDay,
}

/// What is wrong with a record whose line is not at hand.
#[derive(Debug)]
pub struct Fault {
    pub field: Option<Name>,
    pub reason: Reason,
}

impl Reason {
    pub(super) fn in_field(self, field: &str) -> Fault {
        Fault { field: Some(brief(field)), reason: self }
    }

    pub(super) fn on(self, line: usize) -> InputError {
        Fault::from(self).on(line)
    }
}

impl Fault {
    pub fn on(self, line: usize) -> InputError {
        InputError::Invalid { line, field: self.field, reason: self.reason }
    }
}

impl From<Reason> for Fault {
    fn from(reason: Reason) -> Self {
        Self { field: None, reason }
    }
}

pub fn reported(error: impl ToString) -> Reason {
    Reason::Reported(error.to_string())
}

/// Messages quote the input, which may be huge.
pub fn brief(text: &str) -> Name {
    text.chars().take(300).collect()
}

pub fn line_breaks(bytes: &[u8]) -> usize {
    // Most records have none, and a search is far quicker than a count.
    if bytes.contains(&b'\n') { bytes.iter().filter(|&&byte| byte == b'\n').count() } else { 0 }
}
