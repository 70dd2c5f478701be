//! Simple Bayesian networks: the next atom is the parent, and the atoms of the situation are its independent children.
//!
//! `msb` has one network for each next atom. `sbm` has a mixture of several, fitted by incremental EM.

use super::atom_map::AtomMap;
use crate::percept::followers::{Followers, MAX_FOLLOWERS};
use crate::percept::present::Present;
use crate::percept::reason::Reason;
use crate::percept::symbol::Atom;
use crate::percept::vocabulary::Vocabulary;
use crate::table::{Table, TableSize};
use serde::{Deserialize, Serialize};

const MIXTURE_SIZE: usize = 4;
/// What is added to every count. Laplace's 1 outweighs the few counts of a young stream.
const SMOOTHING: f64 = 0.1;

/// A number for each network of a mixture.
type Each<T> = [T; MIXTURE_SIZE];

#[derive(Serialize, Deserialize)]
pub struct Bayes {
    /// How many networks an atom may have.
    mixture_size: usize,
    /// By next atom.
    networks: Table<Each<Network>>,
    /// By atom of a situation: what followed, and how often it was put down to each network.
    children: Table<Followers<Each<f32>>>,
    /// These are candidates in any situation.
    commonest: Followers,
    steps: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Network {
    /// How many situations it has accounted for, and how many atoms those had.
    situations: f64,
    atoms: f64,
}

/// For each network, the product of the [`lift`]s of the present atoms.
struct Support(Each<f64>);

impl Bayes {
    pub fn simple() -> Self {
        let (networks, children) = Default::default();
        Self { mixture_size: 1, networks, children, commonest: Followers::default(), steps: 0 }
    }

    pub fn mixture() -> Self {
        Self { mixture_size: MIXTURE_SIZE, ..Self::simple() }
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.networks.set_limit(limit);
        self.children.set_limit(limit);
    }

    pub fn size(&self) -> TableSize {
        [self.networks.size(), self.children.size()].into_iter().sum()
    }

    pub fn learn(&mut self, present: &Present, next: &[Atom]) {
        self.steps += 1;
        self.commonest.add(next);
        let size = present.situation().count() as f64;
        for atom in next.iter().take(MAX_FOLLOWERS) {
            let shares = self.responsibilities(present, atom);
            for (network, share) in self.networks.write(atom.hash()).iter_mut().zip(shares) {
                network.situations += share;
                network.atoms += share * size;
            }
            for held in present.situation() {
                let counts = self.children.write(held.hash).entry(atom, |it| it.iter().sum::<f32>().round() as u64);
                counts.iter_mut().zip(shares).for_each(|(count, share)| *count += share as f32);
            }
        }
    }

    /// The posterior of each atom that has followed one of the present, or is among the commonest.
    pub fn chances(&self, present: &Present) -> Vec<(Atom, f32)> {
        let mut candidates = AtomMap::<Support>::default();
        for followers in present.situation().filter_map(|held| self.children.get(held.hash)) {
            followers.iter().for_each(|(atom, counts)| candidates.entry(atom).add(counts));
        }
        self.commonest.iter().for_each(|(atom, _)| _ = candidates.entry(atom));
        let size = present.situation().count();
        let weigh = |(atom, support): (Atom, Support)| {
            let networks = self.networks.get(atom.hash()).filter(|it| self.is_coherent(&atom, it, present))?;
            let odds = self.odds(networks, &support, size);
            Some((atom, odds.iter().sum::<f64>()))
        };
        let odds: Vec<_> = candidates.into_iter().filter_map(weigh).collect();
        // One more step stands for something new.
        let total = odds.iter().map(|(_, odds)| odds).sum::<f64>() * (1.0 + 1.0 / self.steps as f64);
        odds.into_iter().map(|(atom, odds)| (atom, (odds / total) as f32)).collect()
    }

