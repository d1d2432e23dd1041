//! A market, as each day's prices over the day before's.

use crate::Runner;
use crate::error::{Result, ensure, with_room};

/// The most assets that a market may have.
pub(crate) const MAX_ASSETS: usize = 10_000;

/// Price relatives: finite, not negative, and on no day all zero.
#[derive(Clone, Debug)]
pub struct Relatives {
    assets: usize,
    /// Each day over its largest relative, so that wealth never overflows.
    scaled: Vec<f64>,
    largest: Vec<f64>,
}

pub(crate) fn check_shape(assets: usize, len: usize) -> Result<()> {
    ensure!(assets <= MAX_ASSETS, Limit, "there may be {MAX_ASSETS} assets, not {assets}");
    ensure!(assets > 0 && len.is_multiple_of(assets), "every day needs a value for every asset");
    Ok(())
}

/// Names a row, or an asset in a row, for an error.
type NamePlace<'a> = &'a dyn Fn(usize, Option<usize>) -> String;

impl Relatives {
    /// From one row of `assets` relatives for each day.
    pub(super) fn checked(assets: usize, mut values: Vec<f64>, place: NamePlace) -> Result<Self> {
        ensure!(!values.is_empty(), "there are no days to trade on");
        let mut largest = with_room(values.len() / assets, "the relatives")?;
        for (day, row) in values.chunks_exact_mut(assets).enumerate() {
            for (asset, value) in row.iter().enumerate() {
                ensure!(
                    (0.0..f64::INFINITY).contains(value),
                    "{}: {value} is no price relative, which is a price over the one before; use \
                     1 for a day with no trade, or state the data's kind",
                    place(day, Some(asset))
                );
            }
            let most = row.iter().fold(0.0, |most: f64, &value| most.max(value));
            ensure!(
                most > 0.0,
                "{}: every relative is 0, which ruins every portfolio",
                place(day, None)
            );
            row.iter_mut().for_each(|value| *value /= most);
            largest.push(most);
        }
        Ok(Self { assets, scaled: values, largest })
    }

    pub(super) fn of_returns(
        assets: usize,
        mut returns: Vec<f64>,
        place: NamePlace,
    ) -> Result<Self> {
        for (cell, value) in returns.iter_mut().enumerate() {
            ensure!(
                (-1.0..f64::INFINITY).contains(value),
                "{}: {value} is no simple return, which is at least -1; divide percentages by 100",
                place(cell / assets, Some(cell % assets))
            );
            *value += 1.0;
        }
        Self::checked(assets, returns, place)
    }

    /// It has one day fewer than the prices have rows.
    pub(super) fn of_prices(assets: usize, mut prices: Vec<f64>, place: NamePlace) -> Result<Self> {
        for cell in 0..prices.len() {
            let price = prices[cell];
            ensure!(
                price > 0.0 && price.is_finite(),
                "{}: the price {price} is not a positive number",
                place(cell / assets, Some(cell % assets))
            );
            if cell >= assets {
                prices[cell - assets] = price / prices[cell - assets];
            }
        }
        prices.truncate(prices.len().saturating_sub(assets));
        Self::checked(assets, prices, &|day, asset| place(day + 1, asset))
    }

    /// The number of assets.
    pub fn assets(&self) -> usize {
        self.assets
    }

    /// The number of days.
    pub fn days(&self) -> usize {
        self.largest.len()
    }

    /// Each asset's log wealth when it is held alone, for each day in turn.
    pub fn log2_holdings(&self, runner: &Runner) -> Result<Vec<f64>> {
        let mut logs: Vec<f64> = with_room(self.scaled.len(), "each asset's wealth")?;
        for (row, largest) in self.rows().zip(&self.largest) {
            for value in row {
                if logs.len().is_multiple_of(1 << 16) {
                    runner.advance(0)?;
                }
                let before = logs.len().checked_sub(self.assets).map_or(0.0, |cell| logs[cell]);
                logs.push(before + libm::log2(value * largest));
            }
        }
        Ok(logs)
    }

    /// Every day's relatives, each day scaled so that its largest is 1.
    pub(super) fn scaled(&self) -> &[f64] {
        &self.scaled
    }

    /// [`Relatives::scaled`], a day at a time.
    pub(super) fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.scaled.chunks_exact(self.assets)
    }

    /// What each day was divided by.
    pub(super) fn largest(&self) -> &[f64] {
        &self.largest
    }
}
