//! The fluents that have begun on a track and not ended. Until a closing settles it, one opening may begin several.

use super::Learner;
use super::catalog::{Composite, Id};
use super::relation::{Relation, Span};
use super::track::{Stamp, Track};
use crate::observation::Name;
use compact_str::format_compact;

/// A fluent counts as begun by its first part alone if it takes in this share of that part's occurrences.
const LIKELY: f64 = 0.5;

/// A fluent that has begun.
#[derive(Clone, Debug, PartialEq)]
pub struct UnderWay {
    /// Its expression.
    pub fluent: Name,
    /// When it began.
    pub start: f64,
    /// The changes that would complete it, such as `push-`, in the order that they would come.
    pub awaits: Vec<Name>,
}

/// An occurrence that has ended, or has yet to.
#[derive(Clone)]
pub struct Progress {
    pub start: Stamp,
    end: Option<f64>,
    awaits: Vec<Name>,
}

impl Learner {
    /// The listed fluents that are under way on a track, earliest first.
    pub fn under_way(&self, track: &Track) -> Vec<UnderWay> {
        let describe = |(id, progress): (Id, Progress)| UnderWay {
            fluent: self.catalog[id].name.clone(),
            start: progress.start.given,
            awaits: progress.awaits,
        };
        self.begun(track).into_iter().map(describe).collect()
    }

    /// Earliest first, and of those that began together the deepest.
    pub(super) fn begun(&self, track: &Track) -> Vec<(Id, Progress)> {
        let mut begun: Vec<_> = self.listed.iter().filter_map(|&id| Some((id, self.progress(track, id)?))).collect();
        begun.sort_by(|a, b| {
            a.1.start.own.total_cmp(&b.1.start.own).then(self.catalog[b.0].depth.cmp(&self.catalog[a.0].depth))
        });
        begun
    }

    pub(super) fn progress(&self, track: &Track, id: Id) -> Option<Progress> {
        let fluent = &self.catalog[id];
        let Some(composite) = &fluent.composite else {
            let start =
                track.spells.get(&id).filter(|spell| spell.is_whole && track.board.state(id) == Some(true))?.since;
            return Some(Progress { start, end: None, awaits: vec![format_compact!("{}-", fluent.name)] });
        };
        let [xs, ys] = [0, 1].map(|side| self.options(track, id, composite, side));
        let mut both = xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y)));
        let (start, awaits) = match both.find(|(x, y)| self.can_fit(track, composite, x, y)) {
            Some((x, y)) => {
                (if x.start.own <= y.start.own { x.start } else { y.start }, [x.awaits.clone(), y.awaits.clone()])
            }
            None => {
                let x = xs.into_iter().find(|x| self.can_lead(track, composite, x))?;
                (x.start, [x.awaits, self.all_changes(composite.parts[1])])
            }
        };
        Some(Progress { start, end: None, awaits: weave(composite.relation, awaits) })
    }

    /// A part's occurrence that is under way, and its last one if the composite has not used that.
    fn options(&self, track: &Track, id: Id, composite: &Composite, side: usize) -> Vec<Progress> {
        let part = composite.parts[side];
        let number = track.latest_of(part, &self.catalog);
        let ended =
            self.catalog[part].occurrences.get(number).filter(|_| !self.is_taken(id, side, number)).map(|last| {
                Progress {
                    start: Stamp { own: last.span.start, given: last.given.start },
                    end: Some(last.span.end),
                    awaits: Vec::new(),
                }
            });
        self.progress(track, part).into_iter().chain(ended).collect()
    }

    /// Whether some endings of the parts that have yet to end would give the relation.
    fn can_fit(&self, track: &Track, composite: &Composite, x: &Progress, y: &Progress) -> bool {
        let slack = self.slack_within(composite, track.pace.usual_gap);
        let futures = [0.0, 1.0, 2.0].map(|turn| track.present() + turn * (2.0 * slack.tolerance + 1.0));
        let spans =
            |part: &Progress| futures.map(|future| Span { start: part.start.own, end: part.end.unwrap_or(future) });
        let fits = |x: Span| spans(y).into_iter().any(|y| Relation::between(x, y, slack) == Some(composite.relation));
        (x.end.is_none() || y.end.is_none()) && spans(x).into_iter().any(fits)
    }

    /// Whether Y can still start in time after this X, and usually does.
    fn can_lead(&self, track: &Track, composite: &Composite, x: &Progress) -> bool {
        let pause = self.slack_within(composite, track.pace.usual_gap).pause;
        let is_in_time = x.end.is_none_or(|end| composite.relation == Relation::Se && track.present() <= end + pause);
        is_in_time && !composite.relation.starts_together() && composite.lead_share >= LIKELY
    }

    fn all_changes(&self, id: Id) -> Vec<Name> {
        let fluent = &self.catalog[id];
        match &fluent.composite {
            Some(composite) => weave(composite.relation, composite.parts.map(|part| self.all_changes(part))),
            None => ['+', '-'].map(|sign| format_compact!("{}{sign}", fluent.name)).into(),
        }
    }
}

/// Puts the changes of X and of Y into one order that has the relation.
fn weave(relation: Relation, [mut x, mut y]: [Vec<Name>; 2]) -> Vec<Name> {
    let x_closing = if relation == Relation::Se { None } else { x.pop() };
    let y_closing = if matches!(relation, Relation::Sweb | Relation::Saeb) { None } else { y.pop() };
    x.into_iter().chain(y).chain(x_closing).chain(y_closing).collect()
}
