//! Conformal predictors and the Markov sampler, from Rust.

use criterion::{Criterion, criterion_group, criterion_main};
use prequential::Runner;
use prequential::conformal::{
    NearestNeighbours, Predictor, Request, Ridge, Rows, Scores, Significance, Stream,
};
use prequential::ocm::{Markov, Shuffler};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const STEPS: usize = 2500;
const WIDTH: usize = 20;

fn conformal(criterion: &mut Criterion) {
    let (runner, mut rng) =
        (Runner::with_threads(1).unwrap(), Xoshiro256PlusPlus::seed_from_u64(0));
    let features: Vec<f64> = (0..STEPS * WIDTH).map(|_| rng.random()).collect();
    let symbols: Vec<u32> = (0..STEPS).map(|_| rng.random_range(0..3)).collect();
    let reals: Vec<f64> = (0..STEPS).map(|_| rng.random()).collect();
    let (objects, levels) =
        (Rows::new(&features, WIDTH).unwrap(), [Significance::new(0.1).unwrap()]);
    let (labels, intervals) = (Request::labels(3), Request::intervals(&levels));

    let mut group = criterion.benchmark_group("2,500 conformal steps");
    group.sample_size(10);
    group.bench_function("nearest neighbours", |bencher| {
        let stream = Stream::new(&objects, &symbols);
        bencher.iter(|| {
            Predictor::new(NearestNeighbours::default(), 0).run(&stream, labels, &runner).unwrap()
        });
    });
    group.bench_function("ridge", |bencher| {
        let (model, stream) = (Ridge::new(1.0, true).unwrap(), Stream::new(&objects, &reals));
        bencher.iter(|| Predictor::new(model.clone(), 0).run(&stream, intervals, &runner).unwrap());
    });
    group.bench_function("scores", |bencher| {
        let stream = Stream::of_labels(&reals);
        bencher.iter(|| {
            Predictor::new(Scores::default(), 0).run(&stream, intervals, &runner).unwrap()
        });
    });
    group.bench_function("Markov", |bencher| {
        let stream = Stream::of_labels(&symbols);
        bencher.iter(|| Predictor::new(Markov::new(1), 0).run(&stream, labels, &runner).unwrap());
    });
    group.bench_function("a batch of uniform draws", |bencher| {
        let mut shuffler = Shuffler::new(&symbols, 3, 1, &runner).unwrap();
        let mut drawn = vec![0; Shuffler::BATCH * STEPS];
        bencher.iter(|| shuffler.draw(&mut rng, &mut drawn, &runner).unwrap());
    });
}

criterion_group!(benches, conformal);
criterion_main!(benches);
