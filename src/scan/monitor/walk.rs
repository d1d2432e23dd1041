//! The monitor replayed over history, and what its forecasts were worth.

use super::live::Monitor;
use super::reports::LinkChange;
use crate::error::{check_room, ensure};
use crate::scan::clean::reading::Reading;
use crate::scan::input::{Columns, Times};
use crate::scan::settings::Settings;
use crate::stats::fast::log2;
use crate::{Result, Runner};

/// The trading rule holds one unit while the sources shift the chance of a rise by more than this.
pub const TRADING_EDGE: f64 = 0.01;
/// The parts into which forecasts are sorted, to see if they are calibrated.
const BINS: usize = 10;

/// Every forecast of a history, each made from earlier rows alone.
///
/// ```
/// use prequential::Runner;
/// use prequential::scan::{Settings, Times, Walk, simulate};
///
/// let prices = simulate(8, 2500, 0).prices;
/// let walk = Walk::new(&prices, &Times::Rows, Settings::default(), 0.0, &Runner::default())?;
/// assert!(walk.worth().bits > 0.0);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Walk {
    /// For each of the monitor's targets, a trail of forecasts.
    pub trails: Vec<Trail>,
    /// The links that were born or that faded, in order.
    pub changes: Vec<LinkChange>,
    /// The monitor after the last row.
    pub monitor: Monitor,
    cost_bp: f64,
}

/// One target's forecasts, and what happened. Each list has a value for each row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trail {
    /// The series.
    pub target: usize,
    /// The chance that the row is a rise, if it is a change.
    pub p_up: Vec<f64>,
    /// The same from the target's own past alone.
    pub p_up_alone: Vec<f64>,
    /// The expected move.
    pub expected: Vec<f64>,
    /// The move. It is NaN for the first few rows, beside a gap and after a break in trading.
    pub moves: Vec<f64>,
    reading: Reading,
}

/// What some forecasts were worth. The means are NaN where there is nothing to take them over.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Worth {
    /// The moves that were forecast. Unchanged prices do not count.
    pub steps: u64,
    /// The log loss in bits a step. A coin gives 1.
    pub loss: f64,
    /// The same without the sources.
    pub loss_alone: f64,
    /// The bits a step that the sources saved.
    pub bits: f64,
    /// The share of moves that went the likelier way.
    pub hit_rate: f64,
    /// The same without the sources.
    pub hit_rate_alone: f64,
    /// The trading rule's gain after costs, in basis points for each unit that it held for a step.
    pub gain_bp: f64,
    /// The units that it bought or sold, for each one held for a step.
    pub turnover: f64,
    /// The cost of trading a unit, in basis points, at which it gains nothing.
    pub break_even_bp: f64,
    /// The share of steps in which it held anything.
    pub invested: f64,
}

/// A tenth of the forecasts, by their chance of a rise.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decile {
    /// Their mean chance.
    pub forecast: f64,
    /// The share of them that rose.
    pub observed: f64,
    /// How many there are.
    pub steps: u64,
}

#[derive(Default)]
struct Totals {
    steps: f64,
    losses: [f64; 2],
    hits: [f64; 2],
    /// The steps at which the rule could hold a unit, and those at which it did.
    chances: f64,
    held: f64,
    traded: f64,
    gain: f64,
}

impl Walk {
    /// Replays a [`Monitor`] over `history`. Buying or selling a unit costs `cost_bp` basis points.
    ///
    /// # Errors
    /// As for [`Monitor::new`], or if the cost is negative.
    pub fn new(
        history: &dyn Columns,
        times: &Times,
        settings: Settings,
        cost_bp: f64,
        runner: &Runner,
    ) -> Result<Self> {
        ensure!(
            (0.0..f64::INFINITY).contains(&cost_bp),
            "cost_bp must be 0 or more, not {cost_bp}"
        );
        let (mut monitor, columns) = Monitor::unread(history, times, settings, runner)?;
        let (rows, targets) = (columns[0].len(), monitor.targets());
        check_room::<[f64; 4]>(rows.saturating_mul(targets.len()), "these forecasts")?;
        let trail = |target| {
            let [p_up, p_up_alone, expected, moves] = [(); 4].map(|()| Vec::with_capacity(rows));
            Trail { target, p_up, p_up_alone, expected, moves, reading: Reading::Prices }
        };
        let mut trails: Vec<Trail> = targets.into_iter().map(trail).collect();
        let changes = monitor.read(&columns, times, runner, &mut |target, passages| {
            let trail = &mut trails[target];
            let outlooks = passages.iter().map(|passage| passage.outlook);
            trail.p_up.extend(outlooks.clone().map(|own| f64::from(own.p_up)));
            trail.p_up_alone.extend(outlooks.clone().map(|own| f64::from(own.p_up_alone)));
            trail.expected.extend(outlooks.map(|own| own.expected));
            trail.moves.extend(passages.iter().map(|own| own.change.unwrap_or(f64::NAN)));
        })?;
        let readings = monitor.readings();
        trails.iter_mut().for_each(|trail| trail.reading = readings[trail.target]);
        Ok(Self { trails, changes, monitor, cost_bp })
    }

