use proptest::{collection::vec, prelude::*};

use super::*;
use crate::Runner;
use crate::predict::{Dirichlet, Markov, Model, Predictor};
use crate::scan::Kind;
use crate::simd::Backend;

/// Every fund, one by one.
fn enumerate(rows: &[Vec<f64>], model: &Model) -> f64 {
    let Some((row, rest)) = rows.split_first() else { return 1.0 };
    let mut law = vec![0.0; row.len()];
    model.predict(&mut law);
    let fund = |asset: usize| {
        let mut model = model.clone();
        model.update(asset as u32);
        law[asset] * row[asset] * enumerate(rest, &model)
    };
    (0..row.len()).map(fund).sum()
}

fn priors(m: usize) -> [(Settings, Model); 2] {
    [(Prior::Uniform, 1.0), (Prior::DirichletHalf, 0.5)].map(|(prior, alpha)| {
        let model = Model::Dirichlet(Dirichlet::symmetric(m, alpha).unwrap());
        (Settings { prior, ..Settings::default() }, model)
    })
}

fn market(rows: &[Vec<f64>]) -> Relatives {
    Relatives::new(rows[0].len(), rows.concat()).unwrap()
}

fn wavy(assets: usize, days: usize) -> Vec<Vec<f64>> {
    let value = |cell: usize| (0.8 * ((cell * cell) as f64).sin()).exp();
    (0..days).map(|day| (0..assets).map(|asset| value(day * assets + asset)).collect()).collect()
}

/// Days on which some assets, but not all, may be ruined.
fn days(assets: usize, most: usize) -> impl Strategy<Value = Vec<Vec<f64>>> {
    let value = prop_oneof![1 => Just(0.0), 1 => Just(1.0), 12 => 0.2..3.0];
    vec(vec(value, assets).prop_filter("ruin", |row| row.iter().any(|&x| x > 0.0)), 1..most)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn quadrature_equals_the_fund_of_funds(rows in days(2, 300)) {
        let (market, runner) = (&market(&rows), &Runner::default());
        for (settings, model) in priors(2) {
            let cover = universal(market, &settings, runner).unwrap();
            let funds = fund_of_funds(market, &model, &settings, runner).unwrap();
            let mut pairs = cover.weights.iter().zip(&funds.weights);
            prop_assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-9));
            let days = rows.len().min(8);
            let exact = enumerate(&rows[..days], &model).log2();
            prop_assert!((cover.log2_wealth[days - 1] - exact).abs() < 1e-10);
        }
    }

    #[test]
    fn no_weight_depends_on_its_own_day_or_later(
        rows in (2usize..5).prop_flat_map(|m| days(m, 200)),
        cut in any::<prop::sample::Index>(),
    ) {
        let (m, cut) = (rows[0].len(), cut.index(rows.len()));
        let other = [&rows[..cut], &wavy(m, 150)[..]].concat();
        let settings = Settings { samples: 30, ..Settings::default() };
        let [a, b] = [rows, other].map(|rows| {
            universal(&market(&rows), &settings, &Runner::default()).unwrap().weights
        });
        prop_assert_eq!(&a[..(cut + 1) * m], &b[..(cut + 1) * m]);
    }

    #[test]
    fn the_best_constant_weights_meet_the_optimality_condition(
        rows in (1usize..12).prop_flat_map(|m| days(m, 60)),
    ) {
        let best = best_constant(&market(&rows), &Runner::default()).unwrap();
        for asset in 0..rows[0].len() {
            let excess = |row: &Vec<f64>| row[asset] / crate::stats::dot::<1>(row, &best.weights) - 1.0;
            let slope: f64 = rows.iter().map(excess).sum();
            prop_assert!(slope < 1e-7, "{slope}");
        }
    }
}

#[test]
fn a_strategy_far_behind_recovers() {
    // In a horse race, the wealth is the predictor's probability of the winners.
    let rows = [vec![vec![1.0, 0.0]; 1500], vec![vec![0.0, 1.0]; 1500]].concat();
    let (market, runner) = (&market(&rows), &Runner::default());
    for (settings, model) in priors(2) {
        let mut scored = model.clone();
        (0..3000).for_each(|day| scored.update(day / 1500));
        for run in
            [universal(market, &settings, runner), fund_of_funds(market, &model, &settings, runner)]
        {
            assert!((run.unwrap().log2_wealth[2999] - scored.log2_prob()).abs() < 1e-6);
        }
    }
}

