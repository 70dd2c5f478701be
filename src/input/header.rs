//! Which row of a table is its header, and whether it has what the mapping needs.

use super::mapper::OWN_COLUMNS;
use super::row::{Row, is_same_name};
use super::{Fault, InputError, brief};
use crate::mapping::Mapping;
use crate::observation::{MAX_SENSORS, Name};
use std::collections::HashSet;

/// A title has at most so many rows.
const TITLE_ROWS: usize = 4;
/// It takes so many rows to show that a table keeps to a few values.
const TELLING_ROWS: usize = 8;

/// The cells of a row, after the number of its line.
pub type Line = (usize, Vec<Name>);

#[derive(Default)]
pub struct Header {
    pub line: usize,
    pub names: Vec<Name>,
}

impl Header {
    /// Of some rows, each with its line: the first that has names that mean something, or else the first that
    /// is not much narrower than the rest, as a title is. `is_spaced` says whether a line has a space after a delimiter.
    pub fn find(rows: &[Line], mapping: &Mapping, is_spaced: impl Fn(usize) -> bool) -> Result<Self, InputError> {
        let filled = |cells: &[Name]| cells.iter().filter(|cell| !cell.is_empty()).count();
        let widest = rows.iter().map(|(_, cells)| filled(cells)).max().unwrap_or_default();
        let named = Vec::from_iter(mapping.sources().flat_map(|(_, source)| source.fields()));
        let wanted = Vec::from_iter(named.iter().copied().chain(OWN_COLUMNS));
        let is_wide = |cells: &[Name]| 2 * filled(cells) > widest;
        let known = |cells: &[Name]| wanted.iter().filter(|name| cells.iter().any(|it| is_same_name(it, name))).count();
        let may_head = |cells: &[Name]| {
            let suits = named.is_empty() || named.iter().any(|name| cells.iter().any(|it| is_same_name(it, name)));
            suits && filled(cells) == widest && is_all_names(cells)
        };
        let merit = |at: usize| {
            let (cells, known) = (&rows[at].1, known(&rows[at].1));
            // One such word may as well be a label above the table, as in `Time,12:00`, or a value in it.
            let counts = known > 1 || is_all_names(cells) && is_wide(cells);
            // Below a header, and with no numbers that begin under it, it is a row of values that happen to be such words.
            let headers_above = rows[..at].iter().filter(|(_, above)| may_head(above)).count();
            let numbers_begin = is_all_names(cells) && rows.get(at + 1).is_some_and(|(_, next)| !is_all_names(next));
            let is_data = headers_above >= known.min(2) && !numbers_begin;
            (if counts && !is_data { known.min(2) } else { 0 }, is_wide(cells))
        };
        let rows = &rows[(0..rows.len()).rev().max_by_key(|&at| merit(at)).unwrap_or_default()..];
        let (line, names) = rows.first().cloned().unwrap_or_default();
        if known(&names) == 0
            && let Some(rival) = rival(rows, is_spaced)
        {
            let mend = "take out a title, or name the columns in `mapping.values`";
            return Err(InputError::on(
                line,
                format!("this may be the header, or a title above that of line {rival}; {mend}"),
            ));
        }
        let header = Self { line, names };
        header.check(mapping).map_err(|fault| fault.on(line))?;
        Ok(header)
    }

    fn check(&self, mapping: &Mapping) -> Result<(), Fault> {
        if self.names.len() > 2 * MAX_SENSORS {
            return Err(Fault::of_row(format!("a table may have at most {} columns", 2 * MAX_SENSORS)));
        }
        let row = self.row(&self.names)?;
        let lacking = mapping.sources().find(|(_, source)| !row.has(source));
        let lacking = lacking.map(|(setting, source)| (setting, source.fields().join("` or `")));
        let untested = || mapping.rules.keys().find(|field| row.position(field).is_none());
        if let Some((setting, field)) = lacking.or_else(|| untested().map(|field| ("where", field.to_string()))) {
            let columns = brief(&self.names.join(", "));
            let mend = format!("set `mapping.{setting}` to one of them, or `mapping.delimiter` if they are not parted");
            return Err(Fault::new(field, format!("there is no such column among: {columns}; {mend}")));
        }
        let is_number = |name: &Name| name.starts_with(|first: char| first.is_ascii_digit() || first == '-');
        if self.names.iter().all(|name| name.is_empty() || is_number(name)) && mapping.sources().next().is_none() {
            return Err(Fault::of_row("the table has no header; add a first row that names the columns"));
        }
        Ok(())
    }

    /// Cells that are left off the end are empty.
    pub fn row<'a>(&'a self, cells: &'a [Name]) -> Result<Row<'a>, Fault> {
        if cells.iter().skip(self.names.len()).any(|cell| !cell.is_empty()) {
            let (count, width) = (cells.len(), self.names.len());
            let mend = "quote a value that has the delimiter in it, or name the column";
            return Err(Fault::of_row(format!("the row has {count} cells, but the header has {width}; {mend}")));
        }
        let cells = cells.iter().map(Name::as_str).chain(std::iter::repeat(""));
        Ok(Row::of_cells(self.names.iter().map(Name::as_str).zip(cells)))
    }
}

/// The line of a later row that is as likely to be the header as the first. Its names come nowhere else in their
/// columns, and either the rows above it are set apart, or those below keep to a few words.
fn rival(rows: &[Line], is_spaced: impl Fn(usize) -> bool) -> Option<usize> {
    let last_line = |(line, cells): &Line| line + cells.iter().map(|cell| cell.matches('\n').count()).sum::<usize>();
    let gaps = Vec::from_iter((1..rows.len()).filter(|&at| rows[at].0 > last_line(&rows[at - 1]) + 1));
    let after_gap = gaps.first().copied().filter(|&at| gaps.len() == 1 && at <= TITLE_ROWS);
    let ((line, names), below) = rows.get(after_gap.unwrap_or(1)..)?.split_first()?;
    let count = |at: usize, cell: &Name| below.iter().filter(|(_, cells)| cells.get(at) == Some(cell)).count();
    let is_like_header = is_all_names(names)
        && HashSet::<_>::from_iter(names).len() == rows[0].1.len()
        && names.iter().enumerate().all(|(at, name)| !name.is_empty() && count(at, name) == 0);
    let is_set_apart = after_gap.is_some() || is_spaced(rows[0].0) && !is_spaced(*line);
    let recurs = |(_, cells): &Line| is_all_names(cells) && cells.iter().enumerate().all(|(at, it)| count(at, it) > 1);
    let has_few_words = || names.len() > 1 && below.len() >= TELLING_ROWS && below.iter().all(recurs);
    (is_like_header && !below.is_empty() && (is_set_apart || has_few_words())).then_some(*line)
}

fn is_all_names(cells: &[Name]) -> bool {
    !cells
        .iter()
        .any(|cell| cell.trim_start_matches(['-', '−', '+', '.']).starts_with(|first: char| first.is_ascii_digit()))
}
