//! An agent that acts at random among monsters and weapons, after Tan and Darken's description of their benchmark.

use crate::observation::{Name, Observation, Percept};
use compact_str::format_compact;
use fastrand::Rng;
use std::collections::VecDeque;

const SIDE: usize = 4;
const MONSTERS: [&str; 3] = ["goblin", "troll", "dragon"];
/// Each kills the monster at its own place in [`MONSTERS`] with one blow.
const WEAPONS: [&str; 3] = ["pitchfork", "dagger", "sword"];
const MAX_WEAPONS: usize = 12;

/// An endless stream of what the agent perceives. Things die and are made, so new constants keep coming.
pub struct Dungeon {
    random: Rng,
    time: f64,
    things_made: u64,
    agent: Thing,
    wielded: Option<Name>,
    things: Vec<Thing>,
    perceived: VecDeque<Observation>,
}

#[derive(Clone)]
struct Thing {
    name: Name,
    kind: &'static str,
    /// None while the agent carries it.
    room: Option<usize>,
    health: i32,
}

#[derive(Clone, Copy)]
enum Action {
    Go { way: &'static str, room: usize },
    Get(usize),
    Drop(usize),
    Equip(usize),
    Hit(usize),
}

impl Dungeon {
    /// The dungeon of this seed, at its beginning.
    pub fn new(seed: u64) -> Self {
        let agent = Thing { name: Name::default(), kind: "", room: None, health: 0 };
        let (things, perceived) = Default::default();
        let mut dungeon =
            Self { random: Rng::with_seed(seed), time: 0.0, things_made: 0, agent, wielded: None, things, perceived };
        for kind in [MONSTERS, WEAPONS].concat().repeat(2) {
            let thing = dungeon.make(kind, None);
            dungeon.things.push(thing);
        }
        dungeon.spawn_agent();
        dungeon
    }

    fn act(&mut self) {
        let mut actions: Vec<_> =
            exits(self.agent.room.unwrap_or_default()).map(|(way, room)| Action::Go { way, room }).collect();
        for (at, thing) in self.things.iter().enumerate() {
            match thing.room {
                None if self.wielded.as_ref() == Some(&thing.name) => actions.push(Action::Drop(at)),
                None => actions.extend([Action::Drop(at), Action::Equip(at)]),
                room if room != self.agent.room => {}
                _ if thing.is_monster() => actions.extend([Action::Hit(at); 2]),
                _ => actions.push(Action::Get(at)),
            }
        }
        match actions[self.random.usize(..actions.len())] {
            Action::Go { way, room } => {
                self.emit_action(&["goA", "goE"], way.into());
                self.emit_room('-');
                self.agent.room = Some(room);
                self.emit_room('+');
            }
            Action::Get(at) => self.move_item(at, &["getA", "getE"], None),
            Action::Drop(at) => self.move_item(at, &["dropA", "dropE"], self.agent.room),
            Action::Equip(at) => {
                self.emit_action(&["equipA", "equipE"], self.things[at].name.clone());
                self.wield(Some(self.things[at].name.clone()));
            }
            Action::Hit(at) => self.attack(at),
        }
    }

    fn attack(&mut self, at: usize) {
        let (outcome, victim) = (self.hit_or_miss(), self.things[at].clone());
        self.emit_action(&["hitA", outcome], victim.name.clone());
        let weapon = self.things.iter().find(|thing| Some(&thing.name) == self.wielded.as_ref());
        let is_deadly = weapon
            .is_some_and(|weapon| MONSTERS.into_iter().zip(WEAPONS).any(|pair| pair == (victim.kind, weapon.kind)));
        self.things[at].health -= if outcome == "miss" { 0 } else { 3 + 3 * i32::from(is_deadly) };
        if self.things[at].health > 0 {
            return;
        }
        self.emit("die", &[&victim.name]);
        self.emit_thing(&victim, '-');
        self.things[at] = self.make(victim.kind, Some((victim.room.unwrap_or_default() + SIDE + 1) % (SIDE * SIDE)));
        let kind = WEAPONS[self.random.usize(..WEAPONS.len())];
        let loot = self.make(kind, victim.room);
        self.emit_thing(&loot, '+');
        self.things.push(loot);
        let is_unseen = |thing: &Thing| !thing.is_monster() && thing.room.is_some() && thing.room != self.agent.room;
        if let Some(unseen) =
            self.things.iter().position(is_unseen).filter(|_| self.things.len() > 2 * MONSTERS.len() + MAX_WEAPONS)
        {
            self.things.remove(unseen);
        }
    }

