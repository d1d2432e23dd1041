//! Every feature from Rust, on one thread. `features.py` repeats each job, by its name and size,
//! through Python and the command line.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::cell::LazyCell;

use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};
use prequential::causality::{self, Draws, EventSettings, LeadTarget, RobustErrors};
use prequential::classify::{self, Classifier, Sequences};
use prequential::conformal::{self, Predictor, Request, Rows, SimpleJumper, Stream};
use prequential::denoise::{self, Channel};
use prequential::information::{self, DirectedInformation, Estimator};
use prequential::ocm::{self, CompressionModel, Shuffler};
use prequential::portfolio::{self, Relatives};
use prequential::predict::{self, Ctw, Dirichlet, Lz78, TreePrior};
use prequential::scan::{self, Clock, Kind, Measure, Scan, Settings, Times, simulate};
use prequential::symbols::{Quantiser, Symbol};
use prequential::tree::Counts;
use prequential::{Backend, Result, Runner, coding};
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

const DAYS: usize = 2500;

/// Times `call` on what `input` makes: at a small size, a tenth of the large one, and the large one.
fn job<I, T>(
    criterion: &mut Criterion,
    (name, small, large): (&str, usize, usize),
    input: impl Fn(usize) -> I,
    call: impl Fn(&I, &Runner) -> Result<T>,
) {
    let runner = Runner::with_threads(1).unwrap();
    let mut group = criterion.benchmark_group(name);
    for size in [small, large / 10, large] {
        let input = LazyCell::new(|| input(size));
        let id = BenchmarkId::from_parameter(size);
        group.sampling_mode(SamplingMode::Flat).bench_function(id, |bencher| {
            let input = &*input;
            bencher.iter(|| call(input, &runner).unwrap());
        });
    }
}

fn draws<T>(count: usize, seed: u64, draw: impl Fn(&mut Xoshiro256PlusPlus) -> T) -> Vec<T> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| draw(&mut rng)).collect()
}

fn reals(count: usize) -> Vec<f64> {
    draws(count, 0, |rng| rng.random())
}

fn symbols(alphabet: Symbol) -> impl Fn(usize) -> Vec<Symbol> + Copy {
    move |steps| draws(steps, 1, |rng| rng.random_range(0..alphabet))
}

fn several<T: Clone>(
    count: usize,
    make: impl Fn(usize) -> Vec<T>,
) -> impl Fn(usize) -> Vec<Vec<T>> {
    move |steps| make(count * steps).chunks(steps).map(<[T]>::to_vec).collect()
}

fn scans(c: &mut Criterion) {
    let rows = |series| move |days| (simulate(series, days, 0).prices, Times::Rows);
    let with = |settings: Settings| {
        move |(values, times): &(Vec<Vec<f64>>, Times), runner: &Runner| {
            let scan = Scan::new(values, times, settings.clone(), runner)?;
            scan.links(&scan.table(runner)?, runner)
        }
    };
    let usual = Settings::default;
    job(c, ("scan, N series", 10, 1000), |series| rows(series)(DAYS), with(usual()));
    let backend = Backend::available().next().unwrap();
    for (name, settings) in [
        ("scan, 100 series", usual()),
        ("scan, 100 series, portable", Settings { backend, ..usual() }),
        ("scan, 100 series, size", Settings { channel: scan::Channel::Size, ..usual() }),
        ("scan, 100 series, given one", Settings { given: vec![0], ..usual() }),
    ] {
        job(c, (name, 250, 25_000), rows(100), with(settings));
    }
    for (name, measure) in [
        ("scan, 10 series, Granger", Measure::Granger),
        ("scan, 10 series, E4", Measure::Lagged(Estimator::E4)),
    ] {
        job(c, (name, 250, 25_000), rows(10), with(Settings { measure, ..usual() }));
    }
    job(c, ("walk_forward, 100 series", 250, 25_000), rows(100), |(values, times), runner| {
        Ok(scan::Walk::new(values, times, usual(), 0.0, runner)?.worth())
    });
    let coded = several(10, |count| symbols(3)(count).into_iter().map(f64::from).collect());
    let as_symbols = with(Settings { kind: Some(Kind::Symbols), ..usual() });
    job(c, ("scan, 10 series, symbols", 250, 100_000), |n| (coded(n), Times::Rows), as_symbols);

    let clocks = |steps| {
        let days: Vec<i32> = (0..steps as i32).collect();
        let closes = |hour| days.iter().map(move |&day| (24 * day + hour) as i64 * 3_600_000_000);
        let clocks = [6, 16, 21].map(|hour| Clock::Closes(closes(hour).collect())).into();
        let clock_of = (0..100).map(|series| Some(series % 3)).collect();
        (rows(100)(steps).0, Times::Dates { days, clocks, clock_of })
    };
    job(c, ("scan, 100 series, three clocks", 250, 25_000), clocks, with(usual()));
    let ticks = |count| {
        let micros = arrivals(count).into_iter().zip(0..).map(|(t, i)| (t * 1e6) as i64 + i);
        let returns = draws(2 * count, 0, |rng| 1e-4 * rng.sample::<f64, _>(StandardNormal));
        let prices = |half: &[f64]| sums(half).into_iter().map(|sum| 100.0 * sum.exp()).collect();
        (returns.chunks(count).map(prices).collect(), Times::Instants(micros.collect()))
    };
    job(c, ("scan, ticks of two series", 1000, 1_000_000), ticks, with(usual()));
}

