//! Every feature from Rust, on one thread. `features.py` repeats each job, by its name and size,
//! through Python and the command line.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::cell::{LazyCell, RefCell};
use std::hint::black_box;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};
use prequential::causality::{
    self, Draws, EventSettings, LeadTarget, Measured, MeasuredTarget, RobustErrors,
};
use prequential::classify::{self, Classifier, Sequences};
use prequential::conformal::{
    self, Adaptive, AdaptiveSets, Calibrations, Fold, Forecasts, Predictor, Request, Rows,
    ShiftJumper, Significance, Stream,
};
use prequential::denoise::{self, Channel};
use prequential::information::{self, DirectedInformation, Estimator};
use prequential::jiff::{Timestamp, ToSpan, civil::date};
use prequential::ocm::{self, CompressionModel, Shuffler};
use prequential::portfolio::{self, Relatives};
use prequential::predict::{self, Ctw, Dirichlet, Lz78, Ppm, TreePrior};
use prequential::saved::Saved;
use prequential::scan::{
    self, Close, Dataset, Kind, Length, Measure, Monitor, Scan, Series, Settings, Times, simulate,
};
use prequential::symbols::{MISSING, Quantiser, Symbol};
use prequential::tree::{self, Counts};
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
        let input = LazyCell::new(|| {
            let input = input(size);
            // Criterion's quick mode does not warm up.
            call(&input, &runner).unwrap();
            input
        });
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
        ("scan, 100 series, one source", Settings { sources: Some(vec![0]), ..usual() }),
        ("scan, 100 series, a signal", Settings { signals: vec![0], ..usual() }),
        ("scan, 100 series, horizon 5", Settings { horizon: 5, ..usual() }),
    ] {
        job(c, (name, 250, 25_000), rows(100), with(settings));
    }
    for (name, measure) in [
        ("scan, 10 series, Granger", Measure::Granger),
        ("scan, 10 series, E4", Measure::Lagged(Estimator::E4)),
    ] {
        job(c, (name, 250, 25_000), rows(10), with(Settings { measure, ..usual() }));
    }
    let wide = |series| rows(series)(DAYS);
    job(c, ("leaders and detectable, N series", 10, 500), wide, |(values, times), runner| {
        let scan = Scan::new(values, times, usual(), runner)?;
        let table = scan.table(runner)?;
        Ok((table.leaders(), scan.detectable(&table, runner)?))
    });
    job(c, ("profile of a pair", 250, 25_000), rows(2), |(values, times), runner| {
        let scan = Scan::new(values, times, usual(), runner)?;
        Ok((scan.table(runner)?, scan.profile(0, 1, 3)?))
    });
    let measured = |steps| (several(10, reals)(steps), Times::Rows);
    let as_measurements = with(Settings { kind: Some(Kind::Measurements), ..usual() });
    job(c, ("scan, 10 series, measurements", 250, 25_000), measured, as_measurements);
    let coded = several(10, |count| symbols(3)(count).into_iter().map(f64::from).collect());
    let as_symbols = with(Settings { kind: Some(Kind::Symbols), ..usual() });
    job(c, ("scan, 10 series, symbols", 250, 100_000), |n| (coded(n), Times::Rows), as_symbols);

    let closes = ["XTKS", "XLON", "XNYS"].map(|code| Close::of_exchange(code).unwrap());
    let dated = |days| {
        let dates = date(1950, 1, 1).series(1.day());
        let daily = |((prices, close), name): ((Vec<f64>, &Close), usize)| {
            Series::daily(name.to_string(), dates.clone().zip(prices)).closing(close.clone())
        };
        Vec::from_iter(rows(100)(days).0.into_iter().zip(closes.iter().cycle()).zip(0..).map(daily))
    };
    let named = |series: &Vec<Series>, runner: &Runner| {
        let scan = Dataset::new(series.clone())?.prepare(usual(), runner)?;
        scan.links(&scan.table(runner)?, runner)
    };
    job(c, ("scan, 100 series, three clocks", 250, 25_000), dated, named);
    job(c, ("overlaps, 100 series", 250, 25_000), dated, |series, runner| {
        Dataset::new(series.clone())?.scan(usual(), runner)
    });
    let daily = |days| {
        let dates = date(1950, 1, 1).series(1.day());
        let each = rows(20)(days).0.into_iter().enumerate();
        Vec::from_iter(
            each.map(|(name, own)| Series::daily(name.to_string(), dates.clone().zip(own))),
        )
    };
    let undated = |days| {
        let each = rows(20)(days).0.into_iter().enumerate();
        Vec::from_iter(each.map(|(name, own)| Series::undated(name.to_string(), own)))
    };
    let rolling = |window| {
        move |series: &Vec<Series>, runner: &Runner| {
            Dataset::new(series.clone())?.rolling(window, None, usual(), runner)
        }
    };
    job(c, ("rolling_scan, 20 series", 750, 25_000), undated, rolling(Length::Rows(500)));
    let two_years = Length::Time(Duration::from_secs(63_115_200));
    job(c, ("rolling_scan, 20 series, by years", 750, 25_000), daily, rolling(two_years));
    let timed = |name: usize, (times, prices): (Vec<i64>, Vec<f64>)| {
        let times = times.into_iter().flat_map(Timestamp::from_microsecond);
        Series::ticks(name.to_string(), times.zip(prices))
    };
    let bars = |steps| {
        let micros = Vec::from_iter((0..steps as i64).map(|bar| bar * 300_000_000));
        let each = rows(10)(steps).0.into_iter().enumerate();
        Vec::from_iter(each.map(|(name, prices)| timed(name, (micros.clone(), prices))))
    };
    job(c, ("scan, 10 series, intraday bars", 250, 25_000), bars, named);
    let pair = |count| {
        let ((times, first), (_, second)) = (ticks(count, 0), ticks(count, 1));
        vec![timed(0, (times.clone(), first)), timed(1, (times, second))]
    };
    job(c, ("scan, ticks of two series", 1000, 300_000), pair, named);
    let streams =
        |count| Vec::from_iter((0..count).map(|own| timed(own, ticks(10_000, own as u64))));
    job(c, ("scan, ticks of N series", 2, 30), streams, named);
    let scanned =
        |count| Dataset::new(pair(count)).unwrap().prepare(usual(), &Runner::default()).unwrap();
    job(c, ("cross_correlation of ticks", 1000, 300_000), scanned, |scan, runner| {
        scan.cross_correlation(0, 1, Duration::from_secs(10), runner)
    });
}

