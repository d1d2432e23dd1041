//! The size channel: how far a series moves, beyond its own and the market's recent volatility.

use super::channel::Encoder;
use super::coded::{CalendarGroup, Coded, Encoded, FEATURE_RANGE, Rounder};
use super::signal;
use super::standardise::masks;
use super::statistic::{Feature, PairStatistic, Response, Through};
use crate::error::ensure;
use crate::linear::columns::{ColumnHandle, Workspace};
use crate::linear::least_squares::Fit;
use crate::linear::matrix::width;
use crate::scan::align::calendar::Calendar;
use crate::scan::align::panel::Panel;
use crate::scan::settings::MIN_MARKET;
use crate::sort::near_partition_point;
use crate::{Result, Runner};

/// The decays of the weighted means that stand for recent volatility, beside the last move.
const DECAYS: [f32; 3] = [0.8, 0.94, 0.98];

pub struct SizeEncoder;

impl Encoder for SizeEncoder {
    fn statistics(&self, _: &Encoded) -> Vec<PairStatistic> {
        vec![PairStatistic {
            feature: Feature::News,
            outcome: Response::Alone,
            through: Through::Own,
            share: 1.0,
            informs: true,
        }]
    }

    fn predicts_moves(&self) -> bool {
        false
    }

    fn encode(&self, panel: &Panel, runner: &Runner) -> Result<Encoded> {
        let members = panel.members();
        let tested: usize = members.iter().map(Vec::len).sum();
        ensure!(
            tested >= MIN_MARKET,
            "the size channel needs at least {MIN_MARKET} series, not {tested}, to tell spill-over \
             from the volatility that the market shares; add more of the same market"
        );
        let workspace = || Workspace::new(panel.settings.backend);
        let scores = runner.map_with(0..panel.series.len(), workspace, |work, series| {
            Ok(scores(work, panel, series))
        })?;
        let market = MarketSize::of(panel, &members, &scores, runner)?;
        let markets =
            runner.map(&panel.calendars, |calendar| Ok(market.during(&ends(calendar))))?;
        let longest = markets.iter().map(Vec::len).max().unwrap_or(0);
        let rounder = Rounder::new(panel.settings.backend, longest);
        runner.begin(panel.series.len());
        let series = runner.map_with(0..panel.series.len(), workspace, |work, series| {
            if !panel.is_tested(series) {
                return Ok(Coded::default());
            }
            let market = &markets[panel.series[series].calendar];
            let work = work.of_width(width(market.len()));
            let coded = explain(work, &rounder, (panel, series), &scores, market);
            runner.advance(1).map(|()| coded)
        })?;
        let group =
            |members| CalendarGroup { members, has_own_news: true, ..CalendarGroup::default() };
        Ok(Encoded { series, rounder, groups: members.into_iter().map(group).collect() })
    }
}

/// The normal score of each move's size, or of a signal's level, and 0 where there is none. A zero
/// move is most often a stale price.
fn scores(work: &mut Workspace, panel: &Panel, series: usize) -> Vec<f32> {
    let moves = &panel.series[series].moves.values;
    let size = |&x: &f32| match () {
        () if panel.is_signal(series) => x,
        () if x == 0.0 => f32::NAN,
        () => x.abs(),
    };
    let sizes: Vec<f32> = moves.iter().map(size).collect();
    signal::scores(work.of_width(width(sizes.len())), &sizes).0[..sizes.len()].to_vec()
}

/// When each step is over. Plain rows have no times, and are counted.
fn ends(calendar: &Calendar) -> Vec<i64> {
    let known = &calendar.apart.known;
    if known.is_empty() { (0..calendar.steps as i64).collect() } else { known.clone() }
}

/// Running totals of every series' size scores, in the order in which they became known.
struct MarketSize(Vec<(i64, f64, u64)>);

