//! Learning from relational percepts and ranking the next one, after Tan and Darken's situation learning.
//!
//! A [`Learner`] is a plain state machine: it reads no clock and no unseeded randomness, so the same percepts always
//! give the same answers. Its caller keeps a [`Track`] for each ongoing sequence.

mod auto;
mod blending;
mod chance;
mod explanation;
mod family;
mod followers;
mod forecast;
mod forecaster;
mod journal;
mod learner;
mod lexicon;
mod method;
mod paper;
mod present;
mod reason;
mod score;
mod settings;
mod situations;
mod symbol;
#[cfg(test)]
mod tests;
mod timing;
mod track;
mod vocabulary;

pub use chance::{Chance, ChanceModel, Pattern};
pub use explanation::{Analogy, Binding, Explanation};
pub use forecast::{NovelPrediction, Outlook, Sequence};
pub use forecaster::Prediction;
pub use learner::Learner;
pub use reason::Reason;
pub use score::{PerceptInput, Score};
pub use settings::{Blending, Closings, Limits, PerceptSettings, Predictor, Ties};
pub use situations::Situation;
pub use track::Track;