/// Times with gaps of one second on average.
fn arrivals(count: usize) -> Vec<f64> {
    sums(&draws(count, count as u64, |rng| rng.sample(Exp1)))
}

fn sums(steps: &[f64]) -> Vec<f64> {
    steps.iter().scan(0.0, |sum, step| Some(std::mem::replace(sum, *sum + step))).collect()
}

fn pairs(c: &mut Criterion) {
    let pair = || several(2, symbols(3));
    for (name, estimator) in
        [("E1", Estimator::E1), ("E2", Estimator::E2), ("E3", Estimator::E3), ("E4", Estimator::E4)]
    {
        job(c, (&format!("directed_information, {name}"), 100, 1_000_000), pair(), |x, runner| {
            let mut flow = DirectedInformation::with_ctw(estimator, 3, 3, 3)?;
            flow.update(&x[0], &x[1], runner).and_then(|()| flow.rate())
        });
    }
    job(c, ("lead_test", 100, 1_000_000), pair(), |x, runner| {
        causality::lead_test(&x[0], &x[1], 3, 0, runner)
    });
    job(c, ("lead_test, 1,000 surrogates", 100, 25_000), pair(), |x, runner| {
        LeadTarget::new(&x[1], 1, runner)?.test(&x[0], &[], 0, Draws::Exactly(1000), runner)
    });
    job(c, ("lagged_matrix, 10 series", 100, 25_000), several(10, symbols(3)), |x, runner| {
        causality::lagged_matrix(x, Estimator::E4, 3, runner)
    });
    job(c, ("granger", 100, 1_000_000), several(2, reals), |x, runner| {
        causality::granger(&x[0], &x[1], 3, RobustErrors::HC3, runner)
    });
    let events = |count| [arrivals(count), arrivals(count + 1)];
    job(c, ("event_information", 100, 100_000), events, |[x, y], runner| {
        causality::event_information(x, y, EventSettings::default(), runner)
    });
}

fn predictors(c: &mut Criterion) {
    let long = |name| (name, 100, 1_000_000);
    job(c, long("KT"), symbols(4), |x, r| predict::learn(&mut Dirichlet::kt(4)?, x, r));
    job(c, long("Markov"), symbols(4), |x, r| {
        predict::learn(&mut predict::Markov::new(4, 3)?, x, r)
    });
    job(c, long("LZ78"), symbols(4), |x, r| predict::learn(&mut Lz78::new(4)?, x, r));
    job(c, long("CTW, depth 10"), symbols(2), |x, r| predict::learn(&mut Ctw::new(2, 10)?, x, r));
    job(c, long("CTW, every law"), symbols(2), |x, r| predict::laws(&mut Ctw::new(2, 10)?, x, r));
    job(c, long("CTW, sample"), |n| n, |&n, r| predict::sample(&mut Ctw::new(2, 10)?, n, 0, r));
    job(c, ("CTW, depth 30", 100, 300_000), symbols(2), |x, runner| {
        predict::learn(&mut Ctw::new(2, 30)?, x, runner)
    });
    job(c, long("entropy_rate"), symbols(2), |x, runner| {
        information::entropy_rate(x, TreePrior::new(2, 10, None)?, runner)
    });
    for (name, alphabet, depth) in
        [("context_tree, depth 10", 2, 10), ("context_tree, depth 30", 2, 30)]
    {
        job(c, long(name), symbols(alphabet), |x, runner| {
            let prior = TreePrior::new(alphabet as usize, depth, None)?;
            Counts::new(&[x], prior, runner)?.best_trees(1, runner)
        });
    }
    job(c, long("quantise"), reals, |x, runner| {
        let cuts = Quantiser::with_quantiles(x.clone(), 3, runner)?;
        Ok(x.iter().map(|&value| cuts.level(value)).collect::<Vec<_>>())
    });
    job(c, long("backward_estimate"), symbols(2), |x, r| predict::backward_estimate(x, 2, r));
    job(c, long("nml_log2_prob"), symbols(4), |x, r| predict::nml_log2_prob(x, 4, r));
    job(c, long("nml_regret"), |n| n as u64, |&n, _| predict::nml_regret(256, n));
    let law = |n| (vec![1.0 / n as f64; n], reals(n * 10));
    job(c, ("best_action", 2, 10_000), law, |(law, loss), _| predict::best_action(law, loss));
    let coins = |count| reals(count).into_iter().flat_map(|p| [p, 1.0 - p]).collect::<Vec<_>>();
    job(c, ("minimax_redundancy", 2, 100), coins, |x, r| predict::minimax_redundancy(x, 2, r));
}

