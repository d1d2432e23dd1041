//! Whether a link survives holding fixed a stronger source of the same target.

use std::borrow::Cow;

use statrs::distribution::{ContinuousCDF, Normal};

use super::context::TestInputs;
use super::trial::{self, Trial};
use crate::linear::products::{product, products};
use crate::scan::encode::coded::ByteRow;
use crate::scan::encode::statistic::Feature;
use crate::scan::test::link::{Link, RIVALS};
use crate::{Result, Runner};

/// Tests each of one target's `links` given each of the strongest that outrank it.
pub fn weaken(context: TestInputs, links: &mut [Link], runner: &Runner) -> Result<()> {
    let trials = trial::leads(&context.prepared.statistics, context.panel.lags);
    let rivals: Vec<Link> = links.iter().take(RIVALS).cloned().collect();
    let key = |link: &Link| (link.feature.index(), link.lag, context.sheet(link.source));
    let mut outranked: Vec<(usize, &mut Link)> = links.iter_mut().enumerate().skip(1).collect();
    outranked.sort_by_key(|(_, link)| key(link));
    for alike in outranked.chunk_by_mut(|a, b| key(a.1) == key(b.1)) {
        let (feature, lag) = (alike[0].1.feature, alike[0].1.lag as usize);
        if let Some(trial) =
            trials.iter().find(|trial| (trial.feature, trial.lag) == (feature, lag))
        {
            weaken_alike(context, trial, &rivals, alike);
        }
        runner.advance(0)?;
    }
    Ok(())
}

/// For `links` that one `trial` found on one sheet, each with its rank.
fn weaken_alike(
    context: TestInputs,
    trial: &Trial,
    rivals: &[Link],
    links: &mut [(usize, &mut Link)],
) {
    let (target, sheet) = (links[0].1.target, context.sheet(links[0].1.source));
    let read = |source: usize, feature: Feature, lag: usize| {
        context.view(source, target).read(context.coded(source).rows(), feature.index(), lag)
    };
    // A rival may move with the source, or stand between it and the target.
    let mut readings: Vec<(usize, Cow<[i8]>)> = Vec::new();
    for (rank, rival) in rivals.iter().enumerate() {
        readings.push((rank, read(rival.source, trial.feature, trial.lag)));
        if (rival.feature, rival.lag as usize) != (trial.feature, trial.lag) && trial.is_linear() {
            readings.push((rank, read(rival.source, rival.feature, rival.lag as usize)));
        }
    }
    let coded = context.coded(target);
    let [sharp, plain] =
        [trial.outcome, trial.outcome.plain()].map(|outcome| coded.row((outcome, sheet)));
    let mut fixed = vec![coded.lagged(trial.feature, trial.lag), sharp, plain];
    fixed.extend(readings.iter().map(|(_, row)| &row[..]));
    let sources: Vec<_> =
        links.iter().map(|(_, link)| read(link.source, trial.feature, trial.lag)).collect();
    let rows: Vec<&[i8]> =
        fixed.iter().copied().chain(sources.iter().map(|row| &row[..])).collect();
    let mut sums = vec![0.0; fixed.len() * rows.len()];
    products(context.backend, &fixed, &rows, &mut sums);

    for (x, (rank, link)) in (fixed.len()..).zip(links) {
        let squares = product(context.backend, rows[x], rows[x]);
        let sum = |a: usize, b: usize| match a.min(b) {
            first if first == x => squares,
            first => f64::from(sums[first * rows.len() + a.max(b)]),
        };
        let strength = |y: usize| sum(x, y).abs() / sum(y, y).max(1.0).sqrt();
        let y = if strength(1) > strength(2) { 1 } else { 2 };
        let z = Normal::standard().inverse_cdf((link.p * trial.share).clamp(1e-300, 1.0) / 2.0);
        for (reading, (rival, _)) in (3..).zip(&readings).filter(|(_, (rival, _))| rival < rank) {
            let order = [0, reading, x, y];
            let left =
                z * survival(std::array::from_fn(|cell| sum(order[cell / 4], order[cell % 4])));
            if left > z {
                link.weaken(rivals[*rival].source, trial.p((left * left) as f32));
            }
        }
    }
}

/// From the products of four rows: the share of the last two's correlation given the first that
/// is left given the second too.
fn survival(mut gram: [f64; 16]) -> f64 {
    let [before, after] = [0, 1].map(|control| {
        let pivot: [f64; 4] = std::array::from_fn(|i| gram[4 * control + i]);
        let gain = 1.0 / pivot[control].max(1.0);
        for (cell, sum) in gram.iter_mut().enumerate() {
            *sum -= pivot[cell / 4] * pivot[cell % 4] * gain;
        }
        gram[11] / (gram[10] * gram[15]).max(1.0).sqrt()
    });
    if before == 0.0 { 1.0 } else { (after / before).clamp(0.0, 1.0) }
}
