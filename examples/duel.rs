//! Goodman's experiment on acting: watch two reactive fighters for 28,000 frames, and then fight one of them.
//!
//! `cargo run --release --example duel [GAMES]`

use portent::model::{Model, Settings};
use portent::projection::Request;
use portent::worlds::{Duel, Sight, Stroke};

const WATCHED_FRAMES: usize = 28_000;

fn main() -> anyhow::Result<()> {
    let games = std::env::args().nth(1).map_or(Ok(1_000), |games| games.parse())?;
    let (mut model, mut duel) = (Model::new(&Settings::default()), Duel::new(1));
    let watched = std::iter::repeat_with(|| duel.watch().frames).flatten();
    watched.take(WATCHED_FRAMES).for_each(|frame| drop(model.observe(&frame, 0)));

    let player = |is_late: Option<&'static dyn Fn() -> bool>| {
        let model = &model;
        move |sight: Sight| {
            let decision = model.decide(None, &Request { values: sight.values(), ..Request::default() }, is_late);
            Stroke::from_controls(&decision.expect("it has watched rewards").candidates[0].controls)
        }
    };
    println!("{games} games against the reactive fighter; the lead is hits dealt less hits taken\n");
    println!("{:<28} {:>5} {:>5} {:>5} {:>7} {:>15}", "player", "won", "drawn", "lost", "lead", "standard error");
    report("the fighter itself", (0..games).map(|_| duel.watch().score).collect());
    report("Portent, with no time", (0..games).map(|_| duel.play(player(Some(&|| true))).score).collect());
    report("Portent", (0..games).map(|_| duel.play(player(None)).score).collect());
    Ok(())
}

fn report(player: &str, scores: Vec<i32>) {
    let [won, drawn, lost] = [1, 0, -1].map(|sign| scores.iter().filter(|score| score.signum() == sign).count());
    let count = scores.len() as f64;
    let lead = scores.iter().copied().map(f64::from).sum::<f64>() / count;
    let variance = scores.iter().map(|&score| (f64::from(score) - lead).powi(2)).sum::<f64>() / (count - 1.0);
    println!("{player:<28} {won:>5} {drawn:>5} {lost:>5} {lead:>7.2} {:>15.2}", (variance / count).sqrt());
}
