//! Bounds on the distances from coming objects to the bag, from a single-precision matrix product.

use std::array::from_fn;
use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::Gaps;
use crate::Runner;
use crate::error::Result;
use crate::ocm::{Bag, reserve};
use crate::simd::Backend;
use crate::symbols::Symbol;

const LANES: usize = 32;
/// Examples in one product, which then stays in the second-level cache.
const TILE: usize = 384;
/// A thread is worth starting for this many multiplications.
const LEAST_SHARE: usize = 1 << 23;
/// Past this width the rounding bound fails.
const MAX_WIDTH: usize = 1 << 20;

/// A row of the bag, and bounds on its squared distance from some object.
#[derive(Clone, Copy, Debug)]
pub(super) struct Near {
    pub row: u32,
    pub least: f64,
    pub most: f64,
}

impl Near {
    pub fn exact(row: u32, distance: f64) -> Self {
        Self { row, least: distance, most: distance }
    }
}

/// Objects in single precision, centred and scaled so that few digits are lost.
#[derive(Clone, Debug, Default)]
struct Sketch {
    centre: Vec<f64>,
    scale: f64,
    values: Vec<f32>,
    /// Each object's squared norm, less and plus its share of all rounding in a distance. They are
    /// NaN for an object too large to sketch, and NaN rules nothing out.
    norms: Vec<[f32; 2]>,
}

impl Sketch {
    /// An empty sketch, centred and scaled for this bag.
    fn fitting(bag: &Bag<Symbol>) -> Self {
        // Medians of a sample, so that an outlier costs only its own precision.
        let sample = || (0..bag.len()).step_by(bag.len().div_ceil(31)).map(|row| bag.object(row));
        let median = |mut values: Vec<f64>| {
            let middle = values.len() / 2;
            *values.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        let centre: Vec<f64> =
            (0..bag.width()).map(|at| median(sample().map(|row| row[at]).collect())).collect();
        let extent = |row: &[f64]| row.iter().zip(&centre).map(|(a, b)| (a - b).abs()).sum();
        let usual = median(sample().map(extent).collect());
        let scale = if usual > 0.0 { 1.0 / usual.clamp(1e-100, 1e100) } else { 1.0 };
        Self { centre, scale, ..Self::default() }
    }

    fn push(&mut self, object: &[f64]) {
        let start = self.values.len();
        let centred = object.iter().zip(&self.centre).map(|(value, centre)| value - centre);
        self.values.extend(centred.map(|value| (value * self.scale) as f32));
        let mut sums = [0.0; 8];
        for block in self.values[start..].chunks(8) {
            sums.iter_mut().zip(block).for_each(|(sum, &value)| *sum += f64::from(value).powi(2));
        }
        let norm: f64 = sums.iter().sum();
        // Twice the worst case of a dot product summed in any order, and of rounding its inputs.
        let slack = norm * (object.len() + 16) as f64 * f64::from(f32::EPSILON) + 1e-30;
        let bounds = [(norm - slack) as f32, (norm + slack) as f32];
        self.norms.push(if norm < 1e30 { bounds } else { [f32::NAN; 2] });
    }

    fn matrix(&self, rows: Range<usize>) -> MatRef<'_, f32> {
        let width = self.centre.len();
        MatRef::from_row_major_slice(
            &self.values[rows.start * width..rows.end * width],
            rows.len(),
            width,
        )
    }
}

/// For each coming object, the rows that may be within reach of it or its nearest with a label.
#[derive(Clone, Debug, Default)]
pub(super) struct Screen {
    sketch: Sketch,
    /// The size of the bag that the sketch was centred for.
    fitted: usize,
    objects: Vec<Vec<f64>>,
    near: Vec<Vec<Near>>,
}

impl Screen {
    /// What screening left for this object, and how many rows of the bag it covered.
    pub fn find(&self, object: &[f64]) -> (&[Near], usize) {
        let place = self.objects.iter().position(|coming| coming == object);
        place.map_or((&[], 0), |place| (&self.near[place], self.sketch.norms.len()))
    }

