//! Scores for adaptive prediction sets: APS (Romano and others, 2020) and RAPS (Angelopoulos and
//! others, 2021).

use super::forecasts::check_each;
use crate::Runner;
use crate::error::{Result, ensure, zeroed};
use crate::simd::Backend;
use crate::symbols::BLOCK;

/// Up to this many classes, comparing every pair is faster than a sort.
const FEW_CLASSES: usize = 128;
const LANES: usize = 8;

/// Scores a class by the probability of those likelier than it, so that a set takes classes in
/// order until it holds enough. Hard examples then get large sets, and easy ones small.
///
/// ```
/// use prequential::{Runner, conformal::AdaptiveSets};
///
/// let scores = AdaptiveSets::default().scores(&[0.25, 0.625, 0.125], 3, None, &Runner::default())?;
/// assert_eq!(scores, [0.625, 0.0, 0.875]);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct AdaptiveSets {
    rank_penalty: f64,
    free_ranks: f64,
    keeps_likeliest: bool,
}

impl AdaptiveSets {
    /// RAPS, which adds `rank_penalty` for each rank past `free_ranks` to trim long tails of
    /// unlikely classes. The default is APS, with no penalty.
    pub fn regularised(rank_penalty: f64, free_ranks: usize) -> Result<Self> {
        let fits = (0.0..f64::INFINITY).contains(&rank_penalty);
        ensure!(fits, "rank_penalty must be 0 or more, and finite, not {rank_penalty}");
        Ok(Self { rank_penalty, free_ranks: free_ranks as f64, keeps_likeliest: false })
    }

    /// For new examples: the likeliest class scores 0, whatever the thetas, so no set is empty.
    pub fn never_empty(self) -> Self {
        Self { keeps_likeliest: true, ..self }
    }

    /// The score of every class, from rows of `classes` probabilities.
    ///
    /// Each row counts the share `thetas[row]` of a class's own probability, or else none. Held-out
    /// examples take uniform thetas. New ones may go without, which errs on the side of large sets.
    pub fn scores(
        &self,
        probabilities: &[f64],
        classes: usize,
        thetas: Option<&[f64]>,
        runner: &Runner,
    ) -> Result<Vec<f64>> {
        let size = probabilities.len();
        ensure!(
            classes > 0 && size.is_multiple_of(classes),
            "{size} values are not rows of {classes}"
        );
        ensure!(thetas.is_none_or(|it| it.len() == size / classes), "each row needs a theta");
        check_each(thetas.unwrap_or(&[]), "theta", "from 0 to 1", |it| (0.0..=1.0).contains(&it))?;
        // A sum in single precision may pass 1 a little.
        check_each(probabilities, "probability", "from 0 to 1", |it| (0.0..=1.001).contains(&it))?;
        let mut scores = zeroed(size, "the scores")?;
        let (mut columns, mut order, mut row) = (Vec::new(), Vec::new(), 0);
        let theta = |row: usize| thetas.and_then(|it| it.get(row)).map_or(0.0, |&it| it);
        let group = classes * if classes <= FEW_CLASSES { LANES } else { 1 };
        let stride = BLOCK.next_multiple_of(group);
        for (block, scores) in probabilities.chunks(stride).zip(scores.chunks_mut(stride)) {
            Backend::default().run(
                #[inline(always)]
                || {
                    for (rows, scores) in block.chunks(group).zip(scores.chunks_mut(group)) {
                        if classes <= FEW_CLASSES {
                            columns.resize(classes, [0.0; LANES]);
                            let thetas = std::array::from_fn(|lane| theta(row + lane));
                            self.compare_pairs(rows, thetas, scores, &mut columns);
                            row += LANES;
                        } else {
                            self.sort_classes(rows, theta(row), scores, &mut order);
                            row += 1;
                        }
                    }
                },
            );
            runner.advance(0)?;
        }
        Ok(scores)
    }

    /// The score of a class that has this many `likelier` ones, whose probabilities sum to `mass`.
    #[inline(always)]
    fn score(&self, own: f64, theta: f64, likelier: f64, mass: f64) -> f64 {
        let penalty = self.rank_penalty * (likelier + 1.0 - self.free_ranks).max(0.0);
        if self.keeps_likeliest & (likelier == 0.0) { 0.0 } else { mass + theta * own + penalty }
    }

    /// Scores several rows at once, with a lane of each of the `columns` for each row.
    #[inline(always)]
    fn compare_pairs(
        &self,
        rows: &[f64],
        thetas: [f64; LANES],
        scores: &mut [f64],
        columns: &mut [[f64; LANES]],
    ) {
        let classes = columns.len();
        for (class, column) in columns.iter_mut().enumerate() {
            *column = std::array::from_fn(|lane| *rows.get(lane * classes + class).unwrap_or(&0.0));
        }
        for (class, own) in columns.iter().enumerate() {
            let (mut likelier, mut mass) = ([0.0; LANES], [0.0; LANES]);
            for other in &*columns {
                for lane in 0..LANES {
                    let is_likelier = if other[lane] > own[lane] { 1.0 } else { 0.0 };
                    likelier[lane] += is_likelier;
                    mass[lane] += is_likelier * other[lane];
                }
            }
            let found: [f64; LANES] =
                std::array::from_fn(|at| self.score(own[at], thetas[at], likelier[at], mass[at]));
            for (lane, score) in found.into_iter().enumerate() {
                if let Some(place) = scores.get_mut(lane * classes + class) {
                    *place = score;
                }
            }
        }
    }

    fn sort_classes(
        &self,
        row: &[f64],
        theta: f64,
        scores: &mut [f64],
        order: &mut Vec<(f64, usize)>,
    ) {
        order.clear();
        order.extend(row.iter().copied().zip(0..));
        // The bits of numbers that are not negative sort as the numbers do, and faster.
        order.sort_unstable_by_key(|class| !class.0.abs().to_bits());
        let (mut likelier, mut mass) = (0.0, 0.0);
        for tied in order.chunk_by(|a, b| a.0 == b.0) {
            let (own, count) = (tied[0].0, tied.len() as f64);
            tied.iter().for_each(|class| scores[class.1] = self.score(own, theta, likelier, mass));
            (likelier, mass) = (likelier + count, mass + count * own);
        }
    }
}
