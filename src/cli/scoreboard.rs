//! The results of a backtest as text.

use crate::backtest::{Column, Row, Scoreboard};
use comfy_table::{CellAlignment, Table, presets};
use serde_json::json;

/// In Markdown, which reads well in a terminal too. A column with no values is left out.
pub fn table(board: &Scoreboard) -> String {
    let is_filled = |&(at, _): &(usize, &Column)| board.rows.iter().any(|row| row.values[at].is_some());
    let columns = || board.columns.iter().enumerate().filter(is_filled);
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header(["Method"].into_iter().chain(columns().map(|(_, column)| column.title)));
    for row in &board.rows {
        let cell = |(at, &Column { decimals, .. }): (usize, &Column)| {
            row.values[at].map(|value| format!("{value:.decimals$}")).unwrap_or_default()
        };
        table.add_row([label(row)].into_iter().chain(columns().map(cell)));
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    format!("{}\n\n{table}", heading(board))
}

pub fn json(board: &Scoreboard) -> String {
    let row = |row: &Row| {
        let mut object = json!({"method": row.name, "baseline": row.is_baseline, "curve": row.curve});
        board.columns.iter().zip(&row.values).for_each(|(column, value)| object[column.key] = json!(value));
        object
    };
    let results: Vec<_> = board.rows.iter().map(row).collect();
    json!({"kind": board.kind, "scored": board.scored, "batches": board.batches, "results": results}).to_string()
}

pub fn heading(Scoreboard { kind, scored, batches, .. }: &Scoreboard) -> String {
    match batches {
        1 => format!("{scored} {kind}"),
        _ => format!("{scored} {kind} in {batches} batches, with memory cleared between them"),
    }
}

pub fn label(row: &Row) -> String {
    if row.is_baseline { format!("{} (baseline)", row.name) } else { row.name.clone() }
}
