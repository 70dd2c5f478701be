//! How well frames are projected, through the library.

use crate::equivalence::for_all;
use fastrand::Rng;
use portent::model::{Model, Settings};
use portent::observation::{Content, End, Frame, Observation, Reading, Vector};
use portent::projection::{Extent, Method, Projection, Question};
use portent::worlds::{Orbits, Robot};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::f64::consts::TAU;

pub fn model(settings: Value) -> Model {
    Model::new(&Settings::default().merged(settings.as_object().unwrap()).unwrap())
}

pub fn frame(record: Value) -> Observation {
    portent::input::frames(&record.to_string()).unwrap().remove(0)
}

pub fn post(model: &mut Model, record: Value) {
    model.observe(&frame(record), 0);
}

fn ask(model: &Model, track: &str, question: &Question) -> Projection {
    model.project(Some(track), &[], question).unwrap().projection
}

fn project(model: &Model, steps: usize) -> Projection {
    ask(model, "", &Question::steps(steps))
}

/// A feature's value at the last step.
fn last(projection: &Projection, feature: &str) -> Reading {
    let at = projection.features.iter().position(|name| name == feature).unwrap();
    projection.steps.last().unwrap().estimates[at].value.clone().unwrap()
}

fn number(projection: &Projection, feature: &str) -> f64 {
    last(projection, feature).number().unwrap()
}

fn wave(time: f64) -> f64 {
    (time * 0.21).sin() + 0.5 * (time * 0.057).cos()
}

/// The mean miss of `x`, 10 steps ahead, over the last quarter of 1,200 frames that `values` makes of a wave.
fn wave_error(mut values: impl FnMut(usize, f64) -> Value) -> f64 {
    let (mut model, mut misses) = (model(json!({})), 0.0);
    for step in 0..1_200 {
        post(&mut model, json!({"values": values(step, wave(step as f64))}));
        if step >= 900 && step % 10 == 0 {
            misses += (number(&project(&model, 10), "x") - wave(step as f64 + 10.0)).abs() / 30.0;
        }
    }
    misses
}

#[test]
fn orbits_are_projected_by_every_method_and_far_better_than_by_plain_trees() {
    let error = |projector: &str, method| {
        let (mut model, mut orbits) = (model(json!({"frames": {"projector": projector}})), Orbits::new(3));
        orbits.by_ref().take(20).flatten().for_each(|frame| drop(model.observe(&frame, 0)));
        let miss = |orbit: Vec<Observation>| {
            let question = Question { method, ..Question::steps(20) };
            let projection = model.project(None, &orbit[..10], &question).unwrap().projection;
            let Some(Content::Frame(truth)) = &orbit[29].content else { unreachable!() };
            truth
                .readings()
                .map(|(name, value, _)| (number(&projection, name) - value.number().unwrap()).abs())
                .sum::<f64>()
        };
        orbits.take(20).map(miss).sum::<f64>() / 40.0
    };
    let trees = [Method::Simulation, Method::Direct].map(|method| error("trees", method));
    assert!(trees.iter().all(|&error| error < 0.25), "{trees:?}");
    for (method, share) in [(Method::Auto, 0.1), (Method::Simulation, 0.1), (Method::Direct, 0.5)] {
        let blend = error("blend", method);
        assert!(blend < share * trees[0].min(trees[1]), "{method:?}: {blend} against {trees:?}");
    }
}

#[test]
fn holes_outliers_junk_and_late_features_do_little_harm() {
    let mut random = Rng::with_seed(1);
    let errors = [
        wave_error(|_, x| json!({"x": x})),
        wave_error(|_, x| json!({"x": x, "constant": 7, "copy": x, "twice": 2.0 * x})),
        wave_error(|step, x| json!({"x": if step % 301 == 300 { 1e25 } else { x }})),
        wave_error(|step, x| json!({"x": if random.u8(..10) == 0 && step % 10 > 0 { None } else { Some(x) }})),
        wave_error(|_, x| json!({"x": x, "a": random.f64(), "b": random.f64(), "c": random.f64() * 1e9})),
        wave_error(|step, x| json!({"x": (step > 500).then_some(x), "a": step % 7})),
        wave_error(|_, x| json!({"x": x.to_string()})),
    ];
    assert!(errors[0] < 0.002 && errors.iter().all(|&error| error < 0.05), "{errors:?}");
}

