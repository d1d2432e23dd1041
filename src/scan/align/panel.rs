//! Every series' moves on its calendar: all that the later stages read.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::calendar::{Basis, Calendar};
use super::view::View;
use crate::Result;
use crate::error::ensure;
use crate::scan::clean::kind::Kind;
use crate::scan::clean::moves::Moves;
use crate::scan::clean::reading::Reading;
use crate::scan::clean::record::{MIN_STEPS, SeriesInfo};
use crate::scan::clean::ticks::Ticks;
use crate::scan::input::DAY;
use crate::scan::settings::{MAX_LAGS, Measure, Settings};
use crate::symbols::Symbol;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Panel {
    pub settings: Settings,
    /// The kind of most series.
    pub kind: Kind,
    pub lags: usize,
    /// The grid for ticks and bars, in microseconds.
    pub every: Option<i64>,
    pub info: Vec<SeriesInfo>,
    pub series: Vec<AlignedSeries>,
    pub calendars: Vec<Calendar>,
    /// Each series' ticks, in place of its moves, if they are on no grid.
    pub ticks: Vec<Ticks>,
}

/// A series has moves or symbols, or neither if it is skipped.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AlignedSeries {
    pub calendar: usize,
    pub moves: Moves,
    pub symbols: Vec<Symbol>,
    /// See [`Moves::fingerprint`].
    pub fingerprint: u64,
}

impl Panel {
    pub fn is_tested(&self, series: usize) -> bool {
        self.info[series].skipped.is_none()
    }

    pub fn is_signal(&self, series: usize) -> bool {
        self.info[series].reading == Reading::Signal
    }

    /// Whether the series is tested, and can be a target.
    pub fn is_price(&self, series: usize) -> bool {
        self.is_tested(series) && !self.is_signal(series)
    }

    pub fn is_sparse(&self) -> bool {
        !self.ticks.is_empty()
    }

    pub fn calendar(&self, series: usize) -> &Calendar {
        &self.calendars[self.series[series].calendar]
    }

    pub fn view(&self, source: usize, target: usize) -> View {
        View::new(self.calendar(source), self.calendar(target))
    }

    pub fn has_one_clock(&self) -> bool {
        self.calendars.windows(2).all(|pair| pair[0].clock == pair[1].clock)
    }

    /// Whether a wrong clock might explain a lead between some pair.
    pub fn has_doubt(&self) -> bool {
        self.calendars.iter().any(Calendar::is_in_doubt)
    }

    /// For each series, the first one that it shares a clock with, which may be itself.
    pub fn clock_groups(&self) -> Vec<usize> {
        let mut firsts = HashMap::new();
        let is_proven = |series| self.calendar(series).dating.basis != Basis::Nothing;
        let group = |series| match self.is_tested(series) && is_proven(series) {
            true => *firsts.entry(self.calendar(series).clock).or_insert(series),
            false => series,
        };
        (0..self.series.len()).map(group).collect()
    }

    /// Each calendar's possible targets, in an order that their columns do not decide. Sums over
    /// them then round alike, whatever the order of the columns.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut order: Vec<usize> = (0..self.series.len()).filter(|&i| self.is_price(i)).collect();
        order.sort_by(|&a, &b| {
            let bits = |i: usize| self.series[i].moves.values.iter().map(|x| x.abs().to_bits());
            let fingerprints = self.series[a].fingerprint.cmp(&self.series[b].fingerprint);
            fingerprints.then_with(|| bits(a).cmp(bits(b)))
        });
        let mut members = vec![Vec::new(); self.calendars.len()];
        order.into_iter().for_each(|series| members[self.series[series].calendar].push(series));
        members
    }

    /// Refuses a restored panel that the later stages could not read.
    pub fn validate(&self) -> Result<()> {
        self.settings.check(self.info.len())?;
        ensure!(self.info.len() >= 2 && self.series.len() == self.info.len(), "too few series");
        ensure!((1..=MAX_LAGS).contains(&self.lags), "wrong lags");
        ensure!(self.settings.given.iter().all(|&given| self.is_tested(given)), "wrong given");
        ensure!(self.every.is_none_or(|every| (1..=366 * DAY).contains(&every)), "wrong grid");
        ensure!(
            (self.calendars.len() == 1 && self.every.is_none())
                || self.calendars.iter().all(Calendar::has_valid_times),
            "a calendar is out of order"
        );
        if self.is_sparse() {
            let fits = |(i, ticks): (usize, &Ticks)| {
                let is_long = ticks.times.len() > MIN_STEPS || !self.is_tested(i);
                is_long && ticks.is_valid() && self.series[i].calendar == 0
            };
            ensure!(
                (self.ticks.len(), self.calendars.len()) == (self.info.len(), 1)
                    && (self.every.is_some() && self.kind != Kind::Symbols)
                    && self.settings.measure != Measure::Granger
                    && self.ticks.iter().enumerate().all(fits),
                "the ticks are out of order"
            );
            return Ok(());
        }
        let fits = |AlignedSeries { calendar, moves, symbols, .. }: &AlignedSeries| {
            let len = if self.kind == Kind::Symbols { symbols.len() } else { moves.values.len() };
            let exact = if self.settings.measure == Measure::Granger { len } else { 0 };
            self.calendars.get(*calendar).is_some_and(|calendar| calendar.steps == len)
                && (len > 0 && moves.exact.len() == exact && moves.is_valid())
        };
        ensure!(
            self.series.iter().enumerate().all(|(i, series)| !self.is_tested(i) || fits(series)),
            "a series does not fit its calendar"
        );
        Ok(())
    }
}
