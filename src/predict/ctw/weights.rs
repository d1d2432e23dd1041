//! The posterior of one context: is it a leaf, or does it split?

use serde::{Deserialize, Serialize};

use crate::saved::is_count;

const SHIFT: f64 = 256.0;
/// `2^-SHIFT`.
const TINY: f64 = f64::from_bits((1023 - SHIFT as u64) << 52);

/// Two probabilities that sum to 1, over an unbounded range of odds.
///
/// The smaller is really `TINY^scale` times what is stored. While `scale` is positive it is stored
/// near or below `TINY`, where it vanishes from every sum, so predictions can ignore the scale; yet it is
/// never clamped, and so recovers at the right step after a change of regime.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct BranchWeights {
    pub stop: f64,
    pub split: f64,
    pub scale: f64,
}

impl BranchWeights {
    /// A context of the greatest depth, which cannot split.
    pub const LEAF: Self = Self { stop: 1.0, split: 0.0, scale: 0.0 };

    /// From `log2(stop / split)`.
    pub fn from_log2_odds(log2_odds: f64) -> Self {
        let scale = ((log2_odds.abs() / SHIFT).floor() - 1.0).max(0.0);
        let ratio = libm::exp2(scale * SHIFT - log2_odds.abs());
        let (small, large) = (ratio / (1.0 + ratio), 1.0 / (1.0 + ratio));
        let (stop, split) = if log2_odds < 0.0 { (small, large) } else { (large, small) };
        Self { stop, split, scale }
    }

    /// Whether stored weights are two probabilities, of which only a sure leaf's may be zero.
    pub fn is_sound(self, may_split: bool) -> bool {
        let is_open =
            self.stop.min(self.split) > 0.0 && (self.stop + self.split - 1.0).abs() < 1e-9;
        is_count(self.scale)
            && if may_split { is_open } else { [self.stop, self.split] == [1.0, 0.0] }
    }

    pub fn log2_odds(self) -> f64 {
        let stored = libm::log2(self.stop / self.split);
        stored + (self.scale * SHIFT).copysign(stored)
    }
}

/// Updates the parts of a [`BranchWeights`] after a symbol to which the context's counts gave `own`, and
/// the longer contexts `deeper`. Returns the probability that their mixture gave it.
#[inline(always)]
pub(crate) fn reweigh(
    stop: &mut f64,
    split: &mut f64,
    scale: &mut f64,
    own: f64,
    deeper: f64,
) -> f64 {
    // Rescaling a step late is harmless, and spares the test a wait for the division below.
    // Near either bound the product is the smaller weight. Positive floats order as their bits do,
    // which makes one comparison of the test that it lies between the bounds.
    let above = (*stop * *split).to_bits().wrapping_sub((TINY * TINY).to_bits());
    let width = if scale.to_bits() == 0 { 1.0 } else { TINY }.to_bits() - (TINY * TINY).to_bits();
    if above > width {
        rescale(if stop < split { stop } else { split }, scale);
    }
    let (stopped, passed) = (*stop * own, *split * deeper);
    let mixed = stopped + passed;
    let inverse = 1.0 / mixed;
    (*stop, *split) = (stopped * inverse, passed * inverse);
    mixed
}

#[inline(always)]
fn rescale(small: &mut f64, scale: &mut f64) {
    let (factor, change) = if *small < TINY / 2.0 { (1.0 / TINY, 1.0) } else { (TINY, -1.0) };
    *small *= factor;
    *scale += change;
}
