//! Short made-up logs of three common kinds. Each draws its own sizes, rules and conventions at random.

use crate::hash::mix;
use crate::observation::Percept;
use fastrand::Rng;
use std::time::Duration;

pub struct Step {
    pub track: usize,
    pub pause: Duration,
    pub percept: Percept,
}

struct Writer {
    random: Rng,
    steps: Vec<Step>,
    len: usize,
    track: usize,
    /// The seconds before the next step.
    pause: f32,
    names_made: usize,
}

/// Half of the logs begin in the middle of things.
pub fn log(seed: u64) -> Vec<Step> {
    let mut random = Rng::with_seed(seed);
    let skipped = if random.bool() { 0 } else { random.usize(..200) };
    let len = skipped + random.usize(60..200);
    let mut writer = Writer { random, steps: Vec::new(), len, track: 0, pause: 0.0, names_made: 0 };
    match seed % 3 {
        0 => writer.chain(),
        1 => writer.sessions(),
        _ => writer.memberships(),
    }
    writer.steps.drain(skipped..len).collect()
}

impl Writer {
    /// Bare predicates, each likely after the last one or two, on one track or on many short ones. In some logs a track
    /// seldom repeats itself, and in some it often does.
    fn chain(&mut self) {
        let (size, order, noise) = (4 << self.random.usize(..7), self.random.u64(..2), self.share(0.9));
        let (rules, ending, echo) = (self.random.u64(..), self.share(0.2) - 0.05, self.share(0.8) - 0.4);
        let (retries, mut past) = (self.random.usize(..2) * 3, Vec::new());
        while self.goes_on() {
            if self.random.f32() < ending {
                (self.track, past) = (self.track + 1, Vec::new());
            }
            let context = past.iter().rev().take(1 + order as usize).fold(rules, |hash, &last| mix(hash, last as u64));
            let mut next = self.follower(context, size, noise);
            for _ in 0..retries {
                next = if past.contains(&next) { self.skewed(size) } else { next };
            }
            if !past.is_empty() && self.random.f32() < echo {
                next = past[past.len() - 1 - self.skewed(past.len().min(4))];
            }
            self.wait(0.7);
            self.write(&format!("p{next}"), &[]);
            past.push(next);
        }
    }

    /// Interleaved sessions, as of a server. A message names the session, its lasting attributes, or passing things.
    /// Some take hold of a thing, and it is let go later.
    fn sessions(&mut self) {
        const FIELDS: usize = 5;
        let (size, pool, rules) = (self.random.usize(3..14), 3 << self.random.usize(..6), self.random.u64(..));
        let [noise, switching, ending, holding] = [0.7, 0.5, 0.25, 0.3].map(|most| self.share(most));
        let (repeating, is_recurring) = (self.share(1.2) - 0.4, self.random.bool());
        let form = |_| {
            let mut fields = Vec::from_iter(0..FIELDS);
            self.random.shuffle(&mut fields[usize::from(rules & 3 > 0)..]);
            (fields[..self.random.usize(1..4)].to_vec(), self.random.f32() < holding)
        };
        let forms = Vec::from_iter((0..size).map(form));
        let mut sessions = vec![(0, <[String; FIELDS]>::default(), Vec::new()); self.random.usize(1..5)];
        while self.goes_on() {
            if self.random.f32() < switching {
                self.random.shuffle(&mut sessions);
                self.wait(1.0);
            }
            let (last, values, held): &mut (u64, _, Vec<(usize, Vec<String>)>) = &mut sessions[0];
            if *last == 0 || self.random.f32() < ending {
                for (kind, args) in std::mem::take(held).into_iter().rev() {
                    self.write(&format!("p{kind}-"), &args);
                }
                (*last, values[0]) =
                    (0, if is_recurring { format!("c0_{}", self.skewed(pool)) } else { self.new_name() });
                (1..3).for_each(|field| values[field] = format!("c{field}_{}", self.skewed(pool)));
            }
            let repeats = *last > 0 && self.random.f32() < repeating;
            let kind = if repeats { *last as usize - 1 } else { self.follower(rules ^ *last, size, noise) };
            let context = values[3].bytes().fold(rules, mix);
            values[3] = format!("c3_{}", self.follower(context, pool, 2.0 * noise));
            if values[4].is_empty() || self.random.bool() {
                values[4] = self.new_name();
            }
            let (args, holds) =
                (Vec::from_iter(forms[kind].0.iter().map(|&field| values[field].clone())), forms[kind].1);
            self.wait(0.4);
            match held.iter().position(|(other, _)| *other == kind) {
                Some(at) => self.write(&format!("p{kind}-"), &held.remove(at).1),
                None if holds => {
                    self.write(&format!("p{kind}+"), &args);
                    held.push((kind, args));
                }
                None => self.write(&format!("p{kind}"), &args),
            }
            *last = 1 + kind as u64;
        }
    }

