//! From a pair's sums to its strongest lead.

use std::collections::HashMap;

use super::market::{Past, TickMarket};
use super::sums::{BLOCKS, Rung, TickSums};
use crate::scan::align::panel::Panel;
use crate::scan::encode::statistic::Through;
use crate::stats::fast::log2;

/// Series move together if their overlapping moves agree by so many errors.
const TOGETHER: f32 = 3.0;

/// Leads by source and target.
pub type Leads = HashMap<(usize, usize), TickLead>;

#[derive(Clone, Copy, Debug)]
pub struct TickLead {
    /// The evidence, in errors. It is not positive where there is no sign of a lead.
    pub z: f32,
    /// 1 if the target follows, and -1 if it goes the other way.
    pub sign: f32,
    /// The place of the clearest of the source's features.
    pub feature: usize,
    /// The target's steps times its squared correlation with the source's past.
    pub explained: f32,
    pub through: Through,
}

impl TickLead {
    /// The lead of the price in `lane`.
    ///
    /// At one scale, it must predict the target's move and its surprise, and do so by more than
    /// the target predicts it. One price that is seen twice predicts itself alike both ways, with
    /// any bounce, momentum or rates of trading, as reversing time swaps the two sums.
    pub fn of_price(sums: &TickSums, lane: usize) -> Self {
        let through =
            if sums.together.z(lane).abs() > TOGETHER { Through::Shared } else { Through::Own };
        let explained = sums.rungs.iter().map(|rung| rung.gain.excess(lane, sums.blocks)).sum();
        let [follows, reverses] = [1.0, -1.0].map(|sign: f32| {
            let evidence = |rung: &Rung| {
                let each = [&rung.forward, &rung.surprise, &rung.lopsided];
                each.map(|total| sign * total.z(lane)).into_iter().fold(f32::MAX, f32::min)
            };
            // Errors from blocks level off for strong leads, and so cannot rank the scales.
            let clarity =
                |rung: &Rung| sign * rung.lopsided.sum[lane] / rung.spread[lane].max(1.0).sqrt();
            let clearest = |is_eligible: &dyn Fn(&Rung) -> bool| {
                let each = sums.rungs.iter();
                best(each.map(|rung| if is_eligible(rung) { clarity(rung) } else { f32::MIN }))
            };
            let z = sums.rungs.iter().map(evidence).fold(f32::MIN, f32::max);
            let feature = clearest(&|rung| evidence(rung) >= z / 2.0);
            // A lead one way is as lopsided as one of the opposite sign the other way. The larger
            // sum has the lead.
            let Rung { forward, backward, .. } =
                &sums.rungs[clearest(&|rung| sign * rung.lopsided.z(lane) >= z)];
            let is_mirrored = sign * (forward.sum[lane] + backward.sum[lane]) < 0.0;
            Self { z: if is_mirrored { 0.0 } else { z }, sign, feature, explained, through }
        });
        if follows.z >= reverses.z { follows } else { reverses }
    }

    /// The lead of a signal, which need only predict the `surprises` of a target with this `past`.
    pub fn of_signal(
        (market, panel): (&TickMarket, &Panel),
        pair: (usize, usize),
        past: &Past,
        surprises: &[f32],
    ) -> Self {
        let features = market.features(panel, past.work, pair, &market.scales);
        let scores: Vec<_> = features.iter().map(|feature| score(feature, surprises)).collect();
        let feature = best(scores.iter().map(|(_, by_steps)| by_steps.abs()));
        let squares = scores.iter().filter(|(_, z)| *z != 0.0).map(|(_, z)| z * z - 1.0);
        Self {
            z: scores.iter().map(|(by_blocks, _)| by_blocks.abs()).fold(0.0, f32::max),
            sign: scores[feature].1.signum(),
            feature,
            explained: squares.clone().sum::<f32>() / squares.count().max(1) as f32,
            through: Through::Own,
        }
    }

    /// The information carried, in bits for each of so many `steps`.
    pub fn bits(&self, steps: usize) -> f64 {
        log2((1.0 + f64::from(self.explained) / steps as f64).max(0.5)) / 2.0
    }
}

/// The sum of `feature` times `surprises`, in errors from blocks and in errors from single steps.
pub fn score(feature: &[f32], surprises: &[f32]) -> (f32, f32) {
    let length = feature.len().div_ceil(BLOCKS).max(1);
    let (mut sum, mut by_blocks, mut by_steps) = (0.0, 0.0, 0.0);
    for (feature, surprises) in feature.chunks(length).zip(surprises.chunks(length)) {
        let terms = feature.iter().zip(surprises).map(|(x, y)| f64::from(x * y));
        let block: f64 = terms.inspect(|term| by_steps += term * term).sum();
        (sum, by_blocks) = (sum + block, by_blocks + block * block);
    }
    [by_blocks, by_steps].map(|squares: f64| (sum / squares.max(1.0).sqrt()) as f32).into()
}

/// The place of the first of the largest `values`.
pub fn best<T: PartialOrd>(values: impl Iterator<Item = T>) -> usize {
    let largest = values.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best });
    largest.map_or(0, |(place, _)| place)
}
