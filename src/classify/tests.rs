//! Each fast pass against a slow twin, and the model file against damage.

use std::collections::HashMap;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Generator;

use super::contexts::FamilyContexts;
use super::members::{MEMBER_DEPTH, QueryTree};
use super::published::Leaves;
use super::sequences::{DEEP, SHALLOW, UNKNOWN, Word, words};
use super::table::ScoreTable;
use super::taxonomy::Taxonomy;
use super::*;
use crate::predict::{Dirichlet, Predictor};
use crate::simd::Backend;
use crate::{Error, Runner};

/// Copies of one ancestor, with changed and unknown bases.
fn relatives(seed: u64, count: usize, len: usize) -> Vec<Vec<u8>> {
    let mut generator = Generator::seed_from_u64(seed);
    let ancestor: Vec<u8> = (0..len).map(|_| generator.random_range(0..4)).collect();
    let mut copy = |base| match generator.random_range(0..100) {
        0 => UNKNOWN,
        1..12 => generator.random_range(0..4),
        _ => base,
    };
    (0..count).map(|_| ancestor.iter().map(|&base| copy(base)).collect()).collect()
}

/// Each base that counts, after all the known bases before it, the most recent first.
fn steps(codes: &[u8]) -> Vec<(Vec<u8>, usize)> {
    let step = |at: usize| {
        let past = codes[..at].iter().rev().copied().take_while(|&code| code != UNKNOWN);
        (past.take(DEEP).collect::<Vec<_>>(), usize::from(codes[at]))
    };
    (0..codes.len()).map(step).filter(|(past, base)| past.len() >= SHALLOW && *base < 4).collect()
}

/// The bits that the parent-prior model saves on `query`, straight from its formula.
fn slow_saving(members: &[&[u8]], query: &[u8], depth: usize, by: Smoothing) -> f64 {
    let mut counts: HashMap<Vec<u8>, [f64; 4]> = HashMap::new();
    for (past, base) in members.iter().flat_map(|codes| steps(codes)) {
        for len in 0..=past.len().min(depth) {
            counts.entry(past[..len].to_vec()).or_default()[base] += 1.0;
        }
    }
    let [discount, strength, noise] = [by.discount, by.strength, by.noise].map(f64::from);
    let saving = |(past, base): (Vec<u8>, usize)| {
        let seen = (0..=past.len()).filter_map(|len| counts.get(&past[..len]));
        let chance = seen.fold(0.25, |parent, counts| {
            let distinct = counts.iter().filter(|&&count| count > 0.0).count() as f64;
            ((counts[base] - discount).max(0.0) + (strength + discount * distinct) * parent)
                / (counts.iter().sum::<f64>() + strength)
        });
        2.0 + ((1.0 - noise) * chance + noise / 4.0).log2()
    };
    steps(query).into_iter().map(saving).sum()
}

fn slices(sequences: &[Vec<u8>]) -> Vec<&[u8]> {
    sequences.iter().map(Vec::as_slice).collect()
}

#[test]
fn the_table_and_long_contexts_follow_the_formula() {
    let (runner, mut settings) = (Runner::default(), Settings::default());
    settings.crowded_discount = settings.family.discount;
    settings.crowded_strength = settings.family.strength;
    for (seed, (count, len)) in (0..).zip([(1, 20), (1, 300), (6, 200), (60, 700)]) {
        let family = relatives(seed, count + 1, len);
        let members = slices(&family[1..]);
        let (model, column) = FamilyContexts::new(&members, &settings, &runner).unwrap();
        let mut table = ScoreTable::new(40).unwrap();
        table.fill(37, &[column], &runner).unwrap();
        for query in [&family[0], &relatives(99, 1, 300)[0]] {
            let found: Vec<Word> = words(query).collect();
            // Costs are rounded to a twentieth of a bit.
            let tolerance = 0.1 + 0.012 * found.len() as f64;
            for backend in Backend::available() {
                let mut scores = [0.0; 40];
                table.score(&found, backend, &runner, &mut scores).unwrap();
                let deep = scores[37] + model.saving(&found, backend);
                for (fast, depth) in [(scores[37], SHALLOW), (deep, DEEP)] {
                    let slow = slow_saving(&members, query, depth, settings.family);
                    assert!((fast - slow).abs() < tolerance, "{fast} against {slow}");
                }
            }
        }
    }
}

