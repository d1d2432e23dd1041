//! Training and classifying, on 200 simulated families of 1,500-base genes.

use criterion::{Criterion, criterion_group, criterion_main};
use prequential::Runner;
use prequential::classify::{Classifier, Sequences, Settings};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn mutated(gene: &[u8], rate: f64, generator: &mut Xoshiro256PlusPlus) -> Vec<u8> {
    let mut copy = |base| match generator.random_bool(rate) {
        true => b"ACGT"[generator.random_range(0..4)],
        false => base,
    };
    gene.iter().map(|&base| copy(base)).collect()
}

fn classify(criterion: &mut Criterion) {
    let generator = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let root = mutated(&[0; 1500], 1.0, generator);
    let ancestors: Vec<_> = (0..200).map(|_| mutated(&root, 0.15, generator)).collect();
    let mut genes = |count, len| {
        let genes = (0..count).map(|at| mutated(&ancestors[at % 200][..len], 0.03, generator));
        Sequences::new(genes).unwrap()
    };
    let (training, reads) = (genes(1000, 1500), genes(1000, 250));
    let labels: Vec<_> = (0..1000).map(|at| (at % 200).to_string()).collect();
    let runner = Runner::with_threads(1).unwrap();
    let train = || Classifier::train(&training, &labels, Settings::default(), &runner).unwrap();
    let classifier = train();

    let mut group = criterion.benchmark_group("classify");
    group.sample_size(10);
    group.bench_function("train on 1,000 genes", |bencher| bencher.iter(train));
    group.bench_function("1,000 reads", |bencher| {
        bencher.iter(|| classifier.classify(&reads, &runner).unwrap())
    });
}

criterion_group!(benches, classify);
criterion_main!(benches);
