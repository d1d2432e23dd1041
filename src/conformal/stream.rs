//! The region predictor over a whole stream.

use std::time::{Duration, Instant};

use super::martingale::{Martingale, ShiftJumper};
use super::predictor::{LATE_BYTES, Predictor};
use crate::Runner;
use crate::error::{Error, Result, ensure, with_room};
use crate::ocm::{CompressionModel, Interval, Outcome, Significance, Tail, check_headroom};

/// Steps that a model may look ahead to.
const BLOCK: usize = 128;
const MAX_BLOCK_VALUES: usize = 1 << 20;
const MAX_WIDTH: usize = 1 << 24;

/// Objects of one width that can be copied out in blocks.
pub trait Objects: Sync {
    /// The number of objects, and of features in each.
    fn shape(&self) -> (usize, usize);

    /// Fills `block` with whole objects, from row `first` on.
    fn read(&self, first: usize, block: &mut [f64]);
}

impl<const WIDTH: usize> Objects for Vec<[f64; WIDTH]> {
    fn shape(&self) -> (usize, usize) {
        (self.len(), WIDTH)
    }

    fn read(&self, first: usize, block: &mut [f64]) {
        block.copy_from_slice(&self[first..].as_flattened()[..block.len()]);
    }
}

/// A slice as [`Objects`], row after row.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    values: &'a [f64],
    width: usize,
}

impl<'a> Rows<'a> {
    /// Fails unless `values` holds whole rows of this `width`.
    pub fn new(values: &'a [f64], width: usize) -> Result<Self> {
        let size = values.len();
        ensure!(width > 0 && size.is_multiple_of(width), "{size} values are not rows of {width}");
        Ok(Self { values, width })
    }
}

impl Objects for Rows<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.values.len() / self.width, self.width)
    }

    fn read(&self, first: usize, block: &mut [f64]) {
        block.copy_from_slice(&self.values[first * self.width..][..block.len()]);
    }
}

/// Examples in the order that they come. A label that is NaN or
/// [`MISSING`](crate::symbols::MISSING) never comes.
#[derive(Clone, Copy)]
pub struct Stream<'a, L> {
    objects: Option<&'a dyn Objects>,
    labels: &'a [L],
    delay: &'a (dyn Fn(usize) -> Option<u64> + Sync),
    thetas: Option<&'a [f64]>,
}

impl<'a, L: Outcome> Stream<'a, L> {
    /// Objects with a label each.
    pub fn new(objects: &'a dyn Objects, labels: &'a [L]) -> Self {
        Self { objects: Some(objects), ..Self::of_labels(labels) }
    }

    /// Labels with no objects.
    pub fn of_labels(labels: &'a [L]) -> Self {
        Self { objects: None, labels, delay: &|_| Some(0), thetas: None }
    }

    /// Each label is learnt after `delay(row)` more predictions, or never if that is `None`. It is
    /// still used to judge its own prediction.
    pub fn delayed(self, delay: &'a (dyn Fn(usize) -> Option<u64> + Sync)) -> Self {
        Self { delay, ..self }
    }

    /// Breaks each step's ties with a given number from 0 to 1, not the predictor's own.
    pub fn with_thetas(self, thetas: &'a [f64]) -> Self {
        Self { thetas: Some(thetas), ..self }
    }

    fn checked_width(&self) -> Result<usize> {
        let steps = self.labels.len();
        let (rows, width) = self.objects.map_or((steps, 0), Objects::shape);
        ensure!(rows == steps, "there are {rows} objects but {steps} labels");
        ensure!(width <= MAX_WIDTH, Limit, "an object may have {MAX_WIDTH} features, not {width}");
        let fits = |all: &[f64]| all.len() == steps && all.iter().all(|t| (0.0..=1.0).contains(t));
        ensure!(self.thetas.is_none_or(fits), "theta needs a number from 0 to 1 for each step");
        Ok(width)
    }
}

/// What to work out at each step, beside the p-value of the true label.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// The p-values of this many symbols.
    pub labels: usize,
    /// An interval at each of these levels.
    pub levels: &'a [Significance],
}

impl<'a> Request<'a> {
    /// The p-value of each of the first `labels` symbols.
    pub fn labels(labels: usize) -> Self {
        Self { labels, levels: &[] }
    }

    /// An interval at each level.
    pub fn intervals(levels: &'a [Significance]) -> Self {
        Self { labels: 0, levels }
    }
}

