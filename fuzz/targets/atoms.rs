//! Atom text, and patterns.

#![no_main]

use portent::input::{self, Plan};
use portent::percept::Pattern;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let one_by_one = portent_fuzz::read(body, &Plan::default());
    let Ok(text) = input::text(body) else { return };
    if let Ok(pattern) = text.parse::<Pattern>() {
        assert_eq!(String::from(pattern.clone()).parse(), Ok(pattern));
    }
    if !text.trim_start().starts_with('(') {
        return;
    }
    let Ok(observations) = input::records(&text).inspect_err(|error| portent_fuzz::check_refusal(error, body)) else {
        return;
    };
    assert_eq!(one_by_one.as_ref(), Ok(&observations));
    for observation in observations {
        let spelled = observation.percept().unwrap().to_string();
        assert_eq!(input::records(&spelled), Ok(vec![observation]), "{spelled}");
        // The only atoms that are no patterns are very long, or have `?` as their predicate.
        assert!(spelled.parse::<Pattern>().is_ok() || spelled.starts_with("(?") || spelled.len() > 8_192, "{spelled}");
    }
});
