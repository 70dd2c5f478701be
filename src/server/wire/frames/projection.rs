//! Asking where a track is heading.

use super::steps::{Plain, StepSchema, Steps};
use crate::clock::Zone;
use crate::input::{FrameRecord, Text, Values};
use crate::model::{Course, Model};
use crate::observation::Name;
use crate::projection::{self, Extent, Method, Question, QuestionError};
use crate::server::limits::Bound;
use crate::server::problem::Problem;
use crate::server::wire::Liveness;
use crate::server::wire::Record;
use crate::server::wire::{convert, track_name};
use crate::streams::{Stream, StreamError, blocking};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

const DEFAULT_STEPS: usize = 20;
const MAX_PAST: usize = 1_000;
/// Projecting more values than this would hold up the other tasks of an async thread.
const INLINE_VALUES: usize = 400;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ProjectionQuery {
    /// Left out, the default track.
    #[param(value_type = String)]
    track: Option<Name>,
    /// How many of the track's steps to project; 20 if neither this nor `horizon` is given.
    #[param(minimum = 1, maximum = 1000)]
    steps: Option<usize>,
    /// How many seconds to project. The last step is at exactly that time.
    horizon: Option<f64>,
    #[param(inline)]
    method: Option<Method>,
    /// Adds `precedents`.
    explain: bool,
}

/// What to project. The fields that the query string also has mean the same, and win over it.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectionRequest {
    #[schema(value_type = Option<String>)]
    track: Option<Text>,
    steps: Option<usize>,
    horizon: Option<f64>,
    method: Option<Method>,
    #[serde(default)]
    explain: bool,
    /// The controls of each projected frame, which act from that frame on. Each holds until it is given again. With
    /// neither `steps` nor `horizon`, there is a step for each.
    #[schema(value_type = Vec<HashMap<String, Plain>>, example = json!([{"force": -1}]))]
    #[serde(default)]
    controls: Vec<Values>,
    /// A what-if past, which is not learned. It follows the frames of `track` if that is given, and else stands alone.
    #[schema(value_type = Vec<Record>, max_items = 1000)]
    #[serde(default)]
    frames: Vec<FrameRecord>,
}

/// Where a track is heading.
#[derive(Serialize, ToSchema)]
pub struct Projection {
    /// How many observations the stream has had.
    seq: u64,
    /// Null for the default track.
    #[schema(value_type = Option<String>, required)]
    track: Option<Name>,
    /// Absent from pushes.
    #[serde(flatten)]
    liveness: Option<Liveness>,
    #[schema(value_type = Vec<StepSchema>)]
    steps: Steps,
    /// Where the precedents part ways: those ways, likeliest first.
    alternatives: Vec<Alternative>,
    /// With `explain`, the frames of the past that most resemble the present, nearest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    precedents: Option<Vec<Precedent>>,
    /// Present if there is too little to go by, and says what is lacking.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    note: Option<&'static str>,
}

/// One of the ways that precedents have gone.
#[derive(Serialize, ToSchema)]
struct Alternative {
    /// The share of them that went so.
    weight: f32,
    /// At most 40, with no intervals.
    #[schema(value_type = Vec<StepSchema>)]
    steps: Steps,
}

#[derive(Serialize, ToSchema)]
#[schema(as = FramePrecedent)]
struct Precedent {
    /// Its number in the stream's history.
    seq: u64,
    #[schema(value_type = Option<String>, required)]
    track: Option<Name>,
    time: f64,
    /// From the present, in standard deviations of what matters.
    distance: f32,
}

impl ProjectionRequest {
    /// With what it leaves out taken from the query string.
    pub fn or(self, query: ProjectionQuery) -> Self {
        let (steps, horizon) = if self.steps.is_some() || self.horizon.is_some() {
            (self.steps, self.horizon)
        } else {
            (query.steps, query.horizon)
        };
        let (track, method) = (self.track.or(query.track.map(Text)), self.method.or(query.method));
        Self { track, steps, horizon, method, explain: self.explain || query.explain, ..self }
    }

    /// That in which the times of its frames are read. Asking may cost a trip to the store, so it asks only if need be.
    pub async fn zone(&self, stream: &Stream) -> Result<Zone, StreamError> {
        Ok(if self.frames.is_empty() { Zone::default() } else { stream.settings().await?.time.zone.clone() })
    }

    pub fn answer(self, model: &Model, zone: &Zone, most_steps: usize) -> Result<Projection, Problem> {
        let extent = match (self.steps, self.horizon) {
            (Some(_), Some(_)) => return Err(QuestionError::new("horizon", "give either this or `steps`").into()),
            (None, Some(seconds)) => Extent::Seconds(seconds),
            (None, None) if !self.controls.is_empty() => Extent::Steps(self.controls.len()),
            (steps, None) => Extent::Steps(steps.unwrap_or(DEFAULT_STEPS.min(most_steps))),
        };
        if let Extent::Steps(steps) = extent {
            Bound::MaxSteps.check("field", "steps", steps, most_steps)?;
        }
        if self.frames.len() > MAX_PAST {
            return Err(QuestionError::new(
                "frames",
                format!("there may be at most {MAX_PAST}; only the last 48 steps count"),
            )
            .into());
        }
        let place = |(at, record): (usize, FrameRecord)| {
            record.in_zone(zone).map_err(|reason| QuestionError::new(format!("frames[{at}].time"), reason.to_string()))
        };
        let past: Vec<_> = self.frames.into_iter().enumerate().map(place).collect::<Result<_, _>>()?;
        let track = self.track.map(|track| track.0);
        let controls = self.controls.into_iter().map(Values::into_readings).collect();
        let question = Question { extent, method: self.method.unwrap_or_default(), controls };
        let is_brief = matches!(extent, Extent::Steps(steps) if (1..=INLINE_VALUES).contains(&steps.saturating_mul(model.frames().feature_count())));
        let course = blocking(!is_brief, || model.project(track.as_deref(), &past, &question))?;
        // How many steps a horizon takes depends on the track.
        Bound::MaxSteps.check("the steps up to", "horizon", course.projection.steps.len(), most_steps)?;
        let track = track.unwrap_or_default();
        let liveness = Liveness::of(model, &track);
        let projection = Projection::new(model.seq(), track, course, self.explain);
        let note = projection.note.or(liveness.note().filter(|_| past.is_empty()));
        Ok(Projection { liveness: Some(liveness), note, ..projection })
    }
}

impl Projection {
    pub fn new(seq: u64, track: Name, Course { projection, percepts }: Course, explains: bool) -> Self {
        let projection::Projection { features, steps, alternatives, precedents, note } = projection;
        let alternative =
            |way: projection::Alternative| Alternative { weight: way.weight, steps: Steps::bare(&features, way.steps) };
        Self {
            seq,
            track: track_name(track),
            liveness: None,
            alternatives: alternatives.into_iter().map(alternative).collect(),
            steps: Steps { features, steps, percepts, are_measured: true },
            precedents: explains.then(|| convert(precedents)),
            note,
        }
    }
}

impl From<projection::Precedent> for Precedent {
    fn from(projection::Precedent { seq, track, time, distance }: projection::Precedent) -> Self {
        Self { seq, track: track_name(track), time, distance }
    }
}
