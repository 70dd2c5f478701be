use super::concept::Concept;
use super::index::Sketch;
use super::mapping::Mapping;
use super::search::{Search, Strategy};
use crate::observation::Percept;
use crate::percept::settings::Blending;
use crate::percept::symbol::{Atom, Symbol};
use crate::percept::vocabulary::Vocabulary;
use fastrand::Rng;

const STRATEGIES: [Strategy; 3] = [Strategy::Backtrack, Strategy::BestFirst, Strategy::AStar];
const AMPLE: usize = 1_000_000;
/// The paper's text gives the figure's constants, types and scores, but not the name of its relation.
const FIGURE_7: [&str; 2] = ["(troll+ x4) (spock+ x5) (hit x4 x5)", "(troll+ x1) (dagger+ x2) (spock+ x3) (hit x1 x3)"];

/// A precedent and a present.
struct Case {
    vocabulary: Vocabulary,
    situations: [Vec<Atom>; 2],
}

impl Case {
    fn new(texts: [&str; 2]) -> Self {
        let mut vocabulary = Vocabulary::default();
        let situations = texts.map(|text| {
            let mut atoms = Vec::new();
            for words in text.split(['(', ')']).map(|atom| Vec::from_iter(atom.split_whitespace())) {
                let Some((predicate, args)) = words.split_first() else { continue };
                let atom = vocabulary.intern(&Percept::new(predicate, args), true).atom;
                atoms.retain(|other| *other != atom);
                atoms.push(atom);
            }
            atoms
        });
        Self { vocabulary, situations }
    }

    /// Atoms of up to three arguments, over five constants of which some are in both situations.
    fn random(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let [then, now] = [0..5, 2..7].map(|constants| {
            let len = random.usize(..9);
            let atom = |_| {
                let (predicate, arity) =
                    [("z", 0), ("t+", 1), ("u+", 1), ("r", 2), ("r", 2), ("s+", 2), ("w", 3)][random.usize(..7)];
                let args: String = (0..arity).map(|_| format!(" c{}", random.u8(constants.clone()))).collect();
                format!("({predicate}{args})")
            };
            String::from_iter((0..len).map(atom))
        });
        Self::new([&then, &now])
    }

    fn concepts(&self, is_typed: bool) -> [Concept; 2] {
        self.situations.each_ref().map(|atoms| Concept::new(atoms.iter().cloned(), is_typed))
    }

    /// The mapping, and the steps that it took.
    fn search(&self, strategy: Strategy, settings: &Blending) -> (Mapping, usize) {
        let ([precedent, present], mut steps) = (self.concepts(settings.type_pruning), settings.steps);
        let mapping = Search::new(&present, strategy, settings).run(&precedent, 0, &mut steps);
        for &(then, now) in &mapping.pairs {
            assert_eq!(mapping.carry(&precedent.atoms[usize::from(then)]), present.atoms[usize::from(now)]);
        }
        (mapping, settings.steps - steps)
    }

    fn bindings(&self, mapping: &Mapping) -> Vec<String> {
        let name = |symbol| self.vocabulary.constants.name(symbol);
        let mut bindings = Vec::from_iter(mapping.bindings.iter().map(|it| format!("{}:{}", name(it.1), name(it.0))));
        bindings.sort();
        bindings
    }
}

fn unbounded() -> Blending {
    Blending { fringe: AMPLE, steps: AMPLE, ..Blending::default() }
}

/// The most common atoms under any one-to-one binding that extends `bound`, which has a partner or none for each of
/// the precedent's first constants.
fn brute_force(concepts @ [precedent, present]: &[Concept; 2], is_typed: bool, bound: &[Symbol]) -> usize {
    let Some(next) = precedent.constants.get(bound.len()) else {
        let bindings = precedent.constants.iter().map(|it| it.symbol).zip(bound.iter().copied()).collect();
        let mapping = Mapping { bindings, ..Mapping::default() };
        return precedent.atoms.iter().filter(|atom| present.atoms.contains(&mapping.carry(atom))).count();
    };
    let free = present.constants.iter().filter(|it| !bound.contains(&it.symbol) && (!is_typed || it.kind == next.kind));
    let score = |partner| brute_force(concepts, is_typed, &[bound, &[partner]].concat());
    free.map(|it| it.symbol).chain([Symbol::NONE]).map(score).max().unwrap()
}

#[test]
fn figure_7_is_solved_and_the_heuristics_save_steps() {
    let case = Case::new(FIGURE_7);
    for strategy in STRATEGIES {
        let [plain, max_len] = [false, true].map(|max_len| {
            let (mapping, steps) = case.search(strategy, &Blending { max_len, ..unbounded() });
            assert_eq!((mapping.pairs.len(), case.bindings(&mapping)), (3, vec!["x1:x4".into(), "x3:x5".into()]));
            steps
        });
        assert!(max_len < plain, "{strategy:?}: {max_len} and {plain}");
    }
}

#[test]
fn unbounded_searches_score_what_brute_force_scores() {
    for seed in 0..300 {
        let case = Case::random(seed);
        for type_pruning in [false, true] {
            let concepts = case.concepts(type_pruning);
            let best = brute_force(&concepts, type_pruning, &[]);
            let [precedent, present] = concepts.each_ref().map(Sketch::new);
            assert!(precedent.most_in_common(&present) as usize >= best, "seed {seed}");
            for (strategy, [max_len, type_sort]) in
                STRATEGIES.into_iter().flat_map(|it| [(it, [true; 2]), (it, [false; 2])])
            {
                let settings = Blending { max_len, type_sort, type_pruning, ..unbounded() };
                assert_eq!(
                    case.search(strategy, &settings).0.pairs.len(),
                    best,
                    "seed {seed}, {strategy:?}, {settings:?}"
                );
            }
        }
    }
}

#[test]
fn type_sort_settles_a_tie_and_type_pruning_refuses_unlike_types() {
    let case = Case::new(["(troll+ a) (sword+ b) (near b c)", "(troll+ x) (near x y)"]);
    for (type_sort, type_pruning, expected) in [(false, false, "x:b"), (true, false, "x:a"), (false, true, "x:a")] {
        let (mapping, _) = case.search(Strategy::AStar, &Blending { type_sort, type_pruning, ..unbounded() });
        assert_eq!(case.bindings(&mapping)[0], expected);
    }
}

#[test]
fn a_fringe_of_one_is_greedy_and_leaves_backtracking_alone() {
    let losses = STRATEGIES.map(|strategy| {
        let loses = |&seed: &u64| {
            let score = |fringe| Case::random(seed).search(strategy, &Blending { fringe, ..unbounded() }).0.pairs.len();
            score(1) < score(AMPLE)
        };
        (0..300).filter(loses).count()
    });
    assert!(losses[0] == 0 && losses[1] > losses[2] && losses[2] > 0, "{losses:?}");
}

#[test]
fn a_hard_pair_is_given_up_at_the_budget_with_a_sound_mapping() {
    let mut random = Rng::with_seed(1);
    let mut graph = || String::from_iter((0..32).map(|_| format!("(r n{} n{})", random.u8(..16), random.u8(..16))));
    let case = Case::new([&graph(), &graph()]);
    for strategy in STRATEGIES {
        let (mapping, steps) = case.search(strategy, &Blending { steps: 2_000, ..unbounded() });
        assert!(
            (1_700..=2_000).contains(&steps) && mapping.pairs.len() >= 8,
            "{strategy:?}: {steps} steps, {mapping:?}"
        );
    }
}