fn forecasts(c: &mut Criterion) {
    let rows = |series| move |days| simulate(series, days, 0).prices;
    let start = |values: &Vec<Vec<f64>>, runner: &Runner| {
        Monitor::new(values, &Times::Rows, Settings::default(), runner)
    };
    job(c, ("walk_forward, 100 series", 100, 2500), rows(100), |values, runner| {
        Ok(scan::Walk::new(values, &Times::Rows, Settings::default(), 0.0, runner)?.worth())
    });
    job(c, ("Monitor and watch, start on 20 series", 250, 10_000), rows(20), |values, runner| {
        Ok(start(values, runner)?.forecast())
    });
    // A monitor that has read 500 days, and the days that follow.
    let live = |series| {
        let values = rows(series)(DAYS);
        let days = |first, end| Vec::from_iter(values.iter().map(|own| own[first..end].to_vec()));
        let bars = Vec::from_iter((500..DAYS).map(|day| days(day, day + 1)));
        (RefCell::new(start(&days(0, 500), &Runner::default()).unwrap()), bars)
    };
    job(c, ("Monitor and watch, a bar of N series", 5, 200), live, |(monitor, bars), runner| {
        let mut monitor = monitor.borrow_mut();
        let bar = &bars[(monitor.rows() as usize - 500) % bars.len()];
        monitor.update(bar, &Times::Rows, runner).map(|_| monitor.forecast())
    });
    job(c, ("Monitor, saving and loading N series", 5, 200), live, |(monitor, _), runner| {
        Monitor::restore(&monitor.borrow().save(runner)?, runner)
    });
}

/// A random walk of prices, with its times in microseconds.
fn ticks(count: usize, seed: u64) -> (Vec<i64>, Vec<f64>) {
    let micros = arrivals(count, seed).into_iter().zip(0..).map(|(t, i)| (t * 1e6) as i64 + i);
    let returns = draws(count, !seed, |rng| 1e-4 * rng.sample::<f64, _>(StandardNormal));
    (micros.collect(), sums(&returns).into_iter().map(|sum| 100.0 * sum.exp()).collect())
}

/// Times with gaps of one second on average.
fn arrivals(count: usize, seed: u64) -> Vec<f64> {
    sums(&draws(count, seed, |rng| rng.sample(Exp1)))
}

