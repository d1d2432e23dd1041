//! Conformal test martingales.

use std::f64::consts::LOG10_E;

use serde::{Deserialize, Serialize};

use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::saved::Saved;
use crate::symbols::BLOCK;

/// Capital is moved into the logarithm when it leaves this range.
const SAFE: std::ops::Range<f64> = 1e-30..1e30;

/// Bets that p-values are not uniform (Vovk and others, 2021). If they are independent and uniform,
/// the chance that its capital ever reaches c is at most 1 / c.
///
/// A bet b multiplies its share of the capital by 1 + b(p - 1/2). Before each step, the share
/// `jump` of the capital is spread evenly over the bets. Only logarithms are reported, and they are
/// always finite.
///
/// ```
/// let mut jumper = prequential::conformal::SimpleJumper::default();
/// (0..10_000).try_for_each(|_| jumper.update(0.0).map(drop))?;
/// assert!(jumper.log10() > 1000.0);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SimpleJumper {
    jump: f64,
    /// Each bet and its capital.
    accounts: Vec<(f64, f64)>,
    total: f64,
    log10_unit: f64,
}

impl SimpleJumper {
    /// A martingale with a capital of 1. Bets lie strictly between -2 and 2.
    pub fn new(jump: f64, bets: &[f64]) -> Result<Self> {
        let accounts = bets.iter().map(|&bet| (bet, 1.0 / bets.len() as f64)).collect();
        let jumper = Self { jump, accounts, total: 1.0, log10_unit: 0.0 };
        jumper.validate().map(|()| jumper)
    }

    /// Bets on one p-value, and returns the new [`log10`](Self::log10). NaN, which stands for a
    /// label that never came, is not bet on.
    pub fn update(&mut self, p_value: f64) -> Result<f64> {
        if p_value.is_nan() {
            return Ok(self.log10());
        }
        ensure!((0.0..=1.0).contains(&p_value), "{p_value} is not a p-value, from 0 to 1");
        let spread = self.total * (self.jump / self.accounts.len() as f64);
        let mut total = 0.0;
        for (bet, capital) in &mut self.accounts {
            *capital = ((1.0 - self.jump) * *capital + spread) * (1.0 + *bet * (p_value - 0.5));
            total += *capital;
        }
        self.total = total;
        if !SAFE.contains(&total) {
            self.accounts.iter_mut().for_each(|(_, capital)| *capital /= total);
            (self.log10_unit, self.total) = (self.log10(), 1.0);
        }
        Ok(self.log10())
    }

    /// Bets on each p-value in turn. On an error, none has been bet on.
    pub fn run(&mut self, p_values: &[f64], runner: &Runner) -> Result<Martingale> {
        let (mut jumper, mut log10) = (self.clone(), with_room(p_values.len(), "the martingale")?);
        for block in p_values.chunks(BLOCK) {
            for &p_value in block {
                log10.push(jumper.update(p_value)?);
            }
            runner.advance(0)?;
        }
        *self = jumper;
        Ok(Martingale { log10 })
    }

    /// The logarithm of the capital.
    pub fn log10(&self) -> f64 {
        self.log10_unit + libm::log(self.total) * LOG10_E
    }
}

impl Default for SimpleJumper {
    /// A jump of 0.01 among the bets -1, 0 and 1.
    fn default() -> Self {
        let accounts = [-1.0, 0.0, 1.0].map(|bet| (bet, 1.0 / 3.0)).into();
        Self { jump: 0.01, accounts, total: 1.0, log10_unit: 0.0 }
    }
}

impl Saved for SimpleJumper {
    const NAME: &'static str = "martingale";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        let jump = self.jump;
        ensure!((1e-100..=1.0).contains(&jump), "jump must be above 0 and at most 1, not {jump}");
        ensure!((1..=1024).contains(&self.accounts.len()), "give from 1 to 1,024 bets");
        for (bet, _) in &self.accounts {
            ensure!(bet.abs() < 2.0, "a bet of {bet} could lose everything; keep within -2 and 2");
        }
        let capitals = || self.accounts.iter().map(|(_, capital)| *capital);
        let adds_up = (capitals().sum::<f64>() / self.total - 1.0).abs() < 1e-9;
        let is_sound = capitals().all(|capital| capital >= 0.0) && SAFE.contains(&self.total);
        ensure!(adds_up && is_sound && self.log10_unit.is_finite(), Format, "the capital is wrong");
        Ok(())
    }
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