#[test]
fn wild_values_that_cannot_be_told_at_once_spoil_nothing_for_good() {
    let last_step = |wild: &[usize]| {
        let (mut model, mut random) = (model(json!({})), Rng::with_seed(1));
        for step in 0..1_000 {
            let x = (step as f64 / 5.0).sin() + 0.3 * random.f64();
            post(&mut model, json!({"values": {"x": if wild.contains(&step) { -1e9 } else { x }}}));
        }
        let step = project(&model, 20).steps.pop().unwrap();
        let [low, high] = step.estimates[0].interval.unwrap();
        let miss =
            step.estimates[0].value.as_ref().and_then(Reading::number).unwrap() - (1019.0_f64 / 5.0).sin() - 0.15;
        assert!(miss.abs() < 0.2 && high - low < 0.8 && (0.5..0.97).contains(&step.confidence), "{wild:?}: {step:?}");
    };
    [&[][..], &[0], &[300, 301], &[300, 301, 999]].into_iter().for_each(last_step);
}

#[test]
fn a_feature_that_is_seldom_reported_has_an_honest_interval() {
    for every in [2, 10] {
        let (mut model, y) = (model(json!({})), |step: usize| (step as f64 / 40.0).sin());
        let (mut misses, mut inside) = (0.0, 0);
        for step in 0..2_200 {
            post(
                &mut model,
                json!({"values": {"x": (step as f64 / 5.0).sin(), "y": (step % every == 0).then(|| y(step))}}),
            );
            if step >= 2_000 {
                let projection = project(&model, 20);
                let [low, high] = projection.steps[19].estimates[1].interval.unwrap();
                misses += (number(&projection, "y") - y(step + 20)).abs() / 200.0;
                // Between reports it knows only the straight line, from which the truth differs so much.
                let unseen = (every * every) as f64 / 12_800.0;
                inside += usize::from((low - unseen..=high + unseen).contains(&y(step + 20)));
            }
        }
        assert!(misses < 0.03 && inside > 110, "{every}: {misses} {inside}");
    }
}

#[test]
fn a_receiver_with_no_fix_moves_nothing() {
    let mut model = model(json!({}));
    for step in 0..60 {
        let [lat, lon] = if !(3..58).contains(&step) { [91.0, 181.0] } else { [50.0, 6.0 + 0.001 * f64::from(step)] };
        post(&mut model, json!({"values": {"lat": lat, "lon": lon}}));
        project(&model, 1);
    }
    assert!((number(&project(&model, 5), "lon") - 6.06).abs() < 0.01);
}

#[test]
fn intervals_hold_four_outcomes_in_five_as_the_noise_changes() {
    let (mut model, mut random, mut level) = (model(json!({})), Rng::with_seed(2), 0.0);
    let (mut intervals, mut inside) = (Vec::<(usize, [f64; 2])>::new(), 0);
    for step in 0..6_000 {
        level = 0.9 * level + (random.f64() - 0.5) * if step / 500 % 2 == 0 { 1.0 } else { 4.0 };
        post(&mut model, json!({"values": {"x": level}}));
        inside += intervals.iter().filter(|&&(due, [low, high])| due == step && (low..=high).contains(&level)).count();
        if (1_000..5_990).contains(&step) && step % 10 == 0 {
            let projection = project(&model, 8);
            intervals.extend(
                [1, 3, 8].map(|ahead| (step + ahead, projection.steps[ahead - 1].estimates[0].interval.unwrap())),
            );
        }
    }
    let share = inside as f64 / intervals.len() as f64;
    assert!((0.75..0.86).contains(&share), "{share}");
}

#[test]
fn intervals_open_again_after_a_spell_with_no_misses() {
    let (mut model, mut random) = (model(json!({})), Rng::with_seed(2));
    for step in 0..3_200 {
        post(&mut model, json!({"values": {"x": if (200..3_000).contains(&step) { 0.5 } else { random.f64() }}}));
    }
    let [low, high] = project(&model, 5).steps[4].estimates[0].interval.unwrap();
    assert!(high - low > 0.3, "{low} to {high}");
}

