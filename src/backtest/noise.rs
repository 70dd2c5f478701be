//! The paper's noise: percepts that come in the wrong order.

use crate::observation::{Name, Observation};
use std::collections::HashMap;

/// Makes each observation, with this probability, trade places with the next on its track. None moves twice, and
/// times and ends stay where they are.
pub fn swap(observations: &mut [Observation], probability: f64, seed: u64) {
    let (mut random, mut waiting) = (fastrand::Rng::with_seed(seed), HashMap::<Name, usize>::new());
    for at in 0..observations.len() {
        let (before, [this, ..]) = observations.split_at_mut(at) else { return };
        match waiting.remove(&this.track) {
            _ if this.content.is_none() => {}
            Some(earlier) => std::mem::swap(&mut before[earlier].content, &mut this.content),
            None if this.end.is_none() && random.f64() < probability => _ = waiting.insert(this.track.clone(), at),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_neighbours_on_a_track_trade_places() {
        let records = |tracks: &str, predicates: &str| {
            let record = |(track, predicate): (char, char)| {
                format!(r#"{{"track": "{track}", "predicate": "{predicate}", "end": {}}}"#, predicate == '.')
            };
            crate::input::records(&String::from_iter(tracks.chars().zip(predicates.chars()).map(record))).unwrap()
        };
        for (probability, expected) in [(0.0, "abcd.e"), (1.0, "cdab.e")] {
            let mut observations = records("xyxyxx", "abcd.e");
            swap(&mut observations, probability, 1);
            assert_eq!(observations, records("xyxyxx", expected));
        }
    }
}
