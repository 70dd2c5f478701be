//! JSON records, in Portent's own form or through a mapping, with their dates.

#![no_main]

use portent::input::{self, Reader};
use portent::mapping::Dialect;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((plan, body)) = portent_fuzz::plan_and_body(data) else { return };
    let whole = portent_fuzz::read(body, &plan);
    // Text that is still arriving is cut into records before they are parsed.
    let arriving = Reader::open(body, &plan, Dialect::default()).and_then(|mut reader| reader.read_to_end());
    let arriving = arriving.map(|entries| input::gathered(input::ordered(entries, &plan)));
    assert_eq!(arriving.ok().map(|entries| entries.into_iter().map(|entry| entry.observation).collect()), whole.ok());
});
