//! Split conformal prediction: new scores ranked among held-out ones.

use serde::{Deserialize, Serialize};

use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::ocm::{Significance, Tail, reserve};
use crate::saved::Saved;
use crate::sort::{SIDE_BY_SIDE, count_below, near_partition_point, sort_by};
use crate::symbols::{Gaps, MAX_ALPHABET, Sequence, Symbol, for_each_block};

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
    pub fn new(scores: Vec<f64>) -> Result<Self> {
        Self::watched(scores, &Runner::with_threads(1)?)
    }

    pub(crate) fn watched(scores: Vec<f64>, runner: &Runner) -> Result<Self> {
        check_scores(&scores)?;
        // These integers are in the order of `f64::total_cmp`, and sort faster. Both maps are in place.
        let flip = |bits: i64| bits ^ (bits >> 63 & i64::MAX);
        let mut keys: Vec<i64> = scores.into_iter().map(|it| flip(it.to_bits() as i64)).collect();
        sort_by(&mut keys, i64::cmp, runner)?;
        Ok(Self { sorted: keys.into_iter().map(|key| f64::from_bits(flip(key) as u64)).collect() })
    }

    /// The scores, in ascending order.
    pub fn scores(&self) -> &[f64] {
        &self.sorted
    }

    /// Where a new score stands, for a smoothed p-value. NaN is stranger than any number.
    pub fn tail(&self, score: f64) -> Tail {
        let below = self.sorted.partition_point(|&held| held < score || score.is_nan());
        self.counts_over(below, score).tail()
    }

    /// Where a score stands that has this many held ones `below` it.
    fn counts_over(&self, below: usize, score: f64) -> Standing {
        let equal = near_partition_point(&self.sorted[below..], |&held| held == score);
        Standing { greater: self.sorted.len() - below - equal, equal, held: self.sorted.len() }
    }

    /// The deterministic p-value of a new score, which is at most `a` with chance at most `a`.
    pub fn p_value(&self, score: f64) -> f64 {
        self.tail(score).p_value(1.0)
    }

    /// The largest score whose deterministic p-value is admitted. It is infinite when there are
    /// fewer than `1 / significance - 1` scores.
    pub fn bound(&self, significance: Significance) -> f64 {
        self.smoothed_bound(significance, 1.0)
    }

    /// The bound when ties are broken by `theta`, as in [`Tail::p_value`]. With a fresh, uniform
    /// `theta` for each new score the error rate is exact. It is -∞ if no score is admitted.
    pub fn smoothed_bound(&self, significance: Significance, theta: f64) -> f64 {
        let descending = |above| self.sorted.iter().nth_back(above).copied();
        upper_bound(self.sorted.len(), significance, theta, descending).unwrap_or(f64::NEG_INFINITY)
    }

    /// The least score that is admitted if smaller ones are stranger.
    pub(super) fn lower_bound(&self, significance: Significance) -> f64 {
        let negated = |below: usize| self.sorted.get(below).map(|score| -score);
        -upper_bound(self.sorted.len(), significance, 1.0, negated).unwrap_or(f64::NEG_INFINITY)
    }
}

/// How many held scores are greater than a new one, and how many equal it.
#[derive(Clone, Copy, Default)]
struct Standing {
    greater: usize,
    equal: usize,
    held: usize,
}

impl Standing {
    fn add(&mut self, other: Self) {
        self.greater += other.greater;
        self.equal += other.equal;
        self.held += other.held;
    }

    fn tail(self) -> Tail {
        Tail::of_counts(self.greater, self.equal + 1, self.held + 1)
    }
}

fn check_scores(scores: &[f64]) -> Result<()> {
    let row = scores.iter().take_while(|score| !score.is_nan()).count();
    ensure!(row == scores.len(), "score {row} is NaN; drop it or fill it in");
    Ok(())
}

fn check_examples(scores: &[f64], categories: usize) -> Result<()> {
    let wanted = scores.len();
    ensure!(wanted == categories, "there are {wanted} scores but {categories} categories");
    check_scores(scores)
}

/// The largest score admitted, if any is. `descending(k)` is the held one with k others over it.
pub(super) fn upper_bound(
    held: usize,
    level: Significance,
    theta: f64,
    descending: impl FnOnce(usize) -> Option<f64>,
) -> Option<f64> {
    let above = level.least_stranger((held + 1) as f64, theta).checked_sub(1);
    above.map_or(Some(f64::INFINITY), descending)
}

impl Saved for Calibration {
    const NAME: &'static str = "calibration";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        ensure!(self.sorted.is_sorted(), Format, "the scores are out of order");
        Ok(())
    }
}

/// A [`Calibration`] for each category, so that the error rate holds within every one.
///
/// ```
/// use prequential::{Runner, conformal::Calibrations};
///
/// let held_out = Calibrations::new(&[1.0, 9.0, 2.0, 3.0], &[0, 1, 0, 0], &Runner::default())?;
/// assert_eq!(held_out.of(0).p_value(5.0), 0.25);
/// assert_eq!(held_out.of(1).p_value(5.0), 1.0);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibrations(Vec<Calibration>);

