//! The nine predictors of Tan and Darken.

use crate::equivalence::for_all;
use crate::harness::{FOXES, Service, atom};
use crate::learning::{atoms, teach};
use portent::model::{Model, Settings};
use portent::observation::{Observation, Percept};
use portent::percept::Predictor::{self, *};
use portent::worlds::{Dungeon, Robot};
use proptest::prelude::*;
use serde_json::{Value, json};
use strum::VariantArray;

const SEARCHES: [Predictor; 3] = [SsbBacktrack, SsbBestFirst, SsbAstar];
/// The paper prints the constants of the hit as troll37 and spock17, which are not in its situation.
const CONCEPT_1: &str = "(loc+ spock2 wasteland3) (spock+ spock2) (place+ wasteland3) (loc+ troll4 wasteland3)
    (troll+ troll4) (loc+ dagger5 spock2) (dagger+ dagger5) (equipping+ spock2 dagger5) (loc+ dagger6 wasteland3)
    (dagger+ dagger6) (hit troll4 spock2)";
const CONCEPT_2: &str = "(loc+ spock7 wasteland8) (spock+ spock7) (place+ wasteland8) (loc+ troll9 wasteland8)
    (troll+ troll9) (loc+ sword10 spock7) (sword+ sword10) (equipping+ spock7 sword10)";
const BLEND: &str = "(loc+ spock7 wasteland8) (spock+ spock7) (place+ wasteland8) (loc+ troll9 wasteland8) \
    (troll+ troll9) (loc+ dagger5 spock7) (dagger+ dagger5) (equipping+ spock7 dagger5) (loc+ dagger6 wasteland8) \
    (dagger+ dagger6)";

fn nine() -> impl Iterator<Item = Predictor> {
    Predictor::VARIANTS.iter().copied().filter(|&predictor| predictor != Auto)
}

fn model_with(predictor: Predictor, blending: Value) -> Model {
    let patch = json!({"percepts": {"predictor": predictor, "blending": blending}});
    Model::new(&Settings::default().merged(patch.as_object().unwrap()).unwrap())
}

pub fn model(predictor: Predictor) -> Model {
    model_with(predictor, json!({}))
}

fn on(track: &str, text: &str) -> Vec<Observation> {
    atoms(text).into_iter().map(|observation| Observation { track: track.into(), ..observation }).collect()
}

/// Teaches that the last atom follows the others, and nothing else.
fn teach_only(model: &mut Model, track: &str, text: &str) {
    let mut observations = on(track, text);
    let next = observations.pop();
    stage(model, observations);
    teach(model, next);
}

/// Brings a track to a situation without learning from the way there.
fn stage(model: &mut Model, observations: Vec<Observation>) {
    model.set_frozen(true);
    teach(model, observations);
    model.set_frozen(false);
}

fn first(model: &Model, track: &str) -> Option<String> {
    model.outlook(track).predictions(1, None).first().map(|prediction| prediction.percept.to_string())
}

fn spell(percepts: &[Percept]) -> String {
    Vec::from_iter(percepts.iter().map(Percept::to_string)).join(" ")
}

/// Checks the prediction, the mapping and the blend that Figures 15 and 17 share, and returns the generic space.
fn blend_the_concepts(mut model: Model) -> String {
    teach_only(&mut model, "then", CONCEPT_1);
    stage(&mut model, on("now", CONCEPT_2));
    assert_eq!(first(&model, "now").unwrap(), "(hit troll9 spock7)");
    let hit = Percept::new("hit", &["troll9", "spock7"]);
    let analogy = model.outlook("now").explanations([&hit].into_iter()).next().unwrap().analogy.unwrap();
    let bindings = Vec::from_iter(analogy.bindings.iter().map(|it| format!("{}:{}", it.then, it.now)));
    assert_eq!(bindings, ["troll4:troll9", "wasteland3:wasteland8", "spock2:spock7"]);
    assert_eq!((spell(&analogy.blend), analogy.blended_follower), (BLEND.into(), hit));
    spell(&analogy.generic_space)
}

#[test]
fn figure_15_is_blended_by_each_search() {
    for predictor in SEARCHES {
        let generic_space = blend_the_concepts(model_with(predictor, json!({"type_pruning": true})));
        assert_eq!(generic_space, "(loc+ ?3 ?2) (spock+ ?3) (place+ ?2) (loc+ ?1 ?2) (troll+ ?1)");
    }
}

