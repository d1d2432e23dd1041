//! The statistics of a pair at each lag, and how their p-values are joined.

use crate::scan::align::calendar::Calendar;
use crate::scan::encode::statistic::{Feature, FeatureForm, PairStatistic, Response, Through};
use crate::stats::fast::{ln, normal_tail};

/// One statistic at one lag.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub feature: Feature,
    pub outcome: Response,
    pub through: Through,
    pub informs: bool,
    pub lag: usize,
    /// Its share of the significance level, as a two-sided test.
    pub share: f64,
    /// The reciprocal of that.
    pub cost: f32,
    /// What is added to a squared z to rank it among trials with other shares.
    pub handicap: f32,
    /// Whether it asks for just the leads that a wrong clock could explain, and not for the rest.
    pub is_doubt: bool,
}

/// The source's move that was still under way when the target's window opened.
pub const OVERLAP: Trial = Trial {
    feature: Feature::Whole,
    outcome: Response::Alone,
    through: Through::Shared,
    informs: true,
    lag: 0,
    share: 1.0,
    cost: 1.0,
    handicap: 0.0,
    is_doubt: false,
};

impl Trial {
    fn new(statistic: &PairStatistic, lag: usize, lag_share: f64) -> Self {
        let &PairStatistic { feature, outcome, through, share, informs } = statistic;
        // A shared lead has the sign of the pair's correlation, so one side gets the whole share.
        let sides = if through == Through::Shared { 2.0 } else { 1.0 };
        let share = sides * share * lag_share;
        let (cost, handicap) = ((1.0 / share) as f32, 2.0 * ln(share as f32));
        Self { feature, outcome, through, informs, lag, share, cost, handicap, is_doubt: false }
    }

    /// Whether it can be asked of series on these calendars.
    pub fn applies(&self, source: &Calendar, target: &Calendar) -> bool {
        match self.lag {
            0 => !source.meets_by_stamp(target),
            _ => !self.is_doubt || source.doubt(target).is_some(),
        }
    }

    /// Whether it asks if the source shows shared news first.
    pub fn is_shared_lead(&self) -> bool {
        self.through == Through::Shared && self.lag > 0
    }

    /// Whether the feature grows with the source's move, and so may repeat the target's own.
    pub fn is_linear(&self) -> bool {
        matches!(self.feature.form(), FeatureForm::Straight | FeatureForm::Smoothed) && self.lag > 0
    }

    /// The pair's p-value if this trial ranks first: a weighted Bonferroni bound.
    #[inline(always)]
    pub fn p(&self, square: f32) -> f64 {
        bound(square, self.cost)
    }
}

/// The p-value of a squared z, times the `cost` of its trial.
#[inline(always)]
pub fn bound(square: f32, cost: f32) -> f64 {
    let p = normal_tail(square) * f64::from(cost);
    if p < 1.0 { p } else { 1.0 }
}

/// The information, in bits per step, of features that explain this share of the surprise. The
/// direction of a move holds one bit at most.
#[inline(always)]
pub fn bits(explained: f32) -> f32 {
    let left = if explained < 0.75 { 1.0 - explained } else { 0.25 };
    -0.5 * std::f32::consts::LOG2_E * ln(left)
}

/// Every trial of a scan. Lag 1 gets half of a statistic's share, and the rest split the other half.
pub fn leads(statistics: &[PairStatistic], lags: usize) -> Vec<Trial> {
    let trials = |&statistic: &PairStatistic| {
        // A moving average already spans the lags.
        let lags = if statistic.feature.form() == FeatureForm::Smoothed { 1 } else { lags };
        (1..=lags).map(move |lag| match (lag, lags) {
            (_, 1) => Trial::new(&statistic, lag, 1.0),
            (1, _) => Trial::new(&statistic, lag, 0.5),
            _ => Trial::new(&statistic, lag, 0.5 / (lags - 1) as f64),
        })
    };
    statistics.iter().flat_map(trials).collect()
}

/// The straight trials at lag 1, for the leads that a wrong clock could explain.
pub fn doubts(statistics: &[PairStatistic], lags: usize) -> Vec<Trial> {
    let is_straight = |trial: &Trial| trial.feature.form() == FeatureForm::Straight;
    let first =
        leads(statistics, lags).into_iter().filter(|trial| trial.lag == 1 && is_straight(trial));
    first.map(|trial| Trial { is_doubt: true, ..trial }).collect()
}

/// The trials of one lag alone.
pub fn at_lag(statistics: &[PairStatistic], lag: usize) -> Vec<Trial> {
    let single =
        statistics.iter().filter(|statistic| statistic.feature.form() != FeatureForm::Smoothed);
    let total: f64 = single.clone().map(|statistic| statistic.share).sum();
    single.map(|statistic| Trial::new(statistic, lag, 1.0 / total)).collect()
}
