//! Which pairs of series share a clock.

use std::ops::Range;

use super::Scan;
use super::schedule::{Alignment, Schedule};
use super::series::Series;

impl Scan {
    pub(super) fn alignment(&self, source: usize, target: usize) -> Alignment {
        let (a, b) = (&self.series[source], &self.series[target]);
        let (first, second) = (&self.schedules[a.schedule], &self.schedules[b.schedule]);
        let keep_holidays = || {
            (a.schedule == b.schedule
                || self.settings.backend.run(
                    #[inline(always)]
                    || first.holidays.agree(&second.holidays),
                ))
                && a.filled.agree(&b.filled)
        };
        let is_shared = match (first.clock, second.clock) {
            // An untested series has no steps to align.
            _ if a.ranks.is_empty() || b.ranks.is_empty() => true,
            _ if first.cadence != second.cadence => false,
            (Some(first), Some(second)) => first == second,
            (None, None) => !(first.holidays.merged || second.holidays.merged) && keep_holidays(),
            (Some(_), None) => first.holidays.telling && keep_holidays(),
            (None, Some(_)) => second.holidays.telling && keep_holidays(),
        };
        if is_shared { Alignment::Shared } else { Alignment::Apart }
    }

    /// Lists the `sources`, other than `target`, that have this `alignment` with it.
    pub(super) fn aligned(
        &self,
        sources: Range<usize>,
        target: usize,
        alignment: Alignment,
        found: &mut Vec<usize>,
    ) {
        found.clear();
        if self.series[target].ranks.is_empty() {
            return;
        }
        let others = sources.filter(|&source| source != target);
        match self.alignments() {
            [_] => found.extend(others),
            _ => found.extend(others.filter(|&source| self.alignment(source, target) == alignment)),
        }
    }

    pub(super) fn alignments(&self) -> &'static [Alignment] {
        if self.one_clock { &[Alignment::Shared] } else { &[Alignment::Shared, Alignment::Apart] }
    }

    /// For each series, the first one that it shares a clock with, which may be itself.
    pub fn clock_groups(&self) -> Vec<usize> {
        let mut leaders: Vec<usize> = Vec::new();
        let group = |index: usize| {
            let shared = |&leader: &usize| self.alignment(leader, index) == Alignment::Shared;
            let leader = leaders.iter().copied().find(shared);
            if leader.is_none() && !self.series[index].ranks.is_empty() {
                leaders.push(index);
            }
            leader.unwrap_or(index)
        };
        (0..self.series.len()).map(group).collect()
    }

    /// Settles what depends on all the schedules together.
    pub(super) fn compare_clocks(&mut self) {
        // Holidays that two known clocks both keep, as after an inner join, name no market.
        if self.schedules.iter().any(|schedule| schedule.clock.is_none()) {
            for index in 0..self.schedules.len() {
                let own = &self.schedules[index];
                let contests = |other: &Schedule| {
                    other.clock.is_some()
                        && other.clock != own.clock
                        && other.holidays.agree(&own.holidays)
                };
                if own.clock.is_some() && self.schedules.iter().any(contests) {
                    self.schedules[index].holidays.telling = false;
                }
            }
        }
        let (tested, on_own_clock): (Vec<&Series>, Vec<_>) = (self.series.iter())
            .filter(|series| !series.ranks.is_empty())
            .map(|series| (series, &self.schedules[series.schedule]))
            .map(|(series, schedule)| (series, (schedule.clock, schedule.cadence)))
            .unzip();
        // Anything less plain is settled pair by pair, as each is tested.
        self.one_clock = on_own_clock.windows(2).all(|pair| pair[0] == pair[1])
            && (on_own_clock.iter().all(|(clock, _)| clock.is_some())
                || tested.iter().all(|series| {
                    let is_plain = !series.filled.hides_any()
                        && !self.schedules[series.schedule].holidays.merged;
                    is_plain && series.schedule == tested[0].schedule
                }));
    }
}
