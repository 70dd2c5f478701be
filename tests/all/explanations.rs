//! Why a prediction is made.

use crate::equivalence::unruly;
use crate::harness::{FOXES, Service};
use crate::learning::{atoms, cramped_model, teach};
use crate::paper::model;
use portent::observation::Percept;
use portent::percept::Predictor::{self, *};
use serde_json::json;
use strum::VariantArray;

#[test]
fn the_second_fox_is_explained_by_the_first() {
    let service = Service::start();
    service.post("fox/percepts", FOXES);
    for predictor in [Auto, Vm, SsbAstar] {
        service.put("fox", json!({"percepts": {"predictor": predictor}}));
        let plain = service.get("fox/predictions");
        let mut explained = service.get("fox/predictions?explain=true");
        let mut explanation = explained["predictions"][0]["explanation"].take();
        assert!(explanation["reasons"].take()[0]["weight"].as_f64().unwrap() > 0.0);
        let binding = |variable, then, now| json!({"variable": variable, "then": then, "now": now});
        let expected = json!({
            "precedent": {
                "atoms": ["(loc+ Ed road)", "(loc+ Fox1 road)", "(goE Fox1 east)"],
                "next": "(loc- Fox1 road)", "count": 1, "occasions": 1,
            },
            "mapping": [
                binding("?1", "Fox1", "Fox2"), binding("?2", "east", "east"),
                binding("?3", "road", "road"), binding("?4", "Ed", "Ed"),
            ],
            "generic_space": ["(loc+ ?4 ?3)", "(loc+ ?1 ?3)", "(goE ?1 ?2)"],
            "blend": {"atoms": ["(loc+ Ed road)", "(loc+ Fox2 road)", "(goE Fox2 east)"], "next": "(loc- Fox2 road)"},
            "reasons": null,
        });
        assert_eq!(explanation, expected, "{predictor}");
        for prediction in explained["predictions"].as_array_mut().unwrap() {
            prediction.as_object_mut().unwrap().remove("explanation").unwrap();
        }
        assert_eq!(explained, plain);
    }
}

#[test]
fn the_weightiest_reason_is_the_one_that_tells() {
    for (predictor, expected) in
        [(Auto, "last"), (Slt, "(wet) followed on 12 of 12"), (Vomm, "order"), (Msb, "it has followed (rain)")]
    {
        let (mut model, mut random) = (model(predictor), fastrand::Rng::with_seed(1));
        let mut rounds = ["(rain) (wet)", "(sun) (dry)", "(snow) (white)"].repeat(12);
        random.shuffle(&mut rounds);
        teach(&mut model, atoms(&(rounds.concat() + "(rain)")));
        let wet = Percept::new("wet", &[]);
        let reasons = model.outlook("").explanations([&wet].into_iter()).next().unwrap().reasons;
        assert!(reasons.iter().take(2).any(|it| it.evidence.contains(expected)), "{predictor}: {reasons:?}");
    }
}

#[test]
fn explanations_hold_together_while_every_limit_is_at_work() {
    for &predictor in Predictor::VARIANTS {
        let (mut model, mut analogies) = (cramped_model(predictor), 0);
        for observation in unruly(5, 600) {
            model.observe(&observation, 0);
            let present = model.tracks(0).find(|track| track.name == observation.track).map(|track| track.situation);
            let outlook = model.outlook(&observation.track);
            let predictions = outlook.predictions(3, None);
            for (prediction, why) in
                predictions.iter().zip(outlook.explanations(predictions.iter().map(|it| &it.percept)))
            {
                assert!(why.reasons.is_sorted_by(|a, b| a.weight >= b.weight) && why.reasons.len() <= 5);
                let is_the_cause = ![Auto, Vomm, Msb, Sbm].contains(&predictor);
                let Some(analogy) = why.analogy else {
                    assert!(!is_the_cause, "{predictor}");
                    continue;
                };
                assert_eq!(analogy.blended_follower.predicate, prediction.percept.predicate);
                assert!(!is_the_cause || analogy.blended_follower == prediction.percept, "{predictor}");
                let common = analogy.blend.iter().filter(|&atom| present.iter().flatten().any(|it| it == atom));
                assert!(predictor == SsbStructural || common.count() >= analogy.generic_space.len(), "{predictor}");
                analogies += 1;
            }
        }
        assert!(analogies > 10, "{predictor}: {analogies}");
    }
}

#[test]
fn explanations_of_huge_names_are_cut_off() {
    let service = Service::start();
    let wide = |n: usize| format!("(p+ {n}{})", format!(" {}", "x".repeat(8_000)).repeat(8));
    service.put("s", json!({"percepts": {"predictor": "vomm"}}));
    service.post("s/percepts", String::from_iter((0..32).map(wide)));
    let reply = service.get("s/predictions?explain=true&top=20");
    let explained = Vec::from_iter((0..20).map(|at| reply["predictions"][at]["explanation"].is_object()));
    assert!(explained[0] && !explained[19] && reply["predictions"][19].is_object(), "{explained:?}");
}
