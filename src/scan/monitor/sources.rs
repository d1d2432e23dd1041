//! From each row of values to what every target may know when its next window opens.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::factors::RunningFactors;
use super::lateness::RunningLateness;
use super::layout::{LANES, Places, SourceLanes};
use super::schedule::{Moment, Schedule};
use super::track::{ExpectedSize, Step, Track};
use crate::linear::columns::clip;
use crate::scan::clean::reading::Reading;
use crate::scan::encode::coded::FEATURE_RANGE;
use crate::scan::encode::news::soft_sign;
use crate::scan::encode::statistic::Feature;
use crate::scan::input::Times;

/// The steps that a group keeps beyond the lags, for targets whose windows opened before them.
const SPARE_STEPS: usize = 6;
/// How fast the expected size of a residual forgets earlier ones.
pub const RESIDUAL_DECAY: f64 = 0.97;
const MARKET_DECAY: f32 = 0.8;

/// What was over when a group's window opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visible {
    /// For each trial, each series' feature.
    pub features: Vec<SourceLanes>,
    /// The sources' mean move, and a moving average of the earlier ones.
    pub market: [f32; 2],
}

/// A group's step: the window that it closes, and the one that it opens.
pub struct Turn {
    pub group: usize,
    pub closed: Arc<Visible>,
    pub opened: Arc<Visible>,
    pub has_factors: bool,
}

/// What one series did at a turn.
#[derive(Clone, Copy, Default)]
pub struct TurnResult {
    pub step: Step,
    /// What the factors explain of its move.
    pub common: f32,
}

/// One row, ready for the targets. Series that did not step have zeros.
pub struct Bar {
    pub turns: Vec<Turn>,
    /// By place.
    pub outcomes: Vec<TurnResult>,
    /// For each straight trial, each series' feature now, on the scale that the trial's has.
    pub now: Vec<SourceLanes>,
}

/// A series as a source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceHistory {
    pub track: Track,
    news: ExpectedSize,
    /// The mean size of its news, and the steps that it rests on.
    size: [f32; 2],
    /// For ticks, ever longer moving averages of its moves.
    trends: Vec<(f64, ExpectedSize)>,
}

/// A step of a group, as others will read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Published {
    moment: Moment,
    /// Each member's whole move, news, size and sign, in the order of [`Feature`].
    features: Vec<[f32; 4]>,
    /// For ticks, what stands for the lags from 2 on.
    trends: Vec<f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Venue {
    factors: RunningFactors,
    lateness: RunningLateness,
    /// Newest first.
    steps: VecDeque<Published>,
    view: Arc<Visible>,
    last_stamp: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sources {
    pub series: Vec<SourceHistory>,
    groups: Vec<Venue>,
}

/// Where a row is, and what it holds.
pub struct PlacedRow<'a> {
    pub times: &'a Times,
    pub index: usize,
    pub stamp: i64,
    pub columns: &'a [Vec<f64>],
}

impl Sources {
    pub fn new(readings: &[Reading], schedule: &Schedule, layout: &Places) -> Self {
        let source = |&reading| SourceHistory {
            track: Track::new(reading),
            news: ExpectedSize::default(),
            size: [0.0; 2],
            trends: Vec::new(),
        };
        let features = vec![[0.0; LANES]; layout.trials() * layout.blocks().0];
        let view = Arc::new(Visible { features, market: [0.0; 2] });
        let groups = schedule.groups.iter().map(|group| Venue {
            factors: RunningFactors::new(group.members.len()),
            lateness: RunningLateness::new(group.members.len()),
            steps: VecDeque::new(),
            view: view.clone(),
            last_stamp: 0,
        });
        Self { series: readings.iter().map(source).collect(), groups: groups.collect() }
    }

