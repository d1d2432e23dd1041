//! How large a lead the test would have found.

use statrs::distribution::{ContinuousCDF, Normal};

use super::context::TestInputs;
use super::guards::SECOND_CHANCE;
use super::pair::ProductPair;
use super::sums::SourceFeatures;
use super::trial::{self, Trial};
use crate::scan::clean::record::MIN_STEPS;
use crate::scan::encode::statistic::{Feature, Response};
use crate::scan::test::link::Detectable;
use crate::scan::test::pairs::Pairs;

const POWER: f64 = 0.8;
/// The typical pair is found among so many sources and so many targets.
const SAMPLE: usize = 12;

/// The least lead among `pairs` that would usually get a p-value of `level`.
///
/// Removing today's factors often finds a smaller one. That is not counted on, as the guards and
/// [`fairness`](super::fairness) fall back on the target's whole move.
pub fn least_lead(context: TestInputs, pairs: &Pairs, level: f64) -> Option<Detectable> {
    let panel = context.panel;
    let first = trial::leads(&context.prepared.statistics, panel.lags)[0];
    let trials = [Trial { feature: Feature::Whole, ..first }];
    let normal = Normal::standard();
    let threshold = normal.inverse_cdf(level * first.share / 2.0).powi(2);
    // The order of the columns must not decide which pairs are sampled.
    let mut ordered = panel.members().concat();
    ordered.extend((0..panel.series.len()).filter(|&series| panel.is_signal(series)));
    let sample = |listed: &[usize]| {
        let mut all = ordered.clone();
        all.retain(|series| panel.is_tested(*series) && listed.binary_search(series).is_ok());
        Vec::from_iter(all.iter().copied().step_by(all.len().div_ceil(SAMPLE).max(1)))
    };
    let (sources, targets) = (sample(&pairs.sources), sample(&pairs.targets));
    let correlation = |(source, target): (usize, usize)| {
        let view = context.view(source, target);
        let features = SourceFeatures::new(context, source, &view, &trials);
        let pair = ProductPair::new(context, &features, target);
        let paid = if context.group(target).factor_count > 0 { SECOND_CHANCE } else { 0.0 };
        let z = (threshold + paid).sqrt() + normal.inverse_cdf(POWER);
        // What the source's move shares with the target's own looks like momentum, not a lead.
        let (steps, left) = (pair.steps(1), pair.score(0, &trials[0], Response::Alone).left);
        // Without factors, a lead between related series must also beat its reverse, which
        // brings up to as much noise again.
        let noise = if pair.has_own_news() { 1.0 } else { 2.0 - left };
        (steps as usize >= MIN_STEPS).then(|| z * (noise / (f64::from(steps) * left)).sqrt())
    };
    let sampled = sources.iter().flat_map(|&a| targets.iter().map(move |&b| (a, b)));
    let correlation = median(sampled.filter(|(a, b)| a != b).filter_map(correlation));
    let prices = pairs.targets.iter().filter(|&&target| panel.is_price(target));
    let noise =
        median(prices.map(|&i| f64::from(context.coded(i).noise) * context.basis_points(i)));
    (correlation < 1.0).then_some(Detectable { correlation, bp: correlation * noise })
}

/// Of the finite `values`, and NaN if there are none.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut all: Vec<f64> = values.filter(|x| x.is_finite()).collect();
    all.sort_by(f64::total_cmp);
    all.get(all.len() / 2).copied().unwrap_or(f64::NAN)
}
