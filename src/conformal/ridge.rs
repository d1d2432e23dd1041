//! Conformal ridge regression.
//!
//! With the candidate in the fit, every residual is linear in the candidate's own residual t: that
//! of example i is r_i - h_i t. So one pass over the objects serves every label and level.

use serde::{Deserialize, Serialize};

use crate::Runner;
use crate::error::{Result, ensure};
use crate::ocm::{
    Bag, CompressionModel, Inspect, Interval, Kernel, LeastSquares, Listed, Significance, Storable,
    Summary, Tail, check_real, reserve,
};
use crate::simd::Backend;

const LANES: usize = 16;

/// Exchangeability, where a residual of ridge regression is stranger the nearer it ranks to either
/// end. Each side of an interval so errs at half the rate, and skewed noise costs nothing.
///
/// A step costs one pass over the examples.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ridge {
    squares: LeastSquares,
    bag: Bag<f64>,
    #[serde(skip)]
    design: RidgeDesign,
    #[serde(skip)]
    lines: Lines,
    #[serde(skip)]
    scratch: [Vec<f64>; 2],
}

/// The regressors and then the label, column by column for each block of examples.
#[derive(Clone, Debug, Default)]
struct RidgeDesign {
    blocks: Vec<[f64; LANES]>,
    rows: usize,
    largest_label: f64,
}

/// The residuals as functions of one candidate's.
#[derive(Clone, Debug, Default)]
struct Lines {
    object: Option<Vec<f64>>,
    /// The label whose residual is 0, and how far the label moves as the residual moves by 1. It is
    /// `None` if the object is unlike all others, so that every label is fitted exactly.
    label: Option<(f64, f64)>,
    offsets: Vec<f64>,
    slopes: Vec<f64>,
}

impl Ridge {
    /// `penalty` weighs the squared coefficients, but not the intercept. It may be 0.
    pub fn new(penalty: f64, intercept: bool) -> Result<Self> {
        ensure!(
            (0.0..1e300).contains(&penalty),
            "penalty must be 0 or more, and finite, not {penalty}"
        );
        let (bag, design, lines, scratch) = Default::default();
        Ok(Self { squares: LeastSquares::new(intercept, penalty), bag, design, lines, scratch })
    }

    /// The `intercept` and `coefficients` that fit the examples so far.
    pub fn fit(&self) -> Summary {
        self.squares.summary()
    }

    /// The examples so far.
    pub fn bag(&self) -> &Bag<f64> {
        &self.bag
    }

    fn extend_design(&mut self) -> Result<()> {
        let (design, columns) = (&mut self.design, self.squares.columns() + 1);
        let size = self.bag.len().div_ceil(LANES) * columns;
        let more = size - design.blocks.len();
        reserve(&mut design.blocks, more)?;
        design.blocks.resize(size, [0.0; LANES]);
        for row in design.rows..self.bag.len() {
            let label = self.bag.labels()[row] - self.squares.label_origin();
            let values = self.squares.regressors(self.bag.object(row)).chain([label]);
            let block = design.blocks[row / LANES * columns..].iter_mut();
            block.zip(values).for_each(|(column, value)| column[row % LANES] = value);
            design.largest_label = design.largest_label.max(label.abs());
        }
        design.rows = self.bag.len();
        Ok(())
    }

    fn survey(&mut self, object: &[f64]) -> Result<()> {
        if self.lines.object.as_deref() == Some(object) {
            return Ok(());
        }
        self.squares.check(object)?;
        self.extend_design()?;
        let (coefficients, fit) = (self.squares.coefficients(), self.squares.fit(object));
        let lines = &mut self.lines;
        lines.label =
            fit.as_ref().map(|fit| (fit.centre + self.squares.label_origin(), 1.0 + fit.leverage));
        let pull =
            fit.map_or(vec![0.0; coefficients.len()], |fit| self.squares.solve(fit.whitened));
        lines.offsets.clear();
        lines.slopes.clear();
        Backend::default().run(
            #[inline(always)]
            || {
                for block in self.design.blocks.chunks_exact(coefficients.len() + 1) {
                    let (mut offsets, mut slopes) = (block[coefficients.len()], [0.0; LANES]);
                    for ((column, coefficient), pull) in block.iter().zip(&coefficients).zip(&pull)
                    {
                        for lane in 0..LANES {
                            offsets[lane] -= column[lane] * coefficient;
                            slopes[lane] += column[lane] * pull;
                        }
                    }
                    lines.offsets.extend_from_slice(&offsets);
                    lines.slopes.extend_from_slice(&slopes);
                }
            },
        );
        lines.offsets.truncate(self.bag.len());
        lines.slopes.truncate(self.bag.len());
        lines.object = Some(object.to_vec());
        Ok(())
    }

