//! What the fluent learner promises, through the library.

use portent::model::{Model, Settings};
use portent::observation::{Content, Name, Observation, Vector};
use portent::worlds::{Home, Noise, Robot};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const ROBOT_TICKS: usize = 22_000;

fn learn_with(settings: Value, vectors: impl IntoIterator<Item = Observation>) -> Model {
    let mut model = Model::new(&Settings::default().merged(settings.as_object().unwrap()).unwrap());
    teach(&mut model, vectors);
    model
}

fn learn(vectors: impl IntoIterator<Item = Observation>) -> Model {
    learn_with(json!({}), vectors)
}

fn teach(model: &mut Model, vectors: impl IntoIterator<Item = Observation>) {
    vectors.into_iter().for_each(|vector| _ = model.observe(&vector, 0));
}

fn listed(model: &Model) -> Vec<String> {
    model.fluents().fluents().map(|fluent| fluent.expression.into()).collect()
}

fn on(names: impl IntoIterator<Item = impl Into<Name>>) -> Observation {
    Vector::On(names.into_iter().map(Into::into).collect()).into()
}

/// Rounds of a pattern of spells, each a name, a start and an end, at irregular times and with a vector per tick.
pub fn rounds(count: usize, spells: &[(&str, u32, u32)]) -> Vec<Observation> {
    let mut random = fastrand::Rng::with_seed(1);
    let at = |tick| on(spells.iter().filter(|spell| (spell.1..spell.2).contains(&tick)).map(|spell| spell.0));
    (0..count).flat_map(|_| 0..random.u32(200..600)).map(at).collect()
}

#[test]
fn each_of_the_six_relations_is_found_and_nothing_else() {
    for (start, end, expression, sentence) in [
        (10, 40, "(SWEW x y)", "x starts and ends with y"),
        (11, 25, "(SWEB x y)", "x starts with y and outlasts it"),
        (25, 41, "(SAEW x y)", "y starts during x and ends with it"),
        (20, 30, "(SAEB x y)", "y starts and ends during x"),
        (25, 55, "(SBEB x y)", "y starts during x and outlasts it"),
        (41, 60, "(SE x y)", "x is followed by y"),
    ] {
        let model = learn(rounds(60, &[("x", 10, 40), ("y", start, end)]));
        let [fluent] = &Vec::from_iter(model.fluents().fluents())[..] else { panic!("{:?}", listed(&model)) };
        assert_eq!((fluent.expression.as_str(), fluent.sentence.as_str()), (expression, sentence));
        assert_eq!((fluent.count, fluent.duration), (60, f64::from(end.max(40) - 10)));
        assert!(fluent.tables.iter().all(|table| table.counts[0][0] == 60), "{:?}", fluent.tables);
    }
}

#[test]
fn a_candidate_is_spelled_as_it_would_be_listed() {
    let model = learn(rounds(3, &[("y", 10, 40), ("x", 10, 40)]));
    assert_eq!(model.fluents().candidates(1)[0].expression, "(SWEW x y)");
}

#[test]
fn a_set_tolerance_and_memory_decide_what_is_related() {
    let found = |settings, y| listed(&learn_with(json!({"vectors": settings}), rounds(60, &[("x", 10, 40), y])));
    assert_eq!(found(json!({"tolerance": 0}), ("y", 11, 39)), ["(SAEB x y)"]);
    assert_eq!(found(json!({"tolerance": 1}), ("y", 11, 39)), ["(SWEW x y)"]);
    assert_eq!(found(json!({"memory": 10}), ("y", 25, 55)), [""; 0]);
    assert_eq!(found(json!({"memory": 10}), ("y", 55, 70)), [""; 0]);
    assert_eq!(found(json!({"memory": 20}), ("y", 55, 70)), ["(SE x y)"]);
}

#[test]
fn the_robot_has_its_pushing_and_stalling_episodes() {
    for seed in 1..=5 {
        let model = learn(Robot::new(seed).take(ROBOT_TICKS));
        let found = listed(&model);
        for pair in ["(SWEW forward push)", "(SWEB touch stop)", "(SWEW backward stall)"] {
            assert!(found.contains(&pair.into()), "{found:?}");
        }
        let stalls = model.fluents().fluents().find(|fluent| fluent.expression == "(SWEW backward stall)").unwrap();
        assert!(stalls.tables.iter().all(|table| table.chi_square() > 10.0));
        let contact = model
            .fluents()
            .fluents()
            .find(|fluent| ["touch", "push", "stall"].iter().all(|&name| fluent.sensors.contains(&name.into())));
        assert!(contact.is_some_and(|contact| contact.count + 3 >= stalls.count) && found.len() < 20, "{found:?}");
    }
}