    /// Things of several kinds that belong to groups, like devices on hubs or people in channels. They are reported
    /// while their group is connected, and meanwhile come, go, move and send messages, which may be answered.
    fn memberships(&mut self) {
        let (groups, kinds, verbs) = (self.random.usize(2..10), self.random.usize(1..6), self.random.usize(1..6));
        let [reconnecting, moving, leaving] = [0.5, 0.3, 0.2].map(|most| self.share(most));
        let [is_kind_first, is_group_first, unwinds, is_exclusive] = [(); 4].map(|()| self.random.bool());
        let report = |writer: &mut Self, (name, kind, group): &(String, usize, usize), sign: char| {
            let mut pair = vec![name.clone(), format!("g{group}")];
            pair.rotate_left(is_group_first.into());
            let mut atoms = [(format!("in{sign}"), pair), (format!("k{kind}{sign}"), vec![name.clone()])];
            atoms.rotate_left(usize::from(is_kind_first ^ (unwinds && sign == '-')));
            atoms.iter().for_each(|(predicate, args)| writer.write(predicate, args));
        };
        let thing =
            |writer: &mut Self| (writer.new_name(), writer.random.usize(..kinds), writer.random.usize(..groups));
        let mut things = Vec::from_iter((0..groups * self.random.usize(1..4)).map(|_| thing(self)));
        let mut connected = Vec::new();
        while self.goes_on() {
            self.wait(1.0);
            let seen = Vec::from_iter((0..things.len()).filter(|&at| connected.contains(&things[at].2)));
            if seen.is_empty() || self.random.f32() < reconnecting {
                let group = self.random.usize(..groups);
                let dropped = Vec::from_iter(connected.extract_if(.., |other| is_exclusive || *other == group));
                let joined = (is_exclusive || dropped.is_empty()).then_some((group, '+'));
                connected.extend(joined.map(|_| group));
                for (group, sign) in dropped.into_iter().map(|group| (group, '-')).chain(joined) {
                    self.write(&format!("up{sign}"), &[format!("g{group}")]);
                    things.iter().filter(|thing| thing.2 == group).for_each(|thing| report(self, thing, sign));
                }
                continue;
            }
            let (at, draw) = (seen[self.skewed(seen.len())], self.random.f32());
            if draw < moving + leaving {
                report(self, &things[at], '-');
                let fresh = thing(self);
                things[at] = if draw < moving { (things[at].0.clone(), things[at].1, fresh.2) } else { fresh };
                if connected.contains(&things[at].2) {
                    report(self, &things[at], '+');
                }
                continue;
            }
            let verb = (things[at].1 + self.skewed(verbs)) % verbs;
            let mut args = [at, seen[self.random.usize(..seen.len())]].map(|at| things[at].0.clone());
            if verb % 3 == 2 || args[0] == args[1] {
                args[1] = format!("t{}", self.skewed(6));
            }
            self.write(&format!("v{verb}"), &args);
            if verb % 2 == usize::from(unwinds) {
                args.rotate_left(usize::from(verb % 3 == 1));
                self.write(&format!("r{verb}"), &args);
            }
        }
    }

    fn goes_on(&self) -> bool {
        self.steps.len() < self.len
    }

    fn share(&mut self, most: f32) -> f32 {
        self.random.f32() * most
    }

    /// A number below `size`, more often a low one.
    fn skewed(&mut self, size: usize) -> usize {
        (self.random.f32().powi(2) * size as f32) as usize
    }

    /// The usual follower of a context, or with the probability of `noise` its second, or any.
    fn follower(&mut self, context: u64, size: usize, noise: f32) -> usize {
        let (mut rule, draw) = (Rng::with_seed(context), self.random.f32());
        let usual = [rule.usize(..size), rule.usize(..size)];
        if draw < noise / 2.0 { self.skewed(size) } else { usual[usize::from(draw < noise)] }
    }

    fn new_name(&mut self) -> String {
        self.names_made += 1;
        format!("n{}", self.names_made)
    }

    /// Lets some time pass, with this probability.
    fn wait(&mut self, probability: f32) {
        if self.random.f32() < probability {
            self.pause += 0.5 + self.share(3.0);
        }
    }

    fn write(&mut self, predicate: &str, args: &[String]) {
        let percept = Percept::new(predicate, &Vec::from_iter(args.iter().map(String::as_str)));
        let pause = Duration::from_secs_f32(std::mem::take(&mut self.pause));
        self.steps.push(Step { track: self.track, pause, percept });
    }
}