#[test]
fn figures_16_and_17_are_blended_by_structural_mapping() {
    assert_eq!(
        blend_the_concepts(model(SsbStructural)),
        "(loc+ spock+ place+) (spock+ spock+) (place+ place+) (loc+ troll+ place+) (troll+ troll+)"
    );
}

#[test]
fn only_analogy_foresees_the_second_fox_leaving() {
    for predictor in nine() {
        let mut model = model(predictor);
        teach(&mut model, atoms(FOXES));
        let is_foreseen = first(&model, "").is_some_and(|first| first == "(loc- Fox2 road)");
        assert_eq!(is_foreseen, ![Slt, Vomm, Msb, Sbm].contains(&predictor), "{predictor}");
        let score = model.observe(&atoms("(loc- Fox2 road)")[0], 5).score.unwrap();
        assert_eq!((score.is_unmatched, score.rank == Some(1)), (predictor == Slt, is_foreseen), "{predictor}");
    }
}

#[test]
fn variable_matching_needs_the_whole_structure_and_blending_does_not() {
    for (present, is_isomorphic) in [("(r+ y z w) (r+ x y w)", true), ("(r+ y z w) (r+ x y w) (noise+)", false)] {
        for predictor in [Vm, SsbBacktrack, SsbBestFirst, SsbAstar] {
            let mut model = model(predictor);
            teach_only(&mut model, "then", "(r+ a b d) (r+ b c d) (go d c b a)");
            stage(&mut model, on("now", present));
            let expected = (is_isomorphic || predictor != Vm).then_some("(go w z y x)");
            assert_eq!(first(&model, "now").as_deref(), expected, "{predictor}");
        }
    }
}

#[test]
fn the_context_tree_grows_as_deep_as_it_must() {
    let (mut model, round) = (model(Vomm), "(a) (a) (a) (a) (b) (a) (a) (c)");
    teach(&mut model, atoms(&round.repeat(20)));
    assert_eq!(teach(&mut model, atoms(&round.repeat(5))), 1.0);
}

#[test]
fn only_the_mixture_learns_exclusive_or() {
    let cases = ["(x0+) (y0+) (same)", "(x0+) (y1+) (differ)", "(x1+) (y0+) (differ)", "(x1+) (y1+) (same)"];
    let hits = [Msb, Sbm].map(|predictor| {
        let mut model = model(predictor);
        (0..40).for_each(|n| teach_only(&mut model, &n.to_string(), cases[n % 4]));
        let is_hit = |case: &&str| {
            let (situation, next) = case.rsplit_once(' ').unwrap();
            stage(&mut model, on(case, situation));
            first(&model, case).unwrap() == next
        };
        cases.into_iter().filter(is_hit).count()
    });
    assert!(hits[0] < 4 && hits[1] == 4, "{hits:?}");
}

#[test]
fn ties_and_coherence_can_be_as_in_the_paper() {
    let answer = |blending, precedents: [&str; 2]| {
        let mut model = model_with(SsbAstar, blending);
        precedents.into_iter().for_each(|precedent| teach_only(&mut model, precedent, precedent));
        stage(&mut model, on("now", "(p+ x) (q+ x)"));
        first(&model, "now").unwrap()
    };
    let tied = ["(p+ a) (q+ a) (r+ a) (early a)", "(p+ b) (q+ b) (close b)"];
    assert_eq!([json!({}), json!({"ties": "earliest"})].map(|it| answer(it, tied)), ["(close x)", "(early x)"]);
    let unsound = ["(r+ a) (p+ a) (q+ a) (r- a)", "(q+ b) (q- b)"];
    assert_eq!([json!({}), json!({"coherent": false})].map(|it| answer(it, unsound)), ["(q- x)", "(r- x)"]);
}

#[test]
fn the_index_finds_an_old_precedent_among_thousands() {
    for predictor in [Vm, SsbAstar, SsbStructural] {
        let mut model = model(predictor);
        teach_only(&mut model, "then", "(key+ k1) (door+ d1) (near+ k1 d1) (unlock k1 d1)");
        teach(&mut model, Dungeon::new(1).take(3_000));
        let noise = if predictor == Vm { "" } else { "(rain+)" };
        stage(&mut model, on("now", &format!("{noise} (key+ k2) (door+ d2) (near+ k2 d2)")));
        assert_eq!(first(&model, "now").unwrap(), "(unlock k2 d2)", "{predictor}");
    }
}