#[test]
fn members_follow_the_formula() {
    let (mut tree, smoothing) = (QueryTree::default(), Settings::default().member);
    for (seed, len) in [(0, 900), (1, 30), (2, 200)] {
        let family = relatives(seed, 8, len);
        let (query, members) = (words(&family[0]).collect::<Vec<_>>(), slices(&family[1..]));
        for backend in Backend::available() {
            tree.grow(&query, backend, &Runner::default()).unwrap();
            let fast = tree.score(&query, &members, smoothing, backend, &Runner::default());
            for (member, fast) in members.iter().zip(fast.unwrap()) {
                let slow = slow_saving(&[member], &family[0], MEMBER_DEPTH, smoothing);
                assert!((fast - slow).abs() < 1e-2, "{fast} against {slow}");
            }
        }
    }
}

#[test]
fn a_member_gets_the_most_votes_from_itself() {
    let family = relatives(3, 30, 300);
    let (model, _) =
        FamilyContexts::new(&slices(&family), &Settings::default(), &Runner::default()).unwrap();
    for (member, codes) in family.iter().enumerate() {
        let mut votes = [0; 30];
        model.vote(&words(codes).collect::<Vec<_>>(), Backend::default(), &mut votes);
        assert_eq!((0..30).max_by_key(|&other| votes[other]), Some(member));
    }
}

type ContextSymbols<'a> = Vec<&'a (Vec<u8>, usize)>;

/// By trying every tree: the best probability of `training`, and then that of `query`.
fn slow_tree(
    training: &ContextSymbols,
    query: &ContextSymbols,
    free: &[usize],
    choices: usize,
) -> (f64, f64) {
    let mut leaf = Dirichlet::kt(4).unwrap();
    let mut learn = |steps: &ContextSymbols| {
        let before = leaf.log2_prob();
        steps.iter().for_each(|(_, base)| leaf.update(*base as _));
        leaf.log2_prob() - before
    };
    let mut best = (learn(training), learn(query));
    for &position in free.iter().take(if training.len() > 1 { choices } else { 0 }) {
        let rest: Vec<_> = free.iter().copied().filter(|&other| other != position).collect();
        let split = (0..4).fold((0.0, 0.0), |sum, base| {
            let [training, query] = [training, query].map(|steps| {
                steps.iter().copied().filter(|step| step.0[position] == base).collect()
            });
            let child = slow_tree(&training, &query, &rest, choices);
            (sum.0 + child.0, sum.1 + child.1)
        });
        if split.0 > best.0 + 1e-9 {
            best = split;
        }
    }
    best
}

#[test]
fn the_published_forms_match_a_search_of_all_trees() {
    let family = relatives(4, 6, 80);
    let training: Vec<_> = family[1..].iter().flat_map(|codes| steps(codes)).collect();
    let query = steps(&family[0]);
    for (any_position, choices) in [(false, 1), (true, SHALLOW)] {
        let (model, _) =
            Leaves::new(&slices(&family[1..]), any_position, &Runner::default()).unwrap();
        let fast = model.score(&words(&family[0]).collect::<Vec<_>>(), &mut Vec::new());
        let [all, asked] = [&training, &query].map(|steps| steps.iter().collect());
        let slow = slow_tree(&all, &asked, &[0, 1, 2, 3, 4, 5], choices).1;
        assert!((fast - 2.0 * query.len() as f64 - slow).abs() < 1e-6, "{fast} against {slow}");
    }
}

