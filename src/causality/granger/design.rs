//! A regression's columns, read a block of steps at a time so that they are never laid out whole.

use crate::Runner;
use crate::error::{Result, ensure};
use crate::linear::kernels::dot;
use crate::linear::triangle::Triangle;

const BLOCK: usize = 256;

/// A series, read `lag` steps late.
#[derive(Clone, Copy)]
pub(super) struct LaggedSeries<'a> {
    values: &'a [f64],
    lag: usize,
    /// A power of two that keeps squares within range.
    scale: f64,
}

impl<'a> LaggedSeries<'a> {
    pub fn new(values: &'a [f64]) -> Result<Self> {
        let exponent =
            |value: &f64| if value.is_nan() { 0 } else { (value.to_bits() >> 52) as i16 & 0x7ff };
        let largest = values.iter().map(exponent).fold(0, i16::max);
        ensure!(largest < 0x7ff, "a series holds an infinity; mark it missing with NaN");
        Ok(Self { values, lag: 0, scale: libm::ldexp(1.0, i32::from(1023 - largest).max(-1022)) })
    }

    pub fn at_lag(self, lag: usize) -> Self {
        Self { lag, ..self }
    }

    pub fn at_lags(self, lags: usize) -> impl Iterator<Item = Self> {
        (1..=lags).map(move |lag| self.at_lag(lag))
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    fn at(&self, step: usize) -> f64 {
        self.values[step - self.lag] * self.scale
    }
}

/// A constant, then columns of one length. A step that any of them lacks reads as all zeros.
pub(super) struct Design<'a> {
    /// Each with its value at `first`, which is taken off so that levels lose no precision.
    columns: Vec<(LaggedSeries<'a>, f64)>,
    /// The first step that has every column, and the end.
    first: usize,
    end: usize,
}

impl<'a> Design<'a> {
    pub fn new(columns: Vec<LaggedSeries<'a>>) -> Self {
        let (end, longest) = (columns[0].len(), columns.iter().fold(0, |most, c| c.lag.max(most)));
        let first = (longest..end).find(|&step| columns.iter().all(|c| !c.at(step).is_nan()));
        let columns = columns.into_iter().map(|c| (c, first.map_or(0.0, |first| c.at(first))));
        Self { columns: columns.collect(), first: first.unwrap_or(end), end }
    }

    #[inline(always)]
    pub fn for_each_block(
        &self,
        runner: &Runner,
        mut visit: impl FnMut(&mut [[f64; BLOCK]]),
    ) -> Result<()> {
        let mut block = vec![[0.0; BLOCK]; self.width()];
        for start in (self.first..self.end).step_by(BLOCK) {
            let len = BLOCK.min(self.end - start);
            let mut present = [0.0; BLOCK];
            present[..len].fill(1.0);
            for (values, (column, level)) in block[1..].iter_mut().zip(&self.columns) {
                let raw = &column.values[start - column.lag..][..len];
                for ((value, present), raw) in values.iter_mut().zip(&mut present).zip(raw) {
                    *value = raw * column.scale - level;
                    *present = if raw.is_nan() { 0.0 } else { *present };
                }
            }
            block[0] = present;
            for values in &mut block[1..] {
                for (value, &present) in values.iter_mut().zip(&present) {
                    *value = if present > 0.0 { *value } else { 0.0 };
                }
            }
            visit(&mut block);
            runner.advance(0)?;
        }
        Ok(())
    }

    /// The columns' factor, the length of the last, and the number of steps.
    #[inline(always)]
    pub fn factorise(&self, runner: &Runner) -> Result<(Triangle, f64, usize)> {
        let (mut factor, mut n) = (Triangle::new(self.width(), |_| 0.0)?, 0);
        self.for_each_block(
            runner,
            #[inline(always)]
            |block| {
                n += dot(&block[0], &block[0]) as usize;
                factor.add_block(block);
            },
        )?;
        // Rounding goes with the values as they came, before their levels were taken off.
        let levels = [0.0].into_iter().chain(self.columns.iter().map(|column| column.1));
        let lengths = Vec::from_iter(levels.enumerate().map(|(column, level)| {
            factor.column(column).fold(n as f64 * level * level, |sum, x| sum + x * x).sqrt()
        }));
        Ok((factor.without_repeats(&lengths)?, lengths[lengths.len() - 1], n))
    }

    /// The number of columns, with the constant.
    pub fn width(&self) -> usize {
        1 + self.columns.len()
    }
}
