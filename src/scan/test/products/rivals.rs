//! Whether a link survives holding fixed a stronger source of the same target.

use std::borrow::Cow;

use super::context::Context;
use super::pair::score;
use super::trial;
use crate::linear::products::products;
use crate::scan::encode::coded::Row;
use crate::scan::encode::statistic::Feature;
use crate::scan::test::link::{Link, RIVALS};
use crate::{Result, Runner};

/// Tests each of one target's `links` given each of the strongest that outrank it.
pub fn weaken(context: Context, links: &mut [Link], runner: &Runner) -> Result<()> {
    let (panel, target) = (context.panel, links[0].target);
    let coded = context.coded(target);
    let trials = trial::leads(&context.prepared.statistics, panel.lags);
    let rivals: Vec<_> = links
        .iter()
        .take(RIVALS)
        .map(|link| (link.clone(), panel.view(link.source, target)))
        .collect();
    for (rank, link) in links.iter_mut().enumerate().skip(1) {
        let (feature, lag, sheet) = (link.feature, link.lag as usize, context.sheet(link.source));
        let Some(trial) = trials.iter().find(|trial| (trial.feature, trial.lag) == (feature, lag))
        else {
            continue;
        };
        let x = panel.view(link.source, target).read(
            context.coded(link.source).rows(),
            feature.index(),
            lag,
        );
        let own = coded.lagged(feature, lag);
        let [sharp, plain] = [trial.outcome, trial.outcome.plain()].map(|outcome| {
            let y = coded.row((outcome, sheet));
            (y, score(context.backend, &x, y, Some(own)).z)
        });
        let (y, z) = if sharp.1.abs() > plain.1.abs() { sharp } else { plain };

        for (rival, view) in &rivals[..rank.min(rivals.len())] {
            let read = |feature: Feature, lag| {
                view.read(context.coded(rival.source).rows(), feature.index(), lag)
            };
            // The rival may move with the source, or stand between it and the target.
            let mut readings: Vec<Cow<[i8]>> = vec![read(feature, lag)];
            if (rival.feature, rival.lag) != (feature, link.lag) && trial.is_linear() {
                readings.push(read(rival.feature, rival.lag as usize));
            }
            for reading in readings {
                let left = z * survival(context, [own, &reading, &x, y]).clamp(0.0, 1.0);
                link.weaken(rival.source, trial.p((left * left) as f32));
            }
        }
        runner.advance(0)?;
    }
    Ok(())
}

/// The correlation of the last two `rows` given the first two, over that given the first alone.
fn survival(context: Context, rows: [&[i8]; 4]) -> f64 {
    let mut sums = [0.0; 16];
    products(context.backend, &rows, &rows, &mut sums);
    let mut gram = sums.map(f64::from);
    let [before, after] = [0, 1].map(|control| {
        let pivot: [f64; 4] = std::array::from_fn(|i| gram[4 * control + i]);
        for (cell, sum) in gram.iter_mut().enumerate() {
            *sum -= pivot[cell / 4] * pivot[cell % 4] / pivot[control].max(1.0);
        }
        gram[11] / (gram[10] * gram[15]).max(1.0).sqrt()
    });
    if before == 0.0 { 1.0 } else { after / before }
}
