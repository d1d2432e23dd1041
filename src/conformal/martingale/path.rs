//! A martingale's capital through time.

use std::ops::Range;

use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::symbols::BLOCK;

/// Capital is moved into the logarithm when it leaves this range.
pub(super) const SAFE: Range<f64> = 1e-30..1e30;

pub(super) fn check_p_value(p_value: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&p_value), "{p_value} is not a p-value, from 0 to 1");
    Ok(())
}

/// The evidence against a model over time, from a capital of 1.
///
/// ```
/// use prequential::{Runner, conformal::SimpleJumper};
///
/// let p_values = [[0.5; 100], [0.0; 100]].concat();
/// let path = SimpleJumper::default().run(&p_values, &Runner::default())?;
/// assert_eq!(path.alarm(100.0)?, Some(114));
/// assert!(path.p_value() < 1e-15);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Martingale<P = Vec<f64>> {
    /// The log capital after each step.
    pub log10: P,
}

impl Martingale {
    /// Has `bettor` bet on each p-value in turn. On an error, it is left as it was.
    pub(super) fn of_bets<B: Clone>(
        bettor: &mut B,
        bet: impl Fn(&mut B, f64) -> Result<f64>,
        p_values: &[f64],
        runner: &Runner,
    ) -> Result<Self> {
        let (mut copy, mut log10) = (bettor.clone(), with_room(p_values.len(), "the martingale")?);
        for block in p_values.chunks(BLOCK) {
            for &p_value in block {
                log10.push(bet(&mut copy, p_value)?);
            }
            runner.advance(0)?;
        }
        *bettor = copy;
        Ok(Self { log10 })
    }
}

impl<P: AsRef<[f64]>> Martingale<P> {
    fn steps(&self) -> impl Iterator<Item = f64> {
        self.log10.as_ref().iter().copied()
    }

    /// One over the highest capital: a p-value for the model, however the run was stopped.
    pub fn p_value(&self) -> f64 {
        libm::pow(10.0, -self.steps().fold(0.0, f64::max))
    }

    /// The log growth since the lowest point so far: the CUSUM statistic.
    pub fn log10_rise(&self) -> impl Iterator<Item = f64> {
        let mut lowest = 0.0;
        self.steps().map(move |log10| {
            lowest = log10.min(lowest);
            log10 - lowest
        })
    }

    /// The first step, from 0, at which the capital reached `threshold`. The chance of a false
    /// alarm, ever, is at most 1 / `threshold`.
    pub fn alarm(&self, threshold: f64) -> Result<Option<usize>> {
        first_to_reach(self.steps(), threshold)
    }

    /// The same for [`log10_rise`](Self::log10_rise), which does not lag after a long calm. False
    /// alarms come at least `threshold` steps apart on average.
    pub fn cusum_alarm(&self, threshold: f64) -> Result<Option<usize>> {
        first_to_reach(self.log10_rise(), threshold)
    }
}

fn first_to_reach(mut log10: impl Iterator<Item = f64>, threshold: f64) -> Result<Option<usize>> {
    ensure!(threshold > 1.0, "threshold must be above 1, not {threshold}");
    let goal = libm::log10(threshold);
    Ok(log10.position(|log10| log10 >= goal))
}
