//! One target's forecasts, with and without its sources, and the surprises that they leave.

use serde::{Deserialize, Serialize};

use super::leftover::Leftover;
use super::sources::{RESIDUAL_DECAY, TurnResult};
use super::track::{ExpectedSize, Step};
use crate::linear::columns::clip;
use crate::linear::fading_fit::{CONTROLS, OUTCOMES, Regression};
use crate::scan::encode::score::FREEDOM;

/// The controls: a constant, five lags, three moving averages and the last sign are its own past.
const LAGS: usize = 5;
const DECAYS: [f64; 3] = [0.8, 0.95, 0.99];
const OWN: usize = 10;
/// Then come the factors' part in its last move, the market twice, and its leads.
const COMMON: usize = OWN;
const LEADS: usize = CONTROLS - 1;
/// The outcomes: the move in deviations, and which way it went.
const MOVE: usize = 0;
const SIGN: usize = 1;

/// A slope that is not zero is expected to be about one over the root of this.
const PRIOR_PRECISION: f32 = 600.0;
/// The prior odds that a slope is zero.
const ODDS_OF_NONE: f32 = 6.0;
/// The steps between two judgements of the slopes.
const JUDGE_EVERY: u64 = 8;

/// What is expected of a target's next move.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Outlook {
    pub p_up: f32,
    pub p_up_alone: f32,
    pub expected: f64,
}

/// What the sources offer as a window opens.
pub struct SourceOffer {
    pub market: [f32; 2],
    /// What the target's leads expect of its surprise.
    pub leads: f32,
    /// Whether the factors' last move may be used: it is made of sources, and is surely over.
    pub uses_factors: bool,
}

/// A step's surprises, each with a deviation of about 1. They are zero if it is left out.
#[derive(Clone, Copy, Default)]
pub struct Surprises {
    /// Given the target's own past.
    pub alone: f32,
    /// Given the factors' past as well.
    pub plain: f32,
    /// The sign of the target's move before this one.
    pub last_sign: f32,
    /// What their squares are multiplied by, for memory that the controls miss.
    pub inflation: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forecaster {
    lags: [f64; LAGS],
    averages: [f64; 3],
    regression: Regression,
    /// Each outcome's slopes, weighed by the chance that they are not zero.
    beliefs: [[f32; CONTROLS]; OUTCOMES],
    steps: u64,
    /// The controls of the window that is open, and the plain fits on `OWN` of them and one more.
    controls: [f32; CONTROLS],
    fits: [f32; 2],
    /// The expected sign, alone and with sources.
    signs: [f32; 2],
    odds: [Odds; 2],
    scores: [RunningScore; 2],
    leftover: Leftover,
    pub outlook: Outlook,
}

impl Default for Forecaster {
    fn default() -> Self {
        Self {
            lags: [0.0; LAGS],
            averages: [0.0; 3],
            regression: Regression::default(),
            beliefs: Default::default(),
            steps: 0,
            controls: [0.0; CONTROLS],
            fits: [0.0; 2],
            signs: [0.0; 2],
            odds: [Odds { slope: 2.0, precision: 4.0 }; 2],
            scores: Default::default(),
            leftover: Leftover::default(),
            outlook: Outlook { p_up: 0.5, p_up_alone: 0.5, expected: 0.0 },
        }
    }
}

impl Forecaster {
    /// Closes the open window on `step`, and learns from it.
    #[inline(always)]
    pub fn close(&mut self, step: &Step) -> Surprises {
        if step.z == 0.0 || step.change.is_none() {
            return Surprises::default();
        }
        self.regression.learn(&self.controls, [step.z, step.z.signum()]);
        let chances = [self.outlook.p_up_alone, self.outlook.p_up];
        for ((odds, sign), p) in self.odds.iter_mut().zip(self.signs).zip(chances) {
            odds.learn(sign, p, step.z > 0.0);
        }
        self.steps += 1;
        if self.steps.is_multiple_of(JUDGE_EVERY) {
            let belief = |k, outcome| believed(self.regression.slope(k, outcome));
            self.beliefs = [MOVE, SIGN].map(|own| std::array::from_fn(|k| belief(k, own)));
        }
        if !step.is_usable {
            return Surprises::default();
        }
        let [alone, plain] = [0, 1].map(|i| self.scores[i].of(step.z - self.fits[i]));
        let inflation = self.leftover.inflation();
        self.leftover.learn(plain);
        Surprises { alone, plain, last_sign: self.controls[OWN - 1], inflation }
    }

    /// Whether its last move says much of its next, as with bounce or smoothing.
    #[inline(always)]
    pub fn remembers(&self) -> bool {
        self.beliefs[MOVE][1].abs() > 0.15
    }