fn sums(steps: &[f64]) -> Vec<f64> {
    steps.iter().scan(0.0, |sum, step| Some(std::mem::replace(sum, *sum + step))).collect()
}

/// The symbols with a gap after each piece.
fn in_pieces(symbols: &[Symbol], length: usize) -> Vec<Symbol> {
    Vec::from_iter(symbols.chunks(length)).join(&MISSING)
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
    job(c, ("directed_information, adjusted", 100, 1_000_000), pair(), |x, runner| {
        causality::adjusted_flow((&x[0], 3), (&x[1], 3), &[], 3, runner)
    });
    job(c, ("FlowStream, a step a call", 100, 30_000), pair(), |x, runner| {
        let mut flow = DirectedInformation::with_ctw(Estimator::E4, 3, 3, 3)?;
        x[0].iter().zip(&x[1]).try_for_each(|(&a, &b)| flow.update(&[a], &[b], runner))
    });
    let measured = |x: &[Vec<f64>], runner: &Runner| -> Result<_> {
        let target = MeasuredTarget::new(&Measured::new(&x[1], runner)?, &[], 3, runner)?;
        Ok((Measured::new(&x[0], runner)?, target))
    };
    job(c, ("directed_information, measurements", 100, 100_000), several(2, reals), |x, runner| {
        measured(x, runner).and_then(|(source, target)| target.flow(&[source], runner))
    });
    job(c, ("lead_test, measurements", 100, 100_000), several(2, reals), |x, runner| {
        measured(x, runner).and_then(|(source, target)| target.test(&[source], runner))
    });
    job(c, ("lead_test, given one", 100, 1_000_000), several(3, symbols(3)), |x, runner| {
        let draws = Draws::AtMost(9_999);
        LeadTarget::new(&x[1], 1, runner)?.test(&x[0], &[&x[2]], 0, draws, runner)
    });
    job(c, ("lead_test, two sources", 100, 1_000_000), several(3, symbols(3)), |x, runner| {
        let both = Vec::from_iter(x[0].iter().zip(&x[1]).map(|(a, b)| 3 * a + b));
        causality::lead_test(&both, &x[2], 1, 0, runner)
    });
    job(c, ("lead_test, trials of 50 steps", 100, 1_000_000), pair(), |x, runner| {
        causality::lead_test(&in_pieces(&x[0], 50), &in_pieces(&x[1], 50), 1, 0, runner)
    });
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
        causality::guarded_granger((&[&x[0]], &x[1], &[]), 3, RobustErrors::HC3, true, runner)
    });
    job(c, ("granger, unguarded", 100, 1_000_000), several(2, reals), |x, runner| {
        causality::granger(&x[0], &x[1], 3, RobustErrors::HC3, runner)
    });
    let events = |count| [arrivals(count, 0), arrivals(count, 1)];
    job(c, ("event_information, with p-values", 100, 30_000), events, |[x, y], runner| {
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
    job(c, long("PPM"), symbols(20), |x, r| predict::learn(&mut Ppm::new(20, 3)?, x, r));
    job(c, long("CTW, depth 10"), symbols(2), |x, r| predict::learn(&mut Ctw::new(2, 10)?, x, r));
    job(c, long("CTW, every law"), symbols(2), |x, r| predict::laws(&mut Ctw::new(2, 10)?, x, r));
    job(c, long("CTW, sample"), |n| n, |&n, r| predict::sample(&mut Ctw::new(2, 10)?, n, 0, r));
    job(c, ("CTW, depth 30", 100, 300_000), symbols(2), |x, runner| {
        predict::learn(&mut Ctw::new(2, 30)?, x, runner)
    });
    job(c, long("CTW, a step a call"), symbols(2), |x, _| {
        let mut model = Ctw::new(2, 10)?;
        x.iter().for_each(|&symbol| predict::Predictor::update(&mut model, symbol));
        Ok(model)
    });
    job(c, long("CTW, sequences of 20"), symbols(2), |x, runner| {
        predict::learn(&mut Ctw::new(2, 10)?, &in_pieces(x, 20), runner)
    });
    let learnt = |steps| {
        let mut model = predict::Model::Ctw(Ctw::new(2, 30).unwrap());
        predict::learn(&mut model, &symbols(2)(steps), &Runner::default()).unwrap();
        model
    };
    job(c, ("CTW, saving and restoring", 100, 100_000), learnt, |model, runner| {
        predict::Model::restore(&model.save(runner)?, runner)
    });
    job(c, ("entropy_rate, 20 symbols", 100, 100_000), symbols(20), |x, runner| {
        information::EntropyRate::least(x, TreePrior::new(20, 10, None)?, runner)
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
    let best = |sequences: &[&[Symbol]], runner: &Runner| {
        Counts::new(sequences, TreePrior::new(2, 10, None)?, runner)?.best_trees(1, runner)
    };
    job(c, long("context_tree, sequences of 20"), symbols(2), |x, runner| {
        best(&Vec::from_iter(x.chunks(20)), runner)
    });
    let one_change = |steps: usize| {
        let biased = symbols(4)(steps / 2).into_iter().map(|symbol| Symbol::from(symbol == 0));
        Vec::from_iter(symbols(2)(steps / 2).into_iter().chain(biased))
    };
    job(c, ("change_points", 100, 200_000), one_change, |x, runner| {
        tree::change_points(x, TreePrior::new(2, 10, None)?, runner)
    });
    let runs = sums(&Vec::from_iter(symbols(2)(1000).into_iter().map(f64::from)));
    let runs = Vec::from_iter(runs.iter().map(|&sum| sum as Symbol / 3 % 2));
    let fitted = &best(&[&runs], &Runner::default()).unwrap()[0];
    job(c, long("ContextTree.score"), symbols(2), |x, runner| {
        predict::code_lengths(&mut fitted.source(), x, runner)
    });
    job(
        c,
        long("ContextTree.simulate"),
        |n| n,
        |&n, r| predict::sample(&mut fitted.source(), n, 0, r),
    );
    job(c, ("ContextTree.forecast", 1, 10_000), |n| n, |&n, r| fitted.source().forecast(n, r));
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
    online(
        c,
        ("ocm.Bernoulli", 1_000_000),
        (ocm::Categorical::default(), 0),
        symbols(2),
        Request::labels(2),
    );
    online(c, ("ocm.Categorical", 1_000_000), (ocm::Categorical::default(), 0), symbols(3), each);
    online(c, ("ocm.Markov", 1_000_000), (ocm::Markov::new(1), 0), symbols(3), each);
    online(c, ("ocm.Gaussian", 1_000_000), (ocm::Gaussian::default(), 0), reals, plain);
    online(c, ("ocm.GaussLinear", 100_000), (ocm::GaussLinear::new(true), 20), targets, plain);
    online(c, ("ocm.Poisson", 100_000), (ocm::Poisson::default(), 0), counts, plain);
    online(c, ("ocm.Geometric", 1_000_000), (ocm::Geometric::default(), 0), counts, plain);
    online(c, ("ocm.Exponential", 1_000_000), (ocm::Exponential::default(), 0), reals, plain);
    online(c, ("ocm.Uniform", 1_000_000), (ocm::Uniform::default(), 0), reals, plain);

    let labelled = |steps| (reals(20 * steps), symbols(3)(steps));
    job(c, ("NearestNeighbours, a step a call", 100, 3000), labelled, |(x, y), runner| {
        let mut predictor = Predictor::new(conformal::NearestNeighbours::default(), 0);
        x.chunks(20).zip(y.chunks(1)).try_for_each(|(row, label)| {
            predictor.run(&Stream::new(&Rows::new(row, 20)?, label), each, runner).map(drop)
        })
    });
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
        Calibrations::new(x, &categories, runner)?.p_values(x, &categories, |_| 1.0, runner)
    });
    job(c, ("martingale", 100, 1_000_000), reals, |x, r| ShiftJumper::default().run(x, r));
    job(c, ("deficiency", 100, 1_000_000), symbols(2), |x, runner| {
        conformal::deficiency(x, 1, &mut Ctw::new(2, 10)?, runner)
    });
}

/// Each job calibrates on every example, and answers for as many.
fn fitted_models(c: &mut Criterion) {
    let (level, long) = (Significance::new(0.1).unwrap(), |name| (name, 100, 1_000_000));
    let pooled =
        |scores: &[f64], r: &Runner| Calibrations::new(scores, &vec![0u8; scores.len()], r);
    job(c, long("adaptive"), several(2, reals), |x, runner| {
        Adaptive::new(level)?.run(&x[0], &x[1], |_| Some(0), runner)
    });
    job(c, ("Adaptive, a step a call", 100, 100_000), several(2, reals), |x, _| {
        let mut adaptive = Adaptive::new(level)?;
        x[0].iter().zip(&x[1]).try_for_each(|(&y, &forecast)| {
            black_box(adaptive.interval(forecast));
            adaptive.update(forecast, y)
        })
    });
    job(c, long("Residuals"), several(2, reals), |x, runner| {
        let forecasts = Forecasts::points(&x[1])?;
        let scores = pooled(&forecasts.scores(&x[0])?, runner)?;
        conformal::intervals(&[Fold::symmetric(&scores, forecasts)], level, None, runner)
    });
    let grouped = |rows| (several(3, reals)(rows), symbols(3)(rows));
    job(c, long("Residuals, scaled, in 3 categories"), grouped, |(x, groups), runner| {
        let forecasts = Forecasts::points(&x[1])?.scaled(&x[2])?.in_categories(groups)?;
        let scores = Calibrations::new(&forecasts.scores(&x[0])?, groups, runner)?;
        conformal::intervals(&[Fold::symmetric(&scores, forecasts)], level, None, runner)
    });
    let bands = |rows| {
        let x = several(3, reals)(rows);
        let ends = x[1].iter().zip(&x[2]).map(|(&a, &b)| (a.min(b), a.max(b)));
        (x[0].clone(), ends.unzip::<_, _, Vec<_>, Vec<_>>())
    };
    job(c, long("Residuals, of quantiles"), bands, |(y, (lower, upper)), runner| {
        let forecasts = Forecasts::bands(lower, upper)?;
        let [below, above] = forecasts.side_scores(y)?.map(|side| pooled(&side, runner));
        conformal::intervals(&[Fold::each_side([&below?, &above?], forecasts)], level, None, runner)
    });
    job(c, ("Residuals, CV+", 100, 100_000), several(2, reals), |x, runner| {
        let forecasts = Forecasts::points(&x[1])?;
        let scores = forecasts.scores(&x[0])?;
        let held_out = scores.chunks(scores.len() / 5).map(|fold| pooled(fold, runner));
        let held_out = held_out.collect::<Result<Vec<_>>>()?;
        let folds = held_out.iter().map(|scores| Fold::symmetric(scores, forecasts));
        conformal::intervals(&Vec::from_iter(folds), level, None, runner)
    });
    job(c, long("Distributions"), several(2, reals), |x, r| {
        let forecasts = Forecasts::points(&x[1])?;
        let residuals = pooled(&forecasts.residuals(&x[0])?, r)?;
        let found = conformal::Distributions::new(&residuals, forecasts);
        Ok((found.cdf(&x[0], None, r)?, found.quantile(0.9, r)?, found.crps(&x[0], r)?))
    });
    let laws = |rows| {
        let mut weights = reals(10 * rows);
        for law in weights.chunks_mut(10) {
            let sum: f64 = law.iter().sum();
            law.iter_mut().for_each(|weight| *weight /= sum);
        }
        weights
    };
    for (name, sets) in [
        ("APS, 10 classes", AdaptiveSets::default()),
        ("RAPS, 10 classes", AdaptiveSets::regularised(0.01, 2).unwrap()),
    ] {
        job(c, (name, 100, 100_000), laws, |x, runner| sets.scores(x, 10, None, runner));
    }
    let outcomes = |rows| (reals(rows), draws(rows, 1, |rng| rng.random::<bool>()));
    job(c, long("VennAbers"), outcomes, |(scores, outcomes), runner| {
        let fitted = conformal::VennAbers::new(scores, outcomes, runner)?;
        let chance = |&score| conformal::VennAbers::merge(&[fitted.interval(score)]);
        Ok(Vec::from_iter(scores.iter().map(chance)))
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
    let labels =
        (0..count).map(|read| format!("order{};genus{}", read % 100 / 10, read % 100)).collect();
    (Sequences::new(bases.chunks(250)).unwrap(), labels)
}

fn classifiers(c: &mut Criterion) {
    let train = |(reads, labels): &(Sequences, Vec<String>), runner: &Runner| {
        Classifier::train(reads, labels, classify::Settings::default(), runner)
    };
    job(c, ("SequenceClassifier.fit", 10, 1000), genes, train);
    let model = LazyCell::new(|| train(&genes(500), &Runner::default()).unwrap());
    job(c, ("SequenceClassifier.classify", 1, 3000), genes, |x, r| model.classify(&x.0, r));
}

criterion_group!(
    benches,
    scans,
    forecasts,
    pairs,
    predictors,
    conformal,
    fitted_models,
    codes,
    portfolios,
    classifiers
);
criterion_main!(benches);
