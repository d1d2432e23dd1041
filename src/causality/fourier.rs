//! The fast Fourier transform, in plain arithmetic so that every processor gives the same bits.

use std::f64::consts::PI;

use crate::Runner;
use crate::error::{Result, zeroed};

/// Transforms of one length, a power of two.
pub(super) struct Fourier {
    /// The real and imaginary parts of the roots of unity. The stage that joins halves of length
    /// `h` reads places `h..2h`.
    roots: [Vec<f64>; 2],
}

impl Fourier {
    /// For sequences of at least this length, padded with zeros.
    pub fn new(least: usize) -> Result<Self> {
        let len = least.next_power_of_two().max(4);
        let [mut re, mut im]: [Vec<f64>; 2] =
            [zeroed(len, "a spectrum")?, zeroed(len, "a spectrum")?];
        (re[1], im[1]) = (1.0, 0.0);
        for half in (1..len.ilog2()).map(|stage| 1 << stage) {
            let (sin, cos) = libm::sincos(-PI / half as f64);
            for coarse in half / 2..half {
                let (a, b) = (re[coarse], im[coarse]);
                (re[2 * coarse], im[2 * coarse]) = (a, b);
                (re[2 * coarse + 1], im[2 * coarse + 1]) = (a * cos - b * sin, a * sin + b * cos);
            }
        }
        Ok(Self { roots: [re, im] })
    }

    pub fn len(&self) -> usize {
        self.roots[0].len()
    }

    /// The transform of the sequence with these real and imaginary parts.
    pub fn transform(&self, parts: [&[f64]; 2], runner: &Runner) -> Result<[Vec<f64>; 2]> {
        let len = self.len();
        let [mut re, mut im]: [Vec<f64>; 2] =
            [zeroed(len, "a spectrum")?, zeroed(len, "a spectrum")?];
        for (shuffled, part) in [&mut re, &mut im].into_iter().zip(parts) {
            for (place, &value) in part.iter().enumerate() {
                shuffled[place.reverse_bits() >> (usize::BITS - len.ilog2())] = value;
            }
        }
        for (re, im) in re.as_chunks_mut().0.iter_mut().zip(im.as_chunks_mut().0) {
            (*re, *im) = of_four(*re, *im);
        }
        for half in (2..len.ilog2()).map(|stage| 1 << stage) {
            let [cos, sin] = self.roots.each_ref().map(|roots| &roots[half..2 * half]);
            for (re, im) in re.chunks_exact_mut(2 * half).zip(im.chunks_exact_mut(2 * half)) {
                join(re.split_at_mut(half), im.split_at_mut(half), (cos, sin));
            }
            runner.advance(0)?;
        }
        Ok([re, im])
    }

    /// For each lag from 0, the sum of `now` times its own past, and times the past of `other`.
    /// The padding must be longer than the lags that are read.
    pub fn lagged_sums(
        &self,
        now: &[f64],
        other: &[f64],
        runner: &Runner,
    ) -> Result<[Vec<f64>; 2]> {
        let (len, [re, im]) = (self.len(), self.transform([now, other], runner)?);
        let (mut real, mut imaginary) = (re.clone(), im.clone());
        for place in 0..len {
            // The part of the transform that belongs to `now`, conjugated.
            let mirror = (len - place) % len;
            let scale = 0.5 / len as f64;
            let (a, b) = ((re[place] + re[mirror]) * scale, (im[mirror] - im[place]) * scale);
            real[place] = a * re[place] - b * im[place];
            imaginary[place] = a * im[place] + b * re[place];
        }
        self.transform([&real, &imaginary], runner)
    }
}

/// The first two stages, whose roots need no multiplying.
#[inline(always)]
fn of_four(re: [f64; 4], im: [f64; 4]) -> ([f64; 4], [f64; 4]) {
    let [re, im] = [re, im].map(|[a, b, c, d]| [a + b, a - b, c + d, c - d]);
    (
        [re[0] + re[2], re[1] + im[3], re[0] - re[2], re[1] - im[3]],
        [im[0] + im[2], im[1] - re[3], im[0] - im[2], im[1] + re[3]],
    )
}

type Halves<'a> = (&'a mut [f64], &'a mut [f64]);

#[inline(always)]
fn join((re, re_odd): Halves, (im, im_odd): Halves, (cos, sin): (&[f64], &[f64])) {
    let [re, re_odd, im, im_odd] = [re, re_odd, im, im_odd].map(|part| part.as_chunks_mut::<4>().0);
    let [cos, sin] = [cos, sin].map(|roots| roots.as_chunks::<4>().0);
    for i in 0..cos.len() {
        let each = |f: &dyn Fn(usize) -> f64| [f(0), f(1), f(2), f(3)];
        let (a, b, c, d) = (re[i], im[i], re_odd[i], im_odd[i]);
        let real = each(&|j| c[j] * cos[i][j] - d[j] * sin[i][j]);
        let imaginary = each(&|j| c[j] * sin[i][j] + d[j] * cos[i][j]);
        (re[i], re_odd[i]) = (each(&|j| a[j] + real[j]), each(&|j| a[j] - real[j]));
        (im[i], im_odd[i]) = (each(&|j| b[j] + imaginary[j]), each(&|j| b[j] - imaginary[j]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lagged_sums_equal_their_definition() {
        let [a, b] =
            [2, 3].map(|power| Vec::from_iter((0..100i32).map(|t| f64::from(t.pow(power)).sin())));
        let sums = Fourier::new(120).unwrap().lagged_sums(&a, &b, &Runner::default()).unwrap();
        for (sums, past) in sums.iter().zip([&a, &b]) {
            for lag in 0..20 {
                let exact: f64 = (lag..100).map(|t| a[t] * past[t - lag]).sum();
                assert!((sums[lag] - exact).abs() < 1e-10);
            }
        }
    }
}
