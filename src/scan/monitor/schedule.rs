//! Which series step together, and when. The scan's first two stages settle it on a monitor's
//! first rows, and it then holds for every later row.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::scan::align::bits;
use crate::scan::align::calendar::{Calendar, Doubt};
use crate::scan::align::lineup::line_up;
use crate::scan::clean::columns::clean;
use crate::scan::clean::record::{Cleaned, MIN_STEPS, SeriesInfo};
use crate::scan::input::{Columns, DAY, MAX_SPAN, Times};
use crate::scan::settings::Settings;
use crate::scan::stamp::Stamping;
use crate::{Error, Result, Runner};

/// The trading days that show a series' holidays.
const YEAR: usize = 250;

/// Series that step together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepGroup {
    pub members: Vec<usize>,
    /// A member whose closing times come with the rows, in place of `ends`.
    timekeeper: Option<usize>,
    /// How long after its stamp a step ends, at the earliest and at the latest.
    ends: [i64; 2],
    /// How long a move stays the latest, for a group that meets it by stamp and for any other.
    shelf_lives: [i64; 2],
    /// A longer silence is a break in trading.
    pub pause: Option<i64>,
    /// Whether it is one series of ticks, which steps only when its price changes.
    pub is_ticks: bool,
    pub keeps_holidays: bool,
}

/// How a target's group sees a source's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    by_stamp: bool,
    /// Whether either may close at any hour of its date.
    pub doubts_hour: bool,
    /// Whether either may be cut at another hour than is customary.
    pub doubts_vendor: bool,
}

/// When a step ended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Moment {
    stamp: i64,
    earliest: i64,
    latest: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub axis: Stamping,
    pub groups: Vec<StepGroup>,
    /// For each target's group, each source's.
    sights: Vec<Sight>,
}

impl Schedule {
    pub fn new(
        values: &dyn Columns,
        times: &Times,
        settings: Settings,
        runner: &Runner,
    ) -> Result<Self> {
        let (axis, (rows, series)) = (times.stamping(), values.shape()?);
        if axis == Stamping::Rows {
            let all = StepGroup { members: (0..series).collect(), ..StepGroup::default() };
            return Ok(Self { axis, groups: vec![all], sights: vec![Sight::default()] });
        }
        let (kind, mut records) = clean(values, times, &settings, runner)?;
        stand_in_for_newcomers(&mut records)?;
        let pace = |(_, record): &(SeriesInfo, Cleaned)| match record {
            Cleaned::Ticks(ticks) => (Some(ticks.longest_pause(ticks.bar)), ticks.bar == 0),
            _ => (None, false),
        };
        let paces: Vec<_> = records.iter().map(pace).collect();
        let panel = line_up((kind, records), times, rows, settings, runner)?;

        let mut members = vec![Vec::new(); panel.calendars.len()];
        (0..series).for_each(|own| members[panel.series[own].calendar].push(own));
        let used = panel.calendars.iter().zip(members).filter(|(_, own)| !own.is_empty());
        // In an order that the length of the history does not decide, so that sums round alike.
        let mut used: Vec<_> = used.collect();
        used.sort_by_key(|(_, members)| members[0]);
        let (calendars, members): (Vec<&Calendar>, Vec<Vec<usize>>) = used.into_iter().unzip();
        let group = |(calendar, members): (&&Calendar, Vec<usize>)| {
            let is_timed = |&own: &usize| calendar.dating.is_daily && times.closes(own).is_some();
            let first = |times: &[i64]| times.first().copied().unwrap_or(0);
            let after = |times| first(times) - first(&calendar.shared.opens);
            StepGroup {
                timekeeper: members.iter().copied().find(is_timed),
                ends: [after(&calendar.apart.opens), after(&calendar.apart.known)],
                shelf_lives: [calendar.shared.shelf_life, calendar.apart.shelf_life],
                pause: members.iter().filter_map(|&own| paces[own].0).max(),
                is_ticks: paces[members[0]].1,
                keeps_holidays: calendar.dating.keeps_holidays,
                members,
            }
        };
        let sight = |target: &Calendar, source: &Calendar| Sight {
            by_stamp: source.meets_by_stamp(target),
            doubts_hour: source.doubt(target) == Some(Doubt::Hour),
            doubts_vendor: source.doubt(target) == Some(Doubt::Vendor),
        };
        let sights = calendars.iter().flat_map(|a| calendars.iter().map(|b| sight(a, b)));
        Ok(Self {
            axis,
            sights: sights.collect(),
            groups: calendars.iter().zip(members).map(group).collect(),
        })
    }

