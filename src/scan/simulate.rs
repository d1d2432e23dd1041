//! A simulated market with known links.

use rand::{RngExt, SeedableRng};
use rand_distr::{StandardNormal, StudentT};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::encode::statistic::Shape;

/// Simulated prices, and the links that were planted in them.
#[derive(Clone, Debug)]
pub struct Market {
    /// One list of daily prices per series.
    pub prices: Vec<Vec<f64>>,
    /// The only links that there are.
    pub links: Vec<Planted>,
}

/// A link planted by [`simulate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Planted {
    /// The series that leads.
    pub source: usize,
    /// The series that follows.
    pub target: usize,
    /// By how many days.
    pub lag: usize,
    /// How the target responds.
    pub shape: Shape,
}

const PLAN: [(usize, Shape); 5] = [
    (1, Shape::Trend),
    (2, Shape::Trend),
    (1, Shape::General),
    (1, Shape::Interaction),
    (3, Shape::Trend),
];

/// Draws a market with a common factor, shared volatility clustering and heavy tails, in which
/// series 0 leads 1, 2 leads 3, and so on, for up to five links.
pub fn simulate(series: usize, days: usize, seed: u64) -> Market {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let heavy = StudentT::new(5.0).expect("five degrees of freedom are valid");
    let mut noise =
        || -> Vec<f64> { rng.sample_iter(heavy).take(days).map(|t: f64| 0.77 * t).collect() };
    let factor = noise();
    let own: Vec<Vec<f64>> = (0..series).map(|_| noise()).collect();
    let mix = |own: &Vec<f64>| own.iter().zip(&factor).map(|(x, f)| 0.8 * x + 0.6 * f).collect();
    let mut shocks: Vec<Vec<f64>> = own.iter().map(mix).collect();

    let plant =
        |(pair, (lag, shape))| Planted { source: 2 * pair, target: 2 * pair + 1, lag, shape };
    let links: Vec<Planted> = (0..series / 2).zip(PLAN).map(plant).collect();
    for &Planted { source, target, lag, shape } in &links {
        for day in lag..days {
            let news = own[source][day - lag];
            shocks[target][day] += match shape {
                Shape::Trend => 0.22 * news,
                Shape::General => 0.6 * (news.abs().min(2.0) - 0.7),
                Shape::Interaction => 0.25 * news.signum() * shocks[target][day - 1].signum(),
            };
        }
    }

    let mut log_volatility = 0.0;
    let volatility: Vec<f64> = std::iter::repeat_with(|| {
        log_volatility = 0.98 * log_volatility + 0.08 * rng.sample::<f64, _>(StandardNormal);
        0.01 * libm::exp(log_volatility)
    })
    .take(days)
    .collect();
    for series in &mut shocks {
        let mut price = 100.0;
        for (value, volatility) in series.iter_mut().zip(&volatility) {
            price *= libm::exp(*value * volatility);
            *value = price;
        }
    }
    Market { prices: shocks, links }
}
