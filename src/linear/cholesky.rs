//! The normal equations of a small regression.

/// Each control's square is raised by this share. Where some controls nearly repeat others, as a
/// moving average does many lags, rounding would otherwise decide the slopes.
const RIDGE: f64 = 2e-5;

/// The factor of the controls' products, which solves for the first so many of them too.
pub struct Cholesky {
    /// By rows, with the reciprocal on its diagonal: 0 for a dropped control.
    factor: Vec<f64>,
    count: usize,
}

impl Cholesky {
    /// From the products of `count` controls, by rows. Only the lower triangle is read.
    pub fn new(mut factor: Vec<f64>, count: usize) -> Self {
        // Column by column, so that the rows below the diagonal do not wait for each other.
        for j in 0..count {
            let (above, below) = factor.split_at_mut((j + 1) * count);
            let pivot = &mut above[j * count..];
            let rest = pivot[j] * (1.0 + RIDGE) - dot(&pivot[..j], pivot);
            pivot[j] = if rest > RIDGE / 2.0 * pivot[j] { 1.0 / rest.sqrt() } else { 0.0 };
            for row in below.chunks_mut(count) {
                row[j] = (row[j] - dot(&row[..j], pivot)) * pivot[j];
            }
        }
        Self { factor, count }
    }

    /// Turns a series' products with the first controls into those with unit, uncorrelated
    /// controls. The sum of their squares is what the controls explain of the series.
    pub fn whiten(&self, moments: &mut [f64]) {
        for i in 0..moments.len() {
            let row = &self.factor[i * self.count..][..=i];
            moments[i] = (moments[i] - dot(&row[..i], moments)) * row[i];
        }
    }

    /// The slopes on as many controls as there are `moments`, their products with a series.
    pub fn slopes(&self, mut moments: Vec<f64>) -> Vec<f64> {
        self.whiten(&mut moments);
        for i in (0..moments.len()).rev() {
            let row = &self.factor[i * self.count..][..=i];
            let slope = moments[i] * row[i];
            moments[i] = slope;
            moments[..i].iter_mut().zip(row).for_each(|(moment, entry)| *moment -= entry * slope);
        }
        moments
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