/// The predictions for a stream.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// The p-value of each true label, or NaN where it is missing.
    pub p_values: Vec<f64>,
    /// A row for each step, with a p-value for each label requested.
    pub label_p_values: Vec<f64>,
    /// A row for each step, with an interval for each level requested.
    pub intervals: Vec<Interval>,
    /// What a martingale may bet on, or NaN where the label was not learnt.
    pub(crate) stakes: Vec<f64>,
    pub(crate) flaw: Option<Flaw>,
}

/// Why a run's p-values are not independent and uniform, even if its model holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Flaw {
    Deterministic,
    Dependent,
}

impl Flaw {
    pub(crate) fn cause(self) -> &'static str {
        match self {
            Self::Deterministic => "deterministic p-values are not uniform; run with smoothed ones",
            Self::Dependent => {
                "late or missing labels make the p-values dependent; run on those that came, in order"
            }
        }
    }
}

impl Run {
    /// The evidence against the model, from a [`ShiftJumper`]. It fails where
    /// [`one_sided_p_values`](Self::one_sided_p_values) does.
    ///
    /// ```
    /// use prequential::conformal::{Predictor, Request, Stream};
    /// use prequential::{Runner, ocm::Gaussian};
    ///
    /// let rising: Vec<f64> = (0..200).map(f64::from).collect();
    /// let (stream, runner) = (Stream::of_labels(&rising), Runner::default());
    /// let run = Predictor::new(Gaussian::default(), 0).run(&stream, Request::default(), &runner)?;
    /// assert!(run.martingale(&runner)?.p_value() < 1e-9);
    ///
    /// let mut deterministic = Predictor::deterministic(Gaussian::default());
    /// assert!(deterministic.run(&stream, Request::default(), &runner)?.martingale(&runner).is_err());
    /// # Ok::<(), prequential::Error>(())
    /// ```
    pub fn martingale(&self, runner: &Runner) -> Result<Martingale> {
        ShiftJumper::default().run(self.one_sided_p_values()?, runner)
    }

    /// What a martingale should bet on: each label's p-value if larger labels were stranger, or
    /// NaN if it was not learnt. It fails if they would raise false alarms, because the run was
    /// deterministic, had late labels, or is a Markov chain with gaps.
    pub fn one_sided_p_values(&self) -> Result<&[f64]> {
        self.flaw.map_or(Ok(&self.stakes), |flaw| {
            Err(Error::Input(format!("a martingale would raise false alarms: {}", flaw.cause())))
        })
    }

    /// Whether each step's region left out the true label. A missing label is no error.
    pub fn errors(&self, level: Significance) -> impl Iterator<Item = bool> {
        self.p_values.iter().map(move |&p_value| p_value <= level.threshold())
    }

    /// How many of the labels requested each step's region holds: 0 is an empty prediction, and
    /// more than 1 an uncertain one.
    pub fn sizes(&self, level: Significance) -> impl Iterator<Item = usize> {
        let labels = self.label_p_values.len().checked_div(self.p_values.len()).unwrap_or(0);
        let rows = self.label_p_values.chunks(labels.max(1));
        rows.map(move |row| row.iter().filter(|&&p_value| level.admits(p_value)).count())
    }
}

/// Reports progress about once a millisecond, whether a step takes nanoseconds or seconds.
struct Pacer {
    stride: usize,
    unreported: usize,
    last: Instant,
}

impl Pacer {
    fn step(&mut self, runner: &Runner) -> Result<()> {
        self.unreported += 1;
        if self.unreported < self.stride {
            return Ok(());
        }
        let now = Instant::now();
        let was_quick = now - self.last < Duration::from_millis(1);
        (self.stride, self.last) = (if was_quick { 64.min(2 * self.stride) } else { 1 }, now);
        runner.advance(std::mem::take(&mut self.unreported))
    }
}