    /// The candidate's residual, were it in the fit.
    fn own_residual(&mut self, object: &[f64], label: f64) -> Result<f64> {
        check_real(label)?;
        self.survey(object)?;
        Ok(self.lines.label.map_or(0.0, |(centre, stretch)| (label - centre) / stretch))
    }

    /// Residuals this close are tied: they differ by rounding, which depends on the order.
    fn rounding(&self) -> f64 {
        1e-13 * self.design.largest_label
    }
}

/// The value with `below` others under it. Counting is several times faster than selecting, so a
/// sample first brackets the answer, and only what lies between is selected from.
#[inline(always)]
fn select(values: &[f64], below: usize, kept: &mut Vec<f64>) -> f64 {
    let nth = |values: &mut [f64], n| *values.select_nth_unstable_by(n, f64::total_cmp).1;
    kept.clear();
    if values.len() > 512 {
        const SAMPLE: usize = 128;
        kept.extend(values.iter().step_by(values.len() / SAMPLE).take(SAMPLE));
        let place = below * SAMPLE / values.len();
        let margin = 2 + 2 * (place * (SAMPLE - place) / SAMPLE).isqrt();
        let least = place.checked_sub(margin).map_or(f64::NEG_INFINITY, |place| nth(kept, place));
        let most = if place + margin < SAMPLE { nth(kept, place + margin) } else { f64::INFINITY };
        kept.clear();
        let (blocks, rest) = values.as_chunks::<64>();
        let is_between = |value: f64| (least <= value) & (value <= most);
        for block in blocks {
            let mut between =
                (0..64).fold(0, |bits, at| bits | u64::from(is_between(block[at])) << at);
            while between != 0 {
                kept.push(block[between.trailing_zeros() as usize]);
                between &= between - 1;
            }
        }
        kept.extend(rest.iter().filter(|&&value| is_between(value)));
        let under = count(values, |value| value < least);
        if let Some(place) = below.checked_sub(under).filter(|&place| place < kept.len()) {
            return nth(kept, place);
        }
        kept.clear();
    }
    kept.extend_from_slice(values);
    nth(kept, below)
}

#[inline(always)]
fn count(values: &[f64], keep: impl Fn(f64) -> bool) -> usize {
    values.iter().map(|&value| usize::from(keep(value))).sum()
}

/// The tail of `own` among `others`, where strangeness is minus the rank from the nearer end.
#[inline(always)]
fn two_sided_tail(others: &mut [f64], mut own: f64, slack: f64, kept: &mut Vec<f64>) -> Tail {
    let size = others.len() + 1;
    let mut above = count(others, |other| other > own + slack);
    let mut below = count(others, |other| other < own - slack);
    if above > below {
        others.iter_mut().for_each(|other| *other = -*other);
        (above, below, own) = (below, above, -own);
    }
    let tied = size - above - below;
    let rank = above + tied;
    if below < rank {
        return Tail::of_counts(above + below, tied, size);
    }
    let mirror = select(others, rank - 1, kept).min(own);
    let beyond = count(others, |other| other < mirror - slack);
    let mirror_ties = count(others, |other| other <= mirror + slack) == rank;
    Tail::of_counts(above + beyond, tied + if mirror_ties { rank - beyond } else { 0 }, size)
}

impl CompressionModel for Ridge {
    type Label = f64;

    fn update(&mut self, object: &[f64], label: f64) -> Result<()> {
        self.squares.check(object)?;
        check_real(label)?;
        self.bag.push(object, label)?;
        self.lines.object = None;
        // Only the first example can fail here, for want of memory.
        self.squares.update(object, label).inspect_err(|_| self.bag = Bag::default())
    }

