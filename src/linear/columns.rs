//! Whole-series arithmetic in single precision: maps, sums and moving averages.

use std::array::from_fn;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use super::matrix::Matrix;
use crate::simd::Backend;

pub const LANES: usize = 16;
/// Sums move to double precision after this many steps.
pub const STRETCH: usize = 4096;

/// One thread's columns of one width. Dropped columns are reused, so they stay in the cache.
pub struct Workspace {
    pub backend: Backend,
    width: usize,
    spare: RefCell<Vec<Matrix<f32>>>,
    spare_bytes: RefCell<Vec<Matrix<i8>>>,
}

/// A series in a [`Workspace`].
pub struct ColumnHandle<'w, T: Copy + Default = f32> {
    values: Matrix<T>,
    home: &'w RefCell<Vec<Matrix<T>>>,
}

impl<'w, T: Copy + Default> ColumnHandle<'w, T> {
    fn take(home: &'w RefCell<Vec<Matrix<T>>>, width: usize) -> Self {
        Self { values: home.borrow_mut().pop().unwrap_or_else(|| Matrix::new(1, width)), home }
    }

    /// The series as it stood `lag` steps before each step.
    pub fn lagged(&self, lag: usize) -> &[T] {
        self.values.lagged(0, lag)
    }
}

impl<T: Copy + Default> Deref for ColumnHandle<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.lagged(0)
    }
}

impl<T: Copy + Default> DerefMut for ColumnHandle<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.values.row_mut(0)
    }
}

impl<T: Copy + Default> Drop for ColumnHandle<'_, T> {
    fn drop(&mut self) {
        self.home.borrow_mut().push(std::mem::take(&mut self.values));
    }
}

impl Workspace {
    pub fn new(backend: Backend) -> Self {
        Self { backend, width: 0, spare: RefCell::default(), spare_bytes: RefCell::default() }
    }

    /// Readies it for series of a [`width`](super::matrix::width).
    pub fn of_width(&mut self, width: usize) -> &Self {
        if std::mem::replace(&mut self.width, width) != width {
            self.spare.get_mut().clear();
            self.spare_bytes.get_mut().clear();
        }
        self
    }

    /// A column that holds whatever was last left in it.
    pub fn column(&self) -> ColumnHandle<'_> {
        ColumnHandle::take(&self.spare, self.width)
    }

    /// The same, of bytes.
    pub fn bytes(&self) -> ColumnHandle<'_, i8> {
        ColumnHandle::take(&self.spare_bytes, self.width)
    }

    /// `f` of `row` where `mask` is not zero, and zero elsewhere.
    #[inline(always)]
    pub fn masked(&self, row: &[i8], mask: &[i8], f: impl Fn(i8) -> i8) -> ColumnHandle<'_, i8> {
        self.map_bytes([row, mask], |[x, mask]| if mask == 0 { 0 } else { f(x) })
    }

    /// `f` of some rows of bytes at each step.
    #[inline(always)]
    pub fn map_bytes<const N: usize>(
        &self,
        rows: [&[i8]; N],
        f: impl Fn([i8; N]) -> i8,
    ) -> ColumnHandle<'_, i8> {
        let mut column = self.bytes();
        map_into(self.backend, &mut column, rows, f);
        column
    }

    /// `f` of the inputs at each step, and zero past the end of the first.
    #[inline(always)]
    pub fn map<T: Copy, const N: usize>(
        &self,
        inputs: [&[T]; N],
        f: impl Fn([T; N]) -> f32,
    ) -> ColumnHandle<'_> {
        let mut column = self.column();
        let (steps, rest) = column.split_at_mut(inputs[0].len());
        map_into(self.backend, steps, inputs, f);
        rest.fill(0.0);
        column
    }

    /// The sums of what `f` makes of the inputs at each step.
    #[inline(always)]
    pub fn sums<const N: usize, const M: usize>(
        &self,
        inputs: [&[f32]; N],
        f: impl Fn([f32; N]) -> [f32; M],
    ) -> [f64; M] {
        sums(self.backend, inputs, f)
    }

    /// The mean of each step and those before it, with weights that fall by `decay` a step.
    pub fn smooth(&self, input: &ColumnHandle, decay: f32) -> ColumnHandle<'_> {
        // Step by step, each result would wait for the last. Sums of 4 steps, then of 4 of those,
        // leave a recurrence that reaches 16 steps back, which is a whole vector.
        let powers = |base: f32| [1.0, base, base * base, base * base * base];
        let fourth = |base: f32| (base * base) * (base * base);
        let [a, b, c, d] = powers(decay).map(|power| power * (1.0 - decay));
        // The constant keeps long silences from decaying into slow subnormal numbers.
        let fours = self.map(from_fn(|lag| input.lagged(lag)), |[w, x, y, z]| {
            (a * w + b * x) + (c * y + d * z) + 1e-20
        });
        let ([_, b, c, d], carried) = (powers(fourth(decay)), fourth(fourth(decay)));
        let mut means = self.column();
        let out = means.as_chunks_mut::<LANES>().0;
        let [w, x, y, z] = from_fn(|i| &fours.lagged(4 * i).as_chunks::<LANES>().0[..out.len()]);
        self.backend.run_on(
            out,
            #[inline(always)]
            |out| {
                let mut last = [0.0; LANES];
                for i in 0..out.len() {
                    for lane in 0..LANES {
                        let near = w[i][lane] + b * x[i][lane];
                        let far = c * y[i][lane] + d * z[i][lane];
                        last[lane] = (near + far) + carried * last[lane];
                    }
                    out[i] = last;
                }
            },
        );
        means
    }
}

