//! What a pair must show, beyond predicting, to count as a lead. Each guard only lowers a z.

use super::clocks;
use super::echoes::echo;
use super::pair::{ProductPair, Score};
use super::trial::{Trial, bits};
use crate::scan::clean::record::MIN_STEPS;
use crate::scan::encode::statistic::{Feature, FeatureForm, Response, Through};
use crate::scan::test::verdicts::Verdict;

/// Two series move together if their correlation is so many errors from zero.
pub const AKIN: f64 = 2.5;
/// Their news is the same news if it has this correlation even after the factors are removed.
const SAME_NEWS: f64 = 0.3;
/// The plain outcome must agree with the sharp one by so many errors.
const AGREES: f64 = 0.5;
/// Prediction is mutual if the reverse direction agrees by so many.
const MUTUAL: f64 = 1.25;
/// A target has memory if its autocorrelation is so many errors from zero.
const REMEMBERS: f64 = 2.0;
const CONTRADICTS: f64 = 3.0;
/// An error found from blocks is noisy, and counts only when it is larger by this factor. For a
/// persistent source it is too small by about as much, since the blocks depend on each other.
const BLOCK_SLACK: f64 = 1.15;
/// Taken off a squared z, this multiplies its p-value by about four.
pub const SECOND_CHANCE: f64 = 2.8;
/// A smaller z is too weak for its echoes to matter.
const AUDIBLE: f64 = 2.5;

/// The exact verdict, from every trial. It is the slow twin of the screen.
pub fn verdict(pair: &ProductPair, trials: &[Trial]) -> Verdict {
    let n = pair.steps(trials[0].lag);
    if (n as usize) < MIN_STEPS {
        return Verdict::untested(n);
    }
    let (mut explained, mut best) = (0.0, (f32::NEG_INFINITY, 0.0, &trials[0]));
    for (index, trial) in trials.iter().enumerate() {
        let outcome = pair.source.outcomes[index];
        let score = pair.score(index, trial, outcome);
        if trial.informs {
            let variances = pair.source.coded.variance(trial.feature)
                * pair.coded.variance((outcome, pair.source.sheet));
            let noise = f64::from(n) * f64::from(variances) * score.left;
            explained += (score.sum * score.sum / noise.max(1.0) - 1.0) / f64::from(n);
        }
        let needed = (best.0 - trial.handicap).max(0.0);
        let square = guarded(pair, index, trial, Some(score), needed);
        if square + trial.handicap > best.0 {
            best = (square + trial.handicap, square, trial);
        }
    }
    let (_, square, trial) = best;
    let fired = (trial.feature, through(pair, trial));
    Verdict { lag: trial.lag, bits: bits(explained as f32).into(), p: trial.p(square), n, fired }
}

