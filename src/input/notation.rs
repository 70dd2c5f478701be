//! How one file writes its numbers and dates. A value that can be read in two ways is settled by the others.

use super::dates::{self, Spelling};
use super::units::Units;
use super::{Fault, brief, time};
use crate::mapping::{DateOrder, Mapping};
use crate::observation::Reading;
use std::cell::{Cell, RefCell};

/// As seconds, this is over three thousand years.
const TOO_MANY_SECONDS: f64 = 1e11;
/// As a spreadsheet's days, these are the years from 1982 to 2064.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 30_000.0..60_000.0;
const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Default)]
pub struct Notation {
    /// None for JSON, whose numbers have only one spelling.
    delimiter: Option<u8>,
    decimal: Option<char>,
    pub evidence: Cell<Evidence>,
    /// The first value that was read by a guess. The row that has it must be read again, or refused.
    pub doubt: RefCell<Option<Fault>>,
    /// Whether the last time that was read is only a time of day.
    pub is_undated: Cell<bool>,
    pub units: Units,
}

/// What the values so far have shown.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Evidence {
    has_points: bool,
    has_commas: bool,
    has_seconds: bool,
    date_order: Option<DateOrder>,
    is_final: bool,
}

impl Notation {
    pub fn new(mapping: &Mapping, delimiter: Option<u8>) -> Self {
        let evidence = Evidence { date_order: mapping.date_order, ..Evidence::default() };
        Self { delimiter, decimal: mapping.decimal, evidence: evidence.into(), ..Self::default() }
    }

    /// Stops waiting for evidence where there is a custom to go by.
    pub fn conclude(&self) {
        self.note(|evidence| evidence.is_final = true);
    }

    /// Seconds.
    pub fn time(&self, field: &str, text: &str, mapping: &Mapping) -> Result<f64, Fault> {
        let refuse = |reason: &str| Fault::new(field, format!("{:?} {reason}", brief(text)));
        let seconds = |spelling| match spelling {
            Spelling::Plain(seconds) => Ok(seconds),
            Spelling::TimeOfDay(seconds) => {
                self.is_undated.set(true);
                Ok(seconds)
            }
            Spelling::Ordered { day_first, month_first } => {
                let reason =
                    "has its day and month the other way round from the other dates, or from `mapping.date_order`";
                self.ordered(field, text, day_first, month_first).ok_or_else(|| refuse(reason))
            }
        };
        self.is_undated.set(false);
        if let Some(format) = &mapping.time_format {
            let misfit = |error| refuse(&format!("does not fit `mapping.time_format`: {error}"));
            return seconds(dates::formatted(format, text).map_err(misfit)?);
        }
        if let Some(count) = self.number(field, text).as_ref().and_then(Reading::number) {
            let may_be_date = text.starts_with("19") || text.starts_with("20");
            return match mapping.time_unit {
                Some(unit) => Some(unit.seconds(count))
                    .filter(|it| it.is_finite())
                    .ok_or_else(|| refuse("is too large to be a time; check `mapping.time_unit`")),
                None if may_be_date && time::is_compact_date(text) => Err(refuse(
                    "may be a date or a number; set `mapping.time_format`, as to %Y%m%d, or `mapping.time_unit`",
                )),
                None if count.abs() >= TOO_MANY_SECONDS => {
                    Err(refuse(r#"is too large to be seconds; set `mapping.time_unit` to "ms", "us", "ns" or "s""#))
                }
                None => {
                    self.suspect_days(field, text, count);
                    Ok(count)
                }
            };
        }
        let mend = "write it like 2026-03-04 05:06:07+01:00, or set `mapping.time_format`";
        seconds(dates::read(text).ok_or_else(|| refuse(&format!("is not a time; {mend}")))?)
    }

    /// A spreadsheet saves a date that has lost its format as a count of days, which passes for seconds.
    fn suspect_days(&self, field: &str, text: &str, count: f64) {
        if !SPREADSHEET_DAYS.contains(&count) {
            return self.note(|evidence| evidence.has_seconds = true);
        }
        let has_long_fraction = text.rsplit_once(['.', ',']).is_some_and(|(_, fraction)| fraction.len() > 4);
        let is_for_dates = ["date", "stamp"].iter().any(|word| field.to_lowercase().contains(word));
        if self.delimiter.is_some() && !self.evidence.get().has_seconds && (has_long_fraction || is_for_dates) {
            let mend = r#"set `mapping.time_unit` to "spreadsheet" or "s""#;
            self.wonder(field, format!("{:?} may be a spreadsheet's date or be seconds; {mend}", brief(text)));
        }
    }

    fn ordered(&self, field: &str, text: &str, day_first: Option<f64>, month_first: Option<f64>) -> Option<f64> {
        match (self.evidence.get().date_order, day_first, month_first) {
            (Some(DateOrder::DayFirst), ..) => return day_first,
            (Some(DateOrder::MonthFirst), ..) => return month_first,
            (None, Some(_), None) => self.note(|evidence| evidence.date_order = Some(DateOrder::DayFirst)),
            (None, None, Some(_)) => self.note(|evidence| evidence.date_order = Some(DateOrder::MonthFirst)),
            _ if day_first == month_first => {}
            _ => self.wonder(
                field,
                format!(
                    r#"{text:?} may begin with day or month; set `mapping.date_order` to "day-first" or "month-first""#
                ),
            ),
        }
        day_first.or(month_first)
    }

    /// The number that a value spells, if it does. Text such as `007` is a code and no number.
    pub fn number(&self, field: &str, text: &str) -> Option<Reading> {
        let is_numeric = |it: char| it.is_ascii_digit() || "+-−.,eE".contains(it) || GROUP_MARKS.contains(&it);
        if !text.chars().all(is_numeric) || matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) {
            return None;
        }
        if self.delimiter.is_none() {
            return plain(text);
        }
        let [point, comma] = ['.', ','].map(|mark| with_decimal_mark(text, mark));
        match (self.decimal, &point, &comma) {
            (Some('.'), ..) => return point,
            (Some(_), ..) => return comma,
            _ if point == comma => {}
            (None, Some(_), None) => self.note(|evidence| evidence.has_points = true),
            (None, None, Some(_)) => self.note(|evidence| evidence.has_commas = true),
            _ => return if self.has_decimal_commas(field, text) { comma } else { point },
        }
        point.or(comma)
    }

    /// For a number such as 1.234 or 1,234.
    fn has_decimal_commas(&self, field: &str, text: &str) -> bool {
        let Evidence { has_points, has_commas, is_final, .. } = self.evidence.get();
        // Those who write decimal commas part their cells with semicolons, and now and then with tabs.
        let is_customary = self.delimiter == Some(b',') || is_final && !has_commas && self.delimiter != Some(b';');
        if text.contains('.') && is_customary {
            return false;
        }
        if has_points == has_commas {
            self.wonder(
                field,
                format!(
                    r#"the mark in {text:?} may be decimal or part thousands; set `mapping.decimal` to "." or ",""#
                ),
            );
        }
        has_commas
    }

    fn note(&self, change: impl FnOnce(&mut Evidence)) {
        let mut evidence = self.evidence.get();
        change(&mut evidence);
        self.evidence.set(evidence);
    }

    fn wonder(&self, field: &str, reason: String) {
        self.doubt.borrow_mut().get_or_insert_with(|| Fault::new(field, reason));
    }
}

fn plain(text: &str) -> Option<Reading> {
    let real = || text.parse().ok().filter(|number: &f64| number.is_finite()).map(Reading::Real);
    text.parse().ok().map(Reading::Whole).or_else(real)
}

/// Reads a number in which any other mark must part thousands.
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
