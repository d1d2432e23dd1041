//! Granger's regression and F tests, as the textbook has them.

use std::f64::consts::LN_2;
use std::fmt;
use std::str::FromStr;

use statrs::function::beta::beta_reg;

use super::design::{Design, LaggedSeries};
use crate::Runner;
use crate::causality::codes::check_aligned;
use crate::error::{Error, Result, ensure, with_room};
use crate::linear::kernels::{dot, subtract_multiple};
use crate::linear::triangle::{REPEATS, Triangle};
use crate::simd::Backend;

/// The longest lag that a test may reach.
pub(crate) const MAX_LAGS: usize = 256;

pub(in crate::causality) fn check_lags(lags: usize, name: &str) -> Result<()> {
    ensure!(lags > 0, "{name} must be at least 1, which means one step");
    ensure!(lags <= MAX_LAGS, Limit, "{name} may be at most {MAX_LAGS}, not {lags}");
    Ok(())
}

/// Standard errors that allow the noise to vary in size (MacKinnon and White, 1985).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RobustErrors {
    /// White's squared residuals.
    HC0,
    /// Scaled for the degrees of freedom.
    HC1,
    /// Divided by one minus the leverage.
    HC2,
    /// Divided by its square, which keeps the level best in short or heavy-tailed series.
    #[default]
    HC3,
}

impl FromStr for RobustErrors {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "HC0" => Ok(Self::HC0),
            "HC1" => Ok(Self::HC1),
            "HC2" => Ok(Self::HC2),
            "HC3" => Ok(Self::HC3),
            _ => Err(Error::Input(format!("errors must be HC0, HC1, HC2 or HC3, not {name:?}"))),
        }
    }
}

/// What a source's past adds to a linear autoregression of the target.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Granger {
    /// Half the log of the ratio of squared errors without and with the source, in bits per step.
    /// It is infinite for a perfect lead.
    pub bits: f64,
    /// What `bits` averages with no lead, to first order.
    pub null_bits: f64,
    /// The classical F statistic, which assumes noise of constant size.
    pub f: f64,
    /// Its p-value.
    pub p: f64,
    /// The Wald statistic with robust errors, divided by its degrees of freedom.
    pub robust_f: f64,
    /// Its p-value.
    pub robust_p: f64,
    /// The degrees of freedom: source columns that repeat no others, and steps left over.
    pub freedom: (usize, usize),
    /// The lag whose column is most correlated with what the target's own past leaves, from 1.
    pub lag: usize,
    /// The steps used.
    pub n: usize,
}

impl fmt::Display for Granger {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bits, lag, robust_p, n, .. } = self;
        write!(
            out,
            "{bits:.4} bits per step, strongest at lag {lag}, robust p = {robust_p:.2e}, n = {n}"
        )
    }
}

/// A target and its own regressors, to be tested against many sources.
///
/// NaN marks a missing step. A step is used if it and all its regressors are present.
#[derive(Clone, Debug)]
pub struct GrangerTarget {
    target: Vec<f64>,
    lags: usize,
    given: Vec<Vec<f64>>,
}

impl GrangerTarget {
    /// The regressors are a constant and the last `lags` values of `target`.
    pub fn new(target: &[f64], lags: usize, runner: &Runner) -> Result<Self> {
        Self::given(target, lags, &[], runner)
    }

    /// The same, with the `given` columns as further regressors. They are already aligned with the
    /// target.
    pub fn given(target: &[f64], lags: usize, given: &[&[f64]], runner: &Runner) -> Result<Self> {
        check_lags(lags, "lags")?;
        let copy = |values: &[f64]| {
            check_aligned("a given column", values.len(), target.len())?;
            let mut copy = with_room(values.len(), "a copy of the values")?;
            copy.extend_from_slice(values);
            runner.advance(0).map(|()| copy)
        };
        let given = given.iter().copied().map(copy).collect::<Result<_>>()?;
        Ok(Self { target: copy(target)?, lags, given })
    }

    /// Tests as many past values of `source` as the target has of its own.
    pub fn test(&self, source: &[f64], errors: RobustErrors, runner: &Runner) -> Result<Granger> {
        self.test_lagged(LaggedSeries::new(source)?.at_lags(self.lags).collect(), errors, runner)
    }

    /// Tests a source given as one column for each lag, where `columns[k][t]` is its value at lag
    /// `k + 1` for the target's step `t`. Fails if too few steps have every column.
    pub fn test_columns(
        &self,
        columns: &[impl AsRef<[f64]>],
        errors: RobustErrors,
        runner: &Runner,
    ) -> Result<Granger> {
        check_lags(columns.len(), "the number of columns")?;
        let source = columns.iter().map(|column| LaggedSeries::new(column.as_ref()));
        self.test_lagged(source.collect::<Result<_>>()?, errors, runner)
    }