#[test]
fn a_horizon_is_in_seconds_however_unevenly_tracks_report() {
    let (mut model, mut random) = (model(json!({})), Rng::with_seed(3));
    let mut times = [0.0; 3];
    for _ in 0..300 {
        for (ship, pause) in [2.0, 10.0, 360.0].into_iter().enumerate() {
            times[ship] += pause * (0.4 + 1.2 * random.f64());
            post(
                &mut model,
                json!({"track": ship, "time": times[ship], "values": {"east": times[ship] * (ship + 3) as f64}}),
            );
        }
    }
    for (ship, now) in times.into_iter().enumerate() {
        let projection =
            ask(&model, &ship.to_string(), &Question { extent: Extent::Seconds(100.0), ..Question::steps(0) });
        let (time, east, speed) =
            (projection.steps.last().unwrap().time, number(&projection, "east"), (ship + 3) as f64);
        assert!(
            (time - now - 100.0).abs() < 1e-6 && (east / speed - now - 100.0).abs() < 1.0,
            "{ship}: {time} {east} from {now}"
        );
    }
}

#[test]
fn a_wild_time_or_a_long_gap_spoils_nothing_after_it() {
    for wild in [1e300, -1e300, 5e6] {
        let mut model = model(json!({}));
        for step in 0..900 {
            let time = if step == 1 || step == 600 { wild } else { f64::from(step) };
            post(&mut model, json!({"time": time, "values": {"x": wave(step.into())}}));
        }
        let projection = project(&model, 10);
        assert!(
            (number(&projection, "x") - wave(909.0)).abs() < 0.05 && projection.steps[9].time == 909.0,
            "{wild}: {projection:?}"
        );
    }
}

#[test]
fn parts_of_a_frame_that_come_at_about_one_time_make_one_frame() {
    let [mut whole, mut parts, mut burst] = [(); 3].map(|()| model(json!({})));
    for time in (0..400).map(f64::from) {
        post(&mut whole, json!({"time": time, "values": {"x": time.sin(), "y": time.cos()}}));
        post(&mut parts, json!({"time": time, "values": {"x": time.sin()}}));
        post(&mut parts, json!({"time": time, "values": {"y": time.cos()}}));
        for (at, (name, value)) in
            [("x", time.sin()), ("a", 1.0), ("b", 2.0), ("y", time.cos())].into_iter().enumerate()
        {
            post(&mut burst, json!({"time": time + 0.002 * at as f64, "values": {name: value}}));
        }
    }
    for model in [whole, parts, burst] {
        assert!((number(&project(&model, 5), "y") - 404_f64.cos()).abs() < 0.01);
    }
}

#[test]
fn angles_and_longitudes_wrap_and_values_out_of_range_are_missing() {
    let mut model = model(json!({"frames": {"features": {"course": {"period": 360, "range": [0, 359.9]}}}}));
    let east = |step: f64| (170.0 + 0.05 * step + 180.0).rem_euclid(360.0) - 180.0;
    for step in (0..195).map(f64::from) {
        let course = if step % 50.0 == 20.0 { 360.0 } else { (step * 11.0) % 360.0 };
        post(&mut model, json!({"values": {"course": course, "Lat": 60.0 + step * 0.01, "Lon": east(step)}}));
    }
    let projection = project(&model, 20);
    for (feature, expected) in [("course", 214.0 * 11.0 % 360.0), ("Lon", east(214.0)), ("Lat", 62.14)] {
        assert!((number(&projection, feature) - expected).abs() < 0.05, "{feature}: {:?}", last(&projection, feature));
    }
}

#[test]
fn an_angle_is_written_as_its_range_says() {
    let mut model = model(json!({"frames": {"features": {"turn": {"period": 360, "range": [-180, 180]}}}}));
    (0..88).for_each(|step| post(&mut model, json!({"values": {"turn": 2 * step}})));
    assert!((number(&project(&model, 20), "turn") + 146.0).abs() < 0.1);
}

#[test]
fn categories_are_projected_and_bear_on_numbers() {
    let (mut model, mut place) = (model(json!({})), 0.0);
    let gear = |step: usize| [("low", 1.0), ("high", 3.0), ("back", -4.0)][step / 5 % 3];
    for step in 0..600 {
        post(&mut model, json!({"values": {"gear": gear(step).0, "moving_on": gear(step).1 > 0.0, "place": place}}));
        place += gear(step).1;
    }
    for (steps, gear, moving_on, place) in [(3, "low", true, 2.0), (8, "high", true, 11.0), (12, "back", false, 16.0)] {
        let projection = project(&model, steps);
        assert_eq!(
            [last(&projection, "gear"), last(&projection, "moving_on")],
            [Reading::Text(gear.into()), Reading::Flag(moving_on)]
        );
        assert!((number(&projection, "place") - place).abs() < 0.1);
    }
}

