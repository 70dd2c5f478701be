//! How well controls are chosen, through the library.

use crate::projections::{frame, model, post};
use fastrand::Rng;
use portent::model::Model;
use portent::observation::{Content, Reading};
use portent::projection::{Decision, Options, Request, Target};
use portent::worlds::{Duel, Stroke};
use serde_json::{Value, json};
use std::cell::Cell;

fn request(values: Value, goal: &[(&str, f64)]) -> Request {
    let Some(Content::Frame(frame)) = frame(json!({"values": values})).content else { unreachable!() };
    let target =
        |&(name, target): &(&str, f64)| Target { name: name.into(), target: Reading::Real(target), weight: 1.0 };
    Request { values: frame.values, goal: goal.iter().map(target).collect(), options: Vec::new() }
}

fn chosen(decision: &Decision, control: usize) -> f64 {
    decision.candidates[0].controls[control].1.as_ref().unwrap().number().unwrap()
}

/// A mass on a spring with a little friction, as place and speed.
fn pushed([place, speed]: [f64; 2], force: f64) -> [f64; 2] {
    let speed = 0.98 * speed + 0.1 * (force - 0.3 * place);
    [place + 0.1 * speed, speed]
}

/// A model that has watched random forces, and has seen what `values` shows of the state.
fn spring(values: impl Fn([f64; 2]) -> Value) -> Model {
    let (mut model, mut random, mut state, mut force) = (model(json!({})), Rng::with_seed(1), [0.0; 2], 0.0);
    for _ in 0..1_500 {
        force = if random.u8(..5) == 0 { 2.0 * random.f64() - 1.0 } else { force };
        post(&mut model, json!({"values": values(state), "controls": {"force": force}}));
        state = pushed(state, force);
    }
    model
}

#[test]
fn a_continuous_control_reaches_a_stated_goal_and_holds_it() {
    let values = |[place, speed]: [f64; 2]| json!({"place": place, "speed": speed});
    let (model, mut state) = (spring(values), [-1.0, 0.0]);
    for _ in 0..100 {
        state =
            pushed(state, chosen(&model.decide(None, &request(values(state), &[("place", 0.7)]), None).unwrap(), 0));
    }
    assert!((state[0] - 0.7).abs() < 0.02 && state[1].abs() < 0.1, "{state:?}");
}

#[test]
fn where_the_state_hides_the_speed_the_tracks_past_supplies_it() {
    let values = |[place, _]: [f64; 2]| json!({"place": place});
    let (mut model, mut state) = (spring(values), [-1.0, 0.0]);
    for _ in 0..70 {
        let force = chosen(&model.decide(Some("new"), &request(values(state), &[("place", 0.7)]), None).unwrap(), 0);
        post(&mut model, json!({"track": "new", "values": values(state), "controls": {"force": force}}));
        state = pushed(state, force);
    }
    assert!((state[0] - 0.7).abs() < 0.05 && state[1].abs() < 0.2, "{state:?}");
}

#[test]
fn the_way_back_is_found_from_split_frames_among_noise_and_from_far_out() {
    for (noise, is_split) in [(0, false), (0, true), (60, false)] {
        let (mut model, mut random, mut x) = (model(json!({})), Rng::with_seed(3), 0.0);
        let values = |x: f64, random: &mut Rng| {
            Value::from_iter(
                (0..noise).map(|at| (format!("n{at}"), json!(random.f64()))).chain([("x".into(), json!(x))]),
            )
        };
        for time in 0..400 {
            let (push, values) = (random.i32(-1..=1), values(x, &mut random));
            post(
                &mut model,
                json!({"time": time, "controls": {"push": push}, "values": (!is_split).then_some(&values)}),
            );
            if is_split {
                post(&mut model, json!({"time": time, "values": values}));
            }
            x = 0.9 * x + f64::from(push);
        }
        for x in [2.0, -2.0, 1000.0, -1000.0_f64] {
            let decision = model.decide(None, &request(values(x, &mut random), &[("x", 0.0)]), None).unwrap();
            assert_eq!(chosen(&decision, 0), -x.signum(), "{noise} {is_split} {x}");
            assert_eq!(decision.candidates[0].confidence > 0.2, x.abs() < 10.0, "{noise} {is_split} {x}");
        }
    }
}

