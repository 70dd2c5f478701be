//! Which row of a table is its header, and whether it has what the mapping needs.

use super::error::{Fault, InputError, Reason, brief};
use super::row::{Header, OWN_COLUMNS, is_same_name};
use crate::mapping::Mapping;
use crate::observation::{MAX_SENSORS, Name};
use std::collections::HashSet;

/// A title has at most so many rows.
const TITLE_ROWS: usize = 4;
/// It takes so many rows to show that a table keeps to a few values.
const TELLING_ROWS: usize = 8;

/// The cells of a row, after the number of its line.
pub type Line = (usize, Vec<Name>);

/// The header among some rows, with its line: the first that has names that mean something, or else the first that
/// is not much narrower than the rest, as a title is. `is_spaced` says whether a line has a space after a delimiter.
pub fn find(
    rows: &[Line],
    mapping: &Mapping,
    has_tabs: bool,
    is_spaced: impl Fn(usize) -> bool,
) -> Result<(usize, Header), InputError> {
    let widest = rows.iter().map(|(_, cells)| filled(cells)).max().unwrap_or_default();
    let named = Vec::from_iter(mapping.sources().flat_map(|(_, source)| source.fields()));
    let wanted = Vec::from_iter(named.iter().copied().chain(OWN_COLUMNS));
    // pandas gives its index no name.
    let has_index =
        |cells: &[Name]| cells.len() == widest && cells.iter().skip_while(|it| it.is_empty()).all(|it| !it.is_empty());
    let is_wide = |cells: &[Name]| 2 * filled(cells) > widest || has_index(cells);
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
    if known(&names) == 0 && is_plain_text(&names, rows.get(1..).unwrap_or_default()) {
        return Err(Reason::NoTable.on(line));
    }
    if known(&names) == 0
        && let Some(rival) = rival(rows, is_spaced)
    {
        return Err(Reason::TwoHeaders(rival).on(line));
    }
    let is_unnamed = |at: usize| at > 0 && names.get(at).is_none_or(Name::is_empty);
    let strays = |(_, cells): &Line| cells.iter().enumerate().any(|(at, cell)| !cell.is_empty() && is_unnamed(at));
    let is_aligned = has_tabs && rows.iter().any(strays) && rows.iter().all(|it| filled(&it.1) <= filled(&names));
    let header = Header { names: names.into_iter().filter(|it| !is_aligned || !it.is_empty()).collect(), is_aligned };
    check(&header, mapping).map_err(|fault| fault.on(line))?;
    Ok((line, header))
}

fn check(header: &Header, mapping: &Mapping) -> Result<(), Fault> {
    if header.names.len() > 2 * MAX_SENSORS {
        return Err(Reason::TooManySensors(MAX_SENSORS).into());
    }
    let row = header.row(&header.names)?;
    let lacking = mapping.sources().find(|(_, source)| !row.has(source));
    let lacking = lacking.map(|(setting, source)| (setting, source.fields().join("` or `")));
    let untested = || mapping.rules.keys().find(|field| row.position(field).is_none());
    if let Some((setting, field)) = lacking.or_else(|| untested().map(|field| ("where", field.to_string()))) {
        return Err(Reason::NoColumn(brief(&header.names.join(", ")), setting).in_field(&field));
    }
    let is_number = |name: &Name| name.is_empty() || name.starts_with(|it: char| it.is_ascii_digit() || it == '-');
    // pandas gives a lone series the name 0.
    let is_headless =
        header.names.iter().all(is_number) && header.names != ["", "0"] && mapping.sources().next().is_none();
    if is_headless { Err(Reason::NoHeader.into()) } else { Ok(()) }
}

/// Whether a first row has what those below have, and names do not: a time of day, a `key=value`, only one phrase, or
/// the very same word. Or whether its columns are separated only by spaces.
fn is_plain_text(first: &[Name], below: &[Line]) -> bool {
    let is_clock = |text: &[u8]| matches!(text, [b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9']);
    let is_prose = |cells: &[Name], at: usize| {
        let text = cells.get(at).map_or("", Name::as_str);
        text.as_bytes().windows(4).any(is_clock)
            || text.contains('=')
            || first.len() == 1 && text.split(' ').count() > 2
    };
    let goes_on = |at: usize| below.is_empty() || below.iter().take(TITLE_ROWS).any(|(_, cells)| is_prose(cells, at));
    let repeats = |(_, next): &Line| next != first && first.iter().zip(next).any(|(a, b)| a == b && a.len() > 4);
    let is_spaced_row = |(_, cells): &Line| match (first, &cells[..]) {
        ([name], [cell]) => {
            name.contains(' ') && cell.rsplit_once(' ').is_some_and(|(_, last)| last.parse::<f64>().is_ok())
        }
        _ => false,
    };
    !below.is_empty() && below.iter().all(is_spaced_row)
        || (0..first.len()).any(|at| is_prose(first, at) && goes_on(at))
        || below.first().is_some_and(repeats)
}

fn filled(cells: &[Name]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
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