    fn tail(&mut self, object: &[f64], label: f64) -> Result<Tail> {
        let own = self.own_residual(object, label)?;
        let (slack, [residuals, kept]) = (self.rounding(), &mut self.scratch);
        residuals.resize(self.bag.len(), 0.0);
        Ok(Backend::default().run(
            #[inline(always)]
            || {
                let lines = self.lines.offsets.iter().zip(&self.lines.slopes);
                for (residual, (offset, slope)) in residuals.iter_mut().zip(lines) {
                    *residual = offset - slope * own;
                }
                two_sided_tail(residuals, own, slack, kept)
            },
        ))
    }

    fn one_sided(&mut self, object: &[f64], label: f64, _: Tail) -> Result<Tail> {
        let (own, slack) = (self.own_residual(object, label)?, self.rounding());
        let lines = self.lines.offsets.iter().zip(&self.lines.slopes);
        let residuals = lines.map(|(offset, slope)| offset - slope * own);
        let (above, below) = Backend::default().run(
            #[inline(always)]
            || {
                residuals.fold((0, 0), |(above, below), other| {
                    (
                        above + usize::from(other > own + slack),
                        below + usize::from(other < own - slack),
                    )
                })
            },
        );
        let size = self.bag.len() + 1;
        Ok(Tail::of_counts(above, size - above - below, size))
    }

    fn interval(&mut self, object: &[f64], level: Significance, theta: f64) -> Result<Interval> {
        self.survey(object)?;
        let size = self.bag.len();
        if size == 0 {
            return Ok(Interval::ALL.if_tied(level, theta));
        }
        let beyond = level.least_stranger((size + 1) as f64 / 2.0, theta).checked_sub(1);
        let (Some((centre, stretch)), Some(beyond)) = (self.lines.label, beyond) else {
            return Ok(Interval::ALL);
        };
        let (slack, [crossings, kept]) = (self.rounding(), &mut self.scratch);
        crossings.resize(size, 0.0);
        // How far to one side the candidate's residual can go before it passes too many others.
        let [down, up] = [-1.0, 1.0].map(|side: f64| {
            Backend::default().run(
                #[inline(always)]
                || {
                    let lines = self.lines.offsets.iter().zip(&self.lines.slopes);
                    for (crossing, (offset, slope)) in crossings.iter_mut().zip(lines) {
                        // A residual that moves faster than the candidate's may never be passed.
                        let at = -(side * offset + slack) / (1.0 + slope);
                        *crossing = if *slope > -1.0 + 1e-12 { at } else { f64::NEG_INFINITY };
                    }
                    -select(crossings, beyond.min(size - 1), kept)
                },
            )
        });
        Ok(Interval::between(centre - stretch * down, centre + stretch * up))
    }
}

impl Inspect for Ridge {
    fn summary(&self) -> Summary {
        self.fit().into_iter().chain(self.bag.listing()).collect()
    }

    fn kernel(&self, runner: &Runner) -> Result<Kernel> {
        self.bag.kernel(false, runner)
    }
}

impl Storable for Ridge {
    fn is_sound(&self) -> bool {
        self.squares.is_sound()
            && self.bag.is_sound()
            && self.squares.count() == self.bag.len() as u64
            && (self.bag.is_empty() || self.squares.check(self.bag.object(0)).is_ok())
    }

    fn grown_bytes(&self) -> usize {
        let design = size_of_val(&self.design.blocks[..]) + 32 * self.design.rows;
        self.squares.bytes() + self.bag.bytes() + design
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn ranks_from_both_ends_equal_the_definition(
            values in prop::collection::vec(0..2000u32, 1..900),
            levels in prop::sample::select(vec![2, 7, 2000]),
        ) {
            let mut values: Vec<f64> = values.iter().map(|value| f64::from(value % levels)).collect();
            let depth = |own: f64| count(&values, |v| v >= own).min(count(&values, |v| v <= own));
            let depths: Vec<f64> = values.iter().map(|&value| depth(value) as f64).collect();
            let (greater, equal) = (count(&depths, |d| d < depths[0]), count(&depths, |d| d == depths[0]));
            let own = values[0];
            let tail = two_sided_tail(&mut values[1..], own, 0.0, &mut Vec::new());
            prop_assert_eq!(tail, Tail::of_counts(greater, equal, depths.len()));
        }
    }
}
