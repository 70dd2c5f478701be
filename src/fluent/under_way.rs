//! The fluents that have begun on a track and not ended. Until a closing settles it, one opening may begin several.

use super::catalog::{Catalog, Composite, Id};
use super::occurrences::TrackTime;
use super::relation::{Relation, Span};
use super::settings::VectorSettings;
use super::slack::SlackRule;
use super::track::Track;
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
    pub start: TrackTime,
    end: Option<f64>,
    awaits: Vec<Name>,
}

/// Works out how far the fluents have got on one track.
pub struct TrackProgress<'a> {
    catalog: &'a Catalog,
    track: &'a Track,
    slack: SlackRule,
}

impl<'a> TrackProgress<'a> {
    pub fn new(catalog: &'a Catalog, settings: &VectorSettings, track: &'a Track) -> Self {
        Self { catalog, track, slack: SlackRule::new(settings, track.gaps().usual) }
    }

    /// The listed fluents that are under way, earliest first.
    pub fn under_way(&self) -> Vec<UnderWay> {
        let describe = |(id, progress): (Id, Progress)| UnderWay {
            fluent: self.catalog[id].name.clone(),
            start: progress.start.given,
            awaits: progress.awaits,
        };
        self.begun().into_iter().map(describe).collect()
    }

    /// Earliest first, and of those that began together the deepest.
    pub fn begun(&self) -> Vec<(Id, Progress)> {
        let mut begun: Vec<_> = self.catalog.listed().iter().filter_map(|&id| Some((id, self.of(id)?))).collect();
        begun.sort_by(|(a, x), (b, y)| {
            x.start.elapsed.total_cmp(&y.start.elapsed).then(self.catalog[*b].depth.cmp(&self.catalog[*a].depth))
        });
        begun
    }

    pub fn of(&self, id: Id) -> Option<Progress> {
        let fluent = &self.catalog[id];
        let Some(composite) = &fluent.composite else {
            let start = self.track.on_since(id)?;
            return Some(Progress { start, end: None, awaits: vec![format_compact!("{}-", fluent.name)] });
        };
        let [xs, ys] = [0, 1].map(|side| self.part_options(id, composite, side));
        let mut both = xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y)));
        let (start, awaits) = match both.find(|(x, y)| self.can_fit(composite, x, y)) {
            Some((x, y)) => (
                if x.start.elapsed <= y.start.elapsed { x.start } else { y.start },
                [x.awaits.clone(), y.awaits.clone()],
            ),
            None => {
                let x = xs.into_iter().find(|x| self.can_lead(composite, x))?;
                (x.start, [x.awaits, self.all_changes(composite.parts[1])])
            }
        };
        Some(Progress { start, end: None, awaits: interleave(composite.relation, awaits) })
    }

    /// A part's occurrence that is under way, and its last one if the composite has not used that.
    fn part_options(&self, id: Id, composite: &Composite, side: usize) -> Vec<Progress> {
        let part = composite.parts[side];
        let number = self.track.last_number(part, self.catalog);
        let ended = self.catalog[part]
            .occurrences
            .get(number)
            .filter(|_| !self.catalog[id].occurrences.has_part(side, number))
            .map(|last| Progress { start: last.start(), end: Some(last.span.end), awaits: Vec::new() });
        self.of(part).into_iter().chain(ended).collect()
    }

    /// Whether some endings of the parts that have yet to end would give the relation.
    fn can_fit(&self, composite: &Composite, x: &Progress, y: &Progress) -> bool {
        let slack = self.slack.within(self.catalog, composite);
        let futures = [0.0, 1.0, 2.0].map(|turn| self.track.present() + turn * (2.0 * slack.tolerance + 1.0));
        let spans =
            |part: &Progress| futures.map(|future| Span { start: part.start.elapsed, end: part.end.unwrap_or(future) });
        let fits = |x: Span| spans(y).into_iter().any(|y| Relation::between(x, y, slack) == Some(composite.relation));
        (x.end.is_none() || y.end.is_none()) && spans(x).into_iter().any(fits)
    }

    /// Whether Y can still start in time after this X, and usually does.
    fn can_lead(&self, composite: &Composite, x: &Progress) -> bool {
        let pause = self.slack.within(self.catalog, composite).pause;
        let is_in_time =
            x.end.is_none_or(|end| composite.relation == Relation::Se && self.track.present() <= end + pause);
        is_in_time && !composite.relation.starts_together() && composite.lead_share >= LIKELY
    }

    fn all_changes(&self, id: Id) -> Vec<Name> {
        let fluent = &self.catalog[id];
        match &fluent.composite {
            Some(composite) => interleave(composite.relation, composite.parts.map(|part| self.all_changes(part))),
            None => ['+', '-'].map(|sign| format_compact!("{}{sign}", fluent.name)).into(),
        }
    }
}

/// Puts the changes of X and of Y into one order that has the relation.
fn interleave(relation: Relation, [mut x, mut y]: [Vec<Name>; 2]) -> Vec<Name> {
    let x_closing = if relation == Relation::Se { None } else { x.pop() };
    let y_closing = if matches!(relation, Relation::Sweb | Relation::Saeb) { None } else { y.pop() };
    x.into_iter().chain(y).chain(x_closing).chain(y_closing).collect()
}
