//! The regression of labels on objects, as a summary that grows by one example at a time.

use libm::hypot;
use serde::{Deserialize, Serialize};

use super::checks::{MAX_STEPS, check_object};
use super::inspect::{Statistic, Summary};
use crate::error::{Result, ensure};
use crate::linear::triangle::{REPEATS, Triangle};

const MAX_FEATURES: usize = 4096;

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
    factor: Triangle,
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
        size_of_val(self.factor.cells())
    }

    pub fn is_sound(&self) -> bool {
        let size = self.norms.len();
        let is_shaped = match self.count {
            0 => size == 0 && self.origin.is_empty(),
            _ => !self.origin.is_empty() && size == self.origin.len() + usize::from(self.intercept),
        };
        is_shaped
            && self.count < MAX_STEPS
            && self.factor.cells().len() == size * size
            && [self.penalty, self.residual_norm()].iter().chain(&self.norms).all(|&it| it >= 0.0)
            && self.factor.cells().iter().chain(&self.origin).all(|value| value.is_finite())
    }

    pub fn label_origin(&self) -> f64 {
        self.origin.last().copied().unwrap_or(0.0)
    }

    /// An object as a row of the design.
    pub fn regressors(&self, object: &[f64]) -> impl Iterator<Item = f64> {
        let centred = object.iter().zip(&self.origin).map(|(value, origin)| value - origin);
        self.intercept.then_some(1.0).into_iter().chain(centred)
    }

    pub fn rank(&self) -> u64 {
        self.factor.kept().filter(|&(column, _)| column < self.columns()).count() as u64
    }

    /// The root of the residual sum of squares.
    pub fn residual_norm(&self) -> f64 {
        self.factor.cells().last().copied().unwrap_or(0.0)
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
        self.factor.add_row(&mut row, &self.norms);
        Ok(())
    }

    fn start(&mut self, object: &[f64], label: f64) -> Result<()> {
        let first = usize::from(self.intercept);
        let size = first + object.len() + 1;
        let penalty = |column| if (first..size - 1).contains(&column) { self.penalty } else { 0.0 };
        self.factor = Triangle::new(size, penalty)?;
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
        let (mut whitened, mut is_within) = (Vec::from_iter(self.regressors(object)), true);
        let mut values = self.regressors(object).enumerate();
        self.factor.whiten_noting(&mut whitened, |column, left| {
            let value = values.find(|it| it.0 == column).map_or(0.0, |it| it.1);
            is_within &= left.abs() <= REPEATS * hypot(self.norms[column], value);
        });
        let centre: f64 = whitened.iter().zip(self.label_parts()).map(|(a, b)| a * b).sum();
        let leverage: f64 = whitened.iter().map(|share| share * share).sum();
        (is_within && (leverage + centre).is_finite()).then_some(SpanFit {
            centre,
            leverage,
            whitened,
        })
    }

    /// The solution of Rb = `target`, with 0 for each dependent column.
    pub fn solve(&self, target: Vec<f64>) -> Vec<f64> {
        self.factor.unwhiten(target)
    }

    /// The labels' slope on each unit, uncorrelated regressor.
    fn label_parts(&self) -> impl Iterator<Item = f64> {
        self.factor.column(self.columns()).take(self.columns())
    }

    /// The coefficient of each of the [`regressors`](Self::regressors).
    pub fn coefficients(&self) -> Vec<f64> {
        self.solve(self.label_parts().collect())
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
