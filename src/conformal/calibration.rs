//! Split conformal prediction: new scores ranked among held-out ones.

use serde::{Deserialize, Serialize};

use super::{Significance, Tail};
use crate::error::{Result, ensure};
use crate::saved::Saved;

/// Strangeness scores of held-out examples. Larger is stranger.
///
/// ```
/// use prequential::conformal::{Calibration, Significance};
///
/// let held_out = Calibration::new((1..=19).map(f64::from).collect())?;
/// assert_eq!(held_out.p_value(19.5), 0.05);
/// assert_eq!(held_out.bound(Significance::new(0.1)?), 18.0);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    sorted: Vec<f64>,
}

impl Calibration {
    /// Takes scores in any order. They may be infinite, but not NaN.
    pub fn new(mut scores: Vec<f64>) -> Result<Self> {
        for (row, score) in scores.iter().enumerate() {
            ensure!(!score.is_nan(), "score {row} is NaN; drop it or fill it in");
        }
        scores.sort_unstable_by(f64::total_cmp);
        Ok(Self { sorted: scores })
    }

    /// The scores, in ascending order.
    pub fn scores(&self) -> &[f64] {
        &self.sorted
    }

    /// Where a new score stands, for a smoothed p-value. NaN is stranger than any number.
    pub fn tail(&self, score: f64) -> Tail {
        let below = self.sorted.partition_point(|&held| held < score || score.is_nan());
        let equal = self.sorted[below..].partition_point(|&held| held == score);
        Tail::of_counts(self.sorted.len() - below - equal, equal + 1, self.sorted.len() + 1)
    }

    /// The deterministic p-value of a new score, which is at most `a` with chance at most `a`.
    pub fn p_value(&self, score: f64) -> f64 {
        self.tail(score).p_value(1.0)
    }

    /// The largest score whose deterministic p-value is admitted. It is infinite when there are
    /// fewer than `1 / significance - 1` scores.
    pub fn bound(&self, significance: Significance) -> f64 {
        let held = self.sorted.len();
        match significance.least_stranger((held + 1) as f64, 1.0) {
            0 => f64::INFINITY,
            rejected => held.checked_sub(rejected).map_or(f64::NEG_INFINITY, |k| self.sorted[k]),
        }
    }
}

impl Saved for Calibration {
    const NAME: &'static str = "calibration";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        ensure!(self.sorted.is_sorted(), Format, "the scores are out of order");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn up_to(last: u32) -> Calibration {
        Calibration::new((1..=last).map(f64::from).collect()).unwrap()
    }

    #[test]
    fn bounds_agree_with_whole_number_ranks_and_with_p_values() {
        for held in 0..120 {
            let calibration = up_to(held);
            for percent in 1..100 {
                let level = Significance::new(1.0 - f64::from(percent) / 100.0).unwrap();
                let rank = (percent * (held + 1)).div_ceil(100);
                let bound = calibration.bound(level);
                assert_eq!(bound, if rank > held { f64::INFINITY } else { f64::from(rank) });
                assert!(level.admits(calibration.p_value(bound)));
                assert!(rank > held || !level.admits(calibration.p_value(bound + 0.5)));
            }
        }
    }

    #[test]
    fn ties_count_once_each_in_any_order() {
        for scores in [[1.0, 1.0, 1.0, 2.0], [2.0, 1.0, 1.0, 1.0], [1.0, 2.0, 1.0, 1.0]] {
            let calibration = Calibration::new(scores.to_vec()).unwrap();
            assert_eq!(calibration.tail(1.0), Tail::of_counts(1, 4, 5));
        }
        assert_eq!(Calibration::new(vec![-0.0, 0.0]).unwrap().tail(0.0), Tail::TIED);
    }

    #[test]
    fn nan_is_refused_or_strangest() {
        assert!(Calibration::new(vec![1.0, f64::NAN]).is_err());
        assert_eq!(up_to(3).p_value(f64::NAN), 0.25);
    }
}