#[test]
fn many_controls_make_only_a_few_candidates() {
    let (mut model, mut random) = (model(json!({})), Rng::with_seed(4));
    for _ in 0..40 {
        let controls = Value::from_iter((0..40).map(|at| (format!("u{at}"), json!(random.f64()))));
        post(&mut model, json!({"values": {"x": random.f64(), "y": 1}, "controls": controls}));
    }
    assert!(model.decide(None, &request(json!({"x": 1}), &[("x", 0.0)]), None).unwrap().candidates.len() < 50);
    assert_eq!(model.decide(None, &request(json!({"y": 1}), &[("x", 0.0)]), None).unwrap_err().field, "values.x");
}

#[test]
fn options_restrict_the_choice() {
    let model = spring(|[place, speed]| json!({"place": place, "speed": speed}));
    let far_below = request(json!({"place": -1.0, "speed": 0.0}), &[("place", 2.0)]);
    for (options, expected) in
        [(Options::Between(-0.5, 0.25), 0.25), (Options::Among(vec![Reading::Whole(-1), Reading::Whole(0)]), 0.0)]
    {
        let request = Request { options: vec![("force".into(), options)], ..far_below.clone() };
        assert_eq!(chosen(&model.decide(None, &request, None).unwrap(), 0), expected);
    }
}

#[test]
fn with_more_time_it_grows_from_reactive_to_far_sighted() {
    let model = spring(|[place, speed]| json!({"place": place, "speed": speed}));
    let request = request(json!({"place": 0.0, "speed": 0.0}), &[("place", 1.0)]);
    let sight = |patience: usize| {
        let looks = Cell::new(0);
        let decision = model.decide(None, &request, Some(&|| looks.replace(looks.get() + 1) >= patience)).unwrap();
        assert_eq!(decision.candidates[0].value.is_some(), patience > 0);
        decision.candidates[0].steps.len()
    };
    let sights = [0, 12, 200, usize::MAX].map(sight);
    assert!(sights[0] == 0 && sights.is_sorted_by(|a, b| a < b) && sights[3] > 30, "{sights:?}");
}

/// The end pays, but is further than any projection reaches; the other way is a cliff.
#[test]
fn a_distant_reward_is_sought_after_watching_a_random_walk() {
    let (mut model, mut random, mut place, mut walk) = (model(json!({})), Rng::with_seed(2), 20_i64, 0);
    for _ in 0..8_000 {
        let (way, has_ended) = (["left", "right"][random.usize(..2)], place == 0 || place == 40);
        post(
            &mut model,
            json!({"track": walk, "values": {"place": place}, "controls": {"way": way}, "reward": i32::from(place == 0), "end": has_ended}),
        );
        (place, walk) =
            if has_ended { (random.i64(1..40), walk + 1) } else { (place + if way == "left" { -1 } else { 1 }, walk) };
    }
    for place in [3, 20, 30, 38] {
        let decision = model.decide(None, &request(json!({"place": place}), &[]), None).unwrap();
        assert_eq!(decision.candidates[0].controls, [("way".into(), Some(Reading::Text("left".into())))], "at {place}");
    }
}

#[test]
fn it_beats_the_fighter_that_it_watched_and_time_to_think_does_no_harm() {
    let (mut model, mut duel) = (model(json!({})), Duel::new(1));
    (0..40).flat_map(|_| duel.watch().frames).for_each(|frame| drop(model.observe(&frame, 0)));
    let lead = |is_late: Option<&dyn Fn() -> bool>| {
        let player = |sight: portent::worlds::Sight| {
            let decision = model.decide(None, &Request { values: sight.values(), ..Request::default() }, is_late);
            Stroke::from_controls(&decision.unwrap().candidates[0].controls)
        };
        let mut duel = Duel::new(2);
        f64::from((0..40).map(|_| duel.play(player).score).sum::<i32>()) / 40.0
    };
    let [reacting, thinking, pondering] = [lead(Some(&|| true)), lead(None), lead(Some(&|| false))];
    assert!(reacting > 7.0 && thinking.min(pondering) > reacting - 1.5, "{reacting} {thinking} {pondering}");
}