    fn test_lagged(
        &self,
        source: Vec<LaggedSeries>,
        errors: RobustErrors,
        runner: &Runner,
    ) -> Result<Granger> {
        let given =
            self.given.iter().map(|values| LaggedSeries::new(values)).collect::<Result<_>>()?;
        regress((LaggedSeries::new(&self.target)?, self.lags), given, source, errors, runner)
    }
}

/// Granger's measure and tests of the last `lags` values of `source`, as the textbook has them. See
/// [`guarded_granger`](super::guarded_granger) for series that wander or have seasons.
///
/// NaN marks a missing step. A step is used if it and all its regressors are present.
///
/// ```
/// use prequential::{Runner, causality::{RobustErrors, granger}};
///
/// let noise: Vec<f64> = (0..400).map(|i| f64::from(i * i).sin()).collect();
/// let target: Vec<f64> = (0..200).map(|t| noise[t] + noise[t + 200]).collect();
/// let found = granger(&noise[1..201], &target, 2, RobustErrors::HC3, &Runner::default())?;
/// assert!(found.lag == 1 && found.robust_p < 1e-9);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn granger(
    source: &[f64],
    target: &[f64],
    lags: usize,
    errors: RobustErrors,
    runner: &Runner,
) -> Result<Granger> {
    check_lags(lags, "lags")?;
    let source = LaggedSeries::new(source)?.at_lags(lags).collect();
    regress((LaggedSeries::new(target)?, lags), Vec::new(), source, errors, runner)
}

pub(super) fn regress(
    (target, lags): (LaggedSeries, usize),
    given: Vec<LaggedSeries>,
    source: Vec<LaggedSeries>,
    errors: RobustErrors,
    runner: &Runner,
) -> Result<Granger> {
    source.iter().try_for_each(|column| check_aligned("the source", column.len(), target.len()))?;
    let own = 1 + lags + given.len();
    let mut columns: Vec<_> = target.at_lags(lags).collect();
    columns.extend(given);
    columns.extend(source);
    columns.push(target);
    let design = Design::new(columns);
    Backend::default().run(
        #[inline(always)]
        || NestedFit::new(&design, own, runner)?.judge(&design, errors, runner),
    )
}

/// The target's regression on its own columns, and then on the source's too.
struct NestedFit {
    n: usize,
    factor: Triangle,
    /// The columns that repeat no earlier ones, of which the last `added` are the source's.
    kept: Vec<usize>,
    added: usize,
    /// The target's slope on the unit vector that each column adds to the earlier ones.
    slopes: Vec<f64>,
    /// The sum of squared residuals, or zero if only rounding is left.
    squares: f64,
    strongest_lag: usize,
}

impl NestedFit {
    /// The source's columns start at `own`.
    #[inline(always)]
    fn new(design: &Design, own: usize, runner: &Runner) -> Result<Self> {
        let ((factor, length, n), width) = (design.factorise(runner)?, design.width());
        ensure!(
            n >= width,
            "too few rows: {n} steps have every lag of both series, and the regression needs at \
             least {width}; bring more rows or use fewer lags"
        );
        let (slopes, floor) =
            (Vec::from_iter(factor.column(width - 1)), (REPEATS * length).powi(2));
        let unexplained = &slopes[own..];
        // A source adds nothing to a target that its own past gives exactly.
        let end = if dot(unexplained, unexplained) > floor { width - 1 } else { own };
        let kept = Vec::from_iter(factor.kept().map(|it| it.0).filter(|&column| column < end));
        let (mut added, mut strongest) = (0, (0.0, 1));
        for &column in kept.iter().filter(|&&column| column >= own) {
            let novel = Vec::from_iter(factor.column(column).skip(own));
            let alone = dot(&novel, unexplained).powi(2) / dot(&novel, &novel);
            if alone > strongest.0 {
                strongest = (alone, column - own + 1);
            }
            added += 1;
        }
        let squares = Some(slopes[width - 1].powi(2)).filter(|&sum| sum > floor).unwrap_or(0.0);
        Ok(Self { n, factor, kept, added, slopes, squares, strongest_lag: strongest.1 })
    }

    fn tested(&self) -> &[usize] {
        &self.kept[self.kept.len() - self.added..]
    }

