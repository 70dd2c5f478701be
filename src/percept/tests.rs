use super::*;
use crate::clock::RecordTime;
use crate::observation::Percept;
use crate::worlds::Dungeon;
use fastrand::Rng;
use serde::Serialize;
use std::time::Duration;
use strum::VariantArray;

fn bytes(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).unwrap()
}

fn percepts(seed: u64) -> impl Iterator<Item = Percept> {
    Dungeon::new(seed).filter_map(|observation| observation.percept().cloned())
}

fn feed(learner: &mut Learner, track: &mut Track, percept: &Percept, learns: bool) -> Score {
    let input = PerceptInput {
        time: RecordTime::of_gap(Duration::from_millis(40)),
        ranks: 1,
        learns,
        ..PerceptInput::LEARN_ONLY
    };
    let (score, _) = learner.observe(track, percept, input);
    learner.make_room([track].into_iter(), learns);
    score
}

fn random_settings(predictor: Predictor, random: &mut Rng) -> PerceptSettings {
    let [predicates, constants, contexts, situations, precedents, tracks, intervals] =
        [(); 7].map(|()| [64, 100, 5_000][random.usize(..3)]);
    let [max_len, type_sort, type_pruning, coherent] = [(); 4].map(|()| random.bool());
    let ties = [Ties::Closest, Ties::Earliest][random.usize(..2)];
    PerceptSettings {
        predictor,
        window: [0.0, 0.1, 5.0][random.usize(..3)],
        closings: [Closings::Join, Closings::Remove][random.usize(..2)],
        blending: Blending {
            max_len,
            type_sort,
            type_pruning,
            coherent,
            ties,
            fringe: 10,
            steps: random.usize(1..200),
        },
        limits: Limits { predicates, constants, contexts, situations, precedents, tracks, intervals },
    }
}

#[test]
fn any_settings_can_be_adopted_at_any_time_and_saving_makes_no_difference() {
    for (&predictor, seed) in Predictor::VARIANTS.iter().zip(0..) {
        let (mut random, mut percepts) = (Rng::with_seed(seed), percepts(seed));
        let (mut learner, mut track) = (Learner::new(random_settings(predictor, &mut random)), Track::default());
        for round in 0..8 {
            let (mut copy, mut copied_track): (Learner, Track) =
                postcard::from_bytes(&bytes(&(&learner, &track))).unwrap();
            let (settings, learns) = (random_settings(predictor, &mut random), round % 4 != 2);
            let totals = |learner: &Learner| [0, 1, 3, 4].map(|at| learner.sizes()[at].1 + learner.forgotten()[at].1);
            let before = totals(&learner);
            learner.adopt(&settings);
            copy.adopt(&settings);
            assert_eq!(totals(&learner), before, "{predictor}: what goes is counted");

            for percept in percepts.by_ref().take(120) {
                let score = feed(&mut learner, &mut track, &percept, learns);
                assert_eq!(score, feed(&mut copy, &mut copied_track, &percept, learns), "{predictor}");
            }
            let outlook = learner.outlook(&track);
            let predictions = outlook.predictions(2, None);
            assert_eq!(outlook.explanations(predictions.iter().map(|it| &it.percept)).count(), predictions.len());
            drop(outlook);
            let sizes = learner.sizes();
            for (name, limit) in settings.limits.bounds() {
                // `auto` has several tables of contexts, and a frozen stream keeps its names.
                let limit = if name == "contexts" { 6 * limit } else { limit };
                let size = sizes.iter().find(|size| size.0 == name).map_or(0, |size| size.1);
                assert!(size <= limit || !learns, "{predictor}: {size} {name}");
            }
            let saved = bytes(&learner);
            learner.adopt(&settings);
            assert!(saved == bytes(&learner) && saved == bytes(&copy), "{predictor}");
        }
    }
}

#[test]
fn limits_that_were_never_reached_leave_no_trace() {
    for predictor in [Predictor::Auto, Predictor::Vomm, Predictor::Sbm, Predictor::Vm] {
        let wanted = PerceptSettings { predictor, ..PerceptSettings::default() };
        let limits = Limits { contexts: 90_000, situations: 900, precedents: 900, ..Limits::default() };
        let [changed, unchanged] = [PerceptSettings { limits, ..wanted.clone() }, wanted.clone()].map(|first| {
            let (mut learner, mut track) = (Learner::new(first), Track::default());
            for (at, percept) in percepts(1).take(1_200).enumerate() {
                if at == 300 {
                    learner.adopt(&wanted);
                }
                feed(&mut learner, &mut track, &percept, true);
            }
            bytes(&learner)
        });
        assert!(changed == unchanged, "{predictor}");
    }
}

#[test]
fn a_lowered_limit_keeps_the_newest_intervals() {
    let (mut settings, mut track) = (PerceptSettings::default(), Track::default());
    let mut learner = Learner::new(settings.clone());
    for number in 0..200 {
        feed(&mut learner, &mut track, &Percept::new("held+", &[&number.to_string()]), true);
    }
    settings.limits.intervals = 64;
    learner.adopt(&settings);
    feed(&mut learner, &mut track, &Percept::new("look", &[]), true);

    let open = Vec::from_iter(track.present.intervals());
    assert_eq!((open.len(), track.present.open_count(open[0].predicate)), (64, 64));
    assert!(learner.situation(&track).contains(&Percept::new("held+", &["199"])));
    assert_eq!(learner.forgotten()[5], ("intervals", 136));
}

#[test]
fn blending_finds_its_old_precedents_after_a_change_of_type_pruning() {
    let wanted = PerceptSettings { predictor: Predictor::SsbAstar, ..PerceptSettings::default() };
    let typed = PerceptSettings { blending: Blending { type_pruning: true, ..Blending::default() }, ..wanted.clone() };
    let [changed, unchanged] = [typed, wanted.clone()].map(|first| {
        let (mut learner, mut track, mut percepts) = (Learner::new(first), Track::default(), percepts(2));
        percepts.by_ref().take(200).for_each(|percept| _ = feed(&mut learner, &mut track, &percept, true));
        learner.adopt(&wanted);
        Vec::from_iter(percepts.take(50).map(|percept| feed(&mut learner, &mut track, &percept, true)))
    });
    assert_eq!(changed, unchanged);
}
