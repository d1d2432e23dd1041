//! Predictors, directed information and context trees, from Rust.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use prequential::Runner;
use prequential::information::{DirectedInformation, Estimator};
use prequential::predict::{Ctw, TreePrior, learn};
use prequential::tree::Counts;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const STEPS: usize = 100_000;

fn noise(alphabet: usize, seed: u64) -> Vec<usize> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..STEPS).map(|_| random.random_range(0..alphabet as u32) as usize).collect()
}

fn universal(criterion: &mut Criterion) {
    let runner = Runner::default();
    let mut group = criterion.benchmark_group("universal");
    group.throughput(Throughput::Elements(STEPS as u64)).sample_size(10);
    for (alphabet, depth) in [(2, 10), (2, 30), (4, 10)] {
        let (symbols, prior) = (noise(alphabet, 0), TreePrior::new(alphabet, depth, None).unwrap());
        group.bench_function(format!("CTW, {alphabet} symbols, depth {depth}"), |bencher| {
            bencher.iter(|| learn(&mut Ctw::with_prior(prior), &symbols, &runner).unwrap());
        });
        group.bench_function(format!("best tree, {alphabet} symbols, depth {depth}"), |bencher| {
            let counts = || Counts::new(&[&symbols], prior, &runner).unwrap();
            bencher.iter(|| counts().best_trees(1, &runner).unwrap());
        });
    }
    let (source, target) = (noise(3, 1), noise(3, 2));
    group.bench_function("E4, 3 symbols, depth 3", |bencher| {
        bencher.iter(|| {
            let mut flow = DirectedInformation::with_ctw(Estimator::E4, 3, 3, 3).unwrap();
            flow.update(&source, &target, &runner).and_then(|()| flow.rate()).unwrap()
        });
    });
}

criterion_group!(benches, universal);
criterion_main!(benches);