    /// Opens the window that follows `outcome`, and forecasts it.
    #[inline(always)]
    pub fn open(&mut self, TurnResult { step, common }: &TurnResult, offer: SourceOffer) {
        let [before, precision] = step.precisions;
        let cut = if step.z == 0.0 { 0.0 } else { f64::from(step.z) / before };
        self.lags = std::array::from_fn(|lag| if lag == 0 { cut } else { self.lags[lag - 1] });
        self.averages = std::array::from_fn(|i| cut + DECAYS[i] * self.averages[i]);

        let mut controls = [1.0; CONTROLS];
        let averages = (0..3).map(|i| self.averages[i] * (1.0 - DECAYS[i] * DECAYS[i]).sqrt());
        for (control, past) in controls[1..].iter_mut().zip(self.lags.into_iter().chain(averages)) {
            *control = clip((past * precision) as f32, 40.0);
        }
        controls[OWN - 1] = sign(step.z);
        let shared = [1.7 * common, offer.market[0], offer.market[1]];
        // A wild day says little more of the next direction than a plain one does.
        controls[COMMON..LEADS].copy_from_slice(&shared.map(|x| 1.8 * x / (1.0 + x * x).sqrt()));
        // A typical lead explains a sixth of a deviation.
        controls[LEADS] = 6.0 * offer.leads;

        let mut novel = self.regression.novel(&controls);
        let fit = |k: usize| self.regression.slope(k, MOVE).0 * novel[k];
        let alone: f32 = (0..OWN).map(fit).sum();
        (self.controls, self.fits) = (controls, [alone, alone + fit(COMMON)]);

        if !offer.uses_factors {
            // The later controls are taken apart from this one, so it is put to zero first.
            controls[COMMON] = 0.0;
            novel = self.regression.novel(&controls);
        }
        // With no price now, the window has been open for some time, and the sources' moves overlap it.
        let used = match () {
            () if precision == 0.0 => [0, 0],
            () if !step.has_value => [OWN, OWN],
            () => [OWN, CONTROLS],
        };
        let expect = |outcome: usize, count: usize| -> f32 {
            let known = (0..count).filter(|&k| k != COMMON || offer.uses_factors);
            known.map(|k| self.beliefs[outcome][k] * novel[k]).sum()
        };
        self.signs = used.map(|count| expect(SIGN, count));
        let [p_up_alone, p_up] = [0, 1].map(|i| self.odds[i].chance(self.signs[i]));
        let expected =
            if precision > 0.0 { f64::from(expect(MOVE, used[1])) / precision } else { 0.0 };
        self.outlook = Outlook { p_up, p_up_alone, expected };
    }
}

#[inline(always)]
pub fn sign(x: f32) -> f32 {
    f32::from(x > 0.0) - f32::from(x < 0.0)
}

/// The posterior mean of a slope that may be zero, from its estimate and its control's `squares`.
fn believed((slope, squares): (f32, f32)) -> f32 {
    // A prior with heavy tails, so that a large slope is not held back.
    let precision = 1.0 / (1.0 / PRIOR_PRECISION + 0.25 * slope * slope);
    let kept = squares / (squares + precision);
    let against = libm::expf(-0.5 * slope * slope * squares * kept) / (1.0 - kept).max(1e-9).sqrt();
    slope * kept / (1.0 + ODDS_OF_NONE * against)
}

/// Turns an expected sign into a chance, by a logistic regression with one slope.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Odds {
    slope: f32,
    precision: f32,
}

impl Odds {
    #[inline(always)]
    fn chance(self, sign: f32) -> f32 {
        1.0 / (1.0 + libm::expf(-clip(self.slope * sign, 7.0)))
    }

    /// One Newton step.
    #[inline(always)]
    fn learn(&mut self, sign: f32, chance: f32, rose: bool) {
        self.precision = 4f32.max(self.precision * 0.9995) + sign * sign * chance * (1.0 - chance);
        self.slope += sign * (f32::from(rose) - chance) / self.precision;
    }
}

/// The scan's score of a residual, from sums over the earlier ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct RunningScore {
    scale: ExpectedSize,
    sums: [f32; 6],
}

impl RunningScore {
    #[inline(always)]
    fn of(&mut self, residual: f32) -> f32 {
        let z = residual * self.scale.precision() as f32;
        self.scale.learn(residual.into(), RESIDUAL_DECAY);
        if z == 0.0 {
            return 0.0;
        }
        let w = FREEDOM / (FREEDOM + z * z);
        // The multiple of the scale score that makes the mean blind to a wrong volatility. Each
        // ratio starts from what a symmetric law gives.
        let [location, scale, locations, scales, squares, count] = self.sums;
        let skew = location / (scale + 5.0);
        let score = z * w - skew * (1.0 - w) - (locations - skew * scales) / (count + 25.0);
        let terms =
            [z * w * (2.0 * w - 1.0), 2.0 * w * (1.0 - w), z * w, 1.0 - w, score * score, 1.0];
        self.sums = std::array::from_fn(|i| 0.9998 * self.sums[i] + terms[i]);
        score * ((count + 25.0) / (squares + 10.0)).sqrt()
    }
}