#[test]
fn tangles_that_no_search_could_finish_still_get_predictions() {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = String::from_iter((0..60).map(|_| format!("(r+ n{} n{})", random.u8(..20), random.u8(..20))));
    for predictor in SEARCHES {
        let mut model = model_with(predictor, json!({"max_len": false}));
        teach(&mut model, atoms(&edges));
        assert!(first(&model, "").is_some(), "{predictor}");
    }
}

#[test]
fn each_foresees_the_changes_of_vectors_and_offers_only_possible_ones() {
    for predictor in nine() {
        let (mut model, mut ranks) = (model(predictor), Vec::new());
        for tick in Robot::new(1).take(4_000) {
            let offered = model.outlook("").predictions(20, None);
            let open = model.tracks(0).next().map(|track| track.situation).unwrap_or_default();
            for (sensor, opens) in offered.iter().filter_map(|it| it.percept.interval()) {
                assert_ne!(open.contains(&Percept::new(&format!("{sensor}+"), &[])), opens, "{predictor}");
            }
            ranks.extend(model.observe(&tick, 1).score.map(|score| score.rank));
        }
        let hits = ranks.iter().flatten().count();
        assert!(hits * 5 > ranks.len(), "{predictor}: {hits} of {}", ranks.len());
    }
}

#[test]
fn a_model_that_is_saved_and_loaded_goes_on_alike() {
    for predictor in nine() {
        for_all(2, (any::<u64>(), 1..900usize), |(seed, cut)| {
            let observations = crate::equivalence::unruly(seed, 1_000);
            let mut kept = crate::learning::cramped_model(predictor);
            observations[..cut].iter().for_each(|observation| _ = kept.observe(observation, 0));
            let mut loaded: Model = postcard::from_bytes(&postcard::to_stdvec(&kept).unwrap()).unwrap();
            for observation in &observations[cut..] {
                let [a, b] = [&mut kept, &mut loaded].map(|model| {
                    let predictions = model.outlook(&observation.track).predictions(5, None);
                    (predictions, model.observe(observation, 5).score)
                });
                assert_eq!(a, b, "{predictor}");
            }
        });
    }
}

#[test]
fn each_serves_sequences_ends_and_filters_and_can_be_frozen() {
    let service = Service::start();
    let case = |n| {
        let percept = |predicate, arg| json!({"track": n, "predicate": predicate, "args": [arg]});
        [percept("open", "door"), percept("read", "book"), percept("shut", "door"), json!({"track": n, "end": true})]
    };
    service.post("s/percepts", json!((0..10).flat_map(case).collect::<Vec<_>>()).to_string());
    let table = service.get("s/situations");
    for predictor in nine() {
        service.put("s", json!({"percepts": {"predictor": predictor}, "frozen": true}));
        let run = &service.get("s/predictions?track=new&steps=5")["sequences"][0];
        let steps = String::from_iter(run["steps"].as_array().unwrap().iter().map(atom));
        if ![Msb, Sbm].contains(&predictor) {
            assert_eq!((&*steps, &run["ends"]), ("(open door)(read book)(shut door)", &json!(true)), "{predictor}");
        }
        let post = |at: usize| service.post("s/percepts", case(100 + predictor as i32)[at].to_string());
        let ask = |query| service.get(&format!("s/predictions?track={}&{query}", 100 + predictor as i32));
        assert_eq!(atom(&post(0)["predictions"][0]), "(read book)", "{predictor}");
        assert!(ask("about=door")["predictions"].as_array().unwrap().iter().all(|it| it["args"][0] == "door"));
        assert_eq!([post(1), post(2)].map(|reply| reply["scored"]["rank"].clone()), [1, 1], "{predictor}");
        assert!(ask("top=1")["ends"].as_f64().unwrap() > 0.7, "{predictor}");
        assert_eq!(service.get("s/situations"), table, "{predictor}");
    }
}

#[test]
fn a_bad_choice_of_method_is_refused_by_name() {
    let service = Service::start();
    for (percepts, field, mend) in [
        (json!({"predictor": "ssb"}), "percepts.predictor", "ssb-astar"),
        (json!({"blending": {"fringe": 0}}), "percepts.blending.fringe", "from 1 to 1,000,000"),
        (json!({"blending": {"steps": 1e12}}), "percepts.blending.steps", "from 1 to 1,000,000"),
    ] {
        let problem = service.send("PUT", "s", &[], json!({"percepts": percepts}).to_string()).problem(422);
        assert!(problem["field"] == field && problem["detail"].as_str().unwrap().contains(mend), "{problem}");
    }
}