#[test]
fn every_tick_and_every_form_of_the_changes_teach_the_same() {
    let ticks: Vec<_> = Robot::new(1)
        .take(ROBOT_TICKS)
        .map(|tick| Observation { time: tick.time.map(|time| 1.7e9 + time * 0.137), ..tick })
        .collect();
    let mut changes = ticks.clone();
    changes.dedup_by(|later, earlier| later.content == earlier.content);
    let names = |vector: &Observation| match &vector.content {
        Some(Content::Vector(Vector::On(names))) => BTreeSet::from_iter(names.clone()),
        _ => unreachable!(),
    };
    let differences = changes.windows(2).map(|pair| {
        let (before, now) = (names(&pair[0]), names(&pair[1]));
        let values = before.symmetric_difference(&now).map(|name| (name.clone(), Some(now.contains(name)))).collect();
        Observation { time: pair[1].time, ..Vector::Values(values).into() }
    });
    let answers = |model: Model| {
        let segmentation = model.segmentation(None, None).unwrap();
        (
            Vec::from_iter(model.fluents().fluents()),
            model.outlook("").predictions(5, None),
            Vec::from_iter(segmentation.spans()),
            segmentation.boundaries,
        )
    };
    let expected = answers(learn(ticks));
    assert!(answers(learn(changes[..1].iter().cloned().chain(differences))) == expected);
    assert!(answers(learn(changes)) == expected);
}

#[test]
fn independent_sensors_give_no_fluent_where_the_papers_rule_gives_many() {
    let model = learn(Noise::new(1, 100).take(40_000));
    assert_eq!(listed(&model), [""; 0]);
    let nearest = model.fluents().candidates(3);
    assert!(nearest.len() == 3 && nearest[0].evidence < model.fluents().evidence_needed());

    let by_the_paper = learn_with(json!({"vectors": {"acceptance": "chi-square"}}), Noise::new(1, 100).take(40_000));
    assert!(listed(&by_the_paper).len() > 50);
}

#[test]
fn sensors_are_not_related_by_being_polled_together() {
    for (sensors, pulse) in [(6, 0.1), (3, 0.1), (6, 0.0)] {
        let mut random = fastrand::Rng::with_seed(1);
        let poll = |round: u32| {
            let up = on((0..sensors).filter(|_| random.f64() < 0.35).map(|sensor: u8| sensor.to_string()));
            [(0.0, up), (pulse, on([""; 0]))]
                .map(|(lag, vector)| Observation { time: Some(f64::from(round) * 10.0 + lag), ..vector })
        };
        let blip = [(0.0, on(["blip"])), (0.001, on([""; 0]))]
            .map(|(time, vector)| Observation { time: Some(time), ..vector });
        assert_eq!(listed(&learn(blip.into_iter().chain((1..2_000).flat_map(poll)))), [""; 0], "{sensors} {pulse}");
    }
}

#[test]
fn a_short_cycle_typed_by_hand_has_its_fluent() {
    for (cycle, expected) in
        [(",d,d l,l", "(SBEB d l)"), (",a,a b,a", "(SAEB a b)"), ("a,b,c", "(SE a b)"), ("r,r y,g,y", "(SE r g)")]
    {
        let found = listed(&learn(cycle.split(',').cycle().take(400).map(|names| on(names.split_whitespace()))));
        assert!(found.contains(&expected.into()), "{cycle}: {found:?}");
    }
}

#[test]
fn a_pattern_is_found_though_each_track_has_it_once() {
    let mut random = fastrand::Rng::with_seed(1);
    let job = |track: u32| {
        let start = f64::from(random.u32(10..800));
        let vectors = [(0.0, &[][..]), (start, &["a", "b"]), (start + 5.0, &[]), (900.0, &["c"])];
        vectors.map(|(time, names)| Observation {
            time: Some(time),
            track: track.to_string().into(),
            ..on(names.iter().copied())
        })
    };
    assert_eq!(listed(&learn((0..100).flat_map(job))), ["(SWEW a b)"]);
}

#[test]
fn neither_a_freeze_nor_a_wild_time_costs_a_fluent_its_evidence() {
    let ticks = rounds(60, &[("x", 10, 40), ("y", 20, 30)]);
    let evidence = |model: &Model| model.fluents().fluents().next().unwrap().evidence;
    let mut model = learn(ticks.clone());
    let clean = evidence(&model);
    model.set_frozen(true);
    teach(&mut model, rounds(200, &[("x", 10, 40), ("y", 120, 130)]));
    model.set_frozen(false);
    teach(&mut model, rounds(20, &[("x", 10, 40), ("y", 20, 30)]));
    assert!(evidence(&model) > clean);

    let wild = ticks.iter().enumerate().filter(|(_, tick)| **tick == on(["x", "y"])).nth(300).unwrap().0;
    let timed = ticks
        .into_iter()
        .enumerate()
        .map(|(at, tick)| Observation { time: Some(if at == wild { 1.7e9 } else { at as f64 }), ..tick });
    assert!(evidence(&learn(timed)) > clean / 2.0);
}