    #[inline(always)]
    fn judge(&self, design: &Design, errors: RobustErrors, runner: &Runner) -> Result<Granger> {
        let freedom = (self.added, self.n - self.kept.len());
        let mut slopes = Vec::from_iter(self.tested().iter().map(|&column| self.slopes[column]));
        let [ratio, wald] = if self.added == 0 {
            [0.0; 2]
        } else if self.squares == 0.0 {
            [f64::INFINITY; 2]
        } else {
            let ratio = dot(&slopes, &slopes) / self.squares;
            let covariance = self.covariance(design, errors, runner)?;
            // A direction with no noise left to judge it by is passed over, and gives no evidence.
            Triangle::of_products(self.added, |i, j| covariance[i][j]).whiten(&mut slopes);
            [ratio, dot(&slopes, &slopes)]
        };
        let [f, robust_f] =
            [ratio * freedom.1 as f64, wald].map(|sum| sum / self.added.max(1) as f64);
        Ok(Granger {
            bits: 0.5 * libm::log1p(ratio) / LN_2,
            null_bits: 0.5 * libm::log1p(freedom.0 as f64 / freedom.1 as f64) / LN_2,
            f,
            p: f_tail(f, freedom),
            robust_f,
            robust_p: f_tail(robust_f, freedom),
            freedom,
            lag: self.strongest_lag,
            n: self.n,
        })
    }

    /// The lower triangle of the robust covariance of the tested slopes.
    #[inline(always)]
    fn covariance(
        &self,
        design: &Design,
        errors: RobustErrors,
        runner: &Runner,
    ) -> Result<Vec<Vec<f64>>> {
        let mut covariance: Vec<_> = (1..=self.added).map(|len| vec![0.0; len]).collect();
        let (freedom, rows) = (self.n - self.kept.len(), Vec::from_iter(self.factor.rows()));
        design.for_each_block(
            runner,
            #[inline(always)]
            |block| {
                let Some((residuals, block)) = block.split_last_mut() else { return };
                let mut leverage = residuals.map(|_| 0.0);
                for (place, &column) in self.kept.iter().enumerate() {
                    let (earlier, unit) = block.split_at_mut(column);
                    for &other in &self.kept[..place] {
                        subtract_multiple(&mut unit[0], rows[other][column], &earlier[other]);
                    }
                    let gain = 1.0 / rows[column][column];
                    for (unit, leverage) in unit[0].iter_mut().zip(&mut leverage) {
                        *unit *= gain;
                        *leverage += *unit * *unit;
                    }
                    subtract_multiple(residuals, self.slopes[column], &unit[0]);
                }
                errors.weigh(residuals, &leverage, self.squares, (self.n, freedom));
                for (row, &column) in covariance.iter_mut().zip(self.tested()) {
                    let mut weighted = block[column];
                    weighted
                        .iter_mut()
                        .zip(&*residuals)
                        .for_each(|(unit, variance)| *unit *= variance);
                    for (sum, &other) in row.iter_mut().zip(self.tested()) {
                        *sum += dot(&weighted, &block[other]);
                    }
                }
            },
        )?;
        Ok(covariance)
    }
}

impl RobustErrors {
    /// Turns each residual into its step's noise variance.
    #[inline(always)]
    fn weigh(
        self,
        residuals: &mut [f64],
        leverage: &[f64],
        squares: f64,
        (n, freedom): (usize, usize),
    ) {
        let (pooled, n) = (squares / freedom as f64, n as f64);
        for (residual, leverage) in residuals.iter_mut().zip(leverage) {
            let slack = 1.0 - leverage;
            let shrinkage = match self {
                Self::HC0 => 1.0,
                Self::HC1 => freedom as f64 / n,
                Self::HC2 => slack,
                Self::HC3 => slack * slack,
            };
            // A step that the fit must pass through shows nothing of its own noise.
            *residual = if slack > 1e-10 { *residual * *residual / shrinkage } else { pooled };
        }
    }
}

pub(super) fn f_tail(f: f64, (added, left): (usize, usize)) -> f64 {
    let (added, left) = (added as f64, left as f64);
    if f > 0.0 { beta_reg(left / 2.0, added / 2.0, left / (left + added * f)) } else { 1.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn supplied_columns_equal_the_lags_and_a_given_one_is_not_counted() {
        let (runner, errors) = (Runner::default(), RobustErrors::HC3);
        let mut x: Vec<f64> = (0..700).map(|i| f64::from(i * i).sin()).collect();
        let y: Vec<f64> = (0..700).map(|i| f64::from(i * i * i).sin()).collect();
        x[300] = f64::NAN;
        let columns = [1, 2].map(|lag| [&vec![f64::NAN; lag], &x[..700 - lag]].concat());
        let expected = granger(&x, &y, 2, errors, &runner).unwrap();
        assert_eq!((expected.n, expected.freedom), (696, (2, 691)));
        let target = GrangerTarget::new(&y, 2, &runner).unwrap();
        assert_eq!(target.test_columns(&columns, errors, &runner).unwrap(), expected);
        let target = GrangerTarget::given(&y, 2, &[&columns[0]], &runner).unwrap();
        let found = target.test_columns(&columns, errors, &runner).unwrap();
        assert_eq!((found.freedom, found.lag), ((1, 691), 2));
    }
}
