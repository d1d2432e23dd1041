//! Least squares on controls that are rounded to bytes.
//!
//! It is several times as fast as [`Fit`](super::least_squares::Fit), and as good wherever the
//! controls explain little.

use super::columns::{ColumnHandle, Workspace};
use super::products::{LARGEST, product, products, stretches};
use super::triangle::Triangle;

/// The products of some rows with each other.
pub struct Gram {
    /// The lower triangle, by rows.
    sums: Vec<f32>,
    count: usize,
}

impl Gram {
    pub fn new(work: &Workspace, rows: &[&[i8]]) -> Self {
        let count = rows.len();
        let (mut sums, mut strip) = (vec![0.0; count * count], vec![0.0; 6 * count]);
        // A stretch at a time, so that long rows stay in the cache.
        for steps in stretches(rows.first().map_or(0, |row| row.len())) {
            let rows: Vec<&[i8]> = rows.iter().map(|row| &row[steps.clone()]).collect();
            // The ragged tile goes first, where it meets the fewest columns.
            for end in (1..=count).rev().step_by(6) {
                let top = end.saturating_sub(6);
                match end {
                    1 => strip[0] = product(work.backend, rows[0], rows[0]) as f32,
                    _ => products(work.backend, &rows[top..end], &rows[..end], &mut strip),
                }
                for (row, found) in (top..end).zip(strip.chunks(end)) {
                    sums[row * count..].iter_mut().zip(found).for_each(|(sum, more)| *sum += more);
                }
            }
        }
        Self { sums, count }
    }

    pub fn get(&self, a: usize, b: usize) -> f64 {
        self.sums[a.max(b) * self.count + a.min(b)].into()
    }

    /// The products of one row with the rows that are `controls`.
    pub fn moments(&self, row: usize, controls: &[usize]) -> Vec<f64> {
        controls.iter().map(|&control| self.get(row, control)).collect()
    }

    pub fn factor(&self, controls: &[usize]) -> Triangle {
        Triangle::of_rounded_products(controls.len(), |i, j| self.get(controls[i], controls[j]))
    }
}

/// `values` less `slopes` times the `controls`.
pub fn subtract<'w>(
    work: &'w Workspace,
    values: &[f32],
    controls: &[&[i8]],
    slopes: &[f64],
) -> ColumnHandle<'w> {
    // The slopes are scaled to whole numbers whose sums just fit in 16 bits.
    let room = f64::from(i16::MAX / i16::from(LARGEST)) - slopes.len() as f64 / 2.0;
    let unit = slopes.iter().map(|slope| slope.abs()).sum::<f64>().max(1e-30) / room;
    let whole: Vec<i16> =
        slopes.iter().map(|slope| (slope / unit + 0.5f64.copysign(*slope)) as i16).collect();
    let mut residual = work.column();
    work.backend.run_on(
        &mut residual[..],
        #[inline(always)]
        |out| {
            // Long spans share the cost of finding each control.
            let done = subtract_spans::<256>(out, 0, values, (controls, &whole), unit as f32);
            subtract_spans::<64>(out, done, values, (controls, &whole), unit as f32);
        },
    );
    residual
}

/// Fills `out` from `start` on, as far as whole spans reach, and returns how far that is.
#[inline(always)]
fn subtract_spans<const SPAN: usize>(
    out: &mut [f32],
    mut start: usize,
    values: &[f32],
    (controls, slopes): (&[&[i8]], &[i16]),
    unit: f32,
) -> usize {
    for (out, values) in
        out[start..].as_chunks_mut::<SPAN>().0.iter_mut().zip(values[start..].as_chunks::<SPAN>().0)
    {
        let mut fitted = [0i16; SPAN];
        for (control, &slope) in controls.iter().zip(slopes) {
            let control = &control[start..][..SPAN];
            for lane in 0..SPAN {
                fitted[lane] = fitted[lane].wrapping_add(slope.wrapping_mul(control[lane].into()));
            }
        }
        for lane in 0..SPAN {
            out[lane] = values[lane] - unit * f32::from(fitted[lane]);
        }
        start += SPAN;
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linear::least_squares::Fit;
    use crate::simd::Backend;

    #[test]
    fn residuals_match_those_in_floating_point() {
        let wave =
            |rate: f32| (0..1280).map(|t| (20.0 * (rate * t as f32).sin() + 5.0) as i8).collect();
        let rows: [Vec<i8>; 7] = [0.0, 0.11, 0.7, 1.3, 2.9, 0.703, 0.701].map(wave);
        let floats = rows.clone().map(|row| row.into_iter().map(f32::from).collect::<Vec<_>>());
        let (rows, floats) =
            (rows.each_ref().map(Vec::as_slice), floats.each_ref().map(Vec::as_slice));
        let mut work = Workspace::new(Backend::default());
        let work = work.of_width(1280);

        let (gram, controls) = (Gram::new(work, &rows), [0, 1, 2, 3, 4, 5]);
        let slopes = gram.factor(&controls).slopes(gram.moments(6, &controls));
        let exact = Fit::new(work, &floats[..6], &[1.0; 1280]).residual(floats[6], 6);
        let found = subtract(work, floats[6], &rows, &slopes);
        assert!(found.iter().zip(exact.iter()).all(|(a, b)| (a - b).abs() < 0.06));
    }
}