    /// The worth of all forecasts together.
    pub fn worth(&self) -> Worth {
        worth(&self.trails, self.cost_bp)
    }

    /// The worth of one target's.
    pub fn worth_of(&self, trail: &Trail) -> Worth {
        worth(std::slice::from_ref(trail), self.cost_bp)
    }

    /// For each row, the bits that the sources have saved up to it, over all targets.
    pub fn saved_so_far(&self) -> Vec<f64> {
        let mut total = vec![0.0; self.trails[0].moves.len()];
        for trail in &self.trails {
            total.iter_mut().zip(trail.saved_so_far()).for_each(|(total, own)| *total += own);
        }
        total
    }

    /// log2 of an e-value against the sources being of no use, from the row `first` on: the mean over
    /// the targets of the odds that their forecasts won.
    pub fn evidence(&self, first: usize) -> f64 {
        let saved = |trail: &Trail| trail.saved().skip(first).sum::<f64>();
        let all: Vec<f64> = self.trails.iter().map(saved).collect();
        let most = all.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        most + (all.iter().map(|own| (own - most).exp2()).sum::<f64>() / all.len() as f64).log2()
    }

    /// The forecasts in tenths, from the least likely rise to the most.
    pub fn calibration(&self) -> Vec<Decile> {
        let scored = self.trails.iter().flat_map(|trail| trail.p_up.iter().zip(&trail.moves));
        let scored = scored.filter(|(_, change)| change.abs() > 0.0);
        let mut all: Vec<_> = scored.map(|(&p, &change)| (p as f32, change > 0.0)).collect();
        let (count, mut rest) = (all.len(), &mut all[..]);
        let mut deciles = Vec::new();
        for bin in 0..BINS {
            let steps = (bin + 1) * count / BINS - bin * count / BINS;
            if steps == 0 {
                continue;
            }
            rest.select_nth_unstable_by(steps - 1, |a, b| a.0.total_cmp(&b.0));
            let own = rest.split_off_mut(..steps).unwrap_or_default();
            deciles.push(Decile {
                forecast: own.iter().map(|own| f64::from(own.0)).sum::<f64>() / steps as f64,
                observed: own.iter().filter(|own| own.1).count() as f64 / steps as f64,
                steps: steps as u64,
            });
        }
        deciles
    }
}

impl Trail {
    /// For each row, the bits that the sources have saved up to it.
    pub fn saved_so_far(&self) -> impl Iterator<Item = f64> {
        self.saved().scan(0.0, |total, own| {
            *total += own;
            Some(*total)
        })
    }

    fn saved(&self) -> impl Iterator<Item = f64> {
        self.rows().map(|(chances, change)| {
            let [p, alone] = chances.map(|p| if change > 0.0 { p } else { 1.0 - p });
            if change.abs() > 0.0 { log2(p / alone) } else { 0.0 }
        })
    }

    fn rows(&self) -> impl Iterator<Item = ([f64; 2], f64)> {
        let chances = self.p_up.iter().zip(&self.p_up_alone).map(|(&p, &alone)| [p, alone]);
        chances.zip(self.moves.iter().copied())
    }

    fn add_to(&self, totals: &mut Totals) {
        let mut position = 0.0;
        for (chances, change) in self.rows().filter(|(_, change)| !change.is_nan()) {
            if change != 0.0 {
                totals.steps += 1.0;
                for (i, p) in
                    chances.map(|p| if change > 0.0 { p } else { 1.0 - p }).iter().enumerate()
                {
                    totals.losses[i] -= log2(*p);
                    totals.hits[i] += (f64::from(*p > 0.5) + f64::from(*p >= 0.5)) / 2.0;
                }
            }
            // A difference of levels is no share of anything that was invested.
            if let Some(share) = self.reading.share() {
                let edge = chances[0] - chances[1];
                let wanted = f64::from(edge > TRADING_EDGE) - f64::from(edge < -TRADING_EDGE);
                totals.chances += 1.0;
                totals.traded += (wanted - std::mem::replace(&mut position, wanted)).abs();
                if wanted != 0.0 {
                    let is_log = !self.reading.is_returns();
                    totals.held += 1.0;
                    totals.gain +=
                        wanted * if is_log { libm::expm1(change) } else { change * share };
                }
            }
        }
    }
}

fn worth(trails: &[Trail], cost_bp: f64) -> Worth {
    let mut totals = Totals::default();
    trails.iter().for_each(|trail| trail.add_to(&mut totals));
    let Totals { steps, losses, hits, chances, held, traded, gain } = totals;
    Worth {
        steps: steps as u64,
        loss: losses[0] / steps,
        loss_alone: losses[1] / steps,
        bits: (losses[1] - losses[0]) / steps,
        hit_rate: hits[0] / steps,
        hit_rate_alone: hits[1] / steps,
        gain_bp: if held > 0.0 { (1e4 * gain - cost_bp * traded) / held } else { f64::NAN },
        turnover: traded / held,
        break_even_bp: 1e4 * gain / traded,
        invested: held / chances,
    }
}
