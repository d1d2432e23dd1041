//! How strange an example is under a backward kernel, and how strange is too strange.

use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure};

/// The chance, under a backward kernel, of an example stranger than a given one, and of one just
/// as strange.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tail {
    /// The chance of a stranger example.
    pub greater: f64,
    /// The chance of an equally strange example, the given one included.
    pub equal: f64,
}

impl Tail {
    /// The kernel leaves no choice, or everything ties.
    pub const TIED: Self = Self { greater: 0.0, equal: 1.0 };

    /// The tail in a bag of `size` examples. `equal` and `size` count the example itself.
    pub fn of_counts(greater: usize, equal: usize, size: usize) -> Self {
        Self { greater: greater as f64 / size as f64, equal: equal as f64 / size as f64 }
    }

    /// The tail of a continuous strangeness, which never ties.
    pub fn continuous(greater: f64) -> Self {
        Self { greater, equal: 0.0 }
    }

    /// The tail of the strangeness `observed` among pairs of a weight and a strangeness. The
    /// weights are in proportion to the backward kernel. Values within a relative 1e-10 are tied,
    /// since rounding hides exact ties.
    pub fn of_law(law: impl IntoIterator<Item = (f64, f64)>, observed: f64) -> Self {
        let slack = if observed.is_finite() { 1e-10 * observed.abs() } else { 0.0 };
        let (mut greater, mut equal, mut total) = (0.0, 0.0, 0.0);
        for (weight, strangeness) in law {
            total += weight;
            if strangeness > observed + slack {
                greater += weight;
            } else if strangeness >= observed - slack {
                equal += weight;
            }
        }
        Self { greater: greater / total, equal: equal / total }
    }

    /// The upper tail of a symmetric law, from the tail of the distance from its centre.
    pub(super) fn unfolded(self, is_above: bool) -> Self {
        match (self.equal > 0.0, is_above) {
            (true, _) => self,
            (false, true) => Self::continuous(self.greater / 2.0),
            (false, false) => Self::continuous(1.0 - self.greater / 2.0),
        }
    }

    /// The p-value with ties broken by `theta`: uniform on (0, 1] for the exact, smoothed p-value,
    /// or 1 for the deterministic, conservative one.
    pub fn p_value(self, theta: f64) -> f64 {
        (self.greater + theta * self.equal).min(1.0)
    }
}

/// An error rate, strictly between 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Significance(f64);

impl Significance {
    /// Fails unless `rate` is strictly between 0 and 1.
    pub fn new(rate: f64) -> Result<Self> {
        ensure!(
            rate > 0.0 && rate < 1.0,
            "significance must be between 0 and 1, not {rate}; 0.05 means 95% confidence"
        );
        Ok(Self(rate))
    }

    /// The error rate.
    pub fn rate(self) -> f64 {
        self.0
    }

    /// The largest p-value that is rejected: the rate, plus enough that rounding cannot decide a
    /// tie, as it would between `1.0 - 0.9` and `2.0 / 20.0`.
    pub fn threshold(self) -> f64 {
        self.0 + (2.0 * f64::EPSILON).min(self.0 * 1e-9)
    }

    /// Whether a candidate with this p-value is in the prediction region.
    pub fn admits(self, p_value: f64) -> bool {
        p_value > self.threshold()
    }

    /// The fewest stranger examples that get an untied candidate admitted, in a bag of `size`.
    pub(crate) fn least_stranger(self, size: f64, theta: f64) -> usize {
        ((self.threshold() * size - theta).floor() + 1.0) as usize
    }
}
