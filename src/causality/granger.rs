//! Granger's measure, with the classical and the robust F test.

use std::borrow::Cow;
use std::f64::consts::LN_2;
use std::str::FromStr;

use statrs::function::beta::beta_reg;

use super::codes::check_aligned;
use crate::Runner;
use crate::error::{Error, Result, ensure, with_room};
use crate::simd::Backend;

/// The longest lag that a test may reach.
pub const MAX_LAGS: usize = 256;
/// A column with less than this share of its length left by earlier ones repeats them.
const COLLINEAR: f64 = 1e-12;
const LANES: usize = 16;

pub(super) fn check_lags(lags: usize, name: &str) -> Result<()> {
    ensure!(lags > 0, "{name} must be at least 1, which means one step");
    ensure!(lags <= MAX_LAGS, Limit, "{name} may be at most {MAX_LAGS}, not {lags}");
    Ok(())
}

/// Standard errors that allow the noise to vary in size (MacKinnon and White, 1985).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// A target, regressed once on its own past, to be tested against many sources.
///
/// NaN marks a missing step. A step is used if it and all its regressors are present.
#[derive(Clone, Debug)]
pub struct GrangerTarget {
    /// The target, then its regressors, each with a value for every step.
    columns: Vec<Vec<f64>>,
    lags: usize,
    own: Fit,
}

/// Least squares by modified Gram-Schmidt, which stays accurate on price levels.
#[derive(Clone, Debug)]
struct Fit {
    steps: Vec<usize>,
    /// Orthonormal, and orthogonal to the constant.
    basis: Vec<Vec<f64>>,
    residuals: Vec<f64>,
    leverage: Vec<f64>,
    /// A sum of squared residuals below this is rounding.
    noise_floor: f64,
}

impl GrangerTarget {
    /// Regresses `target` on a constant and its last `lags` values.
    pub fn new(target: &[f64], lags: usize, runner: &Runner) -> Result<Self> {
        Self::given(target, lags, &[], runner)
    }

    /// Like [`new`](Self::new), with further regressors that are already aligned with the target.
    pub fn given(target: &[f64], lags: usize, given: &[&[f64]], runner: &Runner) -> Result<Self> {
        check_lags(lags, "lags")?;
        let cells = target.len().saturating_mul(6 * lags + 3 * given.len() + 12);
        drop(std::hint::black_box(with_room::<f64>(cells, "this regression")?));
        let mut columns = delayed(target, 0..=lags, runner)?;
        for column in given {
            check_aligned("a given column", column.len(), target.len())?;
            columns.push(column.to_vec());
        }
        let steps = present((0..target.len()).collect(), &columns, runner)?;
        Ok(Self { own: Fit::new(&columns, steps, runner)?, columns, lags })
    }

    /// Tests the last `lags` values of a series on the same steps as the target.
    pub fn test(&self, source: &[f64], errors: RobustErrors, runner: &Runner) -> Result<Granger> {
        self.test_columns(&delayed(source, 1..=self.lags, runner)?, errors, runner)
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
        for column in columns {
            check_aligned("the source", column.as_ref().len(), self.columns[0].len())?;
        }
        let steps = present(self.own.steps.clone(), columns, runner)?;
        let (n, needed) = (steps.len(), self.columns.len() + columns.len() + 1);
        ensure!(
            n >= needed,
            "too few rows: {n} steps have every lag of both series, and the regression needs at \
             least {needed}; bring more rows or use fewer lags"
        );
        let own = match n == self.own.steps.len() {
            true => Cow::Borrowed(&self.own),
            false => Cow::Owned(Fit::new(&self.columns, steps, runner)?),
        };
        Backend::default().run(
            #[inline(always)]
            || own.test(columns, errors, runner),
        )
    }
}

/// Granger's measure and tests of the last `lags` values of `source`. See [`GrangerTarget`].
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
    GrangerTarget::new(target, lags, runner)?.test(source, errors, runner)
}

