//! Elementary functions and the normal tail without branches or calls, so that loops over them
//! vectorise. Each is tested against `libm` or `statrs`.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// [`ln_ratio_near_one`] holds while neither number is more than this times the other.
pub const LN_RATIO_RANGE: f64 = 1.25;
/// Tails stop falling at this squared z, near 1e-300.
const LARGEST_SQUARE: f32 = 1370.0;

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    // Two interleaved halves make the chain of dependent operations half as long.
    let (square, mut halves) = (x * x, [0.0; 2]);
    for power in (0..N).rev() {
        let earlier = if power + 2 < N { halves[power % 2] * square } else { -0.0 };
        halves[power % 2] = earlier + coefficients[power];
    }
    halves[0] + x * halves[1]
}

/// ln(a / b), to a relative 1e-12.
#[inline(always)]
pub fn ln_ratio_near_one(a: f64, b: f64) -> f64 {
    let s = (a - b) / (a + b);
    s * polynomial(s * s, [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0])
}

/// ln x for a positive normal number, to a relative 1e-6.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let bits = x.to_bits() as i32;
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let near_one = f32::from_bits((bits - (exponent << 23)) as u32);
    let s = (near_one - 1.0) / (near_one + 1.0);
    let square = s * s;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    exponent as f32 * std::f32::consts::LN_2 + s * series
}

/// log2 x, to 2e-15. It is finite for every input, which makes `0 log 0` zero.
#[inline(always)]
pub fn log2(value: f64) -> f64 {
    const ONE: u64 = 1.0f64.to_bits();
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    const FRACTION: u64 = (1 << 52) - 1;
    // Splits the value into a power of two and a mantissa from sqrt(1/2) to sqrt(2).
    let shifted = value.to_bits().wrapping_add(ONE - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(TWO_TO_52.to_bits() | (shifted >> 52)) - (TWO_TO_52 + 1023.0);
    let mantissa = f64::from_bits((shifted & FRACTION) + FRAC_1_SQRT_2.to_bits());
    // ln(mantissa) = 2 atanh(s).
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let (s2, s4) = (s * s, (s * s) * (s * s));
    let even = 1.0 + s4 * (1.0 / 5.0 + s4 * (1.0 / 9.0 + s4 * (1.0 / 13.0 + s4 * (1.0 / 17.0))));
    let odd = 1.0 / 3.0 + s4 * (1.0 / 7.0 + s4 * (1.0 / 11.0 + s4 * (1.0 / 15.0)));
    exponent + 2.0 * LOG2_E * s * (even + s2 * odd)
}

/// e^x for x from -700 to 0, to a relative 1e-8.
#[inline(always)]
fn exp(x: f64) -> f64 {
    // Adding this rounds to a whole number, and leaves it in the low bits, biased as an exponent.
    const ROUNDER: f64 = ((3u64 << 51) + 1023) as f64;
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    let taylor = [1.0, 1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];
    polynomial(rest, taylor) * f64::from_bits(rounded.to_bits() << 52)
}

/// P(|Z| > z) e^(z²/2) for a standard normal Z: a least-squares fit for z up to 38.
#[inline(always)]
fn scaled_normal_tail(z: f64) -> f64 {
    let t = 4.0 / (4.0 + z);
    t * polynomial(
        t,
        [
            0.19946977011011346,
            0.19952109130792295,
            0.18624166524909427,
            0.16850049641776718,
            0.09372771798547243,
            0.19727465718666648,
            -0.19346018460841755,
            0.3467019601529712,
            -0.27705485016264203,
            0.08774079056720892,
            -0.008663106643390628,
        ],
    )
}

/// P(Z² > square) for a standard normal Z, to a relative 1e-7 for the root that `f32` gives.
#[inline(always)]
pub fn normal_tail(square: f32) -> f64 {
    let root = f64::from(if square < LARGEST_SQUARE { square } else { LARGEST_SQUARE }.sqrt());
    exp(-0.5 * root * root) * scaled_normal_tail(root)
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;

    fn assert_close(found: f64, exact: f64, tolerance: f64) {
        assert!((found - exact).abs() <= tolerance * exact.abs(), "{found} against {exact}");
    }

    #[test]
    fn logarithms_match_libm() {
        for step in 0..=1000 {
            let ratio = 0.8 + 0.45 * f64::from(step) / 1000.0;
            assert_close(ln_ratio_near_one(ratio, 1.0), libm::log(ratio), 1e-12);
            let x = 1.03f32.powi(step - 500);
            assert_close(ln(x).into(), libm::log(x.into()), 1e-6);
            let x = 1.517f64.powi(step - 500);
            assert!((log2(x) - libm::log2(x)).abs() <= 2e-15 * libm::log2(x).abs().max(1.0));
        }
    }

    #[test]
    fn tails_match_statrs() {
        for root in (0..37 * 16).map(|step| step as f32 / 16.0) {
            let exact = ChiSquared::new(1.0).unwrap().sf((root * root).into());
            assert_close(normal_tail(root * root), exact, 1e-7);
        }
    }
}
