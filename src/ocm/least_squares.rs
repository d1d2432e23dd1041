//! Least squares, one row at a time, by Givens rotations.

use libm::hypot;
use serde::{Deserialize, Serialize};

use super::checks::{MAX_STEPS, check_object};
use super::inspect::{Statistic, Summary};
use crate::error::{Result, ensure, zeroed};

const MAX_FEATURES: usize = 4096;
/// A column is a combination of earlier ones while its remainder is under this share of its norm.
const RANK_TOLERANCE: f64 = 1e-12;

/// The triangular factor of the rows so far, with the labels as a last column. The design may be
/// singular: a dependent column has a row of zeros until some object sets it apart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LeastSquares {
    intercept: bool,
    penalty: f64,
    count: u64,
    /// What is subtracted from objects and labels. With an intercept it is the first example,
    /// which changes no fit and saves the digits that a large offset would cost.
    origin: Vec<f64>,
    factor: Vec<f64>,
    norms: Vec<f64>,
}

/// What the fit says of an object within the span of the earlier ones.
pub(crate) struct SpanFit {
    /// The fitted label, less the origin's.
    pub centre: f64,
    pub leverage: f64,
    /// The solution of R'z = x.
    pub whitened: Vec<f64>,
}

impl LeastSquares {
    /// `penalty` is the ridge on every coefficient but the intercept.
    pub fn new(intercept: bool, penalty: f64) -> Self {
        Self { intercept, penalty, ..Self::default() }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// The number of coefficients.
    pub fn columns(&self) -> usize {
        self.norms.len().saturating_sub(1)
    }

    pub fn check(&self, object: &[f64]) -> Result<()> {
        ensure!(object.len() <= MAX_FEATURES, Limit, "a regression takes {MAX_FEATURES} features");
        check_object(object, self.origin.len().checked_sub(1))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.factor[..])
    }

    pub fn is_sound(&self) -> bool {
        let size = self.norms.len();
        let is_shaped = match self.count {
            0 => size == 0 && self.origin.is_empty(),
            _ => !self.origin.is_empty() && size == self.origin.len() + usize::from(self.intercept),
        };
        is_shaped
            && self.count < MAX_STEPS
            && self.factor.len() == size * size
            && [self.penalty, self.residual_norm()].iter().chain(&self.norms).all(|&it| it >= 0.0)
            && self.factor.iter().chain(&self.origin).all(|value| value.is_finite())
    }

    pub fn label_origin(&self) -> f64 {
        self.origin.last().copied().unwrap_or(0.0)
    }

    /// An object as a row of the design.
    pub fn regressors(&self, object: &[f64]) -> impl Iterator<Item = f64> {
        let centred = object.iter().zip(&self.origin).map(|(value, origin)| value - origin);
        self.intercept.then_some(1.0).into_iter().chain(centred)
    }

    /// Row `column` of the factor, from its diagonal on.
    fn row(&self, column: usize) -> &[f64] {
        &self.factor[column * self.norms.len()..][column..self.norms.len()]
    }

    pub fn rank(&self) -> u64 {
        (0..self.columns()).filter(|&column| self.row(column)[0] != 0.0).count() as u64
    }

    /// The root of the residual sum of squares.
    pub fn residual_norm(&self) -> f64 {
        self.factor.last().copied().unwrap_or(0.0)
    }

    /// Residuals up to this size may be rounding.
    pub fn rounding(&self) -> f64 {
        self.norms.last().map_or(0.0, |norm| 64.0 * f64::EPSILON * norm)
    }

    /// Adds a checked example.
    pub fn update(&mut self, object: &[f64], label: f64) -> Result<()> {
        if self.count == 0 {
            self.start(object, label)?;
        }
        self.count += 1;
        let mut row: Vec<f64> =
            self.regressors(object).chain([label - self.label_origin()]).collect();
        self.norms.iter_mut().zip(&row).for_each(|(norm, &value)| *norm = hypot(*norm, value));
        let size = row.len();
        for column in 0..size {
            let pivots = &mut self.factor[column * size..][column..size];
            let is_noise = row[column].abs() <= RANK_TOLERANCE * self.norms[column];
            if row[column] == 0.0 || (pivots[0] == 0.0 && is_noise && column + 1 < size) {
                continue;
            }
            let length = hypot(pivots[0], row[column]);
            let (cosine, sine) = (pivots[0] / length, row[column] / length);
            for (pivot, value) in pivots.iter_mut().zip(&mut row[column..]) {
                (*pivot, *value) =
                    (cosine * *pivot + sine * *value, cosine * *value - sine * *pivot);
            }
        }
        Ok(())
    }

    fn start(&mut self, object: &[f64], label: f64) -> Result<()> {
        let first = usize::from(self.intercept);
        let size = first + object.len() + 1;
        self.factor = zeroed(size * size, "the regression")?;
        (first..size - 1).for_each(|column| self.factor[column * (size + 1)] = self.penalty.sqrt());
        self.norms = vec![0.0; size];
        self.origin = [object, &[label]].concat();
        if !self.intercept {
            self.origin.fill(0.0);
        }
        Ok(())
    }

    /// `None` before the first example, and for an object outside the span of the earlier ones.
    pub fn fit(&self, object: &[f64]) -> Option<SpanFit> {
        if self.count == 0 {
            return None;
        }
        let mut rest: Vec<f64> = self.regressors(object).chain([0.0]).collect();
        for (column, value) in self.regressors(object).enumerate() {
            let pivots = self.row(column);
            if pivots[0] != 0.0 {
                let share = rest[column] / pivots[0];
                rest[column..].iter_mut().zip(pivots).for_each(|(rest, by)| *rest -= share * by);
                rest[column] = share;
            } else if rest[column].abs() > RANK_TOLERANCE * hypot(self.norms[column], value) {
                return None;
            } else {
                rest[column] = 0.0;
            }
        }
        let centre = -rest.pop()?;
        let leverage: f64 = rest.iter().map(|share| share * share).sum();
        (leverage + centre).is_finite().then_some(SpanFit { centre, leverage, whitened: rest })
    }

    /// The solution of Rb = `target`, with 0 for each dependent column.
    pub fn solve(&self, mut target: Vec<f64>) -> Vec<f64> {
        for column in (0..target.len()).rev() {
            let pivots = self.row(column);
            let known: f64 =
                pivots[1..].iter().zip(&target[column + 1..]).map(|(a, b)| a * b).sum();
            target[column] =
                if pivots[0] == 0.0 { 0.0 } else { (target[column] - known) / pivots[0] };
        }
        target
    }

    /// The coefficient of each of the [`regressors`](Self::regressors).
    pub fn coefficients(&self) -> Vec<f64> {
        let columns = self.columns();
        self.solve((0..columns).map(|column| self.row(column)[columns - column]).collect())
    }

    pub fn summary(&self) -> Summary {
        let mut slopes = self.coefficients();
        let level = if self.intercept && self.count > 0 { slopes.remove(0) } else { 0.0 };
        let offset: f64 = slopes.iter().zip(&self.origin).map(|(slope, at)| slope * at).sum();
        vec![
            ("intercept", Statistic::Real(level + self.label_origin() - offset)),
            ("coefficients", Statistic::Reals(slopes)),
        ]
    }
}
