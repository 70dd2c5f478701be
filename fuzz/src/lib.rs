//! What must hold of any body, whatever its form.

use portent::input::{self, InputError, Plan};
use portent::mapping::{Kind, Mapping};
use portent::observation::{MAX_ARITY, MAX_NAME_BYTES, Observation, Reading};

/// Takes an input apart: one byte of options, a mapping or `null` on the rest of that line, and the body.
pub fn plan_and_body(data: &[u8]) -> Option<(Plan, &[u8])> {
    let (options, rest) = data.split_first()?;
    let (mapping, body) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
    let mapping: Option<Mapping> = serde_json::from_slice(mapping).ok()?;
    let plan = Plan {
        kind: [Kind::Percepts, Kind::Vectors, Kind::Frames, Kind::Frames][usize::from(options & 3)],
        skips_invalid: options & 4 != 0,
        sort: options & 8 != 0,
        maps_all: options & 64 != 0,
        mapping,
        ..Plan::default()
    };
    plan.mapping.as_ref().and_then(Mapping::fault).is_none().then_some((plan, body))
}

/// Reads a body, and checks each observation or the refusal.
pub fn read(body: &[u8], plan: &Plan) -> Result<Vec<Observation>, InputError> {
    let (entries, omissions) = input::read_all(body, plan).inspect_err(|error| check_refusal(error, body))?;
    omissions.reasons.iter().for_each(|error| check_refusal(error, body));
    let observations = Vec::from_iter(input::gathered(entries).into_iter().map(|entry| entry.observation));
    observations.iter().for_each(check_observation);
    Ok(observations)
}

/// It is within the limits, and its line of history reads as the same observation.
pub fn check_observation(observation: &Observation) {
    assert!(observation.time.is_none_or(f64::is_finite), "{observation:?}");
    assert!(observation.track.len() <= MAX_NAME_BYTES);
    assert!(observation.percept().is_none_or(|percept| percept.args.len() <= MAX_ARITY));
    let mut line = Vec::new();
    observation.clone().write_line(&mut line);
    let line = String::from_utf8(line).unwrap();
    // A mapping can make `NaN` a category, but in Portent's own form it is a missing number.
    let is_nan = |reading: &Reading| matches!(reading, Reading::Text(text) if text.trim().eq_ignore_ascii_case("nan"));
    if observation.frame().is_some_and(|frame| frame.readings().any(|(_, reading, _)| is_nan(reading))) {
        return;
    }
    assert_eq!(input::records(&line), Ok(vec![observation.clone()]), "{line}");
}

/// It gives a line that the body has.
pub fn check_refusal(error: &InputError, body: &[u8]) {
    if let InputError::Invalid { line, .. } = error {
        let breaks = body.iter().filter(|byte| b"\r\n".contains(byte)).count();
        assert!(*line <= breaks + 1 && *line > 0, "{error}");
    }
}