    #[inline(always)]
    pub fn read(&mut self, row: &PlacedRow, schedule: &Schedule, layout: &Places) -> Bar {
        let mut bar = Bar {
            turns: Vec::new(),
            outcomes: vec![TurnResult::default(); self.series.len()],
            now: vec![[0.0; LANES]; layout.straight_trials() * layout.blocks().0],
        };
        let mut work = Vec::new();
        let groups = 0..self.groups.len();
        let stepped: Vec<usize> = groups
            .filter(|&group| self.step(group, row, (schedule, layout), &mut bar, &mut work))
            .collect();
        for group in stepped {
            let opened = Arc::new(self.view(group, schedule, layout));
            let venue = &mut self.groups[group];
            let closed = std::mem::replace(&mut venue.view, opened.clone());
            bar.turns.push(Turn { group, closed, opened, has_factors: venue.factors.any() });
        }
        bar
    }

    /// Steps a group, if the row has anything for it.
    #[inline(always)]
    fn step(
        &mut self,
        index: usize,
        row: &PlacedRow,
        (schedule, layout): (&Schedule, &Places),
        bar: &mut Bar,
        work: &mut Vec<f64>,
    ) -> bool {
        let (group, venue) = (&schedule.groups[index], &mut self.groups[index]);
        if group.members.iter().all(|&series| row.columns[series][row.index].is_nan()) {
            return false;
        }
        let read = group.members.iter().map(|&series| {
            let track = &mut self.series[series].track;
            let value = track.usable(row.columns[series][row.index]);
            (!value.is_nan(), track.read(value, row.stamp, group.pause, work))
        });
        let read: Vec<(bool, f64)> = read.collect();
        let silence = row.stamp.saturating_sub(std::mem::replace(&mut venue.last_stamp, row.stamp));
        if !read.iter().any(|&(has_value, change)| has_value && !(group.is_ticks && change == 0.0))
        {
            return false;
        }
        if group.pause.is_some_and(|pause| silence > pause) {
            venue.steps.clear();
        }
        let trends = match group.is_ticks {
            true => self.series[group.members[0]].trends(read[0].1, layout.lags - 1),
            false => Vec::new(),
        };

        let (width, lags) = (LANES * layout.blocks().0, layout.lags);
        let (now, mut rescaled) = (bar.now.as_flattened_mut(), vec![0.0; lags]);
        let mut wholes = Vec::with_capacity(read.len());
        for (&series, (has_value, change)) in group.members.iter().zip(read) {
            let place = layout.place_of[series];
            let step = self.series[series].track.step(has_value, change, &mut rescaled);
            (lags..).zip(&rescaled).for_each(|(trial, &x)| now[trial * width + place] = x);
            bar.outcomes[place].step = step;
            wholes.push(step.whole);
        }
        let (has_factors, mut common) = (venue.factors.any(), vec![0.0; wholes.len()]);
        venue.factors.explain(&wholes, &mut common);
        if schedule.sight(index, index).doubts_hour {
            venue.lateness.learn(&wholes, |member| venue.factors.side(member));
        }
        let features = group.members.iter().zip(wholes).zip(common);
        let features = features.map(|((&series, whole), common)| {
            let place = layout.place_of[series];
            let features = self.series[series].features(whole, has_factors.then_some(common));
            let outcome = &mut bar.outcomes[place];
            outcome.common = common;
            for lag in (0..lags).filter(|_| outcome.step.is_usable) {
                let news = features[Feature::News as usize];
                now[lag * width + place] =
                    if has_factors { news } else { now[(lags + lag) * width + place] };
            }
            features
        });
        let moment = schedule.moment(index, row.times, row.index);
        venue.steps.push_front(Published { moment, features: features.collect(), trends });
        venue.steps.truncate(lags + SPARE_STEPS);
        true
    }

