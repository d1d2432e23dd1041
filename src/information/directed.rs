//! Directed information between two series, as they arrive.

use serde::{Deserialize, Serialize};

use super::curve::{Curve, Running};
use super::terms::{Estimator, Flow, Predicted, Terms};
use crate::Runner;
use crate::error::{Result, ensure};
use crate::predict::{Ctw, Model, Predictor, TreePrior};
use crate::saved::Saved;
use crate::symbols::{Gaps, MAX_ALPHABET, MISSING, Sequence, Symbol, read_checked};

/// The fewest scored steps that give an estimate.
pub(crate) const MIN_STEPS: u64 = 5;

/// Joint probabilities held at a time, so that a block's laws stay in the first-level cache.
const BLOCK_CELLS: usize = 2048;

/// Estimates directed information from three predictors: of the source, the target and the pair.
///
/// A step that is [`MISSING`] from either series is left out, and no context spans it.
///
/// ```
/// use prequential::{Runner, information::{DirectedInformation, Estimator}};
///
/// let coin: Vec<u32> = (0..2001u32).map(|i| i.pow(2).wrapping_mul(2_654_435_761) >> 31).collect();
/// let mut flow = DirectedInformation::with_ctw(Estimator::E4, 2, 2, 1)?;
/// let bias = flow.null_mean(&coin[1..], &coin[..2000], 20, &Runner::default())?;
/// flow.update(&coin[1..], &coin[..2000], &Runner::default())?;
/// assert!(flow.rate()?.lagged > 0.9 && flow.rate()?.reverse < 0.05);
/// assert!(flow.corrected(bias)?.reverse.abs() < 0.005);
/// assert!(flow.null_mean(&coin[1..], &coin[..2000], 20, &Runner::default()).is_err());
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DirectedInformation<P = Model> {
    estimator: Estimator,
    source: P,
    target: P,
    joint: P,
    curve: Curve<Flow>,
    /// Which pairs of symbols have occurred.
    pairs_seen: Vec<bool>,
}

/// The number of pairs of symbols, if a predictor can have so many.
fn joint_alphabet(source: usize, target: usize) -> Result<usize> {
    ensure!(
        source.saturating_mul(target) <= MAX_ALPHABET,
        Limit,
        "the source has {source} symbols and the target {target}, which make more than \
         {MAX_ALPHABET} pairs; cut the values into a few levels first"
    );
    Ok(source * target)
}

/// The steps in a block, for this many pairs of symbols.
pub(crate) fn block_len(pairs: usize) -> usize {
    (BLOCK_CELLS / pairs).max(1).next_multiple_of(8)
}

/// How many distinct symbols a source of `mx` and its target have shown, and how many pairs.
fn symbols_seen(seen: &[bool], mx: usize) -> [usize; 3] {
    let source = (0..mx).filter(|&x| seen[x..].iter().step_by(mx).any(|&seen| seen)).count();
    let target = seen.chunks(mx).filter(|row| row.contains(&true)).count();
    [source, target, seen.iter().filter(|&&seen| seen).count()]
}

/// Whether the pairs seen match the symbols of two series one to one.
pub(crate) fn is_duplicate(pairs_seen: &[bool], source_alphabet: usize) -> bool {
    let [source, target, pairs] = symbols_seen(pairs_seen, source_alphabet);
    source == pairs && target == pairs
}

impl DirectedInformation {
    /// The paper's estimator: three context trees of one depth, with `beta = 1/2`.
    pub fn with_ctw(
        estimator: Estimator,
        source_alphabet: usize,
        target_alphabet: usize,
        depth: usize,
    ) -> Result<Self> {
        let tree = |m| Ok(Model::Ctw(Ctw::with_prior(TreePrior::new(m, depth, Some(0.5))?)));
        Self::new(estimator, source_alphabet, target_alphabet, tree)
    }

    /// Like [`Model::check_room`]. The pair's predictor is the largest of the three.
    pub fn check_room(&self, copies: usize) -> Result<()> {
        self.joint.check_room(copies.saturating_mul(3))
    }
}

impl<P: Predictor> DirectedInformation<P> {
    /// An estimator on any predictors: `predictor(m)` makes one for an alphabet of `m` symbols.
    pub fn new<E: From<crate::Error>>(
        estimator: Estimator,
        source_alphabet: usize,
        target_alphabet: usize,
        mut predictor: impl FnMut(usize) -> std::result::Result<P, E>,
    ) -> std::result::Result<Self, E> {
        let pairs = joint_alphabet(source_alphabet, target_alphabet)?;
        let (source, target) = (predictor(source_alphabet)?, predictor(target_alphabet)?);
        let (joint, curve) = (predictor(pairs)?, Curve::new(Running::default()));
        ensure!(
            [&source, &target, &joint].map(P::alphabet)
                == [source_alphabet, target_alphabet, pairs],
            "each predictor must have the alphabet that was asked for"
        );
        Ok(Self { estimator, source, target, joint, curve, pairs_seen: vec![false; pairs] })
    }

