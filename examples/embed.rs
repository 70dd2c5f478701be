//! The learners in your own program, with no service: `cargo run --example embed`.

use portent::model::{Model, Settings};
use portent::observation::{Frame, Percept};
use portent::projection::Question;

fn main() -> anyhow::Result<()> {
    let mut gates = Model::new(&Settings::default());
    for (predicate, gate) in
        [("open", "north"), ("close", "north"), ("open", "south"), ("close", "south"), ("open", "east")]
    {
        gates.observe(&Percept::new(predicate, &[gate]).into(), 0);
    }
    for next in gates.outlook("").predictions(1, None) {
        println!("next: {}, with probability {:.2}", next.percept, next.probability);
    }

    let mut tide = Model::new(&Settings::default());
    for hour in 0..500 {
        tide.observe(&Frame::of([("height", (f64::from(hour) * 0.506).sin())]).into(), 0);
    }
    for step in tide.project(None, &[], &Question::steps(3))?.projection.steps {
        println!("at {}: between {:.3?}", step.time, step.estimates[0].interval.unwrap_or_default());
    }
    Ok(())
}
