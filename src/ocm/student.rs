//! Two-sided tails and quantiles of Student's distribution.
//!
//! Every conformal step needs one, so they avoid statrs' incomplete beta function, and its inverse,
//! wherever they can.

use std::f64::consts::{FRAC_1_SQRT_2, PI, SQRT_2};

use libm::{erfc, exp, lgamma, log, log1p};
use statrs::function::{beta::beta_reg, erf::erfc_inv};

/// P(|T| > t).
pub(super) fn tail(t: f64, freedom: f64) -> f64 {
    // A scale that underflows can leave 0 / 0.
    let (t, a) = (t.max(0.0), freedom - 0.5);
    let y = a * log1p(t * t / freedom);
    if freedom >= 200.0 && y < freedom / 16.0 {
        // Hill's (1970) transformation to a normal variable: faster, and with no cancellation.
        let b = 48.0 * a * a;
        let cubic = ((-0.4 * y - 3.3) * y - 24.0) * y - 85.5;
        let z = ((cubic / (0.8 * y * y + 100.0 + b) + y + 3.0) / b + 1.0) * y.sqrt();
        erfc(z * FRAC_1_SQRT_2)
    } else if t < 1.0 {
        1.0 - beta_reg(0.5, freedom / 2.0, t * t / (freedom + t * t))
    } else {
        beta_reg(freedom / 2.0, 0.5, freedom / (freedom + t * t))
    }
}

/// The t whose [`tail`] is `rate`, by Newton's method on the logarithms of both.
pub(super) fn quantile(rate: f64, freedom: f64) -> f64 {
    let z = SQRT_2 * erfc_inv(rate);
    let mut t = z * (1.0 + (z * z + 1.0) / (4.0 * freedom));
    let ln_peak = lgamma((freedom + 1.0) / 2.0) - lgamma(freedom / 2.0) - log(freedom * PI) / 2.0;
    for _ in 0..50 {
        let beyond = tail(t, freedom);
        if beyond == 0.0 {
            break;
        }
        let ln_density = ln_peak - (freedom + 1.0) / 2.0 * log1p(t * t / freedom);
        let step = log(beyond / rate) * exp(log(beyond / (2.0 * t)) - ln_density);
        t *= exp(step);
        if step.abs() < 1e-7 {
            break;
        }
    }
    t
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_normal_transformation_equals_the_beta_integral() {
        for freedom in [200.0, 500.0, 3000.0, 50_000.0] {
            for t in [0.1, 1.0, 2.0, 3.5, 6.0, 12.0, 30.0] {
                let exact = beta_reg(freedom / 2.0, 0.5, freedom / (freedom + t * t));
                assert!((tail(t, freedom) / exact - 1.0).abs() < 1e-8, "{t} on {freedom}");
            }
        }
    }

    #[test]
    fn quantiles_invert_tails() {
        for freedom in [1.0, 2.0, 7.0, 199.0, 200.0, 1e4, 1e9] {
            for rate in [1e-30, 1e-6, 0.05, 0.5, 0.999] {
                let found = tail(quantile(rate, freedom), freedom);
                assert!((found / rate - 1.0).abs() < 1e-8, "{rate} on {freedom}: {found}");
            }
        }
    }
}
