//! What a regressor says of each example, and how strange that makes a label.

use crate::error::{Result, ensure, with_room};
use crate::ocm::Interval;
use crate::simd::Backend;
use crate::symbols::Symbol;

/// A model's forecast of each example: a point or a band, with a scale and a category if wanted.
///
/// A label's score is how far it lies outside the band, in scales. So one rule gives plain,
/// normalised and quantile-regression intervals.
///
/// ```
/// use prequential::conformal::Forecasts;
///
/// let forecasts = Forecasts::bands(&[0.0, 0.0], &[4.0, 4.0])?.scaled(&[2.0, 1.0])?;
/// assert_eq!(forecasts.scores(&[10.0, 1.0])?, [3.0, -1.0]);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Forecasts<'a> {
    pub(super) lower: &'a [f64],
    pub(super) upper: &'a [f64],
    pub(super) scales: Option<&'a [f64]>,
    pub(super) categories: Option<&'a [Symbol]>,
}

impl<'a> Forecasts<'a> {
    /// One finite value for each example.
    pub fn points(values: &'a [f64]) -> Result<Self> {
        check_finite(values, "prediction")?;
        Ok(Self { lower: values, upper: values, scales: None, categories: None })
    }

    /// A low and a high quantile for each example.
    pub fn bands(lower: &'a [f64], upper: &'a [f64]) -> Result<Self> {
        let forecasts = Self::points(lower)?;
        forecasts.check_count(upper.len(), "upper ends")?;
        check_finite(upper, "prediction").map(|()| Self { upper, ..forecasts })
    }

    /// With a guess at the size of each error. Only their ratios matter.
    pub fn scaled(self, scales: &'a [f64]) -> Result<Self> {
        self.check_count(scales.len(), "scales")?;
        check_each(scales, "scale", "above 0 and finite", |it| (it > 0.0) & (it < f64::INFINITY))?;
        Ok(Self { scales: Some(scales), ..self })
    }

    /// With the category within which each example is ranked. By default all are in category 0.
    pub fn in_categories(self, categories: &'a [Symbol]) -> Result<Self> {
        self.check_count(categories.len(), "categories")?;
        Ok(Self { categories: Some(categories), ..self })
    }

    /// How strange each label is, for [`Fold::symmetric`](super::Fold::symmetric).
    pub fn scores(&self, y: &[f64]) -> Result<Vec<f64>> {
        self.map_labels(y, |row, y| (self.lower[row] - y).max(y - self.upper[row]))
    }

    /// How far each label is below its band, and how far above, for
    /// [`Fold::each_side`](super::Fold::each_side).
    pub fn side_scores(&self, y: &[f64]) -> Result<[Vec<f64>; 2]> {
        let below = self.map_labels(y, |row, y| self.lower[row] - y)?;
        Ok([below, self.map_labels(y, |row, y| y - self.upper[row])?])
    }

    /// How far each label is above the middle of its band, in scales, for
    /// [`Distributions`](super::Distributions).
    pub fn residuals(&self, y: &[f64]) -> Result<Vec<f64>> {
        self.map_labels(y, |row, y| y - self.centre(row))
    }

    fn map_labels(&self, y: &[f64], distance: impl Fn(usize, f64) -> f64) -> Result<Vec<f64>> {
        self.check_count(y.len(), "labels")?;
        check_finite(y, "label")?;
        let mut scores = with_room(y.len(), "the scores")?;
        scores.extend(y.iter().enumerate().map(|(row, &y)| distance(row, y) / self.scale(row)));
        Ok(scores)
    }

    /// The band, with its ends moved out by these numbers of scales.
    #[inline(always)]
    pub(super) fn widened(&self, row: usize, [down, up]: [f64; 2]) -> Interval {
        let scale = self.scale(row);
        Interval::between(self.lower[row] - down * scale, self.upper[row] + up * scale)
    }

    pub(super) fn rows(&self) -> usize {
        self.lower.len()
    }

    pub(super) fn centre(&self, row: usize) -> f64 {
        self.lower[row].midpoint(self.upper[row])
    }

    #[inline(always)]
    pub(super) fn scale(&self, row: usize) -> f64 {
        self.scales.map_or(1.0, |scales| scales[row])
    }

    #[inline(always)]
    pub(super) fn category(&self, row: usize) -> Symbol {
        self.categories.map_or(0, |categories| categories[row])
    }

    pub(super) fn check_count(&self, count: usize, what: &str) -> Result<()> {
        ensure!(count == self.rows(), "there are {} predictions but {count} {what}", self.rows());
        Ok(())
    }
}

pub(super) fn check_finite(values: &[f64], what: &str) -> Result<()> {
    check_each(values, what, "a finite number", f64::is_finite)
}

pub(super) fn check_each(
    values: &[f64],
    what: &str,
    rule: &str,
    fits: impl Fn(f64) -> bool,
) -> Result<()> {
    // A loop that cannot stop early is vectorised.
    let misfits = Backend::default().run(
        #[inline(always)]
        || values.iter().fold(0, |any, &value| any | u64::from(!fits(value))),
    );
    if misfits != 0 {
        for (row, &value) in values.iter().enumerate() {
            ensure!(fits(value), "{what} {row} is {value}; it must be {rule}");
        }
    }
    Ok(())
}
