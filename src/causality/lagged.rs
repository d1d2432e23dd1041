//! The lagged estimate of directed information for every ordered pair of many series.

use std::ops::Range;

use super::codes::Codes;
use crate::Runner;
use crate::error::{Result, ensure, with_room, zeroed};
use crate::information::{
    DirectedInformation, Estimator, Flow, MIN_STEPS, Predicted, Terms, block_len, is_duplicate,
    mean_flow,
};
use crate::predict::{Ctw, Predictor, TreePrior};
use crate::symbols::{BLOCK, MAX_ALPHABET, MISSING, Symbol};

/// The probabilities kept for a tile of series: 128 MB. Two tiles are held at a time.
const TILE_CELLS: usize = 1 << 24;

/// [`DirectedInformation::with_ctw`]'s `lagged` for every ordered pair, in bits per step, with
/// `source * series.len() + target` as the index.
///
/// Each series' alphabet is the symbols that it shows. The diagonal is NaN, as is a pair with too
/// few steps. One joint tree serves both directions, and pairs with the same gaps share the trees
/// of the single series.
///
/// ```
/// use prequential::{Runner, causality::lagged_matrix, information::Estimator};
///
/// let coin: Vec<u32> = (0..2001u32).map(|i| i.pow(2).wrapping_mul(2_654_435_761) >> 31).collect();
/// let bits = lagged_matrix(&[&coin[1..], &coin[..2000]], Estimator::E4, 1, &Runner::default())?;
/// assert!(bits[1] > 0.9 && bits[2] < 0.05);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn lagged_matrix(
    series: &[impl AsRef<[Symbol]> + Sync],
    estimator: Estimator,
    depth: usize,
    runner: &Runner,
) -> Result<Vec<f64>> {
    let series: Vec<&[Symbol]> = series.iter().map(AsRef::as_ref).collect();
    Job { series: &series, estimator, depth, tile_cells: TILE_CELLS }.run(runner)
}

struct Job<'a> {
    series: &'a [&'a [Symbol]],
    estimator: Estimator,
    depth: usize,
    tile_cells: usize,
}

/// A series and what its own tree predicted.
struct Single {
    index: usize,
    codes: Codes,
    /// The steps between gaps.
    stretches: Vec<Range<usize>>,
    /// A law for each step, unless they would overfill a tile.
    laws: Option<Vec<f64>>,
}