    /// How much likelier than by chance each atom of the present is in the network that accounts best for it.
    pub fn reasons(&self, present: &Present, atom: &Atom, vocabulary: &Vocabulary) -> Vec<Reason> {
        let Some(networks) = self.networks.get(atom.hash()) else { return Vec::new() };
        let odds = self.odds(networks, &self.support(present, atom), present.situation().count());
        let best = (0..MIXTURE_SIZE).max_by(|&a, &b| odds[a].total_cmp(&odds[b])).unwrap_or_default();
        let prior = Reason {
            part: None,
            evidence: "how often it comes at all".into(),
            weight: networks[best].situations.ln_1p() as f32,
        };
        let reasons = present.situation().filter_map(|held| {
            let ratio = lift(self.counts(held.hash, atom)?[best]) / self.dilution(&networks[best]);
            let evidence = format!("it has followed {}", vocabulary.percept(&held.atom));
            Some(Reason { part: None, evidence, weight: ratio.ln() as f32 })
        });
        reasons.chain([prior]).collect()
    }

    pub fn drop_forgotten(&mut self, vocabulary: &Vocabulary) {
        self.children.values_mut().for_each(|followers| _ = followers.drop_forgotten(vocabulary));
        self.commonest.drop_forgotten(vocabulary);
    }

    /// Whether the atom has ever come with its own interval as it is now, open or not. Smoothing would otherwise
    /// favour a repeat of the last percept, whose situation was nearly the same.
    fn is_coherent(&self, atom: &Atom, networks: &Each<Network>, present: &Present) -> bool {
        let Some(interval) = atom.interval().as_ref().map(Atom::hash) else { return true };
        let while_open = self.counts(interval, atom).map_or(0.0, |counts| counts.iter().sum::<f32>());
        let in_all: f64 = networks.iter().map(|network| network.situations).sum();
        let is_open = present.situation().any(|held| held.hash == interval);
        (if is_open { while_open } else { in_all as f32 - while_open }) > 0.5
    }

    /// The E-step: how far each of the atom's networks accounts for the present. The first unused one takes part as if
    /// it had had one situation, which is how they come to differ.
    fn responsibilities(&self, present: &Present, atom: &Atom) -> Each<f64> {
        let mut networks = self.networks.get(atom.hash()).copied().unwrap_or_default();
        if let Some(unused) = networks[..self.mixture_size].iter_mut().find(|network| network.situations == 0.0) {
            unused.situations = 1.0;
        }
        let odds = self.odds(&networks, &self.support(present, atom), present.situation().count());
        let total: f64 = odds.iter().sum();
        odds.map(|odds| odds / total)
    }

    /// Each network's joint probability of its atom and the present, up to a factor that all share.
    fn odds(&self, networks: &Each<Network>, support: &Support, size: usize) -> Each<f64> {
        let odds = |network: &Network, support: f64| {
            let likelihood = support / self.dilution(network).powi(size as i32);
            network.situations * likelihood.max(f64::MIN_POSITIVE)
        };
        std::array::from_fn(|at| if networks[at].situations > 0.0 { odds(&networks[at], support.0[at]) } else { 0.0 })
    }

    /// How much less likely the network finds an atom that it has never had than an even guess among all atoms does.
    fn dilution(&self, network: &Network) -> f64 {
        1.0 + network.atoms / SMOOTHING / (self.children.size().kept + 1) as f64
    }

    fn support(&self, present: &Present, atom: &Atom) -> Support {
        let mut support = Support::default();
        present.situation().filter_map(|held| self.counts(held.hash, atom)).for_each(|counts| support.add(counts));
        support
    }

    fn counts(&self, child: u64, atom: &Atom) -> Option<&Each<f32>> {
        self.children.get(child)?.get(atom)
    }
}

impl Support {
    fn add(&mut self, counts: &Each<f32>) {
        self.0.iter_mut().zip(counts).for_each(|(product, &count)| *product *= lift(count));
    }
}

impl Default for Support {
    fn default() -> Self {
        Self([1.0; MIXTURE_SIZE])
    }
}

/// How much likelier a network finds an atom with this count than one that it has never had.
fn lift(count: f32) -> f64 {
    f64::from(count) / SMOOTHING + 1.0
}
