//! The exchangeability model, with any strangeness measure.

use serde::{Deserialize, Serialize};

use super::bag::{Bag, Listed};
use super::checks::check_real;
use super::inspect::{Inspect, Kernel, Summary};
use super::interval::{Interval, find_edge};
use super::model::{CompressionModel, Outcome, Storable};
use super::tail::{Significance, Tail};
use crate::Runner;
use crate::error::{Result, ensure};

const GRID: u32 = 16;

/// Says how strange each example is among the others. Closures are measures.
pub trait Strangeness<L> {
    /// One score for each example, larger for stranger. The bag comes sorted, so its order cannot
    /// give the candidate away.
    fn scores(&mut self, bag: &Bag<L>) -> Result<Vec<f64>>;
}

impl<L, F: FnMut(&Bag<L>) -> Result<Vec<f64>>> Strangeness<L> for F {
    fn scores(&mut self, bag: &Bag<L>) -> Result<Vec<f64>> {
        self(bag)
    }
}

/// Every order of the examples is equally likely. The measure scores the whole bag afresh for each
/// candidate; those in [`conformal`](crate::conformal) keep their scores up to date instead.
///
/// ```
/// use prequential::ocm::{Bag, CompressionModel, Exchangeability};
///
/// let size = |bag: &Bag<f64>| Ok(bag.labels().iter().map(|label| label.abs()).collect());
/// let mut model = Exchangeability::new(size);
/// [1.0, -2.0, 3.0].into_iter().try_for_each(|label| model.update(&[], label))?;
/// assert_eq!(model.tail(&[], -2.5)?.p_value(1.0), 0.5);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchangeability<L, S> {
    bag: Bag<L>,
    label_conditional: bool,
    /// The strangeness measure.
    pub measure: S,
}

impl<L: Outcome + Default, S: Strangeness<L>> Exchangeability<L, S> {
    /// The model before any example.
    pub fn new(measure: S) -> Self {
        Self { bag: Bag::default(), label_conditional: false, measure }
    }

    /// The weaker model in which only examples with the same label are exchangeable, so that the
    /// error rate holds for each label.
    pub fn label_conditional(measure: S) -> Self {
        Self { label_conditional: true, ..Self::new(measure) }
    }

    /// The examples so far.
    pub fn bag(&self) -> &Bag<L> {
        &self.bag
    }

    fn tail_of_last(&mut self) -> Result<Tail> {
        let (bag, rows) = (&self.bag, self.bag.sorted_rows(&Runner::with_threads(1)?)?);
        let scores = self.measure.scores(&bag.select(&rows))?;
        let (given, size) = (scores.len(), bag.len());
        ensure!(given == size, "the measure gave {given} scores for {size} examples");
        ensure!(!scores.iter().any(|score| score.is_nan()), "the measure gave a score of NaN");

        // Copies of an example share their largest score, or their order would tell them apart.
        let mut scored: Vec<(usize, f64)> = rows.into_iter().zip(scores).collect();
        for copies in scored.chunk_by_mut(|a, b| bag.compare(a.0, b.0).is_eq()) {
            let largest = copies.iter().fold(f64::NEG_INFINITY, |most, copy| most.max(copy.1));
            copies.iter_mut().for_each(|copy| copy.1 = largest);
        }
        let label = |row: usize| bag.labels()[row].to_real();
        scored.retain(|&(row, _)| !self.label_conditional || label(row) == label(size - 1));
        let own = scored.iter().find(|(row, _)| *row == size - 1).map_or(0.0, |own| own.1);
        let greater = scored.iter().filter(|(_, score)| *score > own).count();
        let equal = scored.iter().filter(|(_, score)| *score == own).count();
        Ok(Tail::of_counts(greater, equal, scored.len()))
    }
}

impl<L: Outcome + Default, S: Strangeness<L>> CompressionModel for Exchangeability<L, S> {
    type Label = L;

    fn update(&mut self, object: &[f64], label: L) -> Result<()> {
        self.bag.check(object)?;
        check_real(label.to_real())?;
        self.bag.push(object, label)
    }

    fn tail(&mut self, object: &[f64], label: L) -> Result<Tail> {
        self.update(object, label)?;
        let tail = self.tail_of_last();
        self.bag.pop();
        tail
    }

    /// Nothing is known of the measure, so the ends are searched for: on a grid over the labels
    /// seen, then outwards. A piece of the region that the search steps over is missed.
    fn interval(&mut self, object: &[f64], level: Significance, theta: f64) -> Result<Interval> {
        self.bag.check(object)?;
        if level.least_stranger((self.bag.len() + 1) as f64, theta) == 0 {
            return Ok(Interval::ALL);
        }
        let mut seen: Vec<f64> = self.bag.labels().iter().map(|label| label.to_real()).collect();
        seen.sort_by(f64::total_cmp);
        let (Some(&least), Some(&most)) = (seen.first(), seen.last()) else {
            return Ok(Interval::EMPTY);
        };
        let stride = if most > least { (most - least) / f64::from(GRID) } else { 1.0 };
        let mut admits =
            |label: f64| Ok(level.admits(self.tail(object, L::from_real(label)?)?.p_value(theta)));
        // If the region is narrower than the grid, try finer ones, which also reach further out.
        let mut admitted = Vec::new();
        for (points, margin) in [(GRID, 0.0), (32 * GRID, f64::from(GRID) * stride)] {
            let gap = (f64::from(GRID) * stride + 2.0 * margin) / f64::from(points);
            for label in (0..=points).map(|point| least - margin + f64::from(point) * gap) {
                if admits(label)? {
                    admitted.push(label);
                }
            }
            if let (Some(&first), Some(&last)) = (admitted.first(), admitted.last()) {
                let (_, lower) = find_edge(first, -stride, stride / 1024.0, 20, &mut admits)?;
                let (_, upper) = find_edge(last, stride, stride / 1024.0, 20, &mut admits)?;
                return Ok(Interval { lower, upper });
            }
        }
        // The region may lie anywhere, so only the whole line is sure to hold it.
        Ok(Interval::ALL)
    }
}

impl<L: Outcome + Default, S: Strangeness<L>> Inspect for Exchangeability<L, S> {
    fn summary(&self) -> Summary {
        self.bag.listing()
    }

    fn kernel(&self, runner: &Runner) -> Result<Kernel> {
        self.bag.kernel(self.label_conditional, runner)
    }
}

impl<L: Outcome + Default, S: Strangeness<L>> Storable for Exchangeability<L, S> {
    fn is_sound(&self) -> bool {
        self.bag.is_sound()
    }

    fn grown_bytes(&self) -> usize {
        self.bag.bytes()
    }
}
