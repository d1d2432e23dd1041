//! What the statistic G does when there is no lead.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use statrs::function::gamma::gamma_ur;

/// From this expected count on, a series in the moments replaces the sum over counts.
const LARGE_CELL: f64 = 8.0;

pub(in crate::causality) fn x_ln_x(x: f64) -> f64 {
    if x > 0.0 { x * libm::log(x) } else { 0.0 }
}

/// The mean of `k ln k`, where `k` counts what random subsets of `a` and `b` of `total` steps share.
#[inline]
pub(super) fn mean_x_ln_x(a: usize, b: usize, total: usize, known: impl Fn(usize) -> f64) -> f64 {
    let (share_a, share_b) = (a as f64 / total as f64, b as f64 / total as f64);
    let mean = share_a * b as f64;
    if mean >= LARGE_CELL {
        let spread = (1.0 - share_a) * (total - b) as f64 / (total - 1) as f64;
        let skew = (1.0 - 2.0 * share_a) * (1.0 - 2.0 * share_b);
        let second = spread / 4.0 - skew / 6.0 + spread * spread / (12.0 * mean);
        return x_ln_x(mean) + spread * (0.5 + second / mean);
    }
    let (mut weight, mut weights, mut sum) = (1.0, 0.0, 0.0);
    for k in (a + b).saturating_sub(total)..=a.min(b) {
        weights += weight;
        sum += weight * known(k);
        weight *=
            (a - k) as f64 * (b - k) as f64 / ((k + 1) as f64 * (total + k + 1 - a - b) as f64);
        if weight < 1e-9 * weights {
            break;
        }
    }
    sum / weights
}

/// The law of G given a table's margins.
#[derive(Clone, Copy, Debug)]
pub(in crate::causality) struct NullLaw {
    /// The exact mean, which in a sparse table is far from `freedom`.
    pub mean: f64,
    pub freedom: f64,
    /// The share of cells that expect only a few steps.
    pub thin_share: f64,
}

impl NullLaw {
    /// Bartlett's correction, where it makes the test stricter.
    fn scale(self) -> f64 {
        (self.mean / self.freedom).max(1.0)
    }

    /// The chi-square tail, for a table with few thin cells. Unlike Pearson's statistic, G keeps
    /// to it far out.
    pub fn tail(self, statistic: f64) -> f64 {
        chi_square_tail(statistic / self.scale(), self.freedom)
    }

    /// A tail that errs on the large side in any table: it credits half the excess over the mean.
    /// The widest case, strata of four steps, has 3.4 times the chi-square variance; this allows 4.
    pub fn cautious_tail(self, statistic: f64) -> f64 {
        chi_square_tail(self.freedom + (statistic - self.mean) / 2.0, self.freedom)
    }

    /// Roughly `-ln p`, from a saddlepoint approximation that never underflows. It only ranks.
    pub fn surprise(self, statistic: f64) -> f64 {
        let shape = self.mean.max(1e-3) / self.scale();
        let ratio = statistic.max(1e-4) / (shape * self.scale());
        let root = (shape * (ratio - 1.0 - libm::log(ratio))).max(0.0).sqrt();
        let z = root.copysign(ratio - 1.0) + (2.0 / shape.max(1.0)).sqrt() / 3.0;
        if z > 30.0 {
            z * z / 2.0 + libm::log(z * TAU.sqrt())
        } else {
            -libm::log(0.5 * libm::erfc(z * FRAC_1_SQRT_2))
        }
    }
}

pub(in crate::causality) fn chi_square_tail(statistic: f64, freedom: f64) -> f64 {
    if statistic > 0.0 { gamma_ur(freedom / 2.0, statistic / 2.0) } else { 1.0 }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Discrete, Hypergeometric};
    use statrs::function::factorial::ln_binomial;

    use super::*;

    #[test]
    fn the_mean_is_the_hypergeometric_one() {
        for (a, b, total) in [(1, 1, 2), (3, 30, 90), (7, 9, 10), (30, 27, 100), (90, 95, 100)] {
            let law = Hypergeometric::new(total, a, b).unwrap();
            let counts = (a + b).saturating_sub(total)..=a.min(b);
            let exact: f64 = counts.map(|k| law.pmf(k) * x_ln_x(k as f64)).sum();
            let found = mean_x_ln_x(a as _, b as _, total as _, |k| x_ln_x(k as f64));
            assert!((found - exact).abs() < 1e-3, "{found} against {exact}");
        }
    }

    /// Two by two tables are the most discrete, so the hardest for a smooth tail.
    #[test]
    fn far_tails_hold_against_exact_enumeration() {
        let mut ratios = Vec::new();
        for (a, b) in (0..200).map(|i| (50 + 3 * i, 1000 - 4 * i)) {
            let total = 2000;
            let margins = x_ln_x(total as f64)
                - [a, b, total - a, total - b].map(|n| x_ln_x(n as f64)).iter().sum::<f64>();
            let outcomes = (0..=a.min(b)).map(|k| {
                let cells = [k, a - k, b - k, total + k - a - b].map(|n| x_ln_x(n as f64));
                let ways = ln_binomial(a, k) + ln_binomial(total - a, b - k);
                (2.0 * (cells.iter().sum::<f64>() + margins), (ways - ln_binomial(total, b)).exp())
            });
            let outcomes: Vec<(f64, f64)> = outcomes.collect();
            let mean = outcomes.iter().map(|(g, chance)| g * chance).sum();
            let law = NullLaw { mean, freedom: 1.0, thin_share: 0.0 };
            for level in [1e-3, 1e-6, 1e-9] {
                let rejected = outcomes.iter().filter(|(g, _)| law.tail(*g) <= level);
                ratios.push(rejected.map(|(_, chance)| chance).sum::<f64>() / level);
            }
        }
        assert!(ratios.iter().all(|&ratio| ratio < 2.5));
        assert!((ratios.iter().sum::<f64>() / ratios.len() as f64 - 1.0).abs() < 0.1);
    }
}