impl Job<'_> {
    fn run(&self, runner: &Runner) -> Result<Vec<f64>> {
        let count = self.series.len();
        let cells = count.saturating_mul(count);
        let mut bits = with_room(cells, "the table of pairs")?;
        bits.resize(cells, f64::NAN);
        let tiles = self.tiles(runner)?;
        runner.begin((cells - count) / 2);
        let predict = |tile: &Range<usize>| runner.map(tile.clone(), |i| self.single(i, runner));
        for (place, tile) in tiles.iter().enumerate() {
            let targets = predict(tile)?;
            for other in &tiles[..=place] {
                let others = if other == tile { None } else { Some(predict(other)?) };
                let sources = others.as_ref().unwrap_or(&targets);
                for targets in targets.chunks(BLOCK.div_ceil(sources.len())) {
                    let pairs = targets.iter().flat_map(|y| sources.iter().map(move |x| (x, y)));
                    let flows =
                        runner.map(pairs.filter(|(x, y)| x.index < y.index), |(x, y)| {
                            let flow = self.pair(x, y, runner)?;
                            runner.advance(1).map(|()| (x.index, y.index, flow))
                        })?;
                    for (x, y, flow) in flows {
                        [bits[x * count + y], bits[y * count + x]] = flow;
                    }
                }
            }
        }
        Ok(bits)
    }

    /// Checks the series, and groups them so that each group's laws fit in a tile.
    fn tiles(&self, runner: &Runner) -> Result<Vec<Range<usize>>> {
        let (mut tiles, mut used, mut widest) = (Vec::<Range<usize>>::new(), 0, 1);
        for (index, series) in self.series.iter().enumerate() {
            let (steps, first) = (series.len(), self.series[0].len());
            ensure!(steps == first, "series {index} has {steps} steps and series 0 has {first}");
            let alphabet = Codes::of(series, &format!("series {index}"))?.count;
            ensure!(
                alphabet * widest <= MAX_ALPHABET,
                Limit,
                "series {index} has {alphabet} symbols and another {widest}, which make more than \
                 {MAX_ALPHABET} pairs; cut the values into a few levels first"
            );
            let cells = steps * (alphabet + 1);
            (widest, used) = (widest.max(alphabet), used + cells);
            match tiles.last_mut() {
                Some(tile) if used <= self.tile_cells => tile.end += 1,
                _ => {
                    tiles.push(index..index + 1);
                    used = cells;
                }
            }
            runner.advance(0)?;
        }
        Ok(tiles)
    }

    fn tree(&self, alphabet: usize) -> Result<Ctw> {
        TreePrior::new(alphabet, self.depth, Some(0.5)).map(Ctw::with_prior)
    }

    fn single(&self, index: usize, runner: &Runner) -> Result<Single> {
        let mut codes = Codes::of(self.series[index], "a series")?;
        codes.count = codes.count.max(1);
        let (m, mut stretches, mut start) = (codes.count, Vec::new(), 0);
        for stretch in codes.ids.split(|&id| id == MISSING) {
            stretches.extend(Some(start..start + stretch.len()).filter(|s| !s.is_empty()));
            start += stretch.len() + 1;
        }
        if codes.ids.len() * m > self.tile_cells {
            return Ok(Single { index, codes, stretches, laws: None });
        }
        let (mut tree, mut laws) = (self.tree(m)?, zeroed(codes.ids.len() * m, "the laws")?);
        in_blocks(&mut tree, &stretches, runner, |tree, block| {
            tree.step_all(&codes.ids[block.clone()], &mut laws[block.start * m..block.end * m]);
        })?;
        Ok(Single { index, codes, stretches, laws: Some(laws) })
    }

    /// The flow from `x` to `y`, and back.
    fn pair(&self, x: &Single, y: &Single, runner: &Runner) -> Result<[f64; 2]> {
        let (mx, my) = (x.codes.count, y.codes.count);
        let (Some(a), Some(b), true) = (&x.laws, &y.laws, x.stretches == y.stretches) else {
            // A gap in either series restarts both trees, so these laws belong to the pair.
            let mut flow = DirectedInformation::with_ctw(self.estimator, mx, my, self.depth)?;
            let quiet = runner.part();
            flow.update(&x.codes.ids, &y.codes.ids, &quiet)?;
            return Ok(flow.rate().map_or([f64::NAN; 2], |rate| [rate.lagged, rate.reverse]));
        };
        let (m, mut terms) = (mx * my, Terms::new(self.estimator, mx, my).without_forward());
        let (mut pairs, mut joint) = (Vec::new(), vec![0.0; block_len(m) * m]);
        let (mut flows, mut seen) = (vec![Flow::default(); block_len(m)], vec![false; m]);
        let (mut total, mut steps) = (Flow::default(), 0);
        in_blocks(&mut self.tree(m)?, &x.stretches, runner, |tree, block| {
            let both = x.codes.ids[block.clone()].iter().zip(&y.codes.ids[block.clone()]);
            pairs.clear();
            pairs.extend(both.map(|(x, y)| x + mx as Symbol * y));
            pairs.iter().for_each(|&pair| seen[pair as usize] = true);
            let (len, skip) = (block.len(), tree.unscored().min(block.len()));
            tree.step_all(&pairs, &mut joint[..len * m]);
            let (from, to) = (block.start + skip, block.end);
            terms.fill(
                Predicted { symbols: &x.codes.ids[from..to], laws: &a[from * mx..to * mx] },
                Predicted { symbols: &y.codes.ids[from..to], laws: &b[from * my..to * my] },
                &joint[skip * m..len * m],
                &mut flows[skip..len],
            );
            total = total + flows[skip..len].iter().fold(Flow::default(), |sum, &flow| sum + flow);
            steps += (len - skip) as u64;
        })?;
        let rate = mean_flow(total, steps, is_duplicate(&seen, mx));
        Ok(if steps < MIN_STEPS { [f64::NAN; 2] } else { [rate.lagged, rate.reverse] })
    }
}

/// Hands `learn` the tree and each block of steps, restarting the tree at every gap.
fn in_blocks(
    tree: &mut Ctw,
    stretches: &[Range<usize>],
    runner: &Runner,
    mut learn: impl FnMut(&mut Ctw, Range<usize>),
) -> Result<()> {
    let len = block_len(tree.alphabet());
    for stretch in stretches {
        tree.await_context();
        for start in stretch.clone().step_by(len) {
            tree.reserve(len)?;
            learn(tree, start..stretch.end.min(start + len));
            runner.advance(0)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn equals_the_estimator_pair_by_pair_for_any_tile_size() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut noise = |m: u32| (0..700).map(|_| rng.random_range(0..m)).collect::<Vec<_>>();
        let mut series = [2, 3, 4, 1, 3, 2, 3, 2].map(|m| (noise(m), m as usize)).to_vec();
        series.push((series[1].0.iter().map(|symbol| 2 - symbol).collect(), 3));
        for (index, period) in [(4, 50), (5, 50), (6, 7), (7, 2)] {
            series[index].0.iter_mut().step_by(period).for_each(|symbol| *symbol = MISSING);
        }
        let slices: Vec<&[Symbol]> = series.iter().map(|(symbols, _)| &symbols[..]).collect();
        let runner = Runner::default();
        for estimator in [Estimator::E1, Estimator::E2, Estimator::E3, Estimator::E4] {
            for (depth, tile_cells) in [(2, TILE_CELLS), (1, 7000), (7, 2500)] {
                let job = Job { series: &slices, estimator, depth, tile_cells };
                for (index, found) in job.run(&runner).unwrap().into_iter().enumerate() {
                    let (source, target) = (index / series.len(), index % series.len());
                    let ((x, mx), (y, my)) = (&series[source], &series[target]);
                    let mut flow =
                        DirectedInformation::with_ctw(estimator, *mx, *my, depth).unwrap();
                    flow.update(x, y, &runner).unwrap();
                    match flow.rate().ok().filter(|_| source != target) {
                        Some(rate) => assert!((found - rate.lagged).abs() < 1e-12, "{index}"),
                        None => assert!(found.is_nan()),
                    }
                }
            }
        }
    }
}
