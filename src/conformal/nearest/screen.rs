//! Bounds on the distances from coming objects to the bag, from a single-precision matrix product.

use std::array::from_fn;
use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::distances::NearestDistances;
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
    /// The squared distance that 1 stands for.
    unit: f64,
    values: Vec<f32>,
    /// Each object's squared norm, less and plus its share of all rounding in a distance. They are
    /// NaN for an object too large to sketch, and NaN rules nothing out.
    norms: Vec<[f32; 2]>,
}

impl Sketch {
    /// An empty sketch, centred and scaled for objects like these.
    fn fitting(objects: &[&[f64]]) -> Self {
        // Medians of a sample, so that an outlier costs only its own precision.
        let sample = || objects.iter().copied().step_by(objects.len().div_ceil(15));
        let median = |mut values: Vec<f64>| {
            let middle = values.len() / 2;
            *values.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        let centre: Vec<f64> =
            (0..objects[0].len()).map(|at| median(sample().map(|row| row[at]).collect())).collect();
        let extent = |row: &[f64]| row.iter().zip(&centre).map(|(a, b)| (a - b).abs()).sum();
        let usual = median(sample().map(extent).collect());
        let scale = if usual > 0.0 { 1.0 / usual.clamp(1e-100, 1e100) } else { 1.0 };
        Self { centre, scale, unit: 1.0 / (scale * scale), ..Self::default() }
    }

    fn push(&mut self, object: &[f64]) {
        let start = self.values.len();
        let centred = object.iter().zip(&self.centre).map(|(value, centre)| value - centre);
        self.values.extend(centred.map(|value| (value * self.scale) as f32));
        let (blocks, rest) = self.values[start..].as_chunks::<8>();
        let square = |value: f32| f64::from(value) * f64::from(value);
        let sums =
            blocks.iter().fold([0.0; 8], |sums, block| from_fn(|at| sums[at] + square(block[at])));
        let norm: f64 = sums.into_iter().chain(rest.iter().map(|&value| square(value))).sum();
        // Twice the worst case of a dot product summed in any order, and of rounding its inputs.
        let slack = norm * (object.len() + 16) as f64 * f64::from(f32::EPSILON) + 1e-30;
        let bounds = [(norm - slack) as f32, (norm + slack) as f32];
        self.norms.push(if norm < 1e30 { bounds } else { [f32::NAN; 2] });
    }

    fn matrix(&self, rows: Range<usize>) -> MatRef<'_, f32> {
        let width = self.centre.len();
        let values = &self.values[rows.start * width..rows.end * width];
        MatRef::from_row_major_slice(values, rows.len(), width)
    }

    /// For each of these rows, minus twice its product with every object of `others`.
    fn products(&self, rows: Range<usize>, others: &Self, products: &mut Vec<f32>) {
        let count = others.norms.len();
        products.resize(rows.len() * count, 0.0);
        let target = MatMut::from_column_major_slice_mut(products, count, rows.len());
        let (others, own) = (others.matrix(0..count), self.matrix(rows));
        matmul(target, Accum::Replace, others, own.transpose(), -2.0, Par::Seq);
    }

    /// Bounds in the objects' own units. NaN bounds nothing.
    #[inline(always)]
    fn near(&self, row: usize, least: f32, most: f32) -> Near {
        let [least, most] =
            [least.max(0.0), most.min(f32::INFINITY)].map(|end| f64::from(end) * self.unit);
        Near { row: row as u32, least, most }
    }
}

/// For each coming object, the rows that may be within reach of it or its nearest with a label.
#[derive(Clone, Debug, Default)]
pub(super) struct ReachScreen {
    sketch: Sketch,
    /// The size of the bag when the sketch was centred.
    fitted: usize,
    objects: Vec<Vec<f64>>,
    coming: Sketch,
    near: Vec<Vec<Near>>,
    /// The products of the coming objects with each other, for when they have joined the bag.
    mutual: Vec<f32>,
    /// Which coming object each row added since screening is, if any.
    joined: Vec<Option<usize>>,
}

impl ReachScreen {
    pub fn bytes(&self) -> usize {
        let near: usize = self.near.iter().map(|near| size_of_val(&near[..])).sum();
        let sketches = self.sketch.values.len() + 2 * self.sketch.norms.len();
        near + 4 * (sketches + 3 * self.coming.values.len())
    }