    fn move_monster(&mut self, at: usize) {
        let monster = self.things[at].clone();
        self.time += 0.25;
        if monster.room == self.agent.room && self.random.bool() {
            let (outcome, agent) = (self.hit_or_miss(), self.agent.name.clone());
            self.emit(outcome, &[&monster.name, &agent]);
            self.agent.health -= i32::from(outcome == "hit");
        } else if self.random.u8(..12) == 0 {
            let ways: Vec<_> = exits(monster.room.unwrap_or_default()).collect();
            let (way, room) = ways[self.random.usize(..ways.len())];
            self.things[at].room = Some(room);
            if monster.room == self.agent.room {
                self.emit("goE", &[&monster.name, way]);
                self.emit_thing(&monster, '-');
            } else if Some(room) == self.agent.room {
                self.emit_thing(&self.things[at].clone(), '+');
            }
        }
    }

    fn die(&mut self) {
        let name = self.agent.name.clone();
        self.emit("die", &[&name]);
        self.wield(None);
        for lost in Vec::from_iter(self.things.extract_if(.., |thing| thing.room.is_none())) {
            self.emit_thing(&lost, '-');
        }
        self.emit_room('-');
        self.emit("agent-", &[&name]);
        self.spawn_agent();
    }

    fn spawn_agent(&mut self) {
        self.agent = self.make("agent", None);
        self.emit("agent+", &[&self.agent.name.clone()]);
        self.emit_room('+');
    }

    /// In this room, or in any.
    fn make(&mut self, kind: &'static str, room: Option<usize>) -> Thing {
        self.things_made += 1;
        let room = room.or_else(|| Some(self.random.usize(..SIDE * SIDE)));
        Thing { name: format_compact!("{kind}{}", self.things_made), kind, room, health: 6 }
    }

    fn hit_or_miss(&mut self) -> &'static str {
        if self.random.u8(..4) == 0 { "miss" } else { "hit" }
    }

    fn move_item(&mut self, at: usize, verbs: &[&str], room: Option<usize>) {
        let Thing { name, room: from, .. } = self.things[at].clone();
        self.emit_action(verbs, name.clone());
        if self.wielded.as_ref() == Some(&name) {
            self.wield(None);
        }
        self.things[at].room = room;
        self.emit("loc-", &[&name, &self.place(from)]);
        self.emit("loc+", &[&name, &self.place(room)]);
    }

    fn wield(&mut self, weapon: Option<Name>) {
        let before = std::mem::replace(&mut self.wielded, weapon.clone());
        for (verb, weapon) in [("equipping-", before), ("equipping+", weapon)] {
            weapon.into_iter().for_each(|weapon| self.emit_action(&[verb], weapon));
        }
    }

    /// The agent's room and all that is in it come into sight, or go out of it.
    fn emit_room(&mut self, sign: char) {
        let room = self.place(self.agent.room);
        self.emit_action(&[&format!("loc{sign}")], room.clone());
        self.emit(&format!("place{sign}"), &[&room]);
        for thing in Vec::from_iter(self.things.iter().filter(|thing| thing.room == self.agent.room).cloned()) {
            self.emit_thing(&thing, sign);
        }
    }

    fn emit_thing(&mut self, thing: &Thing, sign: char) {
        self.emit(&format!("loc{sign}"), &[&thing.name, &self.place(thing.room)]);
        self.emit(&format!("{}{sign}", thing.kind), &[&thing.name]);
    }

    fn place(&self, room: Option<usize>) -> Name {
        room.map_or_else(|| self.agent.name.clone(), |room| format_compact!("room{room}"))
    }

    fn emit_action(&mut self, verbs: &[&str], object: Name) {
        let agent = self.agent.name.clone();
        verbs.iter().for_each(|verb| self.emit(verb, &[&agent, &object]));
    }

    fn emit(&mut self, predicate: &str, args: &[&str]) {
        self.perceived.push_back(Observation { time: Some(self.time), ..Percept::new(predicate, args).into() });
    }
}

impl Thing {
    fn is_monster(&self) -> bool {
        MONSTERS.contains(&self.kind)
    }
}

impl Iterator for Dungeon {
    type Item = Observation;

    fn next(&mut self) -> Option<Observation> {
        if self.perceived.is_empty() {
            self.time += 1.0;
            self.act();
            for at in 0..self.things.len() {
                if self.things[at].is_monster() {
                    self.move_monster(at);
                }
            }
            if self.agent.health <= 0 {
                self.die();
            }
        }
        self.perceived.pop_front()
    }
}

fn exits(room: usize) -> impl Iterator<Item = (&'static str, usize)> {
    let (column, row) = (room % SIDE, room / SIDE);
    let ways = [
        (column > 0).then(|| ("west", room - 1)),
        (column + 1 < SIDE).then(|| ("east", room + 1)),
        (row > 0).then(|| ("south", room - SIDE)),
        (row + 1 < SIDE).then(|| ("north", room + SIDE)),
    ];
    ways.into_iter().flatten()
}