#[test]
fn changes_that_always_come_together_are_each_near_certain() {
    let model = learn((0..1_200).map(|tick| on([format!("s{}", tick % 12)])));
    let next = model.outlook("").predictions(3, None);
    let sure = next.iter().filter(|it| it.probability > 0.9).map(|it| it.percept.predicate.as_str());
    assert!(
        BTreeSet::from_iter(sure) == ["s0+", "s11-"].into() && next.get(2).is_none_or(|it| it.probability < 0.1),
        "{next:?}"
    );
}

#[test]
fn what_can_no_longer_complete_is_not_under_way() {
    let mut model =
        learn([rounds(60, &[("x", 10, 40), ("y", 41, 60)]), vec![on(["x"]); 30], vec![on([""; 0])]].concat());
    assert_eq!(model.under_way("").unwrap()[0].awaits, ["y+", "y-"]);
    teach(&mut model, vec![on([""; 0]); 1_000]);
    assert_eq!(model.under_way(""), Some(Vec::new()));
}

#[test]
fn a_percept_that_names_a_sensor_switches_it() {
    let mut model = learn((0..50).map(|tick| on(["a"].into_iter().take(tick % 2))));
    teach(&mut model, portent::input::records("(a-)").unwrap());
    assert_eq!(model.outlook("").predictions(1, None)[0].percept.predicate, "a+");
}

#[test]
fn sensors_are_not_related_by_sharing_one_of_many_tracks() {
    let mut machines: Vec<_> = (0..30).map(|machine| Noise::new(machine, 10)).collect();
    let vectors = (0..60_000).map(|turn| {
        let (track, mut vector) = (Name::from((turn % 30).to_string()), machines[turn % 30].next().unwrap());
        if let Some(Content::Vector(Vector::Values(values))) = &mut vector.content {
            values[0].0.insert_str(0, &track);
        }
        Observation { track, ..vector }
    });
    assert_eq!(listed(&learn(vectors)), [""; 0]);
}

#[test]
fn interleaved_tracks_teach_one_learner_and_keep_their_own_episodes() {
    let tracks = ["a", "b", "c"].map(|track| {
        Robot::new(track.as_bytes()[0].into()).map(move |tick| Observation { track: track.into(), ..tick })
    });
    let [a, b, c] = tracks;
    let model = learn(a.zip(b).zip(c).take(8_000).flat_map(|((a, b), c)| [a, b, c]));
    let stalls = |model: &Model, track| {
        Vec::from_iter(model.segmentation(track, Some("(SWEW backward stall)")).unwrap().spans())
    };
    let alone = learn(Robot::new(b'b'.into()).take(8_000));
    assert!(stalls(&model, Some("b")).len() > 15 && stalls(&model, Some("b")) == stalls(&alone, None));
}

#[test]
fn a_pattern_that_stops_is_retired_and_a_new_one_is_found() {
    let mut model = learn(rounds(300, &[("x", 10, 40), ("y", 10, 40)]));
    teach(&mut model, rounds(150, &[("x", 10, 40), ("y", 20, 30), ("late", 20, 30)]));
    assert_eq!(BTreeSet::from_iter(listed(&model)), ["(SWEW late y)".into(), "(SAEB x (SWEW late y))".into()].into());
}

#[test]
fn an_opening_stays_ambiguous_until_a_closing_settles_it() {
    let [outlasting, within] = [55, 30].map(|end| rounds(2, &[("x", 10, 40), ("y", 20, end)]));
    let mut model = learn([outlasting, within].concat().into_iter().cycle().take(100_000).chain([on([""; 0])]));
    let mut after = |names: &[&str]| {
        teach(&mut model, std::iter::repeat_n(on(names.iter().copied()), 10));
        BTreeSet::from_iter(
            model
                .under_way("")
                .unwrap()
                .into_iter()
                .map(|fluent| format!("{} {}", fluent.fluent, fluent.awaits.join(" "))),
        )
    };
    after(&["x"]);
    assert_eq!(after(&["x", "y"]), ["(SAEB x y) y- x-".into(), "(SBEB x y) x- y-".into()].into());
    assert_eq!(after(&["y"]), ["(SBEB x y) y-".into()].into());
    assert_eq!(after(&[]), [].into());
}