#[test]
fn rivals_are_the_best_families_outside_each_taxon() {
    let labels = ["B;x", "A; y;2", "A;y;1;", "A;z", "A;y", "A ;y; 1"];
    let (taxonomy, families) = Taxonomy::new(labels.into_iter());
    assert_eq!(taxonomy.labels, ["A;y", "A;y;1;", "A; y;2", "A;z", "B;x"]);
    assert_eq!(families, [4, 2, 1, 3, 0, 1]);
    assert_eq!(taxonomy.rivals(1, |family| [5.0, 9.0, 4.0, 1.0, 2.0][family]), [2.0, 2.0, 5.0]);
    assert_eq!([0, 1, 2, 3, 4].map(|other| taxonomy.agreement(1, other)), [2, 3, 2, 1, 0]);
}

fn text(codes: &[u8]) -> Vec<u8> {
    codes.iter().map(|&code| b"ACGTN"[usize::from(code)]).collect()
}

/// Three families of three, and a query from each.
fn small_classifier(len: usize) -> (Classifier, Sequences) {
    let families = [0, 1, 2].map(|seed| relatives(seed, 4, len));
    let training = families.iter().flat_map(|family| &family[1..]).map(|codes| text(codes));
    let labels = ["A;a", "A;b", "B"].map(|label| [label; 3]).concat();
    let (training, runner) = (Sequences::new(training).unwrap(), Runner::default());
    let classifier = Classifier::train(&training, &labels, Settings::default(), &runner).unwrap();
    (classifier, Sequences::new(families.iter().map(|family| text(&family[0]))).unwrap())
}

#[test]
fn answers_are_the_same_on_every_back_end_and_after_saving() {
    let ((mut classifier, queries), runner) = (small_classifier(600), Runner::default());
    let answers = classifier.classify(&queries, &runner).unwrap();
    assert_eq!(answers.iter().flatten().map(|answer| answer.label).collect::<Vec<_>>(), [0, 1, 2]);
    let restored = Classifier::from_bytes(&classifier.to_bytes().unwrap(), &runner).unwrap();
    assert_eq!(restored.classify(&queries, &runner).unwrap(), answers);
    let search = |classifier: &Classifier| {
        let Classifier { index, references, .. } = classifier;
        index.search(references, queries.get(0), &mut Default::default(), &runner).unwrap()
    };
    let found = search(&classifier);
    for backend in Backend::available() {
        classifier.index.backend = backend;
        assert_eq!(search(&classifier), found);
    }
}

#[test]
fn a_mutated_model_is_refused_or_works() {
    let ((classifier, queries), runner) = (small_classifier(24), Runner::with_threads(1).unwrap());
    let saved = classifier.to_bytes().unwrap();
    let (mut generator, mut opened) = (Generator::seed_from_u64(0), 0);
    const ROUNDS: usize = 1500;
    for _ in 0..ROUNDS {
        let mut bytes = saved[..saved.len() - 4].to_vec();
        for _ in 0..generator.random_range(1..4) {
            // The structure lies at the two ends, on either side of the decoys' scores.
            let near = generator.random_range(0..bytes.len().min(220));
            let at = [near, near, bytes.len() - 1 - near, generator.random_range(0..bytes.len())];
            let at = at[generator.random_range(0..4)];
            match generator.random_range(0..6) {
                0 => drop(bytes.remove(at)),
                1 => drop(bytes.splice(at..at, [0xff; 9].into_iter().take(1 + at % 9))),
                2 => bytes[at] = [0, 1, b';', 0x7f, 0xff][generator.random_range(0..5)],
                3 => bytes[at] = generator.random(),
                _ => bytes[at] ^= 1 << generator.random_range(0..8),
            }
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        match Classifier::from_bytes(&bytes, &runner) {
            Ok(mutant) => {
                opened += 1;
                for answer in mutant.classify(&queries, &runner).unwrap().iter().flatten() {
                    assert!(answer.confidence.iter().all(|sure| (0.0..=1.0).contains(sure)));
                    assert_eq!(mutant.taxon(answer, 0.0).is_some(), answer.is_assigned());
                }
            }
            Err(error) => assert!(matches!(error, Error::Format(_)), "{error}"),
        }
    }
    assert!((ROUNDS / 20..ROUNDS * 19 / 20).contains(&opened), "{opened} mutants opened");
}
