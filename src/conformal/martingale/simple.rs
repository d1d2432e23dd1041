//! The Simple Jumper.

use std::f64::consts::LOG10_E;

use serde::{Deserialize, Serialize};

use super::path::{Martingale, SAFE, check_p_value};
use crate::Runner;
use crate::error::{Result, ensure};
use crate::saved::Saved;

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
        check_p_value(p_value)?;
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
        Martingale::of_bets(self, Self::update, p_values, runner)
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
