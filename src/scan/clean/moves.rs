//! A series' moves, in single precision.

use serde::{Deserialize, Serialize};

use crate::scan::input::word;

/// A move is cut off at so many units, which keeps its square finite.
const LARGEST: f64 = 1e9;

/// One move for each step, or a signal's level; NaN where there is none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moves {
    /// In multiples of `unit`, so that a typical one is near 1.
    pub values: Vec<f32>,
    pub unit: f64,
    /// The moves in full precision, kept only for Granger's test.
    pub exact: Vec<f64>,
}

impl Moves {
    #[inline(always)]
    pub fn new(moves: &[f64], keep_exact: bool) -> Self {
        // The mean exponent is a typical size that no outlier can shift.
        let (mut exponents, mut count) = (0u64, 0u64);
        for size in moves.iter().map(|x| x.abs()) {
            exponents += if size > 0.0 { size.to_bits() >> 52 } else { 0 };
            count += u64::from(size > 0.0);
        }
        let unit = f64::from_bits((exponents / count.max(1)).clamp(2, 2044) << 52);
        let mut values = vec![0.0; moves.len()];
        let per_unit = 1.0 / unit;
        for (value, x) in values.iter_mut().zip(moves) {
            *value = (x * per_unit).clamp(-LARGEST, LARGEST) as f32;
        }
        Self { values, unit, exact: if keep_exact { moves.to_vec() } else { Vec::new() } }
    }

    /// A signal's levels, less their median, since single precision must hold their differences.
    pub fn of_levels(levels: &[f64], keep_exact: bool) -> Self {
        let mut known: Vec<f64> = levels.iter().copied().filter(|x| !x.is_nan()).collect();
        let middle = known.len() / 2;
        let median = if known.is_empty() {
            0.0
        } else {
            *known.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        Self::new(&levels.iter().map(|level| level - median).collect::<Vec<_>>(), keep_exact)
    }

    /// The moves over the steps that end on `rows`, or with `is_signal` the levels there.
    pub fn over(&self, rows: &[u32], is_signal: bool) -> Self {
        if !self.exact.is_empty() {
            return Self::new(&over(&self.exact, rows, is_signal), true);
        }
        let moves = Self::new(&over(&self.values, rows, is_signal), false);
        Self { unit: moves.unit * self.unit, ..moves }
    }

    /// A hash of the signs, which puts series in an order that their columns do not decide.
    #[inline(always)]
    pub fn fingerprint(&self) -> u64 {
        let first = self.values.iter().position(|x| x.abs() > 0.0).unwrap_or(0);
        self.values[first..].chunks(64).take(64).fold(0, |hash: u64, chunk| {
            (hash.rotate_left(23) ^ word(chunk, |x| x > 0.0)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        })
    }

    /// Whether both are the same, but for rounding.
    pub fn repeats(&self, other: &Self) -> bool {
        let ratio = (other.unit / self.unit) as f32;
        let is_same = |(a, b): (&f32, &f32)| {
            (a.is_nan() && b.is_nan()) || (a - b * ratio).abs() <= 1e-4 * (1.0 + a.abs())
        };
        self.values.len() == other.values.len()
            && self.values.iter().zip(&other.values).all(is_same)
    }

    /// Whether restored moves are in range.
    pub fn is_valid(&self) -> bool {
        self.values.iter().all(|x| x.is_nan() || f64::from(x.abs()) <= LARGEST * LARGEST)
    }
}

/// A step whose last row has no price, or a stale one, really ended earlier, and has no move.
fn over<T: Copy + Into<f64>>(moves: &[T], rows: &[u32], is_signal: bool) -> Vec<f64> {
    let mut start = rows.first().map_or(0, |&row| row as usize);
    let step = |&row: &u32| {
        let (last, earlier) = (moves[row as usize].into(), &moves[start..row as usize]);
        start = row as usize + 1;
        let mut earlier = earlier.iter().map(|&x| x.into()).filter(|x| !x.is_nan()).peekable();
        match earlier.peek() {
            Some(_) if !is_signal && last == 0.0 => f64::NAN,
            Some(_) if !is_signal => earlier.sum::<f64>() + last,
            _ => last,
        }
    };
    rows.iter().map(step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longer_steps_add_up_their_rows_unless_they_end_on_a_stale_price() {
        let moves = Moves::new(&[f64::NAN, 1.0, f64::NAN, 2.0, 4.0, 0.0, 8.0, -1.0], true);
        assert_eq!(format!("{:?}", moves.over(&[0, 3, 5, 7], false).exact), "[NaN, 3.0, NaN, 7.0]");
        assert_eq!(moves.over(&[3, 5, 7], true).exact, [2.0, 0.0, -1.0]);
    }

    #[test]
    fn any_unit_gives_values_near_one() {
        for size in [1e-200, 0.01, 1e300] {
            let moves = Moves::new(&[size, -2.0 * size, 0.0], false);
            assert!((0.5..2.0).contains(&moves.values[0]));
            assert_eq!(moves.values[1], -2.0 * moves.values[0]);
        }
    }
}
