//! Pushing predictions to those who listen. One who falls behind is cut off and told so, and slows nobody.

use super::context::Context;
use crate::fluent::News;
use crate::model::{Alert, Course, Model};
use crate::observation::Name;
use crate::percept::{Prediction, Score};
use crate::projection::{Question, QuestionError};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

/// A burst can overrun even a quick subscriber. So its backlog may be over the limit for this long, and by this factor.
const GRACE_TIME: Duration = Duration::from_secs(1);
const GRACE_FACTOR: usize = 64;

/// What a subscriber wants to hear.
#[derive(Clone, Debug)]
pub struct Interest {
    /// One track, or all of them.
    pub track: Option<Name>,
    /// How many predictions. A push may have more.
    pub top: usize,
    /// Whether to hear when a fluent joins the list or leaves it.
    pub fluents: bool,
    /// Whether to hear when an episode ends.
    pub episodes: bool,
    /// Whether to hear of alerts.
    pub alerts: bool,
    /// Of how many steps to hear a projection after each write; 0 for none.
    pub projection: usize,
}

/// Where a track is heading after a write.
#[derive(Debug)]
pub struct ProjectionPush {
    /// The stream's `seq` after the write.
    pub seq: u64,
    /// The track.
    pub track: Name,
    /// How many steps were asked for.
    pub steps: usize,
    /// The answer.
    pub course: Result<Course, QuestionError>,
    /// Where the first subscriber to make a message of all this leaves it for the others.
    pub message: OnceLock<String>,
}

/// News of fluents or episodes.
#[derive(Debug)]
pub struct Report {
    /// The number of the observation that brought it.
    pub seq: u64,
    /// What happened.
    pub news: News,
}

/// What comes next on a track after a write.
#[derive(Debug)]
pub struct Push {
    /// The stream's `seq` after the write.
    pub seq: u64,
    /// The track.
    pub track: Name,
    /// Likeliest first.
    pub predictions: Vec<Prediction>,
    /// How well the write's last observation on this track was foreseen.
    pub scored: Option<Score>,
    /// Where the first subscriber to make a message of all this leaves it for the others.
    pub message: OnceLock<String>,
}

/// What a subscriber hears.
#[derive(Clone, Debug)]
pub enum Notice {
    /// A write has touched a track.
    Predictions(Arc<Push>),
    /// A vector has changed the list of fluents or ended an episode.
    Report(Arc<Report>),
    /// A write has moved a track on.
    Projection(Arc<ProjectionPush>),
    /// An observation has crossed a watch.
    Alert(Arc<Alert>),
    /// The stream has been deleted. If it is made again, `seq` starts over.
    Deleted,
}

/// The subscriber's end.
pub struct Inbox {
    notices: mpsc::UnboundedReceiver<Notice>,
    backlog: Arc<Backlog>,
}

/// The stream's end. The channel is bounded by `backlog`.
struct Outbox {
    interest: Interest,
    notices: mpsc::UnboundedSender<Notice>,
    backlog: Arc<Backlog>,
    behind_since: Option<Instant>,
}

/// Counts one subscriber's unread notices, there and in the service's gauge.
struct Backlog {
    count: AtomicUsize,
    gauge: prometheus::IntGauge,
}

#[derive(Default)]
pub struct Subscribers(Vec<Outbox>);

impl Push {
    pub(super) fn new(model: &Model, track: Name, top: usize, scored: Option<Score>) -> Self {
        let predictions = model.outlook(&track).predictions(top, None);
        Self { seq: model.seq(), track, predictions, scored, message: OnceLock::new() }
    }
}

impl ProjectionPush {
    pub(super) fn new(model: &Model, track: Name, steps: usize) -> Self {
        let course = model.project(Some(&track), &[], &Question::steps(steps));
        Self { seq: model.seq(), track, steps, course, message: OnceLock::new() }
    }
}

