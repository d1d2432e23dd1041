//! The size channel: how far a series moves, beyond its own and the market's recent volatility.

use std::iter::repeat;

use super::ranks::{MISSING, normal_score, ranks};
use super::schedule::Schedule;
use super::series::Series;
use crate::error::with_room;
use crate::simd::Backend;
use crate::sort::near_partition_point;
use crate::stats::Regression;
use crate::{Result, Runner};

/// The decays of the weighted means that stand for recent volatility.
const DECAYS: [f64; 4] = [0.0, 0.8, 0.94, 0.98];
/// A constant, and those means of the series and of the market.
const EARLIER: usize = 1 + 2 * DECAYS.len();
/// With fewer series, their mean is mostly the source and the target themselves.
pub const MIN_MARKET: usize = 5;

/// The rank of each move's size. A zero move is most often a stale price, and has none.
pub(super) fn size_ranks(moves: &[f64]) -> Vec<u8> {
    let size = |x: &f64| if *x == 0.0 { f64::NAN } else { x.abs() };
    let sizes: Vec<f64> = moves.iter().map(size).collect();
    let logs = sizes.iter().filter(|size| size.is_finite()).map(|&size| libm::log(size));
    let typical = libm::exp(logs.clone().sum::<f64>() / logs.count() as f64);
    ranks(&sizes, repeat(typical))
}

/// Replaces each series' size ranks by the ranks and signs of what volatility leaves unexplained.
pub(super) fn remove_volatility(
    series: &mut [Series],
    schedules: &[Schedule],
    backend: Backend,
    runner: &Runner,
) -> Result<()> {
    let market = Market::of(series, schedules, runner)?;
    runner.begin(series.len());
    runner.map(series.iter_mut().filter(|series| !series.ranks.is_empty()), |series| {
        let shared = market.during(ends(&schedules[series.schedule]));
        backend.run(
            #[inline(always)]
            || explain(series, &shared, runner),
        )?;
        runner.advance(1)
    })?;
    Ok(())
}

fn ends(schedule: &Schedule) -> &[i64] {
    if schedule.apart.known.is_empty() { &schedule.shared.known } else { &schedule.apart.known }
}

/// Running totals of every series' size scores, in the order in which they became known.
struct Market(Vec<(i64, f64, u64)>);

impl Market {
    fn of(series: &[Series], schedules: &[Schedule], runner: &Runner) -> Result<Self> {
        let no_scores = |schedule| ends(schedule).iter().map(|&end| (end, 0.0, 0)).collect();
        let mut by_schedule: Vec<Vec<(i64, f64, u64)>> = schedules.iter().map(no_scores).collect();
        for series in series {
            runner.advance(0)?;
            for (&rank, (_, sum, count)) in
                series.ranks.iter().zip(&mut by_schedule[series.schedule])
            {
                if rank != MISSING {
                    *sum += normal_score(rank);
                    *count += 1;
                }
            }
        }
        let mut totals = by_schedule.concat();
        totals.sort_by_key(|(end, ..)| *end);
        for i in 1..totals.len() {
            totals[i].1 += totals[i - 1].1;
            totals[i].2 += totals[i - 1].2;
        }
        totals.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            *kept = if same { *later } else { *kept };
            same
        });
        Ok(Self(totals))
    }

    /// The mean score that became known during each step.
    fn during(&self, ends: &[i64]) -> Vec<f64> {
        let (mut before, mut rest) = ((0.0, 0), &self.0[..]);
        let mean = |end: &i64| {
            rest = &rest[near_partition_point(rest, |total| total.0 < *end)..];
            let (_, sum, count) = rest[0];
            let (earlier_sum, earlier_count) = std::mem::replace(&mut before, (sum, count));
            (sum - earlier_sum) / (count - earlier_count).max(1) as f64
        };
        ends.iter().map(mean).collect()
    }
}

#[inline(always)]
fn explain(series: &mut Series, market: &[f64], runner: &Runner) -> Result<()> {
    let scores: Vec<f64> = series.ranks.iter().map(|&rank| normal_score(rank)).collect();
    let mut means = [0.0; EARLIER + 1];
    means[0] = 1.0;
    let mut rows = with_room(scores.len(), "the size channel")?;
    for (&score, &shared) in scores.iter().zip(market) {
        means[EARLIER] = shared;
        rows.push(means);
        for (pair, decay) in means[1..EARLIER].chunks_mut(2).zip(DECAYS) {
            if !score.is_nan() {
                pair[0] = decay * pair[0] + (1.0 - decay) * score;
            }
            pair[1] = decay * pair[1] + (1.0 - decay) * shared;
        }
    }
    runner.advance(0)?;
    let surprises = residual_ranks::<EARLIER>(&rows, &scores);
    for (outcome, rank) in series.outcomes.iter_mut().zip(surprises) {
        if *outcome != MISSING {
            *outcome = u8::from(normal_score(rank) > 0.0);
        }
    }
    runner.advance(0)?;
    series.ranks = residual_ranks::<{ EARLIER + 1 }>(&rows, &scores);
    Ok(())
}

/// The ranks of `scores` after regressing them on the first `N` entries of `rows`.
#[inline(always)]
fn residual_ranks<const N: usize>(rows: &[[f64; EARLIER + 1]], scores: &[f64]) -> Vec<u8> {
    let rows = rows.iter().map(|row| std::array::from_fn(|i| row[i])).zip(scores.iter().copied());
    let weights = Regression::<N>::fit(rows.clone().filter(|(_, score)| !score.is_nan()));
    let residuals: Vec<f64> =
        rows.map(|(row, score)| score - Regression::apply(&weights, &row)).collect();
    ranks(&residuals, repeat(1.0))
}