    /// Starts the totals afresh, keeping these running values.
    pub fn keeping(self, running: Running) -> Self {
        Self { curve: Curve::new(running), ..self }
    }

    /// Learns from more steps of both series. On an error, the blocks before it have been learnt.
    pub fn update(
        &mut self,
        source: &(impl Sequence + ?Sized),
        target: &(impl Sequence + ?Sized),
        runner: &Runner,
    ) -> Result<()> {
        runner.begin(source.len());
        self.feed(&source, &target, runner)
    }

    fn feed(
        &mut self,
        source: &dyn Sequence,
        target: &dyn Sequence,
        runner: &Runner,
    ) -> Result<()> {
        let len = source.len();
        ensure!(
            len == target.len(),
            "the source has {len} steps and the target {}; align them to the same steps",
            target.len()
        );
        let (mx, my) = (self.source.alphabet(), self.target.alphabet());
        let block = block_len(mx * my).min(len).max(1);
        let mut scratch = TermScratch::new(Terms::new(self.estimator, mx, my), block, mx, my);
        let (mut x, mut y) = (vec![0; block], vec![0; block]);
        for start in (0..len).step_by(block) {
            let steps = block.min(len - start);
            let (x, y) = (&mut x[..steps], &mut y[..steps]);
            read_checked(source, start, x, mx, Gaps::Keep)?;
            read_checked(target, start, y, my, Gaps::Keep)?;
            let mut from = 0;
            for gap in (0..steps).filter(|&step| x[step].max(y[step]) == MISSING) {
                self.learn(&x[from..gap], &y[from..gap], &mut scratch)?;
                self.predictors().into_iter().for_each(P::await_context);
                from = gap + 1;
            }
            self.learn(&x[from..], &y[from..], &mut scratch)?;
            runner.advance(steps)?;
        }
        Ok(())
    }

    fn predictors(&mut self) -> [&mut P; 3] {
        [&mut self.source, &mut self.target, &mut self.joint]
    }

    /// Learns from a stretch with no gap.
    fn learn(&mut self, x: &[Symbol], y: &[Symbol], scratch: &mut TermScratch) -> Result<()> {
        let (steps, mx, my) = (x.len(), self.source.alphabet(), self.target.alphabet());
        let mut skip = 0;
        for predictor in self.predictors() {
            predictor.reserve(steps)?;
            skip = predictor.unscored().clamp(skip, steps);
        }
        let TermScratch { terms, pairs, laws: [a, b, joint], flows } = scratch;
        pairs.clear();
        pairs.extend(x.iter().zip(y).map(|(x, y)| x + mx as Symbol * y));
        pairs.iter().for_each(|&pair| self.pairs_seen[pair as usize] = true);
        self.source.step_all(x, &mut a[..steps * mx]);
        self.target.step_all(y, &mut b[..steps * my]);
        self.joint.step_all(pairs, &mut joint[..steps * mx * my]);
        terms.fill(
            Predicted { symbols: &x[skip..], laws: &a[skip * mx..steps * mx] },
            Predicted { symbols: &y[skip..], laws: &b[skip * my..steps * my] },
            &joint[skip * mx * my..steps * mx * my],
            &mut flows[skip..steps],
        );
        self.curve.extend(&flows[skip..steps])
    }

    /// The number of steps scored.
    pub fn steps(&self) -> u64 {
        self.curve.steps()
    }

    /// How many distinct symbols the source and the target have shown, and how many pairs.
    pub fn symbols_seen(&self) -> [usize; 3] {
        symbols_seen(&self.pairs_seen, self.source.alphabet())
    }

    /// Whether the series have so far been one series, perhaps under different labels.
    pub fn is_duplicate(&self) -> bool {
        is_duplicate(&self.pairs_seen, self.source.alphabet())
    }

    /// The estimate so far, in bits per step. Fails with fewer than 5 scored steps.
    pub fn rate(&self) -> Result<Flow> {
        let steps = self.steps();
        ensure!(
            steps >= MIN_STEPS,
            "too few rows: {steps} steps have a whole context in both series, and an estimate \
             needs at least {MIN_STEPS}; bring more rows or lower the depth"
        );
        Ok(mean_flow(self.curve.total(), steps, self.is_duplicate()))
    }