impl Subscribers {
    pub fn add(&mut self, interest: Interest, context: &Context) -> Inbox {
        self.forget_those_gone();
        let (sender, receiver) = mpsc::unbounded_channel();
        let backlog = Arc::new(Backlog { count: 0.into(), gauge: context.metrics.backlog.clone() });
        self.0.push(Outbox { interest, notices: sender, backlog: backlog.clone(), behind_since: None });
        Inbox { notices: receiver, backlog }
    }

    pub fn forget_those_gone(&mut self) {
        self.0.retain(|outbox| !outbox.notices.is_closed());
    }

    /// Has them all told that they have lagged.
    pub fn cut_off(&mut self, context: &Context) {
        context.metrics.lags.inc_by(self.0.drain(..).len() as u64);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn want_reports(&self) -> bool {
        self.0.iter().any(|outbox| outbox.interest.fluents || outbox.interest.episodes)
    }

    pub fn want_alerts(&self) -> bool {
        self.0.iter().any(|outbox| outbox.interest.alerts)
    }

    pub fn want_projections(&self) -> bool {
        self.0.iter().any(|outbox| outbox.interest.projection > 0)
    }

    /// The lengths of projection that anyone wants for the track.
    pub fn projections(&self, track: &Name) -> BTreeSet<usize> {
        let interests = self.0.iter().map(|outbox| &outbox.interest);
        interests
            .filter(|interest| interest.projection > 0 && interest.covers(track))
            .map(|interest| interest.projection)
            .collect()
    }

    /// The most predictions that anyone wants for the track; none if nobody listens to it.
    pub fn top(&self, track: &Name) -> Option<usize> {
        self.0.iter().filter(|outbox| outbox.interest.covers(track)).map(|outbox| outbox.interest.top).max()
    }

    /// Sends the notices of one write, all or none to each subscriber, so that a large write alone cuts nobody off.
    pub fn notify(&mut self, notices: &[Notice], context: &Context) {
        self.0.retain_mut(|outbox| {
            if outbox.has_lagged(context.options.max_backlog) {
                context.metrics.lags.inc();
                return false;
            }
            let is_wanted = |notice: &&Notice| match notice {
                Notice::Predictions(push) => outbox.interest.covers(&push.track),
                Notice::Report(report) => match &report.news {
                    News::Episode(episode) => outbox.interest.episodes && outbox.interest.covers(&episode.track),
                    News::Listed(_) | News::Unlisted(_) => outbox.interest.fluents,
                },
                Notice::Projection(push) => {
                    outbox.interest.projection == push.steps && outbox.interest.covers(&push.track)
                }
                Notice::Alert(alert) => outbox.interest.alerts && outbox.interest.covers(&alert.track),
                Notice::Deleted => true,
            };
            notices.iter().filter(is_wanted).all(|notice| {
                outbox.backlog.count.fetch_add(1, Relaxed);
                outbox.backlog.gauge.inc();
                context.metrics.pushes.inc();
                outbox.notices.send(notice.clone()).is_ok()
            })
        });
    }
}

impl Outbox {
    fn has_lagged(&mut self, limit: usize) -> bool {
        let backlog = self.backlog.count.load(Relaxed);
        self.behind_since = (backlog >= limit).then(|| self.behind_since.unwrap_or_else(Instant::now));
        self.behind_since.is_some_and(|since| since.elapsed() >= GRACE_TIME || backlog >= limit * GRACE_FACTOR)
    }
}

impl Interest {
    fn covers(&self, track: &Name) -> bool {
        self.track.as_ref().is_none_or(|wanted| wanted == track)
    }
}

impl Inbox {
    /// Waits for notices and takes up to `limit`. None once the subscriber has been cut off: it should subscribe anew.
    pub async fn receive(&mut self, limit: usize) -> Option<Vec<Notice>> {
        let mut notices = Vec::new();
        self.notices.recv_many(&mut notices, limit).await;
        self.backlog.count.fetch_sub(notices.len(), Relaxed);
        self.backlog.gauge.sub(notices.len() as i64);
        (!self.notices.is_closed()).then_some(notices)
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        self.gauge.sub(*self.count.get_mut() as i64);
    }
}