#[test]
fn standard_errors_describe_the_sampling_error() {
    let rows = wavy(3, 7);
    let (market, runner) = (&market(&rows), &Runner::with_threads(1).unwrap());
    let check = |model: &Model, run: &dyn Fn(u64) -> Portfolio| {
        let exact = enumerate(&rows, model);
        let score = |run: Portfolio| (1.0 - exact / run.final_wealth()) / run.relative_error;
        let variance = (0..100).map(|seed| score(run(seed)).powi(2)).sum::<f64>() / 100.0;
        assert!((0.6..1.6).contains(&variance), "{variance}");
    };
    let with = |settings, seed| Settings { seed, samples: 600, ..settings };
    for (settings, model) in priors(3) {
        check(&model, &|seed| universal(market, &with(settings, seed), runner).unwrap());
    }
    let model = &Model::Markov(Markov::new(3, 1).unwrap());
    let settings = Settings::default();
    check(model, &|seed| fund_of_funds(market, model, &with(settings, seed), runner).unwrap());
}

#[test]
fn any_predictor_runs_a_fund_of_funds() {
    /// Always expects the asset that it did not hold last.
    #[derive(Clone)]
    struct Alternating(usize);

    impl Predictor for Alternating {
        fn alphabet(&self) -> usize {
            2
        }
        fn predict(&self, probs: &mut [f64]) {
            (probs[self.0], probs[1 - self.0]) = (0.0, 1.0);
        }
        fn update(&mut self, symbol: u32) {
            self.0 = symbol as usize;
        }
    }

    let market = &Relatives::new(2, [1.0, 2.0, 1.0, 0.5].repeat(10)).unwrap();
    let (settings, runner) = (&Settings { samples: 8, ..<_>::default() }, &Runner::default());
    let own = fund_of_funds(market, &Alternating(0), settings, runner).unwrap();
    assert_eq!(own.final_wealth(), 1024.0);
    let exact = fund_of_funds(market, &Dirichlet::laplace(2).unwrap(), settings, runner).unwrap();
    let cover = universal(market, settings, runner).unwrap();
    assert!((exact.final_wealth() - cover.final_wealth()).abs() < 1e-10);
}

#[test]
fn threads_and_instruction_sets_give_the_same_bits() {
    let (market, settings) = (&market(&wavy(5, 300)), Settings { samples: 700, ..<_>::default() });
    let run = |backend, threads| {
        cover::sample(market, &settings, backend, &Runner::with_threads(threads).unwrap()).unwrap()
    };
    let expected = run(Backend::default(), 1);
    assert!(Backend::available().all(|backend| run(backend, 3) == expected));
}

#[test]
fn fees_are_paid_on_both_sides_of_a_trade() {
    // Selling 1 leaves 0.99, which buys 0.99 / 1.01.
    let market = Relatives::new(2, vec![1.0; 4]).unwrap();
    let weights = [&[1.0, 0.0][..], &[0.0, 1.0]];
    let logs = log2_wealth(&market, weights, 0.01, &Runner::default()).unwrap();
    assert_eq!(logs[0], 0.0);
    assert!((logs[1].exp2() - 0.99 / 1.01).abs() < 1e-14);
}

#[test]
fn a_missing_price_moves_nothing_until_the_next() {
    let prices = vec![10.0, 1.0, f64::NAN, 2.0, 40.0, 1.0];
    let logs = Relatives::from_prices(2, prices).unwrap().log2_holdings(&Runner::default());
    assert_eq!(logs.unwrap(), [0.0, 1.0, 2.0, 0.0]);
}

const NAN: f64 = f64::NAN;

fn holdings(market: &Relatives) -> Vec<f64> {
    let logs = market.log2_holdings(&Runner::default()).unwrap();
    logs.iter().map(|log| (1e9 * log.exp2()).round() / 1e9).collect()
}

fn failure(quotes: Quotes) -> String {
    quotes.read(&Runner::default()).unwrap_err().to_string()
}

