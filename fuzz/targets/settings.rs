//! A stream's short life: each line is a patch of its settings, after `PUT`, or records.

#![no_main]

use portent::input::Plan;
use portent::model::{Model, Settings};
use portent::projection::Question;

const MOST_OBSERVATIONS: usize = 64;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut settings = Settings::default();
    let mut model = Model::new(&settings);
    let (mut room, mut track) = (MOST_OBSERVATIONS, Default::default());
    for line in text.lines() {
        if let Some(patch) = line.strip_prefix("PUT") {
            let Some(merged) = patched(&settings, patch) else { continue };
            settings = merged;
            if model.fits(&settings) {
                model.adopt(&settings)
            } else {
                model = Model::new(&settings)
            }
            continue;
        }
        let plan = Plan { mapping: settings.mapping.clone(), ..Plan::default() };
        for observation in portent_fuzz::read(line.as_bytes(), &plan).into_iter().flatten().take(room) {
            model.observe(&observation, 5);
            (room, track) = (room - 1, observation.track);
        }
    }
    let restored: Model = postcard::from_bytes(&postcard::to_stdvec(&model).unwrap()).unwrap();
    assert_eq!(answers(&restored, &track), answers(&model, &track));
});

/// The log holds settings as JSON, so any that are taken must come back from it the same.
fn patched(settings: &Settings, patch: &str) -> Option<Settings> {
    let merged = settings.merged(&serde_json::from_str(patch).ok()?).ok()?;
    assert_eq!(serde_json::from_str::<Settings>(&serde_json::to_string(&merged).unwrap()).unwrap(), merged);
    assert_eq!(merged.merged(&Default::default()).unwrap(), merged);
    Some(merged)
}

fn answers(model: &Model, track: &str) -> String {
    let predictions = model.outlook(track).predictions(5, None);
    assert!(predictions.iter().all(|prediction| (0.0..=1.001).contains(&prediction.probability)), "{predictions:?}");
    format!("{predictions:?} {:?}", model.project(Some(track), &[], &Question::steps(3)))
}
