//! Compression, denoising and the universal portfolio, on one thread.
#![allow(missing_docs, reason = "criterion generates undocumented functions")]

use criterion::{Criterion, criterion_group, criterion_main};
use prequential::denoise::{Channel, denoise};
use prequential::portfolio::{Relatives, Settings, universal};
use prequential::predict::Ctw;
use prequential::{Runner, coding};

fn uses(criterion: &mut Criterion) {
    let runner = &Runner::with_threads(1).unwrap();
    let line = |n: u64| format!("{n},{},item {}\n", n * n % 1009, n % 17).into_bytes();
    let text: Vec<u8> = (0..10_000).flat_map(line).collect();
    for text in [&text[..100], &text] {
        let (len, packed) = (text.len(), coding::compress(text, runner).unwrap());
        criterion.bench_function(&format!("compress {len} bytes"), |bencher| {
            bencher.iter(|| coding::compress(text, runner).unwrap());
        });
        criterion.bench_function(&format!("decompress {len} bytes"), |bencher| {
            bencher.iter(|| coding::decompress(&packed, runner).unwrap());
        });
    }

    let bits: Vec<u8> = text.iter().take(100_000).map(|byte| byte & 1).collect();
    criterion.bench_function("encode 100,000 symbols", |bencher| {
        bencher.iter(|| coding::encode(&mut Ctw::new(2, 10).unwrap(), &bits, runner).unwrap());
    });
    let channel = Channel::new(2, vec![0.9, 0.1, 0.1, 0.9]).unwrap();
    criterion.bench_function("denoise 100,000 symbols", |bencher| {
        bencher.iter(|| denoise(&bits, &channel, None, runner).unwrap());
    });

    for assets in [2, 36] {
        let values = (0..250 * assets).map(|cell| 1.0 + 0.02 * ((cell * cell) as f64).sin());
        let market = Relatives::new(assets, values.collect()).unwrap();
        criterion.bench_function(&format!("portfolio of {assets} assets, 250 days"), |bencher| {
            bencher.iter(|| universal(&market, &Settings::default(), runner).unwrap());
        });
    }
}

criterion_group!(benches, uses);
criterion_main!(benches);