#[test]
fn no_change_is_offered_that_cannot_happen() {
    let (mut model, mut offered) = (learn([]), 0);
    for tick in Robot::new(1).take(5_000) {
        model.observe(&tick, 0);
        let Some(Content::Vector(Vector::On(now))) = tick.content else { unreachable!() };
        for prediction in model.outlook("").predictions(100, None) {
            let (sensor, sign) = prediction.percept.predicate.split_at(prediction.percept.predicate.len() - 1);
            assert_eq!(now.contains(&sensor.into()), sign == "-");
            offered += 1;
        }
    }
    assert!(offered > 5_000 && model.accuracy().top1() > Some(0.5));
    teach(&mut model, [Vector::Values(vec![("forward".into(), None)]).into()]);
    assert!(
        model
            .outlook("")
            .predictions(100, None)
            .iter()
            .all(|prediction| !prediction.percept.predicate.starts_with("forward"))
    );
    assert_eq!(model.outlook("fresh").predictions(5, None), []);
}

#[test]
fn a_home_has_its_habits_and_its_activities_found() {
    let home = Home::new(1, 400);
    let model = learn(home.vectors.clone());
    let found = listed(&model);
    assert!(["(SE flush tap)", "(SE shower dryer)"].iter().all(|&habit| found.contains(&habit.into())), "{found:?}");
    assert!(!found.iter().any(|fluent| fluent.contains("cat")), "{found:?}");

    let boundaries = model.segmentation(None, None).unwrap().boundaries;
    let hits = home.beginnings.iter().filter(|time| boundaries.contains(time)).count();
    let f1 = 2.0 * hits as f64 / (boundaries.len() + home.beginnings.len()) as f64;
    assert!(f1 > 0.5, "{f1} {found:?}");
    println!("boundary F1: {f1:.2}");
}

#[test]
fn sensors_that_switch_together_chatter_or_stick_leave_the_list_short() {
    let (mut random, crowd) = (fastrand::Rng::with_seed(1), Vec::from_iter((0..1_000).map(|n| format!("s{n}"))));
    let together = (0..200).map(|turn| Observation {
        time: Some(f64::from(turn / 2 * 500 + turn % 2 * 20 + random.u32(..10))),
        ..on(&crowd[..turn as usize % 2 * 1_000])
    });
    assert_eq!(listed(&learn(together)).len(), 1);

    let disturbed =
        rounds(60, &[("x", 10, 40), ("y", 10, 40), ("stuck", 0, 600)]).into_iter().zip(0..).map(|(mut tick, turn)| {
            if let (Some(Content::Vector(Vector::On(names))), 0) = (&mut tick.content, turn % 2) {
                names.push("chatter".into());
            }
            tick
        });
    assert_eq!(listed(&learn(disturbed)), ["(SWEW x y)"]);
}

#[test]
fn old_episodes_are_forgotten_and_the_span_says_so() {
    let limits = json!({"vectors": {"limits": {"occurrences": 300}}});
    let model = learn_with(limits, rounds(400, &[("x", 10, 40), ("y", 10, 40)]));
    let (since, spans) =
        (model.fluents().remembered_since().unwrap(), Vec::from_iter(model.segmentation(None, None).unwrap().spans()));
    assert!((70..=100).contains(&spans.len()) && spans[0].1 == Some(since), "{since} {spans:?}");
    assert_eq!(model.fluents().fluents().next().unwrap().count, 400);

    let mut model = learn_with(json!({"vectors": {"limits": {"occurrences": 1_000}}}), []);
    for ticks in Vec::from_iter(Robot::new(1).take(200_000)).chunks(2_000) {
        teach(&mut model, ticks.to_vec());
        let segmentation = model.segmentation(None, None).unwrap();
        assert!(
            segmentation
                .spans()
                .enumerate()
                .all(|(place, (_, end))| end.is_none() || segmentation.episode(place).parts.len() == 2)
        );
    }
}

#[test]
fn passing_sensors_are_forgotten_but_push_out_nothing_that_a_frozen_stream_knows() {
    let settings = json!({"vectors": {"limits": {"sensors": 64}}});
    for frozen in [true, false] {
        let mut model = learn_with(settings.clone(), rounds(60, &[("x", 10, 40), ("y", 10, 40)]));
        model.set_frozen(frozen);
        teach(&mut model, (0..1_000).map(|n| on([format!("passing{n}")])));
        assert!(model.fluents().sensor_count() < 2 * 64 && listed(&model).len() == usize::from(frozen));
    }
}
