//! Tables in any encoding and layout, and XES, with their headers, numbers, dates and mappings.

#![no_main]

use portent::input::Plan;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((plan, body)) = portent_fuzz::plan_and_body(data) else { return };
    let _ = portent_fuzz::read(body, &Plan { takes_tables: true, ..plan });
});