impl<M: CompressionModel> Predictor<M> {
    /// Predicts each example of a stream from those before it. Labels still held back at the end
    /// come during later steps. On an error, the steps before it have been learnt, unless the model
    /// saw it coming: see [`CompressionModel::check_limits`].
    pub fn run(
        &mut self,
        stream: &Stream<M::Label>,
        request: Request,
        runner: &Runner,
    ) -> Result<Run> {
        let steps = stream.labels.len();
        let mut run = Run {
            p_values: with_room(steps, "a p-value for every step")?,
            label_p_values: with_room(
                steps.saturating_mul(request.labels),
                "every label's p-values",
            )?,
            intervals: with_room(steps.saturating_mul(request.levels.len()), "the intervals")?,
            stakes: with_room(steps, "a p-value for every step")?,
            flaw: None,
        };
        let is_smoothed =
            stream.thetas.map_or(self.rng.is_some(), |all| all.iter().any(|&it| it < 1.0));
        let mut any_late = false;
        let mut tails = vec![Tail::TIED; if steps == 0 { 0 } else { request.labels }];
        self.feed(stream, runner, |model, object, label, theta, delay| {
            if !tails.is_empty() {
                model.tails(object, &mut tails, runner)?;
                run.label_p_values.extend(tails.iter().map(|tail| tail.p_value(theta)));
            }
            for &level in request.levels {
                run.intervals.push(model.interval(object, level, theta)?);
                runner.advance(0)?;
            }
            let tail = match label.to_real() {
                real if real.is_nan() => None,
                real if (0.0..tails.len() as f64).contains(&real) && real.fract() == 0.0 => {
                    Some(tails[real as usize])
                }
                _ => Some(model.tail(object, label)?),
            };
            let stake = match tail.filter(|_| delay.is_some()) {
                // Only small deterministic p-values are evidence, so both ends must give them.
                Some(tail) if is_smoothed => Some(model.one_sided(object, label, tail)?),
                other => other,
            };
            run.p_values.push(tail.map_or(f64::NAN, |tail| tail.p_value(theta)));
            run.stakes.push(stake.map_or(f64::NAN, |tail| tail.p_value(theta)));
            any_late |= delay > Some(0);
            Ok(())
        })?;
        run.flaw = match any_late || self.model.has_gaps() {
            true => Some(Flaw::Dependent),
            false => (!is_smoothed).then_some(Flaw::Deterministic),
        };
        Ok(run)
    }

    /// Learns a stream without predicting it.
    pub fn learn(&mut self, stream: &Stream<M::Label>, runner: &Runner) -> Result<()> {
        self.feed(stream, runner, |_, _, _, _, _| Ok(()))
    }

    /// The one loop that decides when each label becomes known, so that no model can peek.
    fn feed(
        &mut self,
        stream: &Stream<M::Label>,
        runner: &Runner,
        mut predict: impl FnMut(&mut M, &[f64], M::Label, f64, Option<u64>) -> Result<()>,
    ) -> Result<()> {
        let width = stream.checked_width()?;
        self.model.check_limits(width, stream.labels, stream.delay, runner)?;
        let rows = (MAX_BLOCK_VALUES / width.max(1)).clamp(1, BLOCK);
        let mut block = Vec::new();
        let mut pacer = Pacer { stride: 1, unreported: 0, last: Instant::now() };
        runner.begin(stream.labels.len());
        for (first, labels) in (0..).step_by(rows).zip(stream.labels.chunks(rows)) {
            if rows < BLOCK || !self.due.is_empty() {
                // Steps keep a few copies of their objects.
                check_headroom(rows * (LATE_BYTES + 32 * width))?;
            }
            if let Some(objects) = stream.objects.filter(|_| width > 0) {
                block.resize(labels.len() * width, 0.0);
                objects.read(first, &mut block);
                let due = self.due.range(..(self.steps + labels.len() as u64, 0)).take(rows);
                let coming = block.chunks(width).chain(due.map(|(_, (object, _))| &object[..]));
                self.model.look_ahead(&coming.collect::<Vec<_>>(), runner)?;
            }
            self.model.prefetch(&block, labels);
            for (row, &label) in (first..).zip(labels) {
                let object = &block[(row - first) * width..][..width];
                let theta = stream.thetas.map_or(self.theta, |thetas| thetas[row]);
                let delay = (stream.delay)(row).filter(|_| !label.to_real().is_nan());
                predict(&mut self.model, object, label, theta, delay)
                    .and_then(|()| self.take(object, label, delay))
                    .map_err(|error| at_row(row, error))?;
                pacer.step(runner)?;
            }
        }
        Ok(())
    }

    fn take(&mut self, object: &[f64], label: M::Label, delay: Option<u64>) -> Result<()> {
        match delay {
            Some(0) => self.model.update(object, label).and_then(|()| self.end_step()),
            Some(delay) => {
                let when = (self.steps.saturating_add(delay), self.steps);
                self.due.insert(when, (object.to_vec(), label.to_real()));
                self.skip()
            }
            None => self.skip(),
        }
    }
}

fn at_row(row: usize, error: Error) -> Error {
    match error {
        Error::Input(message) => Error::Input(format!("row {row}: {message}")),
        Error::Limit(message) => Error::Limit(format!("row {row}: {message}")),
        other => other,
    }
}