impl Calibrations {
    /// Takes the category of each score, as a symbol.
    pub fn new(
        scores: &[f64],
        categories: &(impl Sequence + ?Sized),
        runner: &Runner,
    ) -> Result<Self> {
        check_examples(scores, categories.len())?;
        let (mut groups, mut scores) = (Vec::<Vec<f64>>::new(), scores.iter());
        for_each_block(categories, MAX_ALPHABET, Gaps::Refuse, runner, |block| {
            block.iter().zip(&mut scores).try_for_each(|(&category, &score)| {
                groups.resize_with(groups.len().max(category as usize + 1), Vec::new);
                let group = &mut groups[category as usize];
                reserve(group, 1).map(|()| group.push(score))
            })
        })?;
        let sorted = groups.into_iter().map(|group| Calibration::watched(group, runner));
        sorted.collect::<Result<_>>().map(Self)
    }

    /// The scores in one category. A new category has none, so everything conforms to it.
    pub fn of(&self, category: Symbol) -> &Calibration {
        static EMPTY: Calibration = Calibration { sorted: Vec::new() };
        self.0.get(category as usize).unwrap_or(&EMPTY)
    }

    /// The scores of category 0, 1 and so on.
    pub(super) fn each(&self) -> impl Iterator<Item = &Calibration> {
        self.0.iter()
    }

    /// The p-value of each new score within its category, with its ties broken by `theta(row)`.
    /// It is several times faster than asking for each by itself.
    pub fn p_values(
        &self,
        scores: &[f64],
        categories: &(impl Sequence + ?Sized),
        theta: impl FnMut(usize) -> f64,
        runner: &Runner,
    ) -> Result<Vec<f64>> {
        Self::cross_p_values(&[(self, scores)], categories, theta, runner)
    }

    /// Cross-conformal p-values (Vovk, 2015). A fold is a model's held-out scores and its scores of
    /// the new examples, and the ranks in all the folds are pooled.
    pub fn cross_p_values(
        folds: &[(&Self, &[f64])],
        categories: &(impl Sequence + ?Sized),
        mut theta: impl FnMut(usize) -> f64,
        runner: &Runner,
    ) -> Result<Vec<f64>> {
        folds.iter().try_for_each(|(_, scores)| check_examples(scores, categories.len()))?;
        let mut p_values = with_room(categories.len(), "the p-values")?;
        for_each_block(categories, MAX_ALPHABET, Gaps::Refuse, runner, |block| {
            for categories in block.chunks(SIDE_BY_SIDE) {
                let (first, mut pooled) = (p_values.len(), [Standing::default(); SIDE_BY_SIDE]);
                for (held_out, scores) in folds {
                    let scores = &scores[first..];
                    let places = count_below(&scores[..categories.len()], |at| {
                        held_out.of(categories[at]).scores()
                    });
                    for (at, &category) in categories.iter().enumerate() {
                        pooled[at].add(held_out.of(category).counts_over(places[at], scores[at]));
                    }
                }
                let rows = pooled[..categories.len()].iter().zip(first..);
                p_values.extend(rows.map(|(counts, row)| counts.tail().p_value(theta(row))));
            }
            Ok(())
        })?;
        Ok(p_values)
    }

    /// The number of scores in all the categories.
    pub fn count(&self) -> usize {
        self.0.iter().map(|held| held.sorted.len()).sum()
    }
}

/// Puts every score in category 0.
impl From<Calibration> for Calibrations {
    fn from(only: Calibration) -> Self {
        Self(vec![only])
    }
}

impl Saved for Calibrations {
    const NAME: &'static str = "calibration by category";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        self.0.iter().try_for_each(Calibration::validate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conformal::Scores;
    use crate::ocm::CompressionModel;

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
    fn categories_and_smoothing_agree_with_the_on_line_model() {
        let scores: Vec<f64> = (0..200).map(|at| f64::from(at * 37 % 23)).collect();
        let categories: Vec<Symbol> = (0..200).map(|at| [0, 0, 0, 2][at % 4]).collect();
        let held_out = Calibrations::new(&scores, &categories, &Runner::default()).unwrap();
        let mut model = Scores::default();
        for (&score, &category) in scores.iter().zip(&categories) {
            model.update(&[category.into()], score).unwrap();
        }
        let new: Vec<f64> = (0..150).map(|at| f64::from(at % 50) / 2.0 - 1.0).collect();
        let places: Vec<Symbol> = (0..150).map(|at| at / 50).collect();
        let each = new.iter().zip(&places).map(|(&score, &it)| held_out.of(it).p_value(score));
        let together = held_out.p_values(&new, &places, |_| 1.0, &Runner::default()).unwrap();
        assert_eq!(together, each.collect::<Vec<_>>());
        for (category, step) in (0..4).flat_map(|category| (1..50).map(move |s| (category, s))) {
            let (object, held, share) = ([category.into()], held_out.of(category), step as f64);
            assert_eq!(held.tail(share / 2.0), model.tail(&object, share / 2.0).unwrap());
            let level = Significance::new(share / 50.0).unwrap();
            let upper = model.interval(&object, level, 0.3).unwrap().upper;
            assert_eq!(held.smoothed_bound(level, 0.3), upper);
        }
    }

    #[test]
    fn nan_is_refused_or_strangest() {
        assert!(Calibration::new(vec![1.0, f64::NAN]).is_err());
        assert_eq!(up_to(3).p_value(f64::NAN), 0.25);
    }
}
