//! Rough verdicts on one source and many targets, from their sums alone.
//!
//! Here a sum's variance is the product of the feature's and the outcome's, times the source's usual
//! inflation.

// Loops over an index, with every slice cut to one length first, are the ones that vectorise.
#![allow(clippy::needless_range_loop)]

use super::guards::AKIN;
use super::sums::{ProductSums, SourceFeatures, Sum};
use super::targets::{Aligned, TARGETS, TargetLanes, Targets, precision};
use super::trial::{Trial, bits, bound};
use crate::linear::columns::{at_least, at_most, clip};
use crate::scan::encode::statistic::Feature;
use crate::scan::test::verdicts::Fired;

/// A correlation is held this far from 1.
const HIGHEST: f32 = 0.999;
/// Added to every rank to make it positive, so that its bits sort as it does.
const LIFT: f32 = 32.0;
/// The bits that hold a trial's place, and so the last place that there can be.
pub const PLACE: u32 = 511;

/// For each target.
#[repr(align(64))]
pub struct Rough {
    /// For each trial, the squared z.
    pub squares: Vec<Aligned>,
    /// The trial that ranks first.
    pub best: [u32; TARGETS],
    pub lag: [i16; TARGETS],
    pub fired: [Fired; TARGETS],
    pub p: [f64; TARGETS],
    pub bits: [f64; TARGETS],
    pub n: [u32; TARGETS],
    /// The correlations of the two series' moves, and of their news, at lag 0.
    pub moves: TargetLanes,
    pub news: TargetLanes,
}

impl Rough {
    pub fn new(trials: usize) -> Self {
        let (squares, moves, news) = (vec![Aligned([0.0; _]); trials], [0.0; _], [0.0; _]);
        Self {
            squares,
            best: [0; _],
            lag: [0; _],
            fired: [Fired::default(); _],
            p: [0.0; _],
            bits: [0.0; _],
            n: [0; _],
            moves,
            news,
        }
    }

    /// Judges `source`, the `place`-th of those in `sums`, whose targets start at `first`.
    #[inline(always)]
    pub fn judge(
        &mut self,
        (source, place): (&SourceFeatures, usize),
        targets: &Targets,
        trials: &[Trial],
        (sums, first): (&ProductSums, usize),
    ) {
        let sum = |sum| sums.lanes(place, sum, first);
        let steps = sum(Sum::Steps);
        let mut per_step = [0.0; TARGETS];
        for lane in 0..TARGETS {
            per_step[lane] = 1.0 / at_least(steps[lane], 1.0);
        }
        self.correlate(source, targets, sum(Sum::Together), &per_step);

        // A feature's variance is only what the target's own leaves of it.
        let (mut move_gains, mut news_gains, mut akin) =
            ([0.0; TARGETS], [0.0; TARGETS], [0.0; TARGETS]);
        for lane in 0..TARGETS {
            let (moves, news) = (self.moves[lane], self.news[lane]);
            move_gains[lane] = steps[lane] / (1.0 - moves * moves);
            news_gains[lane] = steps[lane] / (1.0 - news * news);
            akin[lane] =
                if moves * moves * steps[lane] > (AKIN * AKIN) as f32 { moves } else { 0.0 };
        }
        let (mut ranks, mut explained) = ([0u32; TARGETS], [0.0; TARGETS]);
        for (index, (trial, kept)) in trials.iter().zip(&mut self.squares).enumerate() {
            let (sums, gain) = (sum(Sum::Trial(index)), source.gains[index]);
            let precisions = targets.precisions((source.outcomes[index], source.sheet));
            let own = targets.own(source.sheet, index);
            let gains = match trial.feature {
                _ if !trial.is_linear() => steps,
                Feature::Whole => &move_gains,
                _ => &news_gains,
            };
            let (informs, is_shared) = (f32::from(trial.informs), trial.is_shared_lead());
            let mut squares = [0.0; TARGETS];
            for lane in 0..TARGETS {
                let correlation = sums[lane] * gain * precisions[lane] * per_step[lane]
                    - self.moves[lane] * own[lane];
                let square = correlation * correlation * gains[lane];
                explained[lane] += informs * (square - 1.0);
                squares[lane] =
                    if !is_shared | (correlation * akin[lane] > 0.0) { square } else { 0.0 };
            }
            // A trial's place rides in the last bits of its rank, so one maximum finds both.
            let lifted = trial.handicap + LIFT;
            for lane in 0..TARGETS {
                ranks[lane] =
                    ranks[lane].max((squares[lane] + lifted).to_bits() & !PLACE | index as u32);
            }
            kept.0 = squares;
        }
        let (mut best, mut costs) = ([0.0; TARGETS], [0.0; TARGETS]);
        for lane in 0..targets.series.len().min(TARGETS) {
            let index = (ranks[lane] & PLACE) as usize;
            let trial = &trials[index];
            (self.best[lane], best[lane], costs[lane]) =
                (index as u32, self.squares[index].0[lane], trial.cost);
            (self.lag[lane], self.fired[lane]) = (trial.lag as i16, (trial.feature, trial.through));
        }
        for lane in 0..TARGETS {
            self.p[lane] = bound(best[lane], costs[lane]);
        }
        for lane in 0..TARGETS {
            explained[lane] = bits(explained[lane] * per_step[lane]);
        }
        self.bits = explained.map(f64::from);
        for lane in 0..TARGETS {
            // SAFETY: this is a count of steps, or padding, and is held within range.
            self.n[lane] =
                unsafe { at_most(at_least(steps[lane], 0.0), 2e9).to_int_unchecked::<i32>() }
                    as u32;
        }
    }

    #[inline(always)]
    fn correlate(
        &mut self,
        source: &SourceFeatures,
        targets: &Targets,
        together: &TargetLanes,
        per_step: &TargetLanes,
    ) {
        // What the factors explain of the source, of the target, and of their correlation.
        let (mut source_share, mut target_share, mut common) =
            (0.0, [0.0; TARGETS], [0.0; TARGETS]);
        let factors = if source.view.is_in_step() { &targets.loadings[..] } else { &[] };
        for (Aligned(loadings), own) in factors.iter().zip(source.coded.loadings) {
            source_share += own * own;
            for lane in 0..TARGETS {
                target_share[lane] += loadings[lane] * loadings[lane];
                common[lane] += own * loadings[lane];
            }
        }
        let (gain, precisions) = (
            precision(source.coded.variance(Feature::Whole)) * source.thinning,
            targets.precisions(Feature::Whole),
        );
        for lane in 0..TARGETS {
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