    /// What is over at the step that the `target` group has just taken.
    #[inline(always)]
    fn view(&self, target: usize, schedule: &Schedule, layout: &Places) -> Visible {
        let (own, width) = (&self.groups[target], LANES * layout.blocks().0);
        let mut features = vec![[0.0; LANES]; layout.trials() * layout.blocks().0];
        let (laid, mut total) = (features.as_flattened_mut(), 0.0);
        for (source, (venue, group)) in self.groups.iter().zip(&schedule.groups).enumerate() {
            let moments = venue.steps.iter().map(|step| step.moment);
            let latest = schedule.latest_over((source, moments), (target, own.steps[0].moment));
            let Some(latest) = latest else { continue };
            // A later close looks like a shared lead. It may look like any other if the hours plainly
            // differ, or between exchanges, which may share next to none of one date's news.
            let in_doubt = schedule.sight(source, target).doubts_hour;
            let hides_news = match source == target && venue.factors.any() {
                true => venue.lateness.differs(),
                false => group.keeps_holidays || schedule.groups[target].keeps_holidays,
            };
            for (index, row) in laid.chunks_mut(width).enumerate() {
                let trial = layout.trial(index);
                let is_whole = trial.feature == Feature::Whole;
                if in_doubt && trial.lag == 1 && (is_whole || hides_news) {
                    continue;
                }
                let trend = venue.steps[latest].trends.get(trial.lag.wrapping_sub(2));
                if let Some(&trend) = trend {
                    row[layout.place_of[group.members[0]]] = trend;
                } else if let Some(step) = venue.steps.get(latest + trial.lag - 1) {
                    for (&series, features) in group.members.iter().zip(&step.features) {
                        row[layout.place_of[series]] = features[trial.feature as usize];
                    }
                }
            }
            for (member, &series) in group.members.iter().enumerate() {
                let place = layout.place_of[series];
                if place < layout.sources() {
                    total += venue.factors.side(member) * laid[layout.lags * width + place];
                }
            }
        }
        // About a deviation, if the sources have the usual correlation of 0.3.
        let count = layout.sources() as f32;
        let mean = total / (count * (0.7 + 0.3 * count)).sqrt();
        let [last, earlier] = own.view.market;
        let gain = (1.0 - MARKET_DECAY * MARKET_DECAY).sqrt();
        Visible { features, market: [mean, MARKET_DECAY * earlier + gain * last] }
    }

    pub fn is_valid(&self, schedule: &Schedule, layout: &Places) -> bool {
        let fits = |(venue, members): (&Venue, usize)| {
            (venue.factors.is_valid(members) && venue.lateness.is_valid(members))
                && venue.view.features.len() == layout.trials() * layout.blocks().0
        };
        let sizes = schedule.groups.iter().map(|group| group.members.len());
        self.groups.len() == schedule.groups.len() && self.groups.iter().zip(sizes).all(fits)
    }
}

impl SourceHistory {
    /// A few ticks span too short a time for most leads, and are mostly bounce. Each further lag is
    /// therefore the move over about six times as many, in its own deviations.
    fn trends(&mut self, change: f64, count: usize) -> Vec<f32> {
        self.trends.resize(count, Default::default());
        let mut forgotten = 1.0;
        let each = self.trends.iter_mut().map(|(sum, scale)| {
            forgotten /= 6.0;
            *sum = if change.is_nan() { 0.0 } else { (1.0 - forgotten) * *sum + change };
            let trend = clip((*sum * scale.precision()) as f32, FEATURE_RANGE);
            scale.learn(*sum, 0.995);
            trend
        });
        each.collect()
    }

    /// Its features at a step, of whose `whole` move the factors explain `common`.
    #[inline(always)]
    fn features(&mut self, whole: f32, common: Option<f32>) -> [f32; 4] {
        if whole == 0.0 {
            return [0.0; 4];
        }
        let news = common.map_or(whole, |common| {
            let (left, precision) = (f64::from(whole - common), self.news.precision());
            self.news.learn(left, RESIDUAL_DECAY);
            clip((left * precision) as f32, FEATURE_RANGE)
        });
        if news == 0.0 {
            return [whole, 0.0, 0.0, 0.0];
        }
        let [usual, count] = &mut self.size;
        *count = 2000f32.min(*count + 1.0);
        let excess = news.abs().min(2.0) - *usual;
        *usual += excess / *count;
        // Each has a deviation of about 1.
        [whole, news, 1.8 * excess, 1.2 * soft_sign(news)]
    }
}