#[test]
fn what_if_controls_act_from_their_frame_on() {
    let (mut model, mut random, mut heat, mut power) = (model(json!({})), Rng::with_seed(4), 0.0, 0.0);
    for step in 0..800 {
        heat = 0.9 * heat + power;
        power = if random.u8(..4) == 0 || step == 799 { random.f64() } else { power };
        post(&mut model, json!({"values": {"heat": heat}, "controls": {"power": power}}));
    }
    for planned in [0.1, 0.9] {
        let controls = vec![vec![("power".into(), Some(Reading::Real(planned)))]];
        let expected = (1..15).fold(0.9 * heat + power, |heat, _| 0.9 * heat + planned);
        let projected = number(&ask(&model, "", &Question { controls, ..Question::steps(15) }), "heat");
        assert!((projected - expected).abs() < 0.05, "{projected} for {expected}");
    }
}

#[test]
fn a_fork_gives_both_ways_with_their_weights_until_one_is_taken() {
    let (mut model, mut random) = (model(json!({})), Rng::with_seed(5));
    let mut sail = |model: &mut Model, ship: usize, side: f64, steps: usize| {
        let (lane, speed) = (0.3 * random.f64(), 0.97 + 0.06 * random.f64());
        for east in (0..steps).map(|step| step as f64 * speed) {
            let north = lane + side * (east - 30.0).max(0.0) + 0.02 * random.f64();
            post(model, json!({"track": ship, "values": {"east": east, "north": north}}));
        }
    };
    (0..80).for_each(|ship| sail(&mut model, ship, if ship % 10 < 7 { 1.0 } else { -1.0 }, 60));
    sail(&mut model, 100, 0.0, 26);
    sail(&mut model, 101, -1.0, 36);
    let before = ask(&model, "100", &Question::steps(20));
    let ends = Vec::from_iter(
        before
            .alternatives
            .iter()
            .map(|way| (way.weight, way.steps[19].estimates[1].value.clone().unwrap().number().unwrap())),
    );
    assert!(matches!(ends[..], [(0.55..0.9, 12.0..18.0), (0.1..0.45, -18.0..-12.0)]), "{ends:?}");
    assert!(number(&before, "north") > 8.0, "the projection should follow the likelier way, and not run aground");
    assert_eq!(ask(&model, "101", &Question::steps(20)).alternatives, []);
}

#[test]
fn too_little_data_and_unfamiliar_places_are_said() {
    let mut model = model(json!({}));
    post(&mut model, json!({"values": {"x": 1.5}}));
    let first = project(&model, 3);
    assert!(
        first.note.is_some()
            && first.steps.iter().all(|step| step.confidence == 0.0 && step.estimates[0].interval.is_none())
    );
    assert_eq!(number(&first, "x"), 1.5);
    (0..600).for_each(|step| post(&mut model, json!({"values": {"x": wave(step.into())}})));
    let familiar = project(&model, 5);
    assert!(familiar.note.is_none() && familiar.steps[4].confidence > 0.9);
    let strange = [4.0, -6.0, 7.0, -3.0].map(|x| frame(json!({"values": {"x": x}})));
    assert!(model.project(None, &strange, &Question::steps(5)).unwrap().projection.steps[4].confidence < 0.3);
    assert_eq!(
        (ask(&model, "nobody", &Question::steps(5)).steps, ask(&model, "nobody", &Question::steps(5)).note.is_some()),
        (vec![], true)
    );
}

#[test]
fn a_long_idle_spell_does_not_push_out_what_was_learned() {
    let mut model = model(json!({"frames": {"limits": {"cases": 300}}}));
    let burst = |model: &mut Model, steps| {
        (0..steps).for_each(|step| post(model, json!({"values": {"x": (f64::from(step) * TAU / 25.0).sin()}})))
    };
    burst(&mut model, 250);
    (0..5_000).for_each(|_| post(&mut model, json!({"values": {"x": 0}})));
    burst(&mut model, 12);
    let projection = project(&model, 1);
    assert!(projection.precedents[0].seq < 250, "{:?}", projection.precedents);
    assert!(model.sizes().contains(&("cases", 300)));
}

