//! The learning curves of a backtest as a picture.

use super::scoreboard::{heading, label};
use crate::backtest::Scoreboard;
use plotters::prelude::*;

const SIZE: (u32, u32) = (1000, 540);
const LEGEND_WIDTH: u32 = 250;
const FONT: (&str, u32) = ("sans-serif", 16);

pub fn svg(board: &Scoreboard) -> anyhow::Result<String> {
    let points = || board.rows.iter().flat_map(|row| &row.curve);
    let right = points().map(|point| point.0).max().unwrap_or(1);
    let top = points().map(|point| point.1).fold(0.0, f64::max);
    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    canvas.fill(&WHITE)?;
    let (plot, legend) = canvas.split_horizontally(SIZE.0 - LEGEND_WIDTH);
    let mut chart = ChartBuilder::on(&plot)
        .caption(heading(board), (FONT.0, 20))
        .margin(20)
        .x_label_area_size(50)
        .y_label_area_size(60)
        .build_cartesian_2d(0..right, 0.0..if top > 0.0 { top * 1.05 } else { 1.0 })?;
    chart
        .configure_mesh()
        .max_light_lines(1)
        .label_style(FONT)
        .x_desc("Observations since memory was empty")
        .y_desc(board.columns[0].title)
        .draw()?;
    for (row, number) in board.rows.iter().zip(0..) {
        let style = Palette99::pick(number).stroke_width(if row.is_baseline { 1 } else { 3 });
        chart.draw_series(LineSeries::new(row.curve.iter().copied(), style))?;
        let y = 60 + 24 * number as i32;
        legend.draw(&PathElement::new([(0, y + 6), (24, y + 6)], style))?;
        legend.draw(&Text::new(label(row), (32, y), FONT))?;
    }
    canvas.present()?;
    drop((chart, plot, legend, canvas));
    Ok(svg)
}
