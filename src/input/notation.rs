//! Times, numbers and amounts, as a pure function of their text and of the dialect. Where the dialect does not settle
//! a value, reading it raises a doubt, which a sample of the records after it may settle.

use super::dates::{self, Format, Written};
use super::error::{Fault, Reason, brief};
use super::units;
use crate::mapping::{DateOrder, Dialect, Mapping};
use crate::observation::{MAX_FEATURES, Name, Reading};
use jiff::fmt::strtime;
use std::ops::Range;
use std::sync::Arc;

/// As seconds, these are thousands of years. They are what milliseconds and finer units have come to since 1970.
const FINER_UNITS: Range<f64> = 1e11..1e20;
/// The seconds of the years around ours, which are no sign of how smaller or larger numbers are meant.
const EPOCH_SECONDS: Range<f64> = 1e9..1.9e9;
/// As a spreadsheet's days, these are the years from 1982 to 2064.
const SPREADSHEET_DAYS: Range<f64> = 30_000.0..60_000.0;
/// A number with one of these in it may be a date.
const YEARS: Range<i16> = 1900..2050;
/// It takes so many times to show before the end of a text that it counts seconds.
const TELLING_TIMES: usize = 20;
const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub struct Notation<'a> {
    mapping: &'a Mapping,
    format: Option<Format>,
    /// None unless this is a table, as other numbers have only one spelling.
    delimiter: Option<char>,
    pub dialect: Dialect,
    /// Whether this text has had decimal points, and decimal commas.
    marks: (bool, bool),
    /// Whether a sample has failed to show which.
    lacks_marks: bool,
}

/// What some records have shown that the dialect did not say.
#[derive(Default)]
pub struct Clues {
    /// The first value that was read by a guess.
    pub doubt: Option<(Question, Fault)>,
    date_order: Option<DateOrder>,
    marks: (bool, bool),
    /// How many times were numbers that can only be seconds, and how many may be something else.
    counts: (usize, usize),
    pub units: Vec<(Name, Name)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    DateOrder,
    Decimal,
    Seconds,
}

impl Clues {
    /// Whether more records need not be looked at.
    pub fn answer(&self, question: Question) -> bool {
        match question {
            Question::DateOrder => self.date_order.is_some(),
            Question::Decimal => self.marks != (false, false),
            Question::Seconds => self.counts.0 + self.counts.1 >= TELLING_TIMES && self.show_seconds(),
        }
    }

    /// A few slips among dates do not make them seconds.
    fn show_seconds(&self) -> bool {
        4 * self.counts.0 > self.counts.1
    }

    fn raise_doubt(&mut self, question: Question, reason: fn(Name) -> Reason, field: &str, text: &str) {
        self.doubt.get_or_insert_with(|| (question, reason(brief(text)).in_field(field)));
    }
}

impl<'a> Notation<'a> {
    pub fn new(mapping: &'a Mapping, delimiter: Option<char>, dialect: Dialect) -> Self {
        let format = mapping.time_format.as_deref().map(Format::new);
        Self { mapping, format, delimiter, dialect, marks: (false, false), lacks_marks: false }
    }

    /// Adds to the dialect what a record has shown, or a sample that was taken for a `question`.
    #[inline]
    pub fn adopt(&mut self, clues: &mut Clues, question: Option<Question>) {
        self.dialect.date_order = self.dialect.date_order.or(clues.date_order);
        self.dialect.counts_seconds |= clues.show_seconds();
        self.marks = (self.marks.0 || clues.marks.0, self.marks.1 || clues.marks.1);
        self.lacks_marks |= question == Some(Question::Decimal);
        if let (Some(delimiter), true) = (self.delimiter, self.marks.0 != self.marks.1) {
            self.dialect.decimal = Some((delimiter, if self.marks.0 { '.' } else { ',' }));
        }
        while let Some((feature, unit)) = clues.units.pop() {
            if self.dialect.units.len() < MAX_FEATURES || self.dialect.units.contains_key(&feature) {
                Arc::make_mut(&mut self.dialect.units).insert(feature, unit);
            }
        }
    }

