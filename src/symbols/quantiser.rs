//! Real values cut into levels.

use super::alphabet::{MISSING, Symbol, check_alphabet};
use crate::Runner;
use crate::error::{Result, ensure};

/// Cuts the real line into levels, numbered upwards from 0. Equal values always share a level.
///
/// ```
/// use prequential::symbols::Quantiser;
///
/// let moves = Quantiser::with_thresholds(&[-0.008, 0.008])?;
/// assert_eq!([-0.02, -0.008, 0.008, 0.01].map(|value| moves.level(value)), [0, 1, 1, 2]);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Quantiser {
    /// The greatest value of each level but the last.
    tops: Vec<f64>,
}

impl Quantiser {
    /// Cuts at ascending thresholds. A value on a threshold takes the level nearer to zero, so
    /// symmetric thresholds treat rises and falls alike; on a threshold of zero, it takes the lower.
    pub fn with_thresholds(thresholds: &[f64]) -> Result<Self> {
        check_alphabet(thresholds.len() + 1)?;
        ensure!(
            thresholds.iter().all(|cut| cut.is_finite()) && thresholds.is_sorted_by(|a, b| a < b),
            "thresholds must be finite and strictly ascending"
        );
        let top = |&cut: &f64| if cut < 0.0 { cut.next_down() } else { cut };
        Ok(Self { tops: thresholds.iter().map(top).collect() })
    }

    /// Cuts `values` into at most `levels` levels, as equal in size as ties allow, and none empty.
    /// NaN is left out.
    pub fn with_quantiles(mut values: Vec<f64>, levels: usize, runner: &Runner) -> Result<Self> {
        check_alphabet(levels)?;
        values.retain(|value| !value.is_nan());
        let mut tops = Vec::new();
        find_tops(&mut values, levels, &mut tops, runner)?;
        Ok(Self { tops })
    }

    /// The number of levels.
    pub fn levels(&self) -> usize {
        self.tops.len() + 1
    }

    /// The level of `value`, or [`MISSING`] for NaN.
    #[inline]
    pub fn level(&self, value: f64) -> Symbol {
        if value.is_nan() {
            MISSING
        } else {
            self.tops.partition_point(|&top| top < value) as Symbol
        }
    }
}

/// Cuts at the middle quantile, moved to the nearer end of its run of ties, and recurses.
fn find_tops(
    values: &mut [f64],
    levels: usize,
    tops: &mut Vec<f64>,
    runner: &Runner,
) -> Result<()> {
    let len = values.len();
    if levels < 2 || len < 2 {
        return Ok(());
    }
    let ideal = len as f64 * (levels / 2) as f64 / levels as f64;
    let pivot = select(values, ideal as usize, runner)?;
    let below = values.iter().filter(|&&value| value < pivot).count();
    let through = values.iter().filter(|&&value| value <= pivot).count();
    let miss = |cut: &usize| (*cut as f64 - ideal).abs();
    let cuts = [below, through].into_iter().filter(|cut| (1..len).contains(cut));
    let Some(cut) = cuts.min_by(|a, b| miss(a).total_cmp(&miss(b))) else { return Ok(()) };
    let top = select(values, cut - 1, runner)?;
    let (lower, upper) = values.split_at_mut(cut);
    // A side of one repeated value can use only one level, so the other side gets the rest.
    let is_tied = |side: &[f64]| side.iter().all(|&value| value == side[0]);
    let share = (levels as f64 * cut as f64 / len as f64).round() as usize;
    let share = if is_tied(upper) { levels - 1 } else { share.clamp(1, levels - 1) };
    let before = tops.len();
    find_tops(lower, share, tops, runner)?;
    tops.push(top);
    find_tops(upper, levels - (tops.len() - before), tops, runner)
}

/// The value of this rank, with none greater before it and none less after it.
fn select(values: &mut [f64], rank: usize, runner: &Runner) -> Result<f64> {
    runner.advance(0)?;
    let value = *values.select_nth_unstable_by(rank, f64::total_cmp).1;
    runner.advance(0).map(|()| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(values: &[f64], levels: usize) -> Vec<usize> {
        let quantiser =
            Quantiser::with_quantiles(values.to_vec(), levels, &Runner::default()).unwrap();
        let mut sizes = vec![0; quantiser.levels()];
        values.iter().for_each(|&value| sizes[quantiser.level(value) as usize] += 1);
        sizes
    }

    #[test]
    fn distinct_values_fill_levels_equally() {
        let values: Vec<f64> = (0..60).map(|i| f64::from(i * 37 % 60)).collect();
        for levels in [1, 2, 3, 4, 5, 6, 60] {
            assert_eq!(sizes(&values, levels), vec![60 / levels; levels]);
        }
    }

    #[test]
    fn ties_share_a_level_and_no_level_is_empty() {
        let mostly_zero: Vec<f64> =
            (-50..50).map(|i: i32| if i.abs() <= 35 { 0.0 } else { f64::from(i) }).collect();
        assert_eq!(sizes(&mostly_zero, 3), [15, 71, 14]);
        assert_eq!(sizes(&[1.0; 9], 3), [9]);
        assert_eq!(sizes(&[-0.0, 0.0, 0.0, 1.0], 4), [3, 1]);
        assert_eq!(sizes(&[1.0, 2.0, 3.0, 3.0, 3.0, 3.0, 3.0], 3), [1, 1, 5]);
    }
}
