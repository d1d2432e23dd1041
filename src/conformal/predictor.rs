//! The region predictor, a step at a time.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Runner;
use crate::error::{Error, Result, check_room, ensure};
use crate::ocm::{
    CompressionModel, Interval, MAX_STEPS, Outcome, Significance, Storable, Tail, check_object,
};
use crate::saved::Saved;
use crate::symbols::{Symbol, check_alphabet};

/// About the memory that a late example takes, beside its object.
pub(super) const LATE_BYTES: usize = 128;

/// Stands for a step whose label is still to come. It holds the step's number, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(pub u64);

/// The Transductive Confidence Machine, for any compression model.
///
/// Asking for p-values, regions or intervals changes nothing. A step ends with
/// [`observe`](Self::observe), [`postpone`](Self::postpone) or [`skip`](Self::skip).
///
/// ```
/// use prequential::conformal::{Predictor, Significance};
/// use prequential::ocm::Markov;
///
/// let mut predictor = Predictor::deterministic(Markov::new(1));
/// for symbol in [0, 1].repeat(50).into_iter().chain([1, 0, 0]) {
///     predictor.observe(&[], symbol)?;
/// }
/// assert_eq!(predictor.region(&[], 2, Significance::new(0.1)?)?, [1]);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Predictor<M> {
    pub(super) model: M,
    pub(super) rng: Option<Xoshiro256PlusPlus>,
    pub(super) theta: f64,
    pub(super) steps: u64,
    /// The objects of postponed steps.
    waiting: BTreeMap<u64, Vec<f64>>,
    /// Examples that a stream holds back, by the step after which each is due and its own step.
    pub(super) due: BTreeMap<(u64, u64), (Vec<f64>, f64)>,
}

impl<M: CompressionModel> Predictor<M> {
    /// The smoothed predictor, whose errors come at exactly the chosen rate.
    pub fn new(model: M, seed: u64) -> Self {
        let rng = Some(Xoshiro256PlusPlus::seed_from_u64(seed ^ u64::from_le_bytes(*b"smoothed")));
        let mut predictor = Self { rng, ..Self::deterministic(model) };
        predictor.draw_theta();
        predictor
    }

    /// The predictor that draws no random numbers, and errs at the chosen rate or less.
    pub fn deterministic(model: M) -> Self {
        let (waiting, due) = Default::default();
        Self { model, rng: None, theta: 1.0, steps: 0, waiting, due }
    }

    /// The model, with its summary of the examples learnt.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The model, to change its measure or ask it for tails.
    pub fn model_mut(&mut self) -> &mut M {
        &mut self.model
    }

    /// The number of steps that have ended.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Fails unless there is memory for this many `copies`, where cloning or saving would abort.
    pub fn check_room(&self, copies: usize) -> Result<()>
    where
        M: Storable,
    {
        let late = self.waiting.values().chain(self.due.values().map(|(object, _)| object));
        let late: usize = late.map(|object| LATE_BYTES + size_of_val(&object[..])).sum();
        let bytes = (self.model.grown_bytes() + late).saturating_mul(copies);
        check_room::<u8>(bytes, "a copy of the predictor")
    }

    /// The p-value of one candidate for the coming step.
    pub fn p_value(&mut self, object: &[f64], label: M::Label) -> Result<f64> {
        Ok(self.model.tail(object, label)?.p_value(self.theta))
    }

    /// The same if larger labels were stranger, which is what a martingale should bet on.
    pub fn one_sided_p_value(&mut self, object: &[f64], label: M::Label) -> Result<f64> {
        let tail = self.model.tail(object, label)?;
        Ok(self.model.one_sided(object, label, tail)?.p_value(self.theta))
    }

    /// The p-value of each of the first `labels` symbols.
    pub fn p_values(&mut self, object: &[f64], labels: usize) -> Result<Vec<f64>> {
        self.watched_p_values(object, labels, &Runner::default())
    }

    pub(crate) fn watched_p_values(
        &mut self,
        object: &[f64],
        labels: usize,
        runner: &Runner,
    ) -> Result<Vec<f64>> {
        check_alphabet(labels)?;
        let mut tails = vec![Tail::TIED; labels];
        self.model.tails(object, &mut tails, runner)?;
        Ok(tails.iter().map(|tail| tail.p_value(self.theta)).collect())
    }

    /// Those of the first `labels` symbols that are admitted.
    pub fn region(
        &mut self,
        object: &[f64],
        labels: usize,
        level: Significance,
    ) -> Result<Vec<Symbol>> {
        let candidates = self.p_values(object, labels)?.into_iter().zip(0..);
        Ok(candidates.filter(|&(p, _)| level.admits(p)).map(|(_, label)| label).collect())
    }

    /// A closed interval around the real labels that are admitted.
    pub fn interval(&mut self, object: &[f64], level: Significance) -> Result<Interval> {
        self.model.interval(object, level, self.theta)
    }

    /// Ends the step by learning its example, and returns the p-value that it had.
    pub fn observe(&mut self, object: &[f64], label: M::Label) -> Result<f64> {
        let p_value = self.p_value(object, label)?;
        self.model.update(object, label)?;
        self.end_step()?;
        Ok(p_value)
    }

    /// Ends a step whose label will never come.
    pub fn skip(&mut self) -> Result<()> {
        self.model.pass();
        self.end_step()
    }

    /// Ends a step whose label will be given to [`reveal`](Self::reveal).
    pub fn postpone(&mut self, object: &[f64]) -> Result<Ticket> {
        check_object(object, None)?;
        self.waiting.insert(self.steps, object.to_vec());
        self.skip().map(|()| Ticket(self.steps - 1))
    }

    /// Learns the label of a postponed step. Labels may come in any order, but when one comes
    /// must not depend on the example.
    pub fn reveal(&mut self, Ticket(step): Ticket, label: M::Label) -> Result<()> {
        let unknown = || Error::Input(format!("step {step} is not waiting for a label"));
        let object = self.waiting.get(&step).ok_or_else(unknown)?;
        self.model.update_late(self.steps - 1 - step, object, label)?;
        self.waiting.remove(&step);
        Ok(())
    }

    fn draw_theta(&mut self) {
        self.theta = self.rng.as_mut().map_or(1.0, |rng| 1.0 - rng.random::<f64>());
    }

    pub(super) fn end_step(&mut self) -> Result<()> {
        self.steps += 1;
        self.draw_theta();
        while let Some(entry) = self.due.first_entry().filter(|entry| entry.key().0 < self.steps) {
            let ((_, step), (object, label)) = entry.remove_entry();
            self.model.update_late(self.steps - 1 - step, &object, Outcome::from_real(label)?)?;
        }
        Ok(())
    }
}

impl<M: CompressionModel + Storable + Serialize + DeserializeOwned> Saved for Predictor<M> {
    const NAME: &'static str = "conformal predictor";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        let mut late = self.waiting.keys().chain(self.due.keys().map(|(_, step)| step));
        ensure!(late.all(|&step| step < self.steps), Format, "a step to come awaits its label");
        let is_sound = self.steps < MAX_STEPS && (0.0..=1.0).contains(&self.theta);
        ensure!(is_sound && self.model.is_sound(), Format, "no examples lead to this state");
        Ok(())
    }
}
