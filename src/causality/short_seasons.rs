//! Finds a pattern that repeats only a few times, as the months do in a few years of sales.
//!
//! Its lines crowd the spectrum, so that none stands out of the rest. Instead, each period is judged
//! by how much of the variance the means of its places explain.

/// A period that repeats more often than this is left to the spectrum.
const MOST_CYCLES: usize = 16;
/// The `-ln p` that a period needs, after allowing for the number that were tried.
const SURPRISE: f64 = 3.0;
/// Quarters, days of the week, months, hours and weeks. They are so likely that they pay for no search.
const CUSTOMARY: [usize; 5] = [4, 7, 12, 24, 52];
/// The errors by which values at one place must agree, counted so that no few outliers are enough.
const AGREEMENT: f64 = 2.5;

/// By how much its `-ln p` passes the bar, and the period, of at most `longest`. The `values` are
/// centred and have little memory. NaN is missing.
pub(super) fn period_of_few_cycles(values: &[f64], longest: usize) -> Option<(f64, usize)> {
    if values.len() > MOST_CYCLES * longest {
        return None;
    }
    let present = Vec::from_iter(values.iter().map(|value| f64::from(!value.is_nan())));
    let values = Vec::from_iter(values.iter().map(|&x| if x.is_nan() { 0.0 } else { x }));
    let steps: f64 = present.iter().sum();
    let total: f64 = values.iter().map(|x| x * x).sum();
    let surprise = |period: usize| {
        let counts = if steps < values.len() as f64 {
            by_place(&present, period)
        } else {
            let (cycles, more) = (values.len() / period, values.len() % period);
            (0..period).map(|place| (cycles + usize::from(place < more)) as f64).collect()
        };
        let sums = by_place(&values, period);
        let explained: f64 = sums.iter().zip(counts).map(|(sum, n)| sum * sum / n.max(1.0)).sum();
        let (share, chance) = (explained / total, (period - 1) as f64 / (steps - 1.0));
        // Chernoff's bound on the beta law that the share has with no pattern.
        let divergence = chance * libm::log(chance / share)
            + (1.0 - chance) * libm::log((1.0 - chance) / (1.0 - share).max(1e-12));
        if share > chance { (steps - 1.0) / 2.0 * divergence } else { 0.0 }
    };
    let longest = longest.min(2 * steps as usize / 5);
    let excess = |period: usize| {
        let tried = if CUSTOMARY.contains(&period) { 2 } else { longest };
        (surprise(period) - libm::log(tried as f64) - SURPRISE, period)
    };
    let by_excess = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0);
    let shortest = values.len().div_ceil(MOST_CYCLES).max(2);
    let (most, period) = (shortest..=longest).map(excess).max_by(by_excess)?;
    let is_multiple = || (2..shortest).any(|part| period % part == 0 && excess(part).0 > most);
    (most > 0.0 && !is_multiple() && agreement(&values, period) > AGREEMENT)
        .then_some((most, period))
}

fn by_place(values: &[f64], period: usize) -> Vec<f64> {
    let mut sums = vec![0.0; period];
    for cycle in values.chunks(period) {
        sums.iter_mut().zip(cycle).for_each(|(sum, value)| *sum += value);
    }
    sums
}

/// The sum of the products of any two values at one place, over the root of the sum of their squares.
fn agreement(values: &[f64], period: usize) -> f64 {
    let products = |values: &[f64]| {
        let squares = |values: &[f64]| values.iter().map(|x| x * x).sum::<f64>();
        (squares(&by_place(values, period)) - squares(values)) / 2.0
    };
    products(values) / products(&Vec::from_iter(values.iter().map(|x| x * x))).sqrt()
}