/// A model's p-values for the labels that `labels` makes, given `width` features each.
fn online<M: CompressionModel + Clone>(
    criterion: &mut Criterion,
    (name, large): (&str, usize),
    (model, width): (M, usize),
    labels: impl Fn(usize) -> Vec<M::Label>,
    request: Request,
) {
    let input = |steps| (reals(steps * width), labels(steps));
    job(criterion, (name, 100, large), input, |(features, labels), runner| {
        let objects = (width > 0).then(|| Rows::new(features, width)).transpose()?;
        let stream = objects.as_ref().map_or(Stream::of_labels(labels), |x| Stream::new(x, labels));
        Predictor::new(model.clone(), 0).run(&stream, request, runner)
    });
}

fn conformal(c: &mut Criterion) {
    let (each, plain) = (Request::labels(3), Request::labels(0));
    let targets = |steps| draws(steps, 2, |rng| rng.random::<f64>());
    let counts = |steps| symbols(20)(steps).into_iter().map(f64::from).collect();
    let nearest = conformal::NearestNeighbours::default();
    let (ridge, universal) = (conformal::Ridge::new(1.0, true), conformal::Universal::new(None, 0));
    online(c, ("NearestNeighbours", 10_000), (nearest, 20), symbols(3), each);
    online(c, ("Universal", 10_000), (universal.unwrap(), 1), symbols(3), each);
    online(c, ("Ridge", 5000), (ridge.unwrap(), 20), targets, plain);
    online(c, ("Scores", 1_000_000), (conformal::Scores::default(), 0), reals, plain);
    online(c, ("ocm.Categorical", 1_000_000), (ocm::Categorical::default(), 0), symbols(3), each);
    online(c, ("ocm.Markov", 1_000_000), (ocm::Markov::new(1), 0), symbols(3), each);
    online(c, ("ocm.Gaussian", 1_000_000), (ocm::Gaussian::default(), 0), reals, plain);
    online(c, ("ocm.GaussLinear", 100_000), (ocm::GaussLinear::new(true), 20), targets, plain);
    online(c, ("ocm.Poisson", 100_000), (ocm::Poisson::default(), 0), counts, plain);
    online(c, ("ocm.Geometric", 1_000_000), (ocm::Geometric::default(), 0), counts, plain);
    online(c, ("ocm.Exponential", 1_000_000), (ocm::Exponential::default(), 0), reals, plain);
    online(c, ("ocm.Uniform", 1_000_000), (ocm::Uniform::default(), 0), reals, plain);

    let table =
        |steps| (symbols(2)(2 * steps).into_iter().map(f64::from).collect(), symbols(3)(steps));
    job(c, ("ocm.JunctionTree", 100, 100_000), table, |(x, y): &(Vec<f64>, _), runner| {
        let model = ocm::JunctionTree::new(&[vec![0, 1], vec![1, 2]], ocm::Judge::Label, 0)?;
        Predictor::new(model, 0).run(&Stream::new(&Rows::new(x, 2)?, y), each, runner)
    });
    job(c, ("ocm.Markov, 100 draws", 100, 100_000), symbols(3), |x, runner| {
        let (mut drawn, mut rng) = (vec![0; 100 * x.len()], Xoshiro256PlusPlus::seed_from_u64(0));
        Shuffler::new(x, 3, 1, runner)?.draw(&mut rng, &mut drawn, runner).map(|()| drawn)
    });
    job(c, ("Calibration", 100, 1_000_000), reals, |x, runner| {
        let categories = vec![0u8; x.len()];
        conformal::Calibrations::new(x, &categories, runner)?.p_values(
            x,
            &categories,
            |_| 1.0,
            runner,
        )
    });
    job(c, ("martingale", 100, 1_000_000), reals, |x, _| {
        let mut jumper = SimpleJumper::default();
        x.iter().map(|&p_value| jumper.update(p_value)).collect::<Result<Vec<_>>>()
    });
    job(c, ("deficiency", 100, 1_000_000), symbols(2), |x, runner| {
        conformal::deficiency(x, 1, &mut Ctw::new(2, 10)?, runner)
    });
}

