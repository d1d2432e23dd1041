//! Predicts a Markov chain whose latest symbols are not all known.
//!
//! Take the latest context that is known in full, `lag` steps back. The symbols that came `lag`
//! steps after that context, over stretches that do not overlap, are independent and alike by the
//! strong Markov property. So each such group is an exchangeability model of its own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::transitions::Transitions;
use crate::error::{Result, ensure};
use crate::ocm::checks::MAX_STEPS;
use crate::ocm::counts::Categorical;
use crate::ocm::model::Storable;
use crate::symbols::Symbol;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct HorizonGroup {
    context: Vec<Symbol>,
    lag: u64,
    /// The step modulo the lag. Stretches that share it do not overlap.
    phase: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Horizons {
    order: u64,
    /// The number of the coming step.
    now: u64,
    /// The latest context known in full, after the number of its last step.
    context: Option<(u64, Vec<Symbol>)>,
    /// The symbols that a later context may include, by step.
    known: BTreeMap<u64, Symbol>,
    /// The group that each unlabelled step was judged in.
    waiting: BTreeMap<u64, HorizonGroup>,
    groups: BTreeMap<HorizonGroup, Categorical>,
}

impl Horizons {
    /// Carries on from an unbroken sequence.
    pub fn after(unbroken: &Transitions) -> Self {
        let mut groups: BTreeMap<HorizonGroup, Categorical> = BTreeMap::new();
        for entry in unbroken.entries() {
            let group = HorizonGroup {
                context: unbroken.states[entry.from].context.clone(),
                lag: 1,
                phase: 0,
            };
            groups.entry(group).or_default().add(entry.symbol, entry.count);
        }
        let (now, last) = (unbroken.steps, unbroken.states.get(unbroken.current));
        let latest = last.map_or(&unbroken.source, |state| &state.context);
        Self {
            order: unbroken.order as u64,
            now,
            context: last.map(|state| (now - 1, state.context.clone())),
            known: (now - latest.len() as u64..).zip(latest.iter().copied()).collect(),
            waiting: BTreeMap::new(),
            groups,
        }
    }

    pub fn is_sound(&self, order: usize) -> bool {
        let end = self.context.iter().map(|(end, _)| end);
        order > 0
            && self.order == order as u64
            && self.now < MAX_STEPS
            && self.known.keys().chain(end).all(|&step| step < self.now)
            && self.groups.values().all(Categorical::is_sound)
    }

    pub fn bytes(&self) -> usize {
        let counts: usize = self.groups.values().map(Categorical::grown_bytes).sum();
        let groups = self.waiting.len() + self.groups.len();
        counts + groups * (160 + 4 * self.order as usize) + 32 * self.known.len()
    }

    fn group(&self) -> Option<HorizonGroup> {
        let (end, context) = self.context.clone()?;
        Some(HorizonGroup { context, lag: self.now - end, phase: self.now % (self.now - end) })
    }

    /// The symbols that the coming one is judged among, if there are any.
    pub fn peers(&mut self) -> Option<&mut Categorical> {
        self.groups.get_mut(&self.group()?)
    }

    pub fn pass(&mut self) {
        self.waiting.extend(self.group().map(|group| (self.now, group)));
        self.now += 1;
    }

    pub fn reveal(&mut self, ago: u64, symbol: Symbol) -> Result<()> {
        ensure!(ago < self.now, "no step came {ago} steps ago");
        let step = self.now - 1 - ago;
        if let Some(group) = self.waiting.remove(&step) {
            self.groups.entry(group).or_default().add(symbol, 1);
        }
        self.known.insert(step, symbol);
        let run = self.known.range(step..).zip(step..).take_while(|((at, _), next)| *at == next);
        let end = step + run.count() as u64 - 1;
        let is_later = self.context.as_ref().is_none_or(|(latest, _)| end > *latest);
        if let Some(start) = (end + 1).checked_sub(self.order).filter(|_| is_later) {
            let context: Vec<Symbol> = self.known.range(start..=end).map(|(_, &s)| s).collect();
            if context.len() as u64 == self.order {
                self.context = Some((end, context));
                self.known = self.known.split_off(&start);
            }
        }
        Ok(())
    }
}
