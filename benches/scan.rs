//! The scan, from prices to a table with p and q.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, criterion_group, criterion_main};
use prequential::Runner;
use prequential::scan::{Scan, Settings, Times, simulate};
use prequential::simd::Backend;

fn scan(criterion: &mut Criterion) {
    let runner = Runner::with_threads(1).unwrap();
    for (series, days) in [(10, 500), (500, 2500)] {
        let prices = simulate(series, days, 0).prices;
        for backend in Backend::available() {
            let name = format!("scan {series} x {days}, lags=1, 1 thread, {}", backend.name());
            criterion.bench_function(&name, |bencher| {
                bencher.iter(|| {
                    let settings = Settings { lags: Some(1), backend, ..Settings::default() };
                    Scan::new(&prices, &Times::Rows, settings, &runner)?.table(&runner)
                });
            });
        }
    }
}

criterion_group!(benches, scan);
criterion_main!(benches);
