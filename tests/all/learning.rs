//! What the default predictor promises, through the library.

use crate::equivalence::{cramped, for_all, unruly};
use portent::model::{Model, Settings};
use portent::observation::{Content, Observation, Percept};
use portent::percept::{Prediction, Predictor};
use portent::worlds::Dungeon;
use proptest::prelude::*;
use std::collections::HashSet;
use strum::VariantArray;

fn fresh() -> Model {
    Model::new(&Settings::default())
}

pub fn cramped_model(predictor: Predictor) -> Model {
    let mut settings = Settings::default().merged(cramped().as_object().unwrap()).unwrap();
    settings.percepts.predictor = predictor;
    Model::new(&settings)
}

/// The share of the observations that were the first prediction.
pub fn teach(model: &mut Model, observations: impl IntoIterator<Item = Observation>) -> f64 {
    let hits: Vec<_> = observations
        .into_iter()
        .map(|observation| model.observe(&observation, 1).score.unwrap().rank == Some(1))
        .collect();
    hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64
}

pub fn atoms(text: &str) -> Vec<Observation> {
    portent::input::records(text).unwrap()
}

fn next(model: &Model) -> Prediction {
    model.outlook("").predictions(1, None).remove(0)
}

#[test]
fn a_cycle_is_continued_and_not_echoed() {
    let mut model = fresh();
    teach(&mut model, atoms("(a) (b) (c) (d) (a) (b) (c) (d)"));
    let steps = model.outlook("").sequences(1, 5).remove(0).steps;
    assert_eq!(steps.iter().map(|step| step.percept.to_string()).collect::<String>(), "(a)(b)(c)(d)(a)");
}

#[test]
fn arguments_are_carried_over_to_atoms_never_seen_at_any_arity() {
    for arity in [1, 3, 12, 32] {
        let args = |n: usize| (0..arity).map(|place| format!(" c{n}_{place}")).collect::<String>();
        let mut model = fresh();
        teach(&mut model, (0..40).flat_map(|n| atoms(&format!("(ask{0}) (answer{0})", args(n)))));
        teach(&mut model, atoms(&format!("(ask{})", args(99))));
        assert_eq!(next(&model).percept.to_string(), format!("(answer{})", args(99)));
    }
}

#[test]
fn the_dungeon_is_learned_from_its_first_percepts() {
    let percepts: Vec<_> = Dungeon::new(7).take(10_000).collect();
    let cold = percepts.chunks(100).map(|batch| teach(&mut fresh(), batch.to_vec())).sum::<f64>() / 100.0;
    let warm = teach(&mut fresh(), percepts);
    assert!(cold > 0.45 && warm > 0.75, "{cold} {warm}");
}

#[test]
fn spelling_means_nothing() {
    let respell = |mut observation: Observation| {
        if let Some(Content::Percept(percept)) = &mut observation.content {
            percept.args.iter_mut().for_each(|arg| *arg = arg.chars().rev().collect());
        }
        observation
    };
    let dungeon = || Dungeon::new(3).take(2_000);
    assert_eq!(teach(&mut fresh(), dungeon()), teach(&mut fresh(), dungeon().map(respell)));
}

#[test]
fn drift_is_followed() {
    let mut model = fresh();
    teach(&mut model, atoms(&"(a) (b) (c) (d)".repeat(5_000)));
    teach(&mut model, atoms(&"(a) (d) (c) (b)".repeat(10)));
    assert_eq!(teach(&mut model, atoms(&"(a) (d) (c) (b)".repeat(50))), 1.0);
}

#[test]
fn a_rare_but_regular_exception_is_foreseen() {
    let (mut model, round) = (fresh(), "(tick)".repeat(3) + "(tock)");
    teach(&mut model, atoms(&round.repeat(100)));
    assert_eq!(teach(&mut model, atoms(&round.repeat(20))), 1.0);
}

#[test]
fn probabilities_mean_what_they_say() {
    let mut random = fastrand::Rng::with_seed(1);
    let dice = std::iter::repeat_with(move || Percept::new(["a", "a", "a", "b", "c"][random.usize(..5)], &[]).into());
    for world in [Box::new(Dungeon::new(2)) as Box<dyn Iterator<Item = Observation>>, Box::new(dice)] {
        let (mut model, mut excess) = (fresh(), [0.0; 11]);
        for observation in world.take(10_000) {
            if let [first] = &model.outlook("").predictions(1, None)[..] {
                let is_hit = Some(&first.percept) == observation.percept();
                excess[(first.probability * 10.0) as usize] += first.probability - f32::from(is_hit);
            }
            model.observe(&observation, 0);
        }
        let error = excess.map(f32::abs).iter().sum::<f32>() / 10_000.0;
        assert!(error < 0.03, "{error}");
    }
}