    /// The [`rate`](Self::rate) less a [`null_mean`](Self::null_mean): about zero, of either sign,
    /// for unrelated series.
    pub fn corrected(&self, null_mean: Flow) -> Result<Flow> {
        Ok(mean_flow(self.rate()? + null_mean / -1.0, 1, self.is_duplicate()))
    }

    /// The number of scored steps and the estimate from them, at each point kept.
    pub fn running(&self) -> impl Iterator<Item = (u64, Flow)> {
        let duplicate = self.is_duplicate();
        self.curve.points().map(move |(steps, total)| (steps, mean_flow(total, steps, duplicate)))
    }
}

/// A copy's past adds nothing to a series' own, so what the estimators find there is only the cost
/// of learning a larger alphabet.
pub(crate) fn mean_flow(total: Flow, steps: u64, duplicate: bool) -> Flow {
    let rate = total / steps as f64;
    if duplicate { Flow { forward: rate.forward, ..Flow::default() } } else { rate }
}

/// A number of shifts that suits series of `len` steps. The null mean of a short pair is noisy and
/// cheap; that of a long pair is neither.
pub fn null_shifts(len: usize) -> usize {
    (1_000_000 / len.max(1)).clamp(2, 20)
}

impl<P: Predictor + Clone + Sync> DirectedInformation<P> {
    /// What this estimator would report, on average, if the series were unrelated: its bias.
    ///
    /// The source is rotated in time by each of `shifts` offsets, from a quarter to three quarters
    /// of its length. That keeps each series' own dynamics and breaks the link between them.
    /// [`null_shifts`] suggests how many. Fails on an estimator that has already learnt, whose
    /// bias is no longer that of its estimate.
    pub fn null_mean(
        &self,
        source: &(impl Sequence + ?Sized),
        target: &(impl Sequence + ?Sized),
        shifts: usize,
        runner: &Runner,
    ) -> Result<Flow> {
        let len = source.len();
        ensure!(self.steps() == 0, "this estimator has learnt; find the null mean with a new one");
        ensure!((1..=10_000).contains(&shifts), "shifts must be from 1 to 10,000, not {shifts}");
        runner.begin(len.saturating_mul(shifts));
        let curves = runner.map(0..shifts, |shift| {
            let by = (len as f64 * (0.25 + (shift as f64 + 0.5) / (2 * shifts) as f64)) as usize;
            let mut null = self.clone().keeping(Running::Thinned);
            null.feed(&Rotated { sequence: &source, by }, &target, runner)?;
            Ok((null.curve.total(), null.steps()))
        })?;
        let add = |(total, steps), (more, longer)| (total + more, steps + longer);
        let (total, steps): (Flow, u64) = curves.into_iter().fold((Flow::default(), 0), add);
        ensure!(steps > 0, "too few rows remain for a null mean once the source is shifted");
        Ok(total / steps as f64)
    }
}

impl Saved for DirectedInformation {
    const NAME: &'static str = "directed information";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        [&self.source, &self.target, &self.joint].into_iter().try_for_each(Model::validate)?;
        let pairs = joint_alphabet(self.source.alphabet(), self.target.alphabet())?;
        ensure!(
            [self.joint.alphabet(), self.pairs_seen.len()] == [pairs; 2],
            Format,
            "wrong pairs"
        );
        self.curve.validate()
    }
}

struct TermScratch {
    terms: Terms,
    pairs: Vec<Symbol>,
    laws: [Vec<f64>; 3],
    flows: Vec<Flow>,
}

impl TermScratch {
    fn new(terms: Terms, steps: usize, mx: usize, my: usize) -> Self {
        let laws = [mx, my, mx * my].map(|m| vec![0.0; steps * m]);
        Self { terms, pairs: Vec::new(), laws, flows: vec![Flow::default(); steps] }
    }
}

/// A sequence that starts `by` steps in, and wraps around.
struct Rotated<'a> {
    sequence: &'a dyn Sequence,
    by: usize,
}

impl Sequence for Rotated<'_> {
    fn len(&self) -> usize {
        self.sequence.len()
    }

    fn read(&self, start: usize, block: &mut [Symbol]) {
        let start = (start + self.by) % self.len();
        let (before, after) = block.split_at_mut(block.len().min(self.len() - start));
        self.sequence.read(start, before);
        self.sequence.read(0, after);
    }
}
