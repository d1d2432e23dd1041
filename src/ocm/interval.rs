//! Prediction intervals.

use std::fmt;

use super::tail::Significance;
use crate::error::Result;

/// A closed interval of labels. Its ends may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The least label.
    pub lower: f64,
    /// The greatest label.
    pub upper: f64,
}

impl fmt::Display for Interval {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lower > self.upper {
            return out.write_str("empty");
        }
        // Each end takes the caller's precision, as in `{:.2}`.
        out.write_str("[")?;
        self.lower.fmt(out)?;
        out.write_str(", ")?;
        self.upper.fmt(out)?;
        out.write_str("]")
    }
}

impl Interval {
    /// No label. Its ends are reversed, so that no number lies between them.
    pub const EMPTY: Self = Self { lower: f64::INFINITY, upper: f64::NEG_INFINITY };
    /// Every real number.
    pub const ALL: Self = Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY };
    pub(crate) const FROM_ZERO: Self = Self { lower: 0.0, upper: f64::INFINITY };

    /// Whether `label` lies in the interval.
    pub fn contains(self, label: f64) -> bool {
        self.lower <= label && label <= self.upper
    }

    pub(crate) fn around(centre: f64, radius: f64) -> Self {
        Self { lower: centre - radius, upper: centre + radius }
    }

    /// The labels from `lower` to `upper`, of which there may be none.
    #[inline(always)]
    pub(crate) fn between(lower: f64, upper: f64) -> Self {
        if lower <= upper { Self { lower, upper } } else { Self::EMPTY }
    }

    /// The region when every label in this interval ties, and so has the p-value `theta`.
    pub(crate) fn if_tied(self, level: Significance, theta: f64) -> Self {
        if level.admits(theta) { self } else { Self::EMPTY }
    }
}

/// Where `admits` stops holding, going from `inside` by doubling multiples of `stride` and then
/// halving the gap until it is `precision`: the last label admitted and the first refused.
/// Both are infinite if none is refused in `doublings` strides.
pub(super) fn find_edge(
    mut inside: f64,
    mut stride: f64,
    precision: f64,
    doublings: u32,
    mut admits: impl FnMut(f64) -> Result<bool>,
) -> Result<(f64, f64)> {
    for _ in 0..doublings {
        if !admits(inside + stride)? {
            while stride.abs() > precision {
                stride /= 2.0;
                if admits(inside + stride)? {
                    inside += stride;
                }
            }
            return Ok((inside, inside + stride));
        }
        inside += stride;
        stride *= 2.0;
    }
    Ok((stride * f64::INFINITY, stride * f64::INFINITY))
}