    /// Which of the coming objects this is.
    pub fn find(&self, object: &[f64]) -> Option<usize> {
        // They mostly join the bag in the order that they were screened in.
        let next = self.joined.last().map_or(0, |last| last.map_or(0, |place| place + 1));
        (next..self.objects.len()).chain(0..next).find(|&place| self.objects[place] == object)
    }

    /// Notes that an object, found at `place`, has joined the bag.
    pub fn join(&mut self, place: Option<usize>) {
        if self.joined.len() < 2 * self.objects.len() {
            self.joined.push(place);
        }
    }

    /// Lists the rows that screening left for a coming object, and returns how many it covered.
    pub fn list(&self, place: usize, near: &mut Vec<Near>) -> usize {
        near.extend_from_slice(&self.near[place]);
        let (norms, screened) = (&self.coming.norms, self.sketch.norms.len());
        near.extend((screened..).zip(&self.joined).map(|(row, &other)| {
            let bound = |end: usize| {
                let products = &self.mutual[place * norms.len()..];
                other.map_or(f32::NAN, |other| {
                    products[other] + (norms[other][end] + norms[place][end])
                })
            };
            self.coming.near(row, bound(0), bound(1))
        }));
        screened + self.joined.len()
    }

    pub fn prepare(
        &mut self,
        objects: &[&[f64]],
        bag: &Bag<Symbol>,
        gaps: &[NearestDistances],
        labels: usize,
        runner: &Runner,
    ) -> Result<()> {
        self.objects.clear();
        self.joined.clear();
        let objects: Vec<_> =
            objects.iter().copied().filter(|object| bag.check(object).is_ok()).collect();
        let width = objects.first().map_or(0, |object| object.len());
        if objects.iter().any(|object| object.len() != width) {
            return Ok(());
        }
        if objects.len() < LANES / 4 || !(1..=MAX_WIDTH).contains(&width) {
            return Ok(());
        }
        if bag.len() >= 8 * self.fitted {
            (self.sketch, self.fitted) = (Sketch::fitting(&objects), bag.len());
        }
        let sketched = self.sketch.norms.len();
        reserve(&mut self.sketch.values, (bag.len() - sketched) * width)?;
        (sketched..bag.len()).for_each(|row| self.sketch.push(bag.object(row)));
        self.coming.values.clear();
        self.coming.norms.clear();
        self.coming.centre.clone_from(&self.sketch.centre);
        (self.coming.scale, self.coming.unit) = (self.sketch.scale, self.sketch.unit);
        let padded = objects.iter().cycle().take(objects.len().next_multiple_of(LANES));
        padded.for_each(|object| self.coming.push(object));
        self.coming.products(0..objects.len(), &self.coming, &mut self.mutual);

        let pass = Pass { bag: &self.sketch, coming: &self.coming, labels: bag.labels(), gaps };
        let work = bag.len() * objects.len() * (width + 16);
        let shares =
            if work < 2 * LEAST_SHARE { 1 } else { runner.threads().min(work / LEAST_SHARE) };
        let share = bag.len().div_ceil(shares).max(1);
        let starts = (0..bag.len()).step_by(share);
        let found = runner
            .map(starts, |start| pass.over(start..bag.len().min(start + share), labels, runner))?;
        let joined = found.into_iter().reduce(|mut all, more| {
            all.iter_mut().zip(more).for_each(|(all, more)| all.extend(more));
            all
        });
        self.near = joined.unwrap_or_else(|| vec![Vec::new(); objects.len()]);
        self.objects.extend(objects.iter().map(|object| object.to_vec()));
        Ok(())
    }
}

struct Pass<'a> {
    bag: &'a Sketch,
    coming: &'a Sketch,
    labels: &'a [Symbol],
    gaps: &'a [NearestDistances],
}

impl Pass<'_> {
    fn over(&self, rows: Range<usize>, labels: usize, runner: &Runner) -> Result<Vec<Vec<Near>>> {
        let count = self.coming.norms.len();
        let [lows, highs] =
            [0, 1].map(|end| Vec::from_iter(self.coming.norms.iter().map(|norm| norm[end])));
        let mut near = vec![Vec::new(); count];
        // For each label and object, a distance that the nearest example is sure to be within.
        let mut ceilings = vec![f32::INFINITY; labels * count];
        let mut products = Vec::new();
        for start in rows.clone().step_by(TILE) {
            let tile = start..rows.end.min(start + TILE);
            self.bag.products(tile.clone(), self.coming, &mut products);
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
        let reach = ((self.gaps[row].reach() / self.bag.unit) as f32).next_up();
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
                near[object].push(self.bag.near(row, least[lane], most));
            }
        }
    }
}
