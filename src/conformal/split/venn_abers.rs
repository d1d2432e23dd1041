//! Venn–Abers probabilities (Vovk, Petej and Fedorova, 2015).

use serde::{Deserialize, Serialize};

use super::forecasts::check_each;
use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::ocm::Interval;
use crate::saved::Saved;
use crate::sort::{SIDE_BY_SIDE, count_below, sort_by};

/// Turns a classifier's score into two probabilities of an event, one of which is calibrated.
///
/// They are the isotonic regression of held-out outcomes on their scores, with the new example
/// added as a no and then as a yes. The gap between them shows how little is known there.
///
/// ```
/// use prequential::{Runner, conformal::VennAbers};
///
/// let outcomes = [false, false, false, true, true, true];
/// let held_out = VennAbers::new(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &outcomes, &Runner::default())?;
/// let pair = held_out.interval(9.0);
/// assert_eq!((pair.lower, pair.upper, VennAbers::merge(&[pair])), (0.75, 1.0, 0.8));
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VennAbers {
    /// The distinct held-out scores, in ascending order.
    scores: Vec<f64>,
    /// The two probabilities in each gap between those, and beyond their ends.
    gaps: Vec<(f64, f64)>,
}

/// A number of examples, and of events among them.
type EventCount = (i64, i64);

impl VennAbers {
    /// Takes held-out scores, larger where the event is likelier, and whether it came.
    pub fn new(scores: &[f64], outcomes: &[bool], runner: &Runner) -> Result<Self> {
        let (count, given) = (scores.len(), outcomes.len());
        ensure!(count == given, "there are {count} scores but {given} outcomes");
        ensure!(count < i32::MAX as usize, Limit, "there may be 2^31 scores at most");
        check_each(scores, "score", "a number", |score| !score.is_nan())?;
        let mut examples = with_room(count, "the scores")?;
        examples.extend(scores.iter().copied().zip(outcomes.iter().copied()));
        sort_by(&mut examples, |a, b| a.0.total_cmp(&b.0), runner)?;
        let (mut scores, mut steps) =
            (with_room(count, "the scores")?, with_room(count, "the scores")?);
        for tied in examples.chunk_by(|a, b| a.0 == b.0) {
            scores.push(tied[0].0);
            steps.push((tied.len() as i64, tied.iter().map(|it| i64::from(it.1)).sum::<i64>()));
        }
        let upper = with_an_event(steps.iter().copied())?;
        runner.advance(0)?;
        // Adding a no is adding a yes, with the scores and the outcomes both reversed.
        let mirrored = with_an_event(steps.iter().rev().map(|&(all, events)| (all, all - events)))?;
        let mut gaps = with_room(upper.len(), "the probabilities")?;
        gaps.extend(mirrored.iter().rev().map(|chance| 1.0 - chance).zip(upper));
        Ok(Self { scores, gaps })
    }

    /// The two probabilities for a new score. NaN counts as the least score.
    pub fn interval(&self, score: f64) -> Interval {
        self.interval_above(self.scores.partition_point(|&held| held < score), score)
    }

    /// The same for each of many scores, and faster.
    pub fn intervals(&self, scores: &[f64]) -> impl Iterator<Item = Interval> {
        scores.chunks(SIDE_BY_SIDE).flat_map(|scores| {
            let below = count_below(scores, |_| &self.scores);
            // Reading them all at once lets these cache misses overlap too.
            let found: [_; SIDE_BY_SIDE] = std::array::from_fn(|at| {
                scores.get(at).map(|&score| self.interval_above(below[at], score))
            });
            found.into_iter().flatten()
        })
    }

    /// For a `score` that has so many held-out scores `below` it.
    fn interval_above(&self, below: usize, score: f64) -> Interval {
        let tied = usize::from(self.scores.get(below) == Some(&score));
        Interval { lower: self.gaps[below + tied].0, upper: self.gaps[below].1 }
    }

    /// The one probability with the least regret in log loss, from one pair or one for each fold.
    pub fn merge(pairs: &[Interval]) -> f64 {
        let odds_against = |pair: &Interval| (1.0 - pair.lower) / pair.upper;
        let log_odds = || pairs.iter().map(|pair| libm::log(odds_against(pair))).sum::<f64>();
        match pairs {
            [pair] => pair.upper / (1.0 - pair.lower + pair.upper),
            _ => 1.0 / (1.0 + libm::exp(log_odds() / pairs.len() as f64)),
        }
    }
}

/// The isotonic fit at one more event, put in each gap between these `steps` in turn.
///
/// The fit is the slope of the lower hull of the cumulative sums. As the event moves right, the
/// points that it passes move by (-1, -1), so one stack of the hull's corners serves every gap.
fn with_an_event(steps: impl ExactSizeIterator<Item = EventCount>) -> Result<Vec<f64>> {
    let mut points: Vec<EventCount> = with_room(steps.len() + 1, "the probabilities")?;
    points.push((0, 0));
    for (all, events) in steps {
        let (x, y) = points[points.len() - 1];
        points.push((x + all, y + events));
    }
    let is_above = |(x, y): EventCount, left: EventCount, right: EventCount| {
        (y - left.1) * (right.0 - left.0) >= (right.1 - left.1) * (x - left.0)
    };
    // The corners from right to left.
    let mut hull: Vec<EventCount> = with_room(points.len() + 1, "the probabilities")?;
    let push = |hull: &mut Vec<EventCount>, point| {
        while matches!(hull[..], [.., right, last] if is_above(last, point, right)) {
            hull.pop();
        }
        hull.push(point);
    };
    points.iter().rev().chain([&(-1, -1)]).for_each(|&point| push(&mut hull, point));
    let mut fits = with_room(points.len(), "the probabilities")?;
    for (x, y) in points {
        let edge = |hull: &[EventCount]| (hull[hull.len() - 1], hull[hull.len() - 2]);
        let (moved, (left, right)) = ((x - 1, y - 1), edge(&hull));
        if !is_above(moved, left, right) {
            hull.pop();
            push(&mut hull, moved);
        }
        let (left, right) = edge(&hull);
        fits.push((right.1 - left.1) as f64 / (right.0 - left.0) as f64);
    }
    Ok(fits)
}

impl Saved for VennAbers {
    const NAME: &'static str = "Venn-Abers calibration";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        let fits = self.gaps.len() == self.scores.len() + 1 && self.scores.is_sorted();
        ensure!(fits, Format, "the scores are out of order");
        Ok(())
    }
}
