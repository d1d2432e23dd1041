use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;

struct Dice(Xoshiro256PlusPlus);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    fn noise(&mut self, steps: usize) -> Vec<Symbol> {
        (0..steps).map(|_| self.0.random_range(0..3)).collect()
    }

    /// Noise that, with this chance, is instead what `rule` makes of the step and its own past.
    fn series(
        &mut self,
        steps: usize,
        chance: f64,
        rule: impl Fn(usize, &[Symbol]) -> Symbol,
    ) -> Vec<Symbol> {
        let mut series = self.noise(steps);
        for t in 3..steps {
            if self.0.random_bool(chance) {
                series[t] = rule(t, &series);
            }
        }
        series
    }
}

fn screen(source: &[Symbol], target: &[Symbol], given: &[&[Symbol]], depth: usize) -> Lead {
    let runner = Runner::default();
    let target = LeadTarget::new(target, depth, &runner).unwrap();
    target.test(source, given, 0, Draws::Screening(20_000), &runner).unwrap()
}

#[test]
fn a_scan_of_unrelated_series_finds_nothing_and_draws_little() {
    let (mut dice, runner) = (Dice::new(0), Runner::default());
    let series: Vec<_> = (0..30).map(|_| dice.series(2500, 0.2, |t, own| own[t - 1])).collect();
    let mut leads = Vec::new();
    for (index, target) in series.iter().enumerate() {
        let target = LeadTarget::new(target, 3, &runner).unwrap();
        for (other, source) in series.iter().enumerate().filter(|(other, _)| *other != index) {
            let seed = (index * 30 + other) as u64;
            leads.push(target.test(source, &[], seed, Draws::Screening(200_000), &runner).unwrap());
        }
    }
    let mean = |of: fn(&Lead) -> f64| leads.iter().map(of).sum::<f64>() / leads.len() as f64;
    assert!(leads.iter().all(|lead| lead.p > 0.05 / leads.len() as f64));
    assert!(mean(|lead| f64::from(lead.p <= 0.05)) < 0.06);
    assert!(mean(|lead| lead.bits).abs() < 0.002 && mean(|lead| lead.null_bits) > 0.3);
    assert!(mean(|lead| lead.draws as f64) < 100.0);
}

#[test]
fn a_source_that_moves_with_the_target_leaks_no_memory() {
    let mut dice = Dice::new(1);
    // The memory is too weak for the tree to find, and the source shows it.
    for (steps, memory, copying) in [(2500, 0.05, 0.9), (150, 0.2, 0.8)] {
        let mut rejected = 0;
        for _ in 0..300 {
            let y = dice.series(steps, memory, |t, own| own[t - 2]);
            let x = dice.series(steps, copying, |t, _| y[t]);
            rejected += usize::from(lead_test(&x, &y, 2, 0, &Runner::default()).unwrap().p <= 0.05);
        }
        assert!(rejected <= 22, "{rejected} of 300 at {steps} steps");
    }
}

#[test]
fn a_common_driver_explains_a_link_and_not_a_direct_one() {
    let mut dice = Dice::new(2);
    let mut rejected = 0;
    for _ in 0..100 {
        let z = dice.noise(2500);
        let x = dice.series(2500, 0.6, |t, _| z[t - 1]);
        let y = dice.series(2500, 0.6, |t, _| z[t - 2]);
        assert!(screen(&x, &y, &[], 2).p < 1e-20 && screen(&z, &y, &[&x], 2).p < 1e-20);
        rejected += usize::from(screen(&x, &y, &[&z], 2).p <= 0.05);
    }
    assert!(rejected <= 8, "{rejected}");
}

#[test]
fn a_lead_seen_only_in_a_sparse_table_reaches_the_finest_p_value() {
    let mut dice = Dice::new(3);
    let x = dice.noise(2500);
    let mut lead = |chance| {
        let y = dice.series(2500, chance, |t, _| (x[t - 1] + x[t - 2] + x[t - 3]) % 3);
        screen(&x, &y, &[], 3)
    };
    let (faint, plain) = (lead(0.3), lead(0.9));
    assert_eq!((faint.lag, faint.draws, faint.method), (3, 20_000, Method::MarkovSurrogates));
    // That table has 2/27 of the error rate.
    assert!((faint.p - 13.5 / 20_001.0).abs() < 1e-12);
    assert!(plain.lag == 3 && plain.draws == 0 && plain.p < 1e-20);
}

#[test]
fn leaves_are_the_contexts_that_the_past_starts_with() {
    let runner = Runner::default();
    let mut series =
        Dice::new(4).series(3000, 0.8, |t, own| if own[t - 1] == 0 { own[t - 3] } else { 0 });
    series[100] = MISSING;
    let series = Codes::of(&series, "").unwrap();
    let tree = own_past::best_tree(&series, 1, &runner).unwrap();
    assert_eq!(tree.height(), 3);
    let contexts = tree.contexts();
    let leaf = |t: usize| {
        let past: Vec<Symbol> = series.ids[..t].iter().rev().take(3).copied().collect();
        contexts.iter().position(|context| past.starts_with(context)).map_or(MISSING, |i| i as u32)
    };
    let expected = Codes::of(&(0..3000).map(leaf).collect::<Vec<_>>(), "").unwrap();
    assert_eq!(own_past::leaves(&series, &tree, &runner).unwrap().ids, expected.ids);
}

#[test]
fn counts_alone_give_what_the_tables_do() {
    let (mut dice, runner, draws) = (Dice::new(0), Runner::default(), Draws::AtMost(9_999));
    let steps = 70_000;
    let source = dice.series(steps, 0.3, |t, own| own[t - 2]);
    let targets = [
        dice.noise(steps),
        dice.noise(steps).iter().map(|symbol| symbol / 2).collect(),
        vec![0; steps],
        dice.series(steps, 0.02, |t, _| source[t - 2]),
        // A tree with a long branch, whose first steps reach no leaf.
        dice.series(steps, 0.5, |t, own| if own[t - 1] == 0 { own[t - 3] } else { own[t - 1] }),
    ];
    for (target, depth) in targets.iter().flat_map(|y| (1..=3).map(move |depth| (y, depth))) {
        let shown = symbols_shown(target).unwrap();
        let fast = streamed_test((&source, 3), (target, shown), depth, draws, &runner);
        let slow = LeadTarget::new(target, depth, &runner).unwrap();
        let slow = slow.test(&source, &[], 0, draws, &runner).unwrap();
        let Some(fast) = fast.unwrap() else {
            assert!(slow.draws > 0);
            continue;
        };
        assert_eq!((fast.n, fast.lag, fast.method), (slow.n, slow.lag, slow.method));
        assert!((fast.p / slow.p - 1.0).abs() < 1e-6 && (fast.bits - slow.bits).abs() < 1e-12);
    }
    let broken = [&source[1..], &[MISSING]].concat();
    assert!(streamed_test((&source, 3), (&broken, 3), 1, draws, &runner).unwrap().is_none());
    assert_eq!([symbols_shown(&broken), symbols_shown(&[0, 2])], [None; 2]);
}

#[test]
fn a_shared_shift_late_in_a_long_pair_is_no_lead() {
    let (mut dice, steps) = (Dice::new(5), 40_000);
    let mut shifted = || dice.series(steps, 0.3, |t, _| Symbol::from(t > steps / 2));
    let (x, y) = (shifted(), shifted());
    assert!(lead_test(&x, &y, 1, 0, &Runner::default()).unwrap().p > 0.01);
}