fn delayed(
    series: &[f64],
    lags: impl Iterator<Item = usize>,
    runner: &Runner,
) -> Result<Vec<Vec<f64>>> {
    let delay = |lag: usize| {
        let mut column = with_room(series.len(), "a lagged column")?;
        column.resize(lag.min(series.len()), f64::NAN);
        column.extend_from_slice(&series[..series.len() - column.len()]);
        runner.advance(0).map(|()| column)
    };
    lags.map(delay).collect()
}

/// Those of `steps` at which every column has a value.
fn present(
    mut steps: Vec<usize>,
    columns: &[impl AsRef<[f64]>],
    runner: &Runner,
) -> Result<Vec<usize>> {
    for column in columns.iter().map(AsRef::as_ref) {
        let rest = &column[steps.first().map_or(column.len(), |&first| first)..];
        if !rest.iter().fold(true, |all, value| all & value.is_finite()) {
            ensure!(
                !rest.iter().any(|value| value.is_infinite()),
                "a series holds an infinity; mark it missing with NaN"
            );
            steps.retain(|&step| !column[step].is_nan());
        }
        runner.advance(0)?;
    }
    Ok(steps)
}

impl Fit {
    fn new(columns: &[Vec<f64>], steps: Vec<usize>, runner: &Runner) -> Result<Self> {
        Backend::default().run(
            #[inline(always)]
            || {
                let (mut residuals, length) = centred(&columns[0], &steps);
                let mut leverage = vec![1.0 / steps.len() as f64; steps.len()];
                let mut basis = Vec::new();
                for column in &columns[1..] {
                    let (mut column, length) = centred(column, &steps);
                    project_out(&mut column, &basis, runner)?;
                    if normalise(&mut column, length) {
                        absorb(&column, &mut residuals, &mut leverage);
                        basis.push(column);
                    }
                }
                let noise_floor = (COLLINEAR * length).powi(2);
                Ok(Self { steps, basis, residuals, leverage, noise_floor })
            },
        )
    }

    #[inline(always)]
    fn test(
        &self,
        columns: &[impl AsRef<[f64]>],
        errors: RobustErrors,
        runner: &Runner,
    ) -> Result<Granger> {
        let (mut residuals, mut leverage) = (self.residuals.clone(), self.leverage.clone());
        let (mut basis, mut slopes, mut strongest) = (Vec::new(), Vec::new(), (0.0, 1));
        let is_open = dot(&residuals, &residuals) > self.noise_floor;
        for (column, lag) in columns.iter().zip(1..).filter(|_| is_open) {
            let (mut column, length) = centred(column.as_ref(), &self.steps);
            project_out(&mut column, &self.basis, runner)?;
            let alone = dot(&column, &self.residuals).powi(2) / dot(&column, &column);
            project_out(&mut column, &basis, runner)?;
            if normalise(&mut column, length) {
                strongest = if alone > strongest.0 { (alone, lag) } else { strongest };
                slopes.push(absorb(&column, &mut residuals, &mut leverage));
                basis.push(column);
            }
        }
        let (n, added) = (self.steps.len(), basis.len());
        let freedom = (added, n - 1 - self.basis.len() - added);
        let (explained, left) = (dot(&slopes, &slopes), dot(&residuals, &residuals));
        let [ratio, robust_f] = if added == 0 {
            [0.0; 2]
        } else if left <= self.noise_floor {
            [f64::INFINITY; 2]
        } else {
            errors.weigh(&mut residuals, &leverage, left, freedom.1);
            [explained / left, wald(&basis, &residuals, slopes, runner)? / added as f64]
        };
        let f = ratio * freedom.1 as f64 / added.max(1) as f64;
        Ok(Granger {
            bits: 0.5 * libm::log1p(ratio) / LN_2,
            null_bits: 0.5 * libm::log1p(added as f64 / freedom.1 as f64) / LN_2,
            f,
            p: f_tail(f, freedom),
            robust_f,
            robust_p: f_tail(robust_f, freedom),
            freedom,
            lag: strongest.1,
            n,
        })
    }
}

