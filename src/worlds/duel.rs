//! A duel with axe and shield, after the game in Goodman's paper. To deal damage a fighter must lower the shield that
//! avoids it.

use crate::observation::{End, Frame, Name, Observation, Reading, Readings};
use fastrand::Rng;
use std::f64::consts::{PI, TAU};

const GAME_STEPS: usize = 100;
const TURN: f64 = 0.3;
/// Backing away is slower than closing in.
const PACES: [f64; 3] = [-0.2, 0.0, 0.3];
const ARENA_RADIUS: f64 = 5.0;
const AXE_REACH: f64 = 1.5;
/// An axe and a shield cover so wide an angle to each side.
const COVERED_ANGLE: f64 = 0.6;
/// Fighters push each other apart to this distance.
const LEAST_DISTANCE: f64 = 0.6;
/// For so many steps after a swing, a fighter can neither swing nor guard.
const RECOVERY: u8 = 3;

/// Games between a player, whose view the frames have, and a reactive fighter.
pub struct Duel {
    random: Rng,
    games: usize,
}

/// What a fighter does in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stroke {
    /// -1, 0 or 1.
    turn: i64,
    walk: i64,
    swings: bool,
}

/// What a fighter sees.
#[derive(Clone, Copy, Debug)]
pub struct Sight {
    distance: f64,
    /// The angle from where it faces to the foe, and the same for the foe.
    bearing: f64,
    exposure: f64,
    recovery: u8,
    foe_recovery: u8,
}

/// One game.
pub struct Game {
    /// One track, with a reward for each of the goals `deal` and `avoid`.
    pub frames: Vec<Observation>,
    /// The player's hits less the foe's.
    pub score: i32,
}

#[derive(Clone, Copy)]
struct Fighter {
    place: [f64; 2],
    facing: f64,
    recovery: u8,
}

struct Polar {
    distance: f64,
    direction: f64,
}

impl Duel {
    /// The games of this seed.
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), games: 0 }
    }

    /// A game in which the player is a reactive fighter too.
    pub fn watch(&mut self) -> Game {
        let mut random = self.random.fork();
        self.play(|sight| sight.reaction(&mut random))
    }

    /// A game in which `player` chooses the strokes.
    pub fn play(&mut self, mut player: impl FnMut(Sight) -> Stroke) -> Game {
        let mut random = self.random.fork();
        let mut fighters = [-1.5, 1.5].map(|x| Fighter {
            place: [x, 2.0 * random.f64() - 1.0],
            facing: TAU * random.f64(),
            recovery: 0,
        });
        let track = Name::from(format!("game-{}", self.games));
        self.games += 1;
        let (mut game, mut rewards) = (Game { frames: Vec::new(), score: 0 }, Vec::new());
        for step in 0..=GAME_STEPS {
            let sights = sights(fighters);
            let strokes = [player(sights[0]), sights[1].reaction(&mut random)];
            let frame = Frame { values: sights[0].values(), controls: strokes[0].controls(), rewards };
            let end = (step == GAME_STEPS).then_some(End::Cut);
            game.frames.push(Observation { track: track.clone(), end, ..frame.into() });
            let [dealt, taken] =
                [0, 1].map(|side| i32::from(end.is_none() && sights[side].hits(strokes[side], strokes[1 - side])));
            game.score += dealt - taken;
            rewards = vec![("deal".into(), dealt.into()), ("avoid".into(), (-taken).into())];
            fighters = kept_apart([0, 1].map(|side| fighters[side].after(strokes[side])));
        }
        game
    }
}

impl Sight {
    /// As the values of a frame.
    pub fn values(self) -> Readings {
        let Self { distance, bearing, exposure, recovery, foe_recovery } = self;
        let recoveries = [("recovery", recovery.into()), ("foe_recovery", foe_recovery.into())];
        Frame::of([("distance", distance), ("bearing", bearing), ("exposure", exposure)].into_iter().chain(recoveries))
            .values
    }

    /// The reactive fighter faces its foe, closes in, mostly swings when it can hit, and backs off to recover. Now and
    /// then it acts at random.
    fn reaction(self, random: &mut Rng) -> Stroke {
        if random.u8(..10) == 0 {
            return Stroke { turn: random.i64(-1..=1), walk: random.i64(-1..=1), swings: random.bool() };
        }
        let turn = (self.bearing / TURN).round().clamp(-1.0, 1.0) as i64;
        let walk = if self.recovery > 0 { -1 } else { i64::from(self.distance > 0.8 * AXE_REACH) };
        Stroke { turn, walk, swings: self.can_strike() && (self.foe_recovery > 0 || random.u8(..3) == 0) }
    }

    fn can_strike(self) -> bool {
        self.recovery == 0 && self.distance < AXE_REACH && self.bearing.abs() < COVERED_ANGLE
    }

    fn hits(self, own: Stroke, foes: Stroke) -> bool {
        let is_guarded = self.foe_recovery == 0 && !foes.swings && self.exposure.abs() < COVERED_ANGLE;
        own.swings && self.can_strike() && !is_guarded
    }
}

impl Stroke {
    /// The stroke of a decision. A control that is missing does nothing.
    pub fn from_controls(controls: &Readings) -> Self {
        let control = |name| controls.iter().find(|(other, _)| other == name).and_then(|(_, reading)| reading.as_ref());
        let [turn, walk] = ["turn", "walk"]
            .map(|name| control(name).and_then(Reading::number).unwrap_or_default().clamp(-1.0, 1.0) as i64);
        Self { turn, walk, swings: control("arm") == Some(&Reading::Text("swing".into())) }
    }

    fn controls(self) -> Readings {
        let arm = Reading::Text(if self.swings { "swing" } else { "guard" }.into());
        let controls = [("turn", Reading::Whole(self.turn)), ("walk", Reading::Whole(self.walk)), ("arm", arm)];
        controls.map(|(name, reading)| (name.into(), Some(reading))).into()
    }
}

impl Fighter {
    fn after(self, stroke: Stroke) -> Self {
        let (facing, pace) = (self.facing + TURN * stroke.turn as f64, PACES[(stroke.walk + 1) as usize]);
        let place = [self.place[0] + pace * facing.cos(), self.place[1] + pace * facing.sin()];
        let within = (ARENA_RADIUS / place[0].hypot(place[1])).min(1.0);
        let recovery = if stroke.swings && self.recovery == 0 { RECOVERY } else { self.recovery.saturating_sub(1) };
        Self { place: place.map(|coordinate| coordinate * within), facing, recovery }
    }

    fn line_to(self, other: Self) -> Polar {
        let [east, north] = [0, 1].map(|axis| other.place[axis] - self.place[axis]);
        Polar { distance: east.hypot(north), direction: north.atan2(east) }
    }
}

fn sights([one, other]: [Fighter; 2]) -> [Sight; 2] {
    let bearing = |from: Fighter, to| (from.line_to(to).direction - from.facing + PI).rem_euclid(TAU) - PI;
    [(one, other), (other, one)].map(|(own, foe)| Sight {
        distance: own.line_to(foe).distance,
        bearing: bearing(own, foe),
        exposure: bearing(foe, own),
        recovery: own.recovery,
        foe_recovery: foe.recovery,
    })
}

fn kept_apart([one, other]: [Fighter; 2]) -> [Fighter; 2] {
    [(one, other), (other, one)].map(|(own, foe)| {
        let Polar { distance, direction } = own.line_to(foe);
        let push = (LEAST_DISTANCE - distance).max(0.0) / 2.0;
        Fighter { place: [own.place[0] - push * direction.cos(), own.place[1] - push * direction.sin()], ..own }
    })
}