/// The square of what the guards leave of the `index`-th trial's z, whose `score` may be known.
/// They stop once it is under `needed`.
pub fn guarded(
    pair: &ProductPair,
    index: usize,
    trial: &Trial,
    score: Option<Score>,
    needed: f32,
) -> f32 {
    let score = score.unwrap_or_else(|| pair.score(index, trial, pair.source.outcomes[index]));
    let z = score.z;
    let mut kept = Kept { sign: z.signum(), size: z.abs(), needed: f64::from(needed).sqrt() };
    let (context, source) = (pair.context, pair.source);
    let is_signal = context.panel.is_signal(source.series);
    let Kept { sign, size, .. } = kept;
    kept.at_most(|| sign * clocks::left(pair, trial, sign, size));
    if trial.is_shared_lead() {
        kept.only_if(|_| !is_signal);
        kept.only_if(|sign| sign * pair.together(Feature::Whole).z > AKIN);
        kept.at_most(|| pair.lopsided(trial.lag));
    } else if trial.lag > 0 {
        let outcome = source.outcomes[index];
        kept.only_if(|_| !source.coded.has_no_news);
        if context.group(pair.target).factor_count > 0 && outcome != outcome.plain() {
            kept.only_if(|sign| sign * pair.score(index, trial, outcome.plain()).z > AGREES);
        }
        // A slow feature may repeat the target's slow past, even if their news is unrelated.
        let is_slow = trial.feature.form() == FeatureForm::Smoothed;
        if trial.is_linear() && kept.is_open() && (is_slow || are_akin(pair)) {
            // Given the target's last move, any correlated source tells which part of it was noise,
            // or will carry on. That is no lead, and it vanishes when that move is not held fixed.
            let memory = f64::from(pair.coded.memory);
            if memory < -REMEMBERS
                || (memory > REMEMBERS && kept.sign * pair.together(Feature::News).z < 0.0)
            {
                kept.at_most(|| pair.unaided(index));
                // Removing a factor puts a trace of the target into the source.
                if pair.has_own_news() {
                    kept.at_most(|| pair.score(index, trial, Response::Bare).z);
                }
            }
            if !is_signal && kept.is_open() {
                let (reverse, together) = (
                    pair.reversed(trial.feature, trial.lag, outcome),
                    pair.together(Feature::News).z,
                );
                // Momentum in what they share would also show in each one's own moves.
                let memories = together.signum() * (memory + f64::from(source.coded.memory));
                let with_memories =
                    if trial.lag == 1 { (reverse + memories) / 3f64.sqrt() } else { 0.0 };
                if kept.sign * reverse > MUTUAL || kept.sign * with_memories > MUTUAL {
                    let is_whole = trial.feature == Feature::News && !pair.has_own_news();
                    kept.at_most(|| {
                        if is_whole {
                            pair.lopsided(trial.lag)
                        } else {
                            (z - reverse) / 2f64.sqrt()
                        }
                    });
                }
            }
        }
        // Where a market has shared leads, the factors leave each series' news a trace of who is
        // early and who is late. A link that the whole move flatly contradicts is only that.
        if trial.is_linear() && !is_signal && context.group(source.series).factor_count > 0 {
            kept.only_if(|sign| sign * pair.plainly(trial.lag) > -CONTRADICTS);
            if trial.lag > 1 {
                kept.only_if(|sign| {
                    sign * pair.plainly(1) > -CONTRADICTS || sign * pair.lopsided(1) > -CONTRADICTS
                });
            }
        }
        if kept.size > AUDIBLE {
            kept.at_most(|| z - echo(pair, index, trial, outcome, z));
            let slack = if source.coded.persists() { 1.0 / BLOCK_SLACK } else { BLOCK_SLACK };
            kept.at_most(|| slack * pair.in_blocks(index, trial, score.slope));
        }
    }
    // The plain outcome is chosen when the source seems to predict a factor, which favours it.
    let paid = if source.outcomes[index] == trial.outcome { 0.0 } else { SECOND_CHANCE };
    (kept.size * kept.size - paid).max(0.0) as f32
}

/// The kind of link that a trial shows. Without factors, a series' news includes what it shares.
pub fn through(pair: &ProductPair, trial: &Trial) -> Through {
    let (context, source) = (pair.context, pair.source.series);
    let is_own = || {
        !context.prepared.encoder.predicts_moves()
            || context.panel.is_signal(source)
            || if pair.has_own_news() {
                pair.news_correlation() < SAME_NEWS
            } else {
                !are_akin(pair)
            }
    };
    if trial.through == Through::Own && (!trial.is_linear() || is_own()) {
        Through::Own
    } else {
        Through::Shared
    }
}

fn are_akin(pair: &ProductPair) -> bool {
    pair.together(Feature::News).z.abs() > AKIN
}

/// The part of a z that has passed the guards so far.
struct Kept {
    sign: f64,
    size: f64,
    needed: f64,
}

impl Kept {
    fn is_open(&self) -> bool {
        self.size > self.needed
    }

    fn only_if(&mut self, holds: impl FnOnce(f64) -> bool) {
        if self.is_open() && !holds(self.sign) {
            self.size = 0.0;
        }
    }

    /// Keeps no more than another z shows in the same direction.
    fn at_most(&mut self, other: impl FnOnce() -> f64) {
        if self.is_open() {
            self.size = self.size.min((self.sign * other()).max(0.0));
        }
    }
}