    /// Refuses `times` that are not like the history's.
    pub fn check(&self, times: &Times) -> Result<()> {
        let (own, given) = (self.axis.words(), times.stamping().words());
        ensure!(self.axis == times.stamping(), "the monitor's rows have {own}, and these {given}");
        for series in self.groups.iter().filter_map(|group| group.timekeeper) {
            ensure!(
                times.closes(series).is_some(),
                "series {series} had closing times, so its new rows need them too"
            );
        }
        Ok(())
    }

    pub fn sight(&self, source: usize, target: usize) -> Sight {
        self.sights[target * self.groups.len() + source]
    }

    /// When a group's step on a `row` of checked `times` ended.
    pub fn moment(&self, group: usize, times: &Times, row: usize) -> Moment {
        let StepGroup { timekeeper, ends, .. } = self.groups[group];
        if let Some(closes) = timekeeper.and_then(|series| times.closes(series)) {
            let close = closes[row];
            return Moment {
                stamp: (close - 1).div_euclid(DAY) * DAY,
                earliest: close,
                latest: close,
            };
        }
        let stamp = match times {
            Times::Rows => 0,
            Times::Dates { days, .. } => i64::from(days[row]) * DAY,
            Times::Instants(instants) => instants[row],
        };
        Moment { stamp, earliest: stamp + ends[0], latest: stamp + ends[1] }
    }

    /// Which of a source's `steps`, newest first, is lag 1 for a window that opens at `opening`.
    pub fn latest_over(
        &self,
        (source, steps): (usize, impl Iterator<Item = Moment>),
        (target, opening): (usize, Moment),
    ) -> Option<usize> {
        if source == target {
            return Some(0);
        }
        let by_stamp = self.sight(source, target).by_stamp;
        let age = |step: Moment| match by_stamp {
            true => opening.stamp.saturating_sub(step.stamp),
            false => opening.earliest.saturating_sub(step.latest),
        };
        let (place, age) = steps.map(age).enumerate().find(|&(_, age)| age >= 0)?;
        (age <= self.groups[source].shelf_lives[usize::from(!by_stamp)]).then_some(place)
    }

    /// Whether a restored schedule holds each of so many `series` once.
    pub fn is_valid(&self, series: usize) -> bool {
        let mut members: Vec<_> = self.groups.iter().flat_map(|own| &own.members).collect();
        members.sort_unstable();
        let is_sound = |group: &StepGroup| {
            !group.members.is_empty()
                && group.timekeeper.is_none_or(|own| own < series)
                && group.ends.iter().all(|end| (-MAX_SPAN..MAX_SPAN).contains(end))
        };
        members.into_iter().copied().eq(0..series)
            && self.sights.len() == self.groups.len().pow(2)
            && self.groups.iter().all(is_sound)
    }
}

/// A series with too little history to show its calendar is taken to keep that of the longest, if
/// it has so far.
fn stand_in_for_newcomers(records: &mut [(SeriesInfo, Cleaned)]) -> Result<()> {
    let length = |(_, record): &&(SeriesInfo, Cleaned)| match record {
        Cleaned::Rows(_, present) => present.iter().map(|bits| bits.count_ones() as usize).sum(),
        Cleaned::Ticks(ticks) => ticks.times.len(),
        _ => 0,
    };
    let longest = records.iter().max_by_key(length).filter(|record| length(record) > 0);
    let copy = |(info, record): &(SeriesInfo, Cleaned)| match record {
        Cleaned::Rows(moves, present) => {
            (info.clone(), Cleaned::Rows(moves.clone(), present.clone()))
        }
        Cleaned::Ticks(ticks) => (info.clone(), Cleaned::Ticks(ticks.clone())),
        _ => (info.clone(), Cleaned::Skipped),
    };
    let longest = longest.map(copy).ok_or_else(|| {
        Error::Input(format!(
            "too few rows: to learn its clocks, a monitor needs more than {MIN_STEPS} steps of \
             some series that moves"
        ))
    })?;
    let has_kept_up = |own: &(SeriesInfo, Cleaned)| {
        let (Cleaned::Rows(_, days), Cleaned::Rows(_, all)) = (&own.1, &longest.1) else {
            return false;
        };
        let first = bits::places(days).next().unwrap_or(0);
        let (own, since) = (length(&own), bits::places(all).filter(|&row| row >= first).count());
        own < YEAR && 2 * own < length(&&longest) && 10 * own.abs_diff(since) <= since + 20
    };
    for own in records.iter_mut().filter(|own| own.0.skipped.is_some() || has_kept_up(own)) {
        *own = copy(&longest);
    }
    Ok(())
}
