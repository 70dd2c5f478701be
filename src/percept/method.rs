//! The tables of whichever predictor a stream uses.

use super::auto::Auto;
use super::paper::Paper;
use super::settings::Predictor;
use super::situations::Situations;
use super::vocabulary::Vocabulary;
use crate::table::TableSize;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Method {
    Auto(Box<Auto>),
    Paper(Box<Paper>),
}

impl Method {
    /// It has no limit until it is given one.
    pub fn new(predictor: Predictor) -> Self {
        Paper::new(predictor).map_or_else(|| Self::Auto(Box::default()), |paper| Self::Paper(Box::new(paper)))
    }

    pub fn set_limit(&mut self, contexts: usize, situations: &Situations) {
        match self {
            Self::Auto(auto) => auto.set_limit(contexts),
            Self::Paper(paper) => paper.set_limit(contexts, situations),
        }
    }

    pub fn contexts(&self) -> TableSize {
        match self {
            Self::Auto(auto) => auto.contexts(),
            Self::Paper(paper) => paper.contexts(),
        }
    }

    pub fn drop_forgotten(&mut self, vocabulary: &Vocabulary, situations: &Situations) {
        match self {
            Self::Auto(auto) => auto.drop_forgotten(vocabulary),
            Self::Paper(paper) => paper.drop_forgotten(vocabulary, situations),
        }
    }
}
