//! Cohen's contingency tables. They count pairs of edges, once closings have settled what the openings were.

use super::relation::Relation;
use serde::{Deserialize, Serialize};

/// The chi-square of one degree of freedom that chance exceeds one time in twenty.
const SIGNIFICANT: f64 = 3.841;

/// How an edge of one occurrence stands to an edge of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Edges {
    /// The second opens with the first.
    OpensWith,
    /// The second opens while the first holds.
    OpensAfter,
    /// The second closes with the first.
    ClosesWith,
    /// The second closes after the first.
    ClosesAfter,
    /// The second opens once the first has closed.
    Follows,
}

/// One of a pair of edges.
#[derive(Clone, Copy)]
pub enum Side {
    First,
    Second,
}

/// For each kind of [`Edges`], in how many pairs a fluent has been on each [`Side`].
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Margins([[u64; 2]; 5]);

/// A two-by-two table of the pairs of one kind of edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contingency {
    /// The kind.
    pub edges: Edges,
    /// Which part of the fluent is the first of a pair: 0 or 1.
    pub first: usize,
    /// The rows are that part and all else as the first; the columns, the other part and all else as the second.
    pub counts: [[u64; 2]; 2],
}

impl Relation {
    /// The pairs of edges that make the relation, each with the part that is its first.
    pub fn edges(self) -> &'static [(Edges, usize)] {
        match self {
            Self::Swew => &[(Edges::OpensWith, 0), (Edges::ClosesWith, 0)],
            Self::Sweb => &[(Edges::OpensWith, 0), (Edges::ClosesAfter, 1)],
            Self::Saew => &[(Edges::OpensAfter, 0), (Edges::ClosesWith, 0)],
            Self::Se => &[(Edges::Follows, 0)],
            Self::Sbeb => &[(Edges::OpensAfter, 0), (Edges::ClosesAfter, 0)],
            Self::Saeb => &[(Edges::OpensAfter, 0), (Edges::ClosesAfter, 1)],
        }
    }
}

impl Edges {
    /// Edges that come together have no order, and are counted both ways.
    pub fn has_no_order(self) -> bool {
        matches!(self, Self::OpensWith | Self::ClosesWith)
    }
}

impl Margins {
    /// Counts a pair in which this was on that side.
    #[inline]
    pub fn count(&mut self, edges: Edges, side: Side) {
        self.0[edges as usize][side as usize] += 1;
        self.0[edges as usize][1 - side as usize] += u64::from(edges.has_no_order());
    }

    #[inline]
    fn get(&self, edges: Edges, side: Side) -> u64 {
        self.0[edges as usize][side as usize]
    }
}

impl Contingency {
    /// `both` pairs were of the two parts; `all` has counted each pair of the stream on both sides.
    pub fn new(edges: Edges, first: usize, both: u64, parts: [&Margins; 2], all: &Margins) -> Self {
        let (row, column) = (parts[first].get(edges, Side::First), parts[1 - first].get(edges, Side::Second));
        let both = both.min(row).min(column);
        let neither = (all.get(edges, Side::First) + both).saturating_sub(row + column);
        Self { edges, first, counts: [[both, row - both], [column - both, neither]] }
    }

    /// Pearson's statistic; 0 if a row or a column is empty.
    pub fn chi_square(&self) -> f64 {
        let [[a, b], [c, d]] = self.counts.map(|row| row.map(|count| count as f64));
        let margins = (a + b) * (c + d) * (a + c) * (b + d);
        if margins > 0.0 { (a + b + c + d) * self.association().powi(2) / margins } else { 0.0 }
    }

    /// For edges with no order: how many pairs the two would make if they met each other as they meet all else.
    pub(super) fn expected_from_others(&self) -> f64 {
        let [[a, b], [c, d]] = self.counts.map(|row| row.map(|count| count as f64));
        // Each pair is counted both ways, so `d` also holds the other three cells, mirrored.
        (b * c / (d - a - b - c).max(1.0)).min(b).min(c)
    }

    pub(super) fn is_significant(&self) -> bool {
        self.association() > 0.0 && self.chi_square() > SIGNIFICANT
    }

    fn association(&self) -> f64 {
        let [[a, b], [c, d]] = self.counts.map(|row| row.map(|count| count as f64));
        a * d - b * c
    }
}