/// Writes `f` of the inputs at each step of `out`.
#[inline(always)]
pub fn map_into<T: Copy, U, const N: usize>(
    backend: Backend,
    out: &mut [U],
    inputs: [&[T]; N],
    f: impl Fn([T; N]) -> U,
) {
    backend.run_on(
        out,
        #[inline(always)]
        move |out| {
            let len = out.len();
            let inputs = cut(inputs, 0, len);
            for step in 0..len {
                out[step] = f(at(&inputs, step));
            }
        },
    );
}

/// The sums of what `f` makes of the inputs, at each step of the first.
#[inline(always)]
pub fn sums<T: Copy, const N: usize, const M: usize>(
    backend: Backend,
    inputs: [&[T]; N],
    f: impl Fn([T; N]) -> [f32; M],
) -> [f64; M] {
    // Two vectors of sums, so that an addition seldom waits for the last.
    const WIDE: usize = 2 * LANES;
    backend.run(
        #[inline(always)]
        move || {
            let (len, mut totals) = (inputs[0].len(), [0.0; M]);
            for first in (0..len).step_by(STRETCH) {
                let (end, mut lanes) = (len.min(first + STRETCH), [[0.0f32; WIDE]; M]);
                let whole = end - (end - first) % WIDE;
                for start in (first..whole).step_by(WIDE) {
                    add_terms(&mut lanes, cut(inputs, start, WIDE), WIDE, &f);
                }
                add_terms(&mut lanes, cut(inputs, whole, end - whole), end - whole, &f);
                for sum in 0..M {
                    totals[sum] +=
                        total(from_fn(|lane| lanes[sum][lane] + lanes[sum][LANES + lane]));
                }
            }
            totals
        },
    )
}

/// Calls `each` with the sum of `f` over each whole block of 32 steps of the first input.
#[inline(always)]
pub fn for_each_block<T: Copy, const N: usize>(
    backend: Backend,
    inputs: [&[T]; N],
    f: impl Fn([T; N]) -> f32,
    mut each: impl FnMut(f64),
) {
    const BLOCK: usize = 2 * LANES;
    let (mut terms, len) = ([0.0; 16 * BLOCK], inputs[0].len() / BLOCK * BLOCK);
    for start in (0..len).step_by(terms.len()) {
        let count = terms.len().min(len - start);
        map_into(backend, &mut terms[..count], cut(inputs, start, count), &f);
        for block in terms[..count].as_chunks::<BLOCK>().0 {
            each(total(from_fn(|lane| block[lane] + block[lane + LANES])));
        }
    }
}

#[inline(always)]
fn add_terms<T: Copy, const N: usize, const M: usize, const WIDE: usize>(
    lanes: &mut [[f32; WIDE]; M],
    inputs: [&[T]; N],
    count: usize,
    f: &impl Fn([T; N]) -> [f32; M],
) {
    for lane in 0..count.min(WIDE) {
        let terms = f(at(&inputs, lane));
        for sum in 0..M {
            lanes[sum][lane] += terms[sum];
        }
    }
}

#[inline(always)]
fn cut<T, const N: usize>(mut inputs: [&[T]; N], start: usize, len: usize) -> [&[T]; N] {
    for input in &mut inputs {
        *input = &input[start..][..len];
    }
    inputs
}

#[inline(always)]
fn at<T: Copy, const N: usize>(inputs: &[&[T]; N], step: usize) -> [T; N] {
    let mut values = [inputs[0][step]; N];
    for input in 1..N {
        values[input] = inputs[input][step];
    }
    values
}

/// Adds the lanes by halves.
#[inline(always)]
pub fn total(mut lanes: [f32; LANES]) -> f64 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    lanes[0].into()
}

/// `value` held within `bound` of zero. Unlike `f32::clamp`, it is two instructions.
#[inline(always)]
pub fn clip(value: f32, bound: f32) -> f32 {
    at_most(at_least(value, -bound), bound)
}

#[inline(always)]
pub fn at_least(value: f32, bound: f32) -> f32 {
    if value > bound { value } else { bound }
}

#[inline(always)]
pub fn at_most(value: f32, bound: f32) -> f32 {
    if value < bound { value } else { bound }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_averages_and_sums_match_plain_loops() {
        let values: Vec<f32> = (0..5003).map(|step| (step as f32 * 0.37).sin() + 0.2).collect();
        for backend in Backend::available() {
            let mut work = Workspace::new(backend);
            let work = work.of_width(crate::linear::matrix::width(values.len()));
            let (means, mut mean) = (work.smooth(&work.map([&values], |[x]| x), 0.9), 0.0);
            for (&value, &found) in values.iter().zip(means.iter()) {
                mean = 0.9 * mean + 0.1 * value;
                assert!((found - mean).abs() < 1e-5);
            }
            let [sum, count] = work.sums([&values], |[x]| [x, 1.0]);
            assert!((sum - values.iter().map(|&x| f64::from(x)).sum::<f64>()).abs() < 1e-3);
            assert_eq!(count, 5003.0);
        }
    }
}