    /// A time under the mapping's format or unit, if it has one.
    pub fn time(&self, field: &str, text: &str, clues: &mut Clues) -> Result<Written, Fault> {
        if let Some(format) = &self.format {
            return format.read(text).map_err(|it| Reason::NotInFormat(brief(text), it.to_string()).in_field(field));
        }
        let count =
            self.mapping.time_unit.and_then(|unit| Some(unit.seconds(self.number(field, text, clues)?.number()?)));
        match count {
            Some(seconds) if seconds.is_finite() => Ok(Written::Seconds(seconds)),
            Some(_) => Err(Reason::TimeTooLarge(brief(text)).in_field(field)),
            None => self.usual_time(field, text, clues),
        }
    }

    /// Seconds, or a date in any usual spelling.
    pub fn usual_time(&self, field: &str, text: &str, clues: &mut Clues) -> Result<Written, Fault> {
        if !text.contains(':')
            && !is_padded(text)
            && let Some(count) = self.number(field, text, clues).and_then(|number| number.number())
        {
            return self.seconds(field, text, count, clues);
        }
        if let Some(time) = dates::iso(text) {
            return Ok(time);
        }
        let refuse = |reason: fn(Name) -> Reason| reason(brief(text)).in_field(field);
        let [day_first, month_first] = dates::spelled(text).ok_or_else(|| refuse(Reason::NotATime))?;
        let order = match self.mapping.date_order_of(field).or(self.dialect.date_order) {
            Some(order) => order,
            None if day_first == month_first => DateOrder::DayFirst,
            None if day_first.is_some() && month_first.is_some() => {
                clues.raise_doubt(Question::DateOrder, Reason::UnclearDateOrder, field, text);
                DateOrder::DayFirst
            }
            None if day_first.is_some() => *clues.date_order.get_or_insert(DateOrder::DayFirst),
            None => *clues.date_order.get_or_insert(DateOrder::MonthFirst),
        };
        (if order == DateOrder::DayFirst { day_first } else { month_first })
            .ok_or_else(|| refuse(Reason::OtherDateOrder))
    }

    /// Whether a time that is a number, and has no unit, is seconds however it is written.
    #[inline]
    pub fn is_seconds(&self, count: f64) -> bool {
        EPOCH_SECONDS.contains(&count) || self.dialect.counts_seconds && count.abs() < FINER_UNITS.start
    }

    fn seconds(&self, field: &str, text: &str, count: f64, clues: &mut Clues) -> Result<Written, Fault> {
        let is_too_large = FINER_UNITS.contains(&count.abs());
        if is_too_large && !text.contains(['.', ',', 'e', 'E']) {
            return Err(Reason::TimeTooLarge(brief(text)).in_field(field));
        }
        if self.dialect.counts_seconds || EPOCH_SECONDS.contains(&count) || count.abs() >= FINER_UNITS.end {
            // The stream's own clock may come to any number, and a wild time spoils nothing.
        } else if is_too_large || may_be_date(field, text, count, self.delimiter.is_some()) {
            clues.counts.1 += 1;
            let reason = if is_too_large { Reason::TimeTooLarge } else { Reason::DateOrSeconds };
            clues.raise_doubt(Question::Seconds, reason, field, text);
        } else if self.delimiter.is_none() || !SPREADSHEET_DAYS.contains(&count) {
            clues.counts.0 += 1;
        }
        Ok(Written::Seconds(count))
    }

    /// The number that a value spells, if it does.
    pub fn number(&self, field: &str, text: &str, clues: &mut Clues) -> Option<Reading> {
        let is_numeric = |it: char| it.is_ascii_digit() || "+-−.,eE".contains(it) || GROUP_MARKS.contains(&it);
        if self.delimiter.is_none() || text.bytes().all(|byte| byte.is_ascii_digit()) {
            return plain(text);
        }
        text.chars().all(is_numeric).then_some(())?;
        let [point, comma] = ['.', ','].map(|mark| with_decimal_mark(text, mark));
        match (self.mapping.decimal, &point, &comma) {
            (Some('.'), ..) => return point,
            (Some(_), ..) => return comma,
            _ if point == comma => {}
            (None, Some(_), None) => clues.marks.0 = true,
            (None, None, Some(_)) => clues.marks.1 = true,
            _ => match self.decimal_mark(text) {
                Some(mark) => return if mark == ',' { comma } else { point },
                None => clues.raise_doubt(Question::Decimal, Reason::UnclearDecimal, field, text),
            },
        }
        point.or(comma)
    }