#[test]
fn a_late_start_a_gap_and_a_delisting_give_one_market_in_every_kind() {
    let tables = [
        (Kind::Prices, [[3.0, 4.0, NAN, 5.0, NAN], [NAN, NAN, 10.0, NAN, 8.0]], 3),
        (Kind::Returns, [[0.5, 0.1, 0.2, 0.25, NAN], [NAN, NAN, NAN, 0.0, -0.2]], 1),
        (Kind::Relatives, [[1.5, 1.1, 1.2, 1.25, NAN], [NAN, NAN, NAN, 1.0, 0.8]], 1),
    ];
    for (kind, columns, gaps) in tables {
        let quotes = Quotes::of_columns(&columns).unwrap().of_kind(kind);
        let market = quotes.read(&Runner::default()).unwrap();
        assert_eq!(holdings(&market.relatives), [1.25, 1.0, 1.25, 0.8]);
        assert_eq!((market.last_to_start, market.gaps), (1, gaps));
    }
}

#[test]
fn the_kind_is_told_from_the_values_or_refused() {
    let returns = |rate: f64| (0..300).map(move |day| 0.01 * (rate * f64::from(day * day)).sin());
    let table = |of: &dyn Fn(f64, f64) -> f64| {
        let step = |level: &mut f64, change: f64| {
            *level *= 1.0 + change;
            Some(of(change, *level))
        };
        let columns = [0.7, 1.9].map(|rate| Vec::from_iter(returns(rate).scan(30.0, step)));
        Quotes::of_columns(&columns).unwrap().read(&Runner::default()).unwrap().kind
    };
    assert_eq!(table(&|_, price| price), Kind::Prices);
    assert_eq!(table(&|change, _| change), Kind::Returns);
    assert_eq!(table(&|change, _| 1.0 + change), Kind::Relatives);

    let short = Quotes::of_columns(&[[1.0, 1.01, 1.02]]).unwrap();
    assert!(failure(short).starts_with("cannot tell"));
    let cash = Quotes::of_columns(&[returns(0.7).collect(), vec![1.0; 300]]).unwrap();
    assert!(failure(cash.named(["stock", "cash"])).contains("'cash' would then double"));
}

#[test]
fn a_split_is_refused_skipped_or_kept_and_a_crash_is_traded_on() {
    let prices = |fall: f64| [100.0, 101.0, 100.0, NAN, fall, 1.01 * fall, fall];
    let quotes = |fall| Quotes::of_columns(&[prices(fall)]).unwrap();
    let wealth = |fall, jumps| {
        let market = quotes(fall).with_jumps(jumps).read(&Runner::default()).unwrap();
        (holdings(&market.relatives)[5], market.skipped_jumps)
    };
    let message = failure(quotes(50.0).named(["A"]).dated(|row| format!("day {row}")));
    assert!(message.starts_with("'A' at day 4 jumps by a factor of 0.5,"), "{message}");
    assert!(Relatives::from_prices(1, prices(50.0).into()).is_err());
    assert_eq!(wealth(50.0, Jumps::Skip), (1.0, 1));
    assert_eq!(wealth(50.0, Jumps::Keep), (0.5, 0));
    assert_eq!(wealth(58.0, Jumps::Refuse), (0.58, 0));
}

#[test]
fn errors_name_the_asset_and_count_rows_from_the_top_of_the_table() {
    let prices = |a: [f64; 3], b| Quotes::of_columns(&[a, b]).unwrap().of_kind(Kind::Prices);
    let named = |a, b| failure(prices(a, b).named(["a", "b"]));
    assert!(named([1.0; 3], [NAN; 3]).starts_with("'b' has no values"));
    assert!(named([1.0, NAN, NAN], [NAN, 1.0, 1.0]).starts_with("'a' ends before 'b' starts"));
    assert!(named([1.0, 1.0, -1.0], [NAN, 1.0, 1.0]).starts_with("row 2, 'a': the price -1"));
    assert!(failure(prices([1.0; 3], [1.0, 0.0, 1.0])).starts_with("row 1, column 1"));
    assert!(failure(prices([1.0; 3], [1.0; 3]).named(["a"])).contains("1 names for 2"));
    assert!(failure(prices([1.0; 3], [1.0; 3]).of_kind(Kind::Symbols)).contains("not Symbols"));
}