#[test]
fn no_frames_give_a_projection_that_is_not_finite_or_far_outside_them() {
    let size = prop_oneof![Just(0.0), Just(1e-300), Just(1e-9), Just(1.0), Just(1e12), Just(1e30)];
    for_all(48, (any::<u64>(), size.clone(), size, 1..300usize), |(seed, usual, wild, count)| {
        let (mut model, mut random, mut largest) =
            (model(json!({"frames": {"limits": {"cases": 64}}})), Rng::with_seed(seed), 0.0_f64);
        let (period, mut time) = (random.usize(1..9), 0.0);
        for step in 0..count {
            let mut value = || match random.u8(..20) {
                0 => None,
                1 => Some(wild * (2.0 * random.f64() - 1.0)),
                _ => Some(usual * (step % period) as f64 / 8.0),
            };
            let values = [value(), value(), value()];
            largest = values.iter().flatten().fold(largest, |largest, value| largest.max(value.abs()));
            time += [1.0, 1.0, 1.0, 1.0, 0.0, 1e-7, 3.0, -2.0, 1e4][random.usize(..9)];
            let record = json!({"time": time, "values": {"x": values[0], "y": values[1]}, "controls": {"u": values[2]}, "reward": values[1]});
            model.observe(&Observation { end: (random.u8(..100) == 0).then_some(End::Finished), ..frame(record) }, 0);
        }
        for method in [Method::Auto, Method::Simulation, Method::Direct] {
            for step in ask(&model, "", &Question { method, ..Question::steps(90) }).steps {
                let bounds = step.estimates.iter().flat_map(|estimate| {
                    estimate
                        .interval
                        .into_iter()
                        .flatten()
                        .chain(estimate.value.as_ref()?.number())
                        .map(Some)
                        .collect::<Option<Vec<_>>>()
                });
                assert!(
                    bounds.flatten().all(|value| value.abs() <= 5.0 * largest)
                        && (0.0..=1.0).contains(&step.confidence),
                    "{step:?}"
                );
                assert!(
                    step.estimates
                        .iter()
                        .all(|estimate| matches!(estimate.value, Some(Reading::Real(value)) if value.is_finite())),
                    "{step:?}"
                );
            }
        }
        if let Ok(decision) = model.decide(Some(""), &Default::default(), None) {
            assert!(
                decision.candidates.iter().all(|candidate| candidate.value.is_some_and(f64::is_finite)),
                "{decision:?}"
            );
        }
    });
}

#[test]
fn a_feature_among_many_follows_one_in_another_group() {
    let (mut model, mut random, mut leader) = (model(json!({})), Rng::with_seed(6), 0.0);
    let names = Vec::from_iter((0..30).map(|at| format!("f{at}")));
    let mut misses = 0.0;
    for step in 0..900 {
        let mut values = Vec::from_iter(names.iter().map(|name| (name.as_str(), random.f64())));
        (values[29].1, leader) = (leader, values[0].1);
        model.observe(&Frame::of(values).into(), 0);
        misses += if step >= 850 { (number(&project(&model, 1), "f29") - leader).abs() / 50.0 } else { 0.0 };
    }
    assert!(misses < 0.06, "{misses}, where a blind guess misses by 0.25");
}

#[test]
fn sensors_chances_beat_the_guess_that_nothing_changes() {
    let (mut model, ticks) = (model(json!({})), Vec::from_iter(Robot::new(1).take(30_000)));
    let is_on = |tick: usize, sensor| matches!(&ticks[tick].content, Some(Content::Vector(Vector::On(on))) if on.contains(&sensor));
    let [mut ours, mut stays] = [0.0; 2];
    for (tick, observation) in ticks[..29_900].iter().enumerate() {
        model.observe(observation, 0);
        if tick > 20_000 && tick % 37 == 0 {
            let projection = project(&model, 20);
            for sensor in &projection.features {
                ours += (number(&projection, sensor) - f64::from(is_on(tick + 20, sensor.clone()))).powi(2);
                stays += f64::from(is_on(tick, sensor.clone()) != is_on(tick + 20, sensor.clone()));
            }
        }
    }
    assert!(ours < 0.45 * stays, "{ours} against {stays}");
}
