//! One source against a prepared target, which is what a scan repeats for every pair.

use criterion::{Criterion, criterion_group, criterion_main};
use prequential::Runner;
use prequential::causality::{Draws, GrangerTarget, LeadTarget, RobustErrors};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const STEPS: usize = 2500;

fn pairs(criterion: &mut Criterion) {
    let (mut rng, runner) = (Xoshiro256PlusPlus::seed_from_u64(0), Runner::default());
    let symbols: Vec<u32> = (0..100 * STEPS).map(|_| rng.random_range(0..3)).collect();
    let (target, sources) = symbols.split_at(STEPS);
    let target = LeadTarget::new(target, 3, &runner).unwrap();
    criterion.bench_function("lead test, 99 sources at depth 3", |bencher| {
        let test = |source| target.test(source, &[], 0, Draws::Screening(200_000), &runner);
        bencher.iter(|| sources.chunks(STEPS).map(test).collect::<Vec<_>>());
    });

    let values: Vec<f64> = (0..2 * STEPS).map(|_| rng.random()).collect();
    let target = GrangerTarget::new(&values[..STEPS], 3, &runner).unwrap();
    criterion.bench_function("Granger, one source at 3 lags", |bencher| {
        bencher.iter(|| target.test(&values[STEPS..], RobustErrors::HC3, &runner));
    });
}

criterion_group!(benches, pairs);
criterion_main!(benches);
