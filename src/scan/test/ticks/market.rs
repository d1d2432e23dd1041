//! Every series' stream, and what a target's own past leaves of its moves.

use super::ladder;
use super::stamps::Stamps;
use super::stream::TickStream;
use crate::error::check_room;
use crate::linear::columns::{ColumnHandle, Workspace};
use crate::linear::least_squares::Fit;
use crate::linear::matrix::width;
use crate::scan::align::panel::Panel;
use crate::scan::clean::ticks::Ticks;
use crate::stats::fast::normal_tail;
use crate::{Result, Runner};

/// The memory kept for each tick, and that which a thread takes for each regressor of a target's.
const TICK_BYTES: usize = 9;
const REGRESSOR_BYTES: usize = 8;

pub struct TickMarket {
    pub streams: Vec<TickStream>,
    pub scales: Vec<i64>,
}

impl TickMarket {
    pub fn new(panel: &Panel, runner: &Runner) -> Result<Self> {
        let prices = (0..panel.ticks.len()).filter(|&series| panel.is_price(series));
        let prices: Vec<&Ticks> = prices.map(|series| &panel.ticks[series]).collect();
        // Prices that were only filled forward onto common rows mostly repeat.
        let are_snapshots = prices.iter().all(|ticks| ticks.times == prices[0].times)
            && (0..panel.ticks.len()).all(|i| {
                !panel.is_price(i) || 2 * panel.info[i].moves > panel.ticks[i].times.len()
            });
        let stamps = runner.map(panel.ticks.iter().enumerate(), |(series, ticks)| {
            Ok(Stamps::of(ticks, are_snapshots && panel.is_price(series)))
        })?;
        let tested = (0..panel.ticks.len()).filter(|&series| panel.is_tested(series));
        let reach = panel.settings.depth() as i64 * panel.every.unwrap_or(0);
        let scales =
            ladder::scales(tested.map(|series| stamps[series].blur).min().unwrap_or(0), reach);

        let lengths = panel.ticks.iter().map(|ticks| ticks.times.len());
        let regressors = (3 * panel.settings.given.len() + 2) * scales.len();
        let working = lengths.clone().max().unwrap_or(0) * runner.threads().min(prices.len());
        let bytes = lengths.sum::<usize>() * TICK_BYTES + working * regressors * REGRESSOR_BYTES;
        check_room::<u8>(bytes, "this scan")?;

        let streams = runner.map(0..panel.ticks.len(), |series| {
            Ok(TickStream::of_ticks(panel, series, stamps[series]))
        })?;
        Ok(Self { streams, scales })
    }

    /// The p-value of the best `z` on the ladder, for either kind of link.
    pub fn p(&self, z: f32) -> f64 {
        let z = z.max(0.0);
        (normal_tail(z * z) * (2 * self.scales.len()) as f64).min(1.0)
    }

    /// How long before the opening of `target`'s window `source` must be stamped to be known.
    ///
    /// A signal from the target's own rows, such as its order book, is known with its price.
    pub fn wait(&self, panel: &Panel, source: usize, target: usize) -> i64 {
        let is_alongside =
            panel.is_signal(source) && panel.ticks[source].shares_stamps(&panel.ticks[target]);
        if is_alongside { 0 } else { self.streams[source].stamps.wait(self.streams[target].stamps) }
    }

    /// The moves of `target` at each scale before its windows open, and those of the given series
    /// other than `source`.
    pub fn past<'w>(
        &self,
        panel: &Panel,
        work: &'w mut Workspace,
        (source, target): (Option<usize>, usize),
        runner: &Runner,
    ) -> Result<Past<'w>> {
        let own = &self.streams[target];
        let (work, opens) = (work.of_width(width(own.times.len())), own.opens());
        let moves = work.map([own.moves.get(1..).unwrap_or_default()], |[step]| step.into());
        let usable = work.map([&moves], |[step]| f32::from(step != 0.0));
        let mut controls = vec![work.map([&usable], |[one]| one)];
        controls.extend([1, 2].map(|lag| work.map([moves.lagged(lag)], |[step]| step)));
        controls.extend(own.recent(work, (opens, 0), &self.scales));
        for &given in &panel.settings.given {
            runner.advance(0)?;
            if given != target && Some(given) != source {
                controls.extend(self.features(
                    panel,
                    work,
                    (given, target),
                    &ladder::finer(&self.scales),
                ));
            }
        }
        runner.advance(0).map(|()| Past { work, moves, usable, controls })
    }

    /// What `source` offers at each of the steps of `target`: its move over each of `scales`. For
    /// a signal that is the sum of its scores, and its latest score comes after them.
    pub fn features<'w>(
        &self,
        panel: &Panel,
        work: &'w Workspace,
        (source, target): (usize, usize),
        scales: &[i64],
    ) -> Vec<ColumnHandle<'w>> {
        let (stream, opens) = (&self.streams[source], self.streams[target].opens());
        let wait = self.wait(panel, source, target);
        let mut features = stream.recent(work, (opens, wait), scales);
        if panel.is_signal(source) {
            let pause = panel.ticks[source].longest_pause(panel.ticks[source].usual_gap);
            let latest = stream.counts(opens, wait).zip(opens).map(|(count, open)| {
                let fresh = count.checked_sub(1).filter(|&i| open - stream.times[i] <= pause);
                fresh.map_or(0, |i| stream.moves[i])
            });
            features.push(work.map([&latest.collect::<Vec<_>>()], |[score]| score.into()));
        }
        features
    }
}

/// A target's steps, and what is held fixed at each.
pub struct Past<'w> {
    pub work: &'w Workspace,
    pub moves: ColumnHandle<'w>,
    /// 1 at the steps that lie within a session.
    pub usable: ColumnHandle<'w>,
    controls: Vec<ColumnHandle<'w>>,
}

impl Past<'_> {
    /// The controls, and `more` after them.
    pub fn controls<'a>(&'a self, more: &'a [ColumnHandle]) -> Vec<&'a [f32]> {
        self.controls.iter().map(|own| &own[..]).chain(more.iter().map(|more| &more[..])).collect()
    }

    /// What the controls and `more` leave of the target's moves.
    pub fn surprises(&self, more: &[ColumnHandle]) -> Vec<f32> {
        let controls = self.controls(more);
        Fit::new(self.work, &controls, &self.usable).residual(&self.moves, controls.len()).to_vec()
    }
}
