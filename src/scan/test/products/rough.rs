//! Rough verdicts on one source and many targets, from their sums alone.
//!
//! Here a sum's variance is the product of the feature's and the outcome's, times the source's usual
//! inflation.

// Loops over an index, with every slice cut to one length first, are the ones that vectorise.
#![allow(clippy::needless_range_loop)]

use super::guards::AKIN;
use super::sums::{Source, Sum, Sums};
use super::targets::{Lanes, TARGETS, Targets, precision};
use super::trial::{Trial, bits, bound};
use crate::linear::columns::{at_least, clip};
use crate::scan::encode::statistic::Feature;

/// A correlation is held this far from 1.
const HIGHEST: f32 = 0.999;

/// For each target.
pub struct Rough {
    /// For each trial, the squared z.
    pub squares: Vec<Lanes>,
    /// The trial that ranks first.
    pub best: [u32; TARGETS],
    pub p: [f64; TARGETS],
    pub bits: [f64; TARGETS],
    pub n: [u32; TARGETS],
    /// The correlations of the two series' moves, and of their news, at lag 0.
    pub moves: Lanes,
    pub news: Lanes,
}

impl Rough {
    pub fn new(trials: usize) -> Self {
        let (squares, moves, news) = (vec![[0.0; _]; trials], [0.0; _], [0.0; _]);
        Self { squares, best: [0; _], p: [0.0; _], bits: [0.0; _], n: [0; _], moves, news }
    }

    /// Judges `source`, the `place`-th of those in `sums`.
    #[inline(always)]
    pub fn judge(
        &mut self,
        (source, place): (&Source, usize),
        targets: &Targets,
        trials: &[Trial],
        sums: &Sums,
    ) {
        // Whole vectors, so that no loop has a ragged end.
        let lanes = targets.series.len().next_multiple_of(16).min(TARGETS);
        let sum = |sum| sums.padded(place, sum, lanes);
        let steps = sum(Sum::Steps);
        let mut per_step = [0.0; TARGETS];
        for lane in 0..lanes {
            per_step[lane] = 1.0 / at_least(steps[lane], 1.0);
        }
        self.correlate(source, targets, sum(Sum::Together), &per_step);

        // A feature's variance is only what the target's own leaves of it.
        let (mut move_gains, mut news_gains, mut akin) =
            ([0.0; TARGETS], [0.0; TARGETS], [0.0; TARGETS]);
        for lane in 0..lanes {
            let (moves, news) = (self.moves[lane], self.news[lane]);
            move_gains[lane] = steps[lane] / (1.0 - moves * moves);
            news_gains[lane] = steps[lane] / (1.0 - news * news);
            akin[lane] =
                if moves * moves * steps[lane] > (AKIN * AKIN) as f32 { moves } else { 0.0 };
        }
        let (mut ranks, mut best, mut costs) =
            ([f32::NEG_INFINITY; TARGETS], [0.0; TARGETS], [0.0; TARGETS]);
        let (mut explained, mut places) = ([0.0; TARGETS], [0; TARGETS]);
        for (index, (trial, kept)) in trials.iter().zip(&mut self.squares).enumerate() {
            let (sums, gain) =
                (sum(Sum::Trial(index)), precision(source.coded.variance(trial.feature)));
            let precisions = targets.precisions((source.outcomes[index], source.sheet));
            let own = targets.own(source.sheet, index);
            let gains = match trial.feature {
                _ if !trial.is_linear() => steps,
                Feature::Whole => &move_gains[..lanes],
                _ => &news_gains[..lanes],
            };
            let (informs, is_shared) = (f32::from(trial.informs), trial.is_shared_lead());
            let (mut squares, deflation) = ([0.0; TARGETS], 1.0 / source.inflations[index]);
            for lane in 0..lanes {
                let correlation = sums[lane] * gain * precisions[lane] * per_step[lane]
                    - self.moves[lane] * own[lane];
                let square = correlation * correlation * gains[lane] * deflation;
                explained[lane] += informs * (square - 1.0);
                squares[lane] =
                    if !is_shared | (correlation * akin[lane] > 0.0) { square } else { 0.0 };
            }
            let (handicap, cost) = (trial.handicap, trial.cost);
            for lane in 0..lanes {
                let (square, rank) = (squares[lane], squares[lane] + handicap);
                let (old_rank, old_square, old_cost, old_place) =
                    (ranks[lane], best[lane], costs[lane], places[lane]);
                let is_best = rank > old_rank;
                ranks[lane] = if is_best { rank } else { old_rank };
                best[lane] = if is_best { square } else { old_square };
                costs[lane] = if is_best { cost } else { old_cost };
                places[lane] = if is_best { index as u32 } else { old_place };
            }
            *kept = squares;
        }
        self.best = places;
        for lane in 0..lanes {
            self.p[lane] = bound(best[lane], costs[lane]);
        }
        for lane in 0..lanes {
            self.bits[lane] = bits(explained[lane] * per_step[lane]).into();
        }
        self.n.iter_mut().zip(steps).for_each(|(n, &steps)| *n = steps as u32);
    }

    #[inline(always)]
    fn correlate(
        &mut self,
        source: &Source,
        targets: &Targets,
        together: &[f32],
        per_step: &Lanes,
    ) {
        // What the factors explain of the source, of the target, and of their correlation.
        let lanes = together.len().min(TARGETS);
        let (mut source_share, mut target_share, mut common) =
            (0.0, [0.0; TARGETS], [0.0; TARGETS]);
        let factors = if source.view.is_in_step() { &targets.loadings[..] } else { &[] };
        for (loadings, own) in factors.iter().zip(source.coded.loadings) {
            source_share += own * own;
            for lane in 0..lanes {
                target_share[lane] += loadings[lane] * loadings[lane];
                common[lane] += own * loadings[lane];
            }
        }
        let (gain, precisions) =
            (precision(source.coded.variance(Feature::Whole)), targets.precisions(Feature::Whole));
        for lane in 0..lanes {
            let moves = clip(
                together[lane] * gain * precisions[lane] * per_step[lane] * targets.usable[lane],
                HIGHEST,
            );
            let left =
                at_least(1.0 - source_share, 0.01) * at_least(1.0 - target_share[lane], 0.01);
            (self.moves[lane], self.news[lane]) =
                (moves, clip((moves - common[lane]) / left.sqrt(), HIGHEST));
        }
    }
}
