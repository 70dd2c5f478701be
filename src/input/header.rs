//! Which row of a table is its header, and whether it has what the mapping needs.

use super::mapper::OWN_COLUMNS;
use super::row::{Row, is_same_name};
use super::{Fault, InputError, brief};
use crate::mapping::Mapping;
use crate::observation::{MAX_SENSORS, Name};

#[derive(Default)]
pub struct Header {
    pub line: usize,
    pub names: Vec<Name>,
}

impl Header {
    /// Of some rows, each with its line: the first that has names that mean something, or else the first that
    /// is not much narrower than the rest, as a title is.
    pub fn find(rows: &[(usize, Vec<Name>)], mapping: &Mapping) -> Result<Self, InputError> {
        let filled = |cells: &[Name]| cells.iter().filter(|cell| !cell.is_empty()).count();
        let widest = rows.iter().map(|(_, cells)| filled(cells)).max().unwrap_or_default();
        let named = mapping.sources().flat_map(|(_, source)| source.fields());
        let wanted = Vec::from_iter(named.chain(OWN_COLUMNS));
        let is_wide = |cells: &[Name]| 2 * filled(cells) > widest;
        let is_all_names =
            |cells: &[Name]| !cells.iter().any(|cell| cell.starts_with(|first: char| first.is_ascii_digit()));
        let merit = |at: usize| {
            let cells = &rows[at].1;
            let known = wanted.iter().filter(|name| cells.iter().any(|cell| is_same_name(cell, name))).count();
            // One such word may as well be a label above the table, as in `Time,12:00`, or a value in it.
            let counts = known > 1 || is_all_names(cells) && is_wide(cells);
            // Below a header, and with no numbers that begin under it, it is a row of values that happen to be such words.
            let headers_above =
                rows[..at].iter().filter(|(_, above)| filled(above) == widest && is_all_names(above)).count();
            let numbers_begin = is_all_names(cells) && rows.get(at + 1).is_some_and(|(_, next)| !is_all_names(next));
            let is_data = headers_above >= known.min(2) && !numbers_begin;
            (if counts && !is_data { known.min(2) } else { 0 }, is_wide(cells))
        };
        let (line, names) =
            (0..rows.len()).rev().max_by_key(|&at| merit(at)).map(|at| rows[at].clone()).unwrap_or_default();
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