impl MarketSize {
    fn of(
        panel: &Panel,
        members: &[Vec<usize>],
        scores: &[Vec<f32>],
        runner: &Runner,
    ) -> Result<Self> {
        let mut totals = Vec::new();
        for (calendar, members) in panel.calendars.iter().zip(members) {
            let start = totals.len();
            totals.extend(ends(calendar).into_iter().map(|end| (end, 0.0, 0)));
            for &member in members {
                runner.advance(0)?;
                for (&score, (_, sum, count)) in scores[member].iter().zip(&mut totals[start..]) {
                    // Whole multiples of a power of two add up exactly, in any order.
                    *sum += f64::from((score * 1024.0) as i32) / 1024.0;
                    *count += u64::from(score != 0.0);
                }
            }
        }
        totals.sort_by_key(|(end, ..)| *end);
        for i in 1..totals.len() {
            totals[i].1 += totals[i - 1].1;
            totals[i].2 += totals[i - 1].2;
        }
        totals.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            *kept = if same { *later } else { *kept };
            same
        });
        Ok(Self(totals))
    }

    /// The mean score that became known during each step.
    fn during(&self, ends: &[i64]) -> Vec<f32> {
        let (mut before, mut rest) = ((0.0, 0), &self.0[..]);
        let mean = |end: &i64| {
            rest = &rest[near_partition_point(rest, |total| total.0 < *end)..];
            let (_, sum, count) = rest[0];
            let (earlier_sum, earlier_count) = std::mem::replace(&mut before, (sum, count));
            ((sum - earlier_sum) / (count - earlier_count).max(1) as f64) as f32
        };
        ends.iter().map(mean).collect()
    }
}

/// As a target, a series offers what recent volatility leaves of its size. As a source, it offers
/// what the market's size at that step leaves of that.
fn explain(
    work: &Workspace,
    rounder: &Rounder,
    (panel, series): (&Panel, usize),
    scores: &[Vec<f32>],
    market: &[f32],
) -> Coded {
    let (moves, given) = (&panel.series[series].moves.values, &panel.settings.given);
    let mut coded = Coded::new(moves.len(), given.len());
    if panel.is_signal(series) {
        let (scores, _) = signal::encode(work, rounder, moves, &mut coded);
        rounder.write(&mut coded, Feature::News, [&scores], FEATURE_RANGE, |[x]| x);
        return coded;
    }
    let (moved, usable) = masks(work, moves);
    let [own, market] = [&scores[series][..], market].map(|scores| work.map([scores], |[x]| x));
    let means = [&own, &market].map(|scores| DECAYS.map(|decay| work.smooth(scores, decay)));
    let earlier = means.as_flattened().iter().chain([&own, &market]).map(|column| column.lagged(1));
    let earlier: Vec<&[f32]> = [&moved[..]].into_iter().chain(earlier).collect();

    let controls = [&earlier[..], &[&market[..]]].concat();
    let news = Fit::new(work, &controls, &moved).residual(&own, controls.len());
    rounder.write_mask(&mut coded, Feature::Moved, &moved);
    rounder.write_mask(&mut coded, (Response::Usable, 0), &usable);
    for feature in [Feature::News, Feature::Whole] {
        rounder.write(&mut coded, feature, [&news], FEATURE_RANGE, |[x]| x);
    }

    let past_of = |&other: &usize| -> Vec<ColumnHandle> {
        let view = panel.view(other, series);
        let lags = (1..=panel.lags).filter(|_| other != series);
        lags.map(|lag| work.map([&view.gather(&scores[other], lag, 0.0)], |[x]| x)).collect()
    };
    let given: Vec<_> = given.iter().map(past_of).collect();
    let own = work.map([&own, &usable], |[score, usable]| score * usable);
    for sheet in 0..=given.len() {
        let others = given.iter().enumerate().filter(|(place, _)| place + 1 != sheet);
        let others = others.flat_map(|(_, columns)| columns.iter().map(|column| &column[..]));
        let controls: Vec<&[f32]> = earlier.iter().copied().chain(others).collect();
        let left = Fit::new(work, &controls, &usable).residual(&own, controls.len());
        rounder.write(&mut coded, (Response::Alone, sheet), [&left], 3.0, |[y]| y);
    }
    coded
}