#[test]
fn eta_is_the_usual_pause_whatever_one_time_says() {
    let mut model = fresh();
    let at = |time: f64, predicate| Observation { time: Some(time), ..Percept::new(predicate, &[]).into() };
    for round in 0..20 {
        let start = f64::from(round) * 100.0;
        teach(&mut model, [at(start, "start"), at(if round == 18 { 1e18 } else { start + 7.0 }, "stop")]);
    }
    assert_eq!(next(&model).eta, Some(93.0));
    teach(&mut model, [at(2_000.0, "start")]);
    assert_eq!(next(&model).eta, Some(7.0));

    let mut model = fresh();
    teach(&mut model, [at(1.0, "a"), at(1e18, "b"), at(3.0, "a")]);
    assert!(model.outlook("").predictions(5, None).iter().all(|prediction| prediction.eta < Some(10.0)));
}

#[test]
fn an_interval_still_closes_after_its_names_would_have_been_forgotten() {
    let mut model = cramped_model(Predictor::Auto);
    teach(&mut model, atoms("(in+ Ed room)"));
    teach(&mut model, (0..1_000).flat_map(|n| atoms(&format!("(p{n} c{n})"))));
    let situation = |model: &Model| model.tracks(0).next().unwrap().situation;
    assert!(situation(&model).contains(&Percept::new("in+", &["Ed", "room"])));
    teach(&mut model, atoms("(in- Ed room)"));
    assert_eq!(situation(&model), [Percept::new("in-", &["Ed", "room"])]);
}

#[test]
fn intervals_that_never_close_do_not_push_out_the_names_in_use() {
    let mut model = cramped_model(Predictor::Auto);
    for n in 0..500 {
        teach(&mut model, atoms(&format!("(conn+ a{n} b{n})")));
        assert_eq!(model.observe(&atoms("(login ann)")[0], 0).score.unwrap().is_novel, n == 0);
    }
}

#[test]
fn a_frozen_model_keeps_what_it_learned_however_many_names_pass() {
    let mut model = cramped_model(Predictor::Auto);
    teach(&mut model, atoms(&"(login ann) (read doc)".repeat(50)));
    model.set_frozen(true);
    teach(&mut model, (0..1_000).flat_map(|n| atoms(&format!("(p{n} c{n})"))).chain(atoms("(login ann)")));
    assert_eq!(next(&model).percept, Percept::new("read", &["doc"]));
    assert!(model.sizes().iter().all(|&(kind, size)| kind == "contexts" || size <= 2 * 64));
}

#[test]
fn answers_are_coherent_while_every_limit_is_at_work() {
    for &predictor in Predictor::VARIANTS {
        check_coherence(predictor, if predictor == Predictor::Auto { 6 } else { 1 });
    }
}

fn check_coherence(predictor: Predictor, cases: u32) {
    for_all(cases, any::<u64>(), |seed| {
        let (mut model, mut seen) = (cramped_model(predictor), HashSet::new());
        for observation in unruly(seed, 3_000) {
            let outlook = model.outlook(&observation.track);
            let ((known, novel), ends) = (outlook.known_and_novel(20, None), outlook.ends());
            let total: f32 = known.iter().map(|it| it.probability).chain(novel.iter().map(|it| it.probability)).sum();
            assert!(total + ends < 1.001);
            assert!(known.is_sorted_by(|a, b| a.probability >= b.probability));
            assert_eq!(&outlook.predictions(3, None)[..], &known[..known.len().min(3)]);
            assert_eq!(known.iter().map(|it| &it.percept).collect::<HashSet<_>>().len(), known.len());
            // No forgotten name may come back as another.
            let shape =
                |percept: &Percept| (percept.predicate.trim_end_matches(['+', '-']).to_owned(), percept.args.len());
            assert!(known.iter().all(|it| seen.contains(&shape(&it.percept)) && !it.percept.args.contains(&"".into())));

            drop(outlook);
            let place = known.iter().position(|it| Some(&it.percept) == observation.percept());
            if let Some(score) = model.observe(&observation, 20).score {
                assert_eq!(score.rank, place.map(|place| place + 1));
                assert!(place.is_none_or(|place| (known[place].probability / score.probability - 1.0).abs() < 1e-4));
            }
            seen.extend(observation.percept().map(shape));
        }
        assert!(model.sizes().iter().all(|&(kind, size)| size <= 64 || kind == "contexts" && size <= 8 * 500));
        assert!(
            model.forgotten().iter().all(|&(kind, count)| count > 0
                || ["sensors", "fluents", "candidates", "cases"].contains(&kind)
                || (predictor, kind) == (Predictor::Slt, "contexts")),
            "{:?}",
            model.forgotten()
        );
    });
}