    pub fn prepare(
        &mut self,
        objects: &[&[f64]],
        bag: &Bag<Symbol>,
        gaps: &[Gaps],
        labels: usize,
        runner: &Runner,
    ) -> Result<()> {
        self.objects.clear();
        let width = bag.width();
        let objects: Vec<_> = objects.iter().filter(|object| object.len() == width).collect();
        if objects.len() < LANES / 4 || !(1..=MAX_WIDTH).contains(&width) {
            return Ok(());
        }
        if bag.len() > 8 * self.fitted {
            (self.sketch, self.fitted) = (Sketch::fitting(bag), bag.len());
        }
        let sketched = self.sketch.norms.len();
        reserve(&mut self.sketch.values, (bag.len() - sketched) * width)?;
        (sketched..bag.len()).for_each(|row| self.sketch.push(bag.object(row)));
        let Sketch { centre, scale, .. } = &self.sketch;
        let mut coming = Sketch { centre: centre.clone(), scale: *scale, ..Sketch::default() };
        let padded = objects.iter().cycle().take(objects.len().next_multiple_of(LANES));
        padded.for_each(|object| coming.push(object));

        let pass = Pass { bag: &self.sketch, coming: &coming, labels: bag.labels(), gaps };
        let work = bag.len() * objects.len() * (width + 16);
        let shares =
            if work < 2 * LEAST_SHARE { 1 } else { runner.threads().min(work / LEAST_SHARE) };
        let share = bag.len().div_ceil(shares);
        let starts = (0..bag.len()).step_by(share);
        let found = runner
            .map(starts, |start| pass.over(start..bag.len().min(start + share), labels, runner))?;
        let joined = found.into_iter().reduce(|mut all, more| {
            all.iter_mut().zip(more).for_each(|(all, more)| all.extend(more));
            all
        });
        self.near = joined.unwrap_or_default();
        self.objects.extend(objects.iter().map(|object| object.to_vec()));
        Ok(())
    }
}

struct Pass<'a> {
    bag: &'a Sketch,
    coming: &'a Sketch,
    labels: &'a [Symbol],
    gaps: &'a [Gaps],
}

impl Pass<'_> {
    fn over(&self, rows: Range<usize>, labels: usize, runner: &Runner) -> Result<Vec<Vec<Near>>> {
        let count = self.coming.norms.len();
        let [lows, highs] =
            [0, 1].map(|end| Vec::from_iter(self.coming.norms.iter().map(|norm| norm[end])));
        let mut near = vec![Vec::new(); count];
        // For each label and object, a distance that the nearest example is sure to be within.
        let mut ceilings = vec![f32::INFINITY; labels * count];
        let mut products = vec![0.0; TILE.min(rows.len()) * count];
        for start in rows.clone().step_by(TILE) {
            let tile = start..rows.end.min(start + TILE);
            let products = &mut products[..tile.len() * count];
            let target = MatMut::from_column_major_slice_mut(products, count, tile.len());
            let (coming, members) = (self.coming.matrix(0..count), self.bag.matrix(tile.clone()));
            matmul(target, Accum::Replace, coming, members.transpose(), -2.0, Par::Seq);
            Backend::default().run(
                #[inline(always)]
                || {
                    for (row, products) in tile.clone().zip(products.chunks_exact(count)) {
                        let ceilings = &mut ceilings[self.labels[row] as usize * count..][..count];
                        let norm = self.bag.norms[row][1];
                        for ((ceiling, product), high) in
                            ceilings.iter_mut().zip(products).zip(&highs)
                        {
                            let most = product + (high + norm);
                            *ceiling = if most < *ceiling { most } else { *ceiling };
                        }
                    }
                    for (row, products) in tile.zip(products.chunks_exact(count)) {
                        let ceilings = &ceilings[self.labels[row] as usize * count..][..count];
                        self.keep_near(row, products, [&lows, &highs], ceilings, &mut near);
                    }
                },
            );
            runner.advance(0)?;
        }
        Ok(near)
    }

    #[inline(always)]
    fn keep_near(
        &self,
        row: usize,
        products: &[f32],
        [lows, highs]: [&[f32]; 2],
        ceilings: &[f32],
        near: &mut [Vec<Near>],
    ) {
        let unit = self.bag.scale * self.bag.scale;
        let reach = ((self.gaps[row].reach() * unit) as f32).next_up();
        let [low, high] = self.bag.norms[row];
        let [product_blocks, low_blocks, ceiling_blocks] =
            [products, lows, ceilings].map(|all| all.as_chunks::<LANES>().0);
        for (block, ((products, lows), ceilings)) in
            product_blocks.iter().zip(low_blocks).zip(ceiling_blocks).enumerate()
        {
            let least: [f32; LANES] = from_fn(|lane| products[lane] + (lows[lane] + low));
            let mut ruled_out = 0u32;
            for lane in 0..LANES {
                ruled_out |=
                    u32::from((least[lane] > reach) & (least[lane] > ceilings[lane])) << lane;
            }
            let mut kept = !ruled_out;
            while kept != 0 {
                let lane = kept.trailing_zeros() as usize;
                kept &= kept - 1;
                let object = block * LANES + lane;
                let most = products[lane] + (highs[object] + high);
                near[object].push(Near {
                    row: row as u32,
                    least: f64::from(least[lane].max(0.0)) / unit,
                    most: f64::from(most.min(f32::INFINITY)) / unit,
                });
            }
        }
    }
}