    /// For a number such as 1.234 or 1,234. What the text shows comes before what the stream's earlier tables did.
    fn decimal_mark(&self, text: &str) -> Option<char> {
        let earlier = self.dialect.decimal.filter(|(delimiter, _)| Some(*delimiter) == self.delimiter).map(|it| it.1);
        // Those who write decimal commas separate their cells with semicolons, and now and then with tabs.
        match self.marks {
            _ if text.contains('.') && self.delimiter == Some(',') => Some('.'),
            (true, false) => Some('.'),
            (false, true) => Some(','),
            (false, false) if self.lacks_marks => {
                earlier.or((text.contains('.') && self.delimiter != Some(';')).then_some('.'))
            }
            _ => None,
        }
    }

    /// The number of a feature's value, which may be written with its unit. A code such as `007` is none.
    pub fn amount(&self, feature: &Name, text: &str, clues: &mut Clues) -> Result<Option<Reading>, Fault> {
        let bare = self.number(feature, text, clues).filter(|_| !is_padded(text)).map(|it| (it, Name::default()));
        let with_unit =
            || units::split(text).and_then(|(number, unit)| Some((self.number(feature, &number, clues)?, unit)));
        let Some((number, unit)) = bare.or_else(with_unit) else { return Ok(None) };
        let name = if feature.len() > 300 { &brief(feature) } else { feature };
        let shown = |unit: &Name| if unit.is_empty() { "no unit".into() } else { unit.clone() };
        match self.dialect.units.get(name) {
            // Zero is the same in any unit.
            _ if unit.is_empty() && number.number() == Some(0.0) => {}
            Some(known) if !units::agree(known, &unit) => {
                return Err(Reason::OtherUnit(shown(known), shown(&unit)).in_field(feature));
            }
            Some(known) if unit.is_empty() || !known.is_empty() => {}
            _ => clues.units.push((name.clone(), unit)),
        }
        Ok(Some(number))
    }
}

/// Whether a number may be a date: one with no marks, such as 202603, or a spreadsheet's count of days.
fn may_be_date(field: &str, text: &str, count: f64, is_in_table: bool) -> bool {
    let is_named = |words: &[&str]| words.iter().any(|word| field.to_lowercase().contains(word));
    let digits = text.strip_suffix(".0").filter(|_| is_in_table).unwrap_or(text);
    let formats: &[&str] = match digits.len() {
        6 if is_in_table => &["%Y%V", "%y%m%d"],
        6 => &["%Y%m"],
        7 if is_in_table => &["%Y%j"],
        8 => &["%Y%m%d", "%d%m%Y", "%m%d%Y"],
        10 => &["%Y%m%d%H"],
        _ => &[],
    };
    let fits = |format| strtime::parse(format, digits).is_ok_and(|it| it.year().is_some_and(|it| YEARS.contains(&it)));
    let is_for_dates = || (1900.0..1e8).contains(&count) && is_named(&["date", "week", "month", "year"]);
    let has_long_fraction = || text.rsplit_once(['.', ',']).is_some_and(|(_, fraction)| fraction.len() > 4);
    let is_month = || digits.len() == 7 && ["%m.%Y", "%Y.%m"].iter().any(fits) && is_named(&["date", "month"]);
    digits.bytes().all(|byte| byte.is_ascii_digit()) && (formats.iter().any(fits) || is_for_dates())
        || is_month()
        || is_in_table && SPREADSHEET_DAYS.contains(&count) && (has_long_fraction() || is_named(&["date", "stamp"]))
}

fn is_padded(text: &str) -> bool {
    text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn plain(text: &str) -> Option<Reading> {
    let real = || text.parse().ok().filter(|number: &f64| number.is_finite()).map(Reading::Real);
    text.parse().ok().map(Reading::Whole).or_else(real)
}

/// Reads a number in which any other mark must separate thousands.
fn with_decimal_mark(text: &str, mark: char) -> Option<Reading> {
    let (whole, fraction) = text.split_once(mark).map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
    let (sign, digits) = whole.strip_prefix(['-', '−']).map_or(("", whole), |digits| ("-", digits));
    let mut groups = digits.split(|it| it == '.' || it == ',' || GROUP_MARKS.contains(&it));
    let mut spelled = compact_str::CompactString::from(sign);
    let first = groups.next()?;
    spelled.push_str(first);
    for group in groups {
        let is_thousands = group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
        (is_thousands && (1..=3).contains(&first.len()) && !first.starts_with('0')).then(|| spelled.push_str(group))?;
    }
    spelled.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    plain(&spelled)
}