/// Rows of a table, as text.
fn text(bytes: usize) -> Vec<u8> {
    let line = |n: u64| format!("{n},{},item {}\n", n * n % 1009, n % 17).into_bytes();
    (0..).flat_map(line).take(bytes).collect()
}

fn codes(c: &mut Criterion) {
    let once = &Runner::default();
    job(c, ("compress", 100, 2_000_000), text, |x, runner| coding::compress(x, runner));
    let packed = |bytes| coding::compress(&text(bytes), once).unwrap();
    job(c, ("decompress", 100, 2_000_000), packed, |x, runner| coding::decompress(x, runner));
    let encode = |x: &Vec<_>, runner: &Runner| coding::encode(&mut Ctw::new(2, 10)?, x, runner);
    job(c, ("encode_symbols", 100, 1_000_000), symbols(2), encode);
    let code = |steps| encode(&symbols(2)(steps), once).unwrap();
    job(c, ("decode_symbols", 100, 1_000_000), code, |x, runner| {
        coding::decode(&mut Ctw::new(2, 10)?, x, runner)
    });
    let channel = &Channel::new(2, vec![0.9, 0.1, 0.1, 0.9]).unwrap();
    job(c, ("denoise", 100, 1_000_000), symbols(2), |x, r| denoise::denoise(x, channel, None, r));
    job(c, ("causal_filter", 100, 1_000_000), symbols(2), |x, runner| {
        denoise::filter(x, channel, &mut denoise::default_model(channel)?, runner)
    });
}

fn portfolios(c: &mut Criterion) {
    let market = |assets| {
        move |days| {
            Relatives::new(assets, reals(days * assets).iter().map(|u| 0.98 + 0.04 * u).collect())
                .unwrap()
        }
    };
    let settings = &portfolio::Settings::default();
    for assets in [2, 36] {
        let name = format!("universal_portfolio, {assets} assets");
        job(c, (&name, 10, 2500), market(assets), |x, r| portfolio::universal(x, settings, r));
    }
    job(c, ("best constant weights", 10, 25_000), market(36), |x, runner| {
        portfolio::universal(x, &portfolio::Settings { samples: 2, ..Default::default() }, runner)?;
        portfolio::best_constant(x, runner)
    });
    job(c, ("fund_of_funds", 10, 1000), market(2), |x, runner| {
        portfolio::fund_of_funds(x, &predict::Model::Dirichlet(Dirichlet::kt(2)?), settings, runner)
    });
}

/// Reads of 250 bases from 100 families, each with 3% of its bases drawn afresh.
fn genes(count: usize) -> (Sequences, Vec<String>) {
    let ancestors = symbols(4)(100 * 250);
    let changes = draws(count * 250, count as u64, |rng| rng.random_range(0..133));
    let base = |(&old, new): (&Symbol, Symbol)| b"ACGT"[if new < 4 { new } else { old } as usize];
    let bases: Vec<u8> = ancestors.iter().cycle().zip(changes).map(base).collect();
    let labels = (0..count).map(|read| (read % 100).to_string()).collect();
    (Sequences::new(bases.chunks(250)).unwrap(), labels)
}

fn classifiers(c: &mut Criterion) {
    let train = |(reads, labels): &(Sequences, Vec<String>), runner: &Runner| {
        Classifier::train(reads, labels, classify::Settings::default(), runner)
    };
    job(c, ("SequenceClassifier.fit", 10, 3000), genes, train);
    let model = LazyCell::new(|| train(&genes(500), &Runner::default()).unwrap());
    job(c, ("SequenceClassifier.classify", 1, 10_000), genes, |x, r| model.classify(&x.0, r));
}

criterion_group!(benches, scans, pairs, predictors, conformal, codes, portfolios, classifiers);
criterion_main!(benches);
