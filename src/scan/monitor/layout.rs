//! Where each series and each trial lies in the monitor's rows of numbers.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::schedule::Schedule;
use crate::scan::encode::statistic::{Feature, Through};

pub const LANES: usize = 16;
/// One number for each of so many neighbouring sources.
pub type SourceLanes = [f32; LANES];

/// One way in which a source may lead.
#[derive(Clone, Copy, Debug)]
pub struct LiveTrial {
    pub feature: Feature,
    pub lag: usize,
    /// Its share of the prior. The shares add up to 1 at most.
    pub share: f32,
}

impl LiveTrial {
    pub fn is_straight(self) -> bool {
        matches!(self.feature, Feature::News | Feature::Whole)
    }

    pub fn through(self) -> Through {
        if self.feature == Feature::Whole { Through::Shared } else { Through::Own }
    }
}

/// The series in order of their places: first the sources, group by group, and then the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Places {
    pub lags: usize,
    pub series_at: Vec<usize>,
    pub place_of: Vec<usize>,
    /// By place.
    pub group_at: Vec<usize>,
    /// The places of each group's sources.
    pub sources_of: Vec<Range<usize>>,
}

impl Places {
    pub fn new(schedule: &Schedule, is_source: &[bool], lags: usize) -> Self {
        let groups = schedule.groups.iter().enumerate();
        let mut order: Vec<_> =
            groups.flat_map(|(group, own)| own.members.iter().map(move |&i| (group, i))).collect();
        order.sort_by_key(|&(_, series)| !is_source[series]);
        let (group_at, series_at): (Vec<_>, Vec<_>) = order.into_iter().unzip();
        let mut place_of = vec![0; series_at.len()];
        series_at.iter().enumerate().for_each(|(place, &series)| place_of[series] = place);
        let sources = &group_at[..is_source.iter().filter(|&&is| is).count()];
        let first = |group| sources.partition_point(|&other| other < group);
        let sources_of = (0..schedule.groups.len()).map(|own| first(own)..first(own + 1)).collect();
        Self { lags, series_at, place_of, group_at, sources_of }
    }

    pub fn sources(&self) -> usize {
        self.sources_of.last().map_or(0, |places| places.end)
    }

    /// The [`SourceLanes`] that hold every series, and those that hold the sources.
    pub fn blocks(&self) -> (usize, usize) {
        (self.series_at.len().div_ceil(LANES), self.sources().div_ceil(LANES))
    }

    pub fn trials(&self) -> usize {
        self.straight_trials() + 2
    }

    /// The first trials: the news at each lag, and then the whole move at each.
    pub fn straight_trials(&self) -> usize {
        2 * self.lags
    }

    #[inline(always)]
    pub fn trial(&self, index: usize) -> LiveTrial {
        let (feature, lag, share) = match index.checked_sub(self.straight_trials()) {
            None if index < self.lags => (Feature::News, index + 1, 0.5),
            None => (Feature::Whole, index + 1 - self.lags, 0.3),
            Some(0) => return LiveTrial { feature: Feature::Size, lag: 1, share: 0.1 },
            Some(_) => return LiveTrial { feature: Feature::Sign, lag: 1, share: 0.1 },
        };
        let share = match (lag, self.lags) {
            (_, 1) => share,
            (1, _) => 0.6 * share,
            _ => 0.4 * share / (self.lags - 1) as f32,
        };
        LiveTrial { feature, lag, share }
    }

    /// Whether it is what [`Places::new`] makes of a valid `schedule`.
    pub fn is_valid(&self, schedule: &Schedule, series: usize) -> bool {
        if self.place_of.len() != series {
            return false;
        }
        let is_source: Vec<_> = self.place_of.iter().map(|&place| place < self.sources()).collect();
        let fresh = Self::new(schedule, &is_source, self.lags);
        (&fresh.series_at, &fresh.place_of, &fresh.group_at, &fresh.sources_of)
            == (&self.series_at, &self.place_of, &self.group_at, &self.sources_of)
    }
}
