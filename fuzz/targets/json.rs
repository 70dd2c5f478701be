//! JSON records, in Portent's own form or through a mapping, with their dates.

#![no_main]

use portent::input;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((plan, body)) = portent_fuzz::plan_and_body(data) else { return };
    let one_by_one = portent_fuzz::read(body, &plan);
    // A plain write is read whole, by other code.
    match input::text(body).and_then(|text| plan.limits.read(&text, plan.kind)) {
        Ok(whole) if plan.mapping.is_none() && !plan.sort => assert_eq!(one_by_one, Ok(whole)),
        Ok(whole) => whole.iter().for_each(portent_fuzz::check_observation),
        Err(error) => portent_fuzz::check_refusal(&error, body),
    }
});
