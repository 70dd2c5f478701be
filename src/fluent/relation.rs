//! Cohen's six relations between two stretches of time.

use serde::{Deserialize, Serialize};

/// How an occurrence of Y stands to one of X. They are in order of tightness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Relation {
    /// Y starts with X and ends with it.
    Swew,
    /// Y starts with X and ends before it.
    Sweb,
    /// Y starts after X and ends with it.
    Saew,
    /// Y starts after X ends.
    Se,
    /// X starts before Y and ends before it.
    Sbeb,
    /// Y starts after X and ends before it.
    Saeb,
}

/// A stretch of a track's elapsed time, in seconds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Span {
    pub start: f64,
    pub end: f64,
}

/// How exactly two spans must fit.
#[derive(Clone, Copy)]
pub struct Slack {
    /// Edges no further apart come together.
    pub tolerance: f64,
    /// The longest pause within SE.
    pub pause: f64,
    /// Openings further apart are unrelated.
    pub memory: f64,
}

impl Slack {
    pub fn is_narrower_than(self, other: Self) -> bool {
        self.tolerance < other.tolerance || self.pause < other.pause || self.memory < other.memory
    }
}

impl Relation {
    /// The relation of the spans in this order, if they have one.
    #[inline]
    pub fn between(x: Span, y: Span, Slack { tolerance, pause, memory }: Slack) -> Option<Self> {
        let (start_lag, end_lag) = (y.start - x.start, y.end - x.end);
        let ends_with = end_lag.abs() <= tolerance;
        match () {
            () if start_lag < -tolerance => None,
            () if start_lag <= tolerance => {
                if ends_with {
                    Some(Self::Swew)
                } else {
                    (end_lag < 0.0).then_some(Self::Sweb)
                }
            }
            () if end_lag > tolerance && y.start >= x.end - tolerance => (y.start <= x.end + pause).then_some(Self::Se),
            () if start_lag > memory => None,
            () if ends_with => Some(Self::Saew),
            () => Some(if end_lag < 0.0 { Self::Saeb } else { Self::Sbeb }),
        }
    }

    /// Tighter relations are the better parts for deeper fluents.
    pub fn looseness(self) -> u8 {
        match self {
            Self::Swew => 0,
            Self::Sweb | Self::Saew => 1,
            Self::Se => 2,
            Self::Sbeb | Self::Saeb => 3,
        }
    }

    pub fn starts_together(self) -> bool {
        matches!(self, Self::Swew | Self::Sweb)
    }

    pub fn sentence(self, x: &str, y: &str) -> String {
        match self {
            Self::Swew => format!("{x} starts and ends with {y}"),
            Self::Sweb => format!("{x} starts with {y} and outlasts it"),
            Self::Saew => format!("{y} starts during {x} and ends with it"),
            Self::Se => format!("{x} is followed by {y}"),
            Self::Sbeb => format!("{y} starts during {x} and outlasts it"),
            Self::Saeb => format!("{y} starts and ends during {x}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Relation::*;
    use super::*;

    #[test]
    fn each_arrangement_has_its_relation() {
        let slack = Slack { tolerance: 1.0, pause: 3.0, memory: 8.0 };
        for (start, end, relation) in [
            (9.0, 21.0, Some(Swew)),
            (11.0, 15.0, Some(Sweb)),
            (10.0, 25.0, None),
            (15.0, 19.0, Some(Saew)),
            (13.0, 17.0, Some(Saeb)),
            (15.0, 25.0, Some(Sbeb)),
            (18.5, 25.0, None),
            (19.0, 25.0, Some(Se)),
            (23.0, 25.0, Some(Se)),
            (24.0, 26.0, None),
            (5.0, 15.0, None),
        ] {
            assert_eq!(
                Relation::between(Span { start: 10.0, end: 20.0 }, Span { start, end }, slack),
                relation,
                "{start} {end}"
            );
        }
    }
}