impl RobustErrors {
    /// Turns each residual into its step's noise variance.
    #[inline(always)]
    fn weigh(self, residuals: &mut [f64], leverage: &[f64], squares: f64, freedom: usize) {
        let (pooled, n) = (squares / freedom as f64, residuals.len() as f64);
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

/// `slopes' V^-1 slopes`, where `V` is their covariance when the steps have these variances.
#[inline(always)]
fn wald(
    basis: &[Vec<f64>],
    variances: &[f64],
    mut slopes: Vec<f64>,
    runner: &Runner,
) -> Result<f64> {
    let (mut factor, mut weighted) = (Vec::<Vec<f64>>::new(), vec![0.0; variances.len()]);
    for (i, column) in basis.iter().enumerate() {
        for ((weighted, value), variance) in weighted.iter_mut().zip(column).zip(variances) {
            *weighted = value * variance;
        }
        // One more row of the Cholesky factor, and one more step of forward substitution.
        let mut row = Vec::new();
        for (j, earlier) in factor.iter().enumerate() {
            row.push((dot(&weighted, &basis[j]) - dot(&row, &earlier[..j])) / earlier[j]);
            runner.advance(0)?;
        }
        let pivot = (dot(&weighted, column) - dot(&row, &row)).sqrt();
        // A direction with no noise left to judge it by gives no evidence.
        let pivot = if pivot > 0.0 { pivot } else { f64::INFINITY };
        slopes[i] = (slopes[i] - dot(&row, &slopes[..i])) / pivot;
        row.push(pivot);
        factor.push(row);
    }
    Ok(dot(&slopes, &slopes))
}

fn f_tail(f: f64, (added, left): (usize, usize)) -> f64 {
    let (added, left) = (added as f64, left as f64);
    if f > 0.0 { beta_reg(left / 2.0, added / 2.0, left / (left + added * f)) } else { 1.0 }
}

/// The column at `steps`, less its mean, and its length before that. An exact scaling keeps
/// squares within range.
#[inline(always)]
fn centred(column: &[f64], steps: &[usize]) -> (Vec<f64>, f64) {
    let mut values = match steps {
        &[first, .., last] if last - first + 1 == steps.len() => column[first..=last].to_vec(),
        _ => steps.iter().map(|&step| column[step]).collect(),
    };
    let largest = values.iter().fold(0, |most, value| value.abs().to_bits().max(most));
    let scale = libm::ldexp(1.0, (1023 - (largest >> 52) as i32).max(-1022));
    values.iter_mut().for_each(|value| *value *= scale);
    let length = dot(&values, &values).sqrt();
    let mean = sum_over(&values, &values, |value, _| value) / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    (values, length)
}

#[inline(always)]
fn project_out(column: &mut [f64], basis: &[Vec<f64>], runner: &Runner) -> Result<()> {
    for unit in basis {
        subtract_along(column, unit);
        runner.advance(0)?;
    }
    Ok(())
}

#[inline(always)]
fn subtract_along(column: &mut [f64], unit: &[f64]) -> f64 {
    let slope = dot(column, unit);
    column.iter_mut().zip(unit).for_each(|(value, unit)| *value -= slope * unit);
    slope
}

/// Scales the column to unit length, unless only rounding is left of its first `length`.
#[inline(always)]
fn normalise(column: &mut [f64], length: f64) -> bool {
    let left = dot(column, column).sqrt();
    column.iter_mut().for_each(|value| *value *= 1.0 / left);
    left > COLLINEAR * length
}

/// Adds a unit column to a fit, and returns its slope.
#[inline(always)]
fn absorb(unit: &[f64], residuals: &mut [f64], leverage: &mut [f64]) -> f64 {
    leverage.iter_mut().zip(unit).for_each(|(leverage, unit)| *leverage += unit * unit);
    subtract_along(residuals, unit)
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_over(a, b, |a, b| a * b)
}

/// A sum in a fixed number of lanes, so that it vectorises and every back end rounds alike.
#[inline(always)]
fn sum_over(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f64>()
}
