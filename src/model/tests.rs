//! Each section is what its revision says.

use super::sections::{SavedFluents, SavedFrames, SavedPercepts, SavedTracks, SavedWatches};
use super::{Model, Settings};
use crate::observation::{Content, End, Frame, Observation, Percept, Reading, Vector};
use crate::snapshot::tests::{layout_faults, learning_faults};
use crate::snapshot::{Section, Writer};

/// All three kinds of input on several tracks, with ends, ticks and wrong times. It takes nothing from `worlds`, so that
/// only a change in a learner changes what is learned.
fn seeded_model() -> Model {
    let patch = serde_json::json!({
        "tracks": {"idle": 500},
        "frames": {"propositions": {"full": {"feature": "level", "above": 3}}},
        "watches": {"odd": {"rarity_below": 0.02}, "soon": {"atom": "(p3 ?)", "within": 20, "above": 0.4}},
    });
    let mut model = Model::new(&Settings::default().merged(patch.as_object().unwrap()).unwrap());
    let (mut random, mut level, mut stage, mut phase) = (fastrand::Rng::with_seed(1), 2.0, 0, 0);
    for at in 0..6_000_u32 {
        let (track, content) = match at % 4 {
            0 => {
                let (mut frame, is_open) = (Frame::of([("level", level)]), random.bool());
                frame.controls.push(("valve".into(), Some(Reading::Flag(is_open))));
                level = 0.9 * level + f64::from(is_open) / 2.0 + random.f64() / 10.0;
                ("tank".into(), Content::Frame(frame.into()))
            }
            1 => {
                phase = (phase + usize::from(random.u8(..if phase == 3 { 9 } else { 1 }) == 0)) % 4;
                let on = [&["door"][..], &["door", "lamp"], &["lamp"], &[]][phase].iter().map(|&name| name.into());
                ("hall".into(), Content::Vector(Vector::On(on.collect())))
            }
            _ => {
                stage = (stage + 1 + u32::from(random.u8(..5) == 0)) % 7;
                let percept = Percept::new(&format!("p{stage}"), &[&random.u8(..4).to_string()]);
                ((at / 50).to_string().into(), Content::Percept(percept))
            }
        };
        let time = Some(f64::from(at) + [-30.0, 1e9].get(random.usize(..200)).unwrap_or(&0.0));
        let end = (random.u16(..500) == 0).then_some(End::Finished);
        let observation = Observation { time, track, content: Some(content), end };
        let tick = Observation { time: Some(at.into()), ..Observation::default() };
        model.observe(if at % 997 == 0 { &tick } else { &observation }, 0);
    }
    model
}

#[test]
fn the_sections_are_laid_out_as_their_revisions_say() {
    let faults = [
        layout_faults::<SavedTracks>(Section::Tracks),
        layout_faults::<SavedPercepts>(Section::Percepts),
        layout_faults::<SavedFluents>(Section::Fluents),
        layout_faults::<SavedFrames>(Section::Frames),
        layout_faults::<SavedWatches>(Section::Watches),
    ];
    assert!(faults.concat().is_empty(), "{}", faults.concat().join("\n"));
}

#[test]
#[cfg_attr(not(all(target_arch = "x86_64", target_env = "gnu")), ignore = "another libm rounds otherwise")]
fn the_sections_hold_what_their_revisions_learned() {
    let (model, mut saved) = (seeded_model(), Writer(Vec::new()));
    assert!(model.alert_counts().all(|(_, count)| count > 0));
    assert!(model.sizes().iter().all(|&(_, size)| size > 0), "{:?}", model.sizes());
    model.save(&mut saved);
    let faults = learning_faults(&saved.0);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
