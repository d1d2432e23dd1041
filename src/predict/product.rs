//! Long products of probabilities.

use serde::{Deserialize, Serialize};

/// A product that cannot underflow, and costs one multiplication a factor.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Product {
    mantissa: f64,
    exponent: f64,
}

impl Product {
    pub(crate) const ONE: Self = Self { mantissa: 1.0, exponent: 0.0 };

    #[inline(always)]
    pub(crate) fn times(&mut self, probability: f64) {
        self.mantissa *= probability;
        if self.mantissa < 1e-30 {
            let (mantissa, exponent) = libm::frexp(self.mantissa);
            *self = Self { mantissa, exponent: self.exponent + f64::from(exponent) };
        }
    }

    /// Whether a stored product could be one of probabilities.
    pub(crate) fn is_sound(self) -> bool {
        (1e-30..2.0).contains(&self.mantissa) && crate::saved::is_count(-self.exponent)
    }

    pub(crate) fn log2(self) -> f64 {
        self.exponent + libm::log2(self.mantissa)
    }
}
