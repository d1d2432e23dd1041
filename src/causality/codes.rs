//! Symbols and words of symbols, numbered as they first appear.

use hashbrown::HashMap;

use crate::error::{Result, ensure, with_room};
use crate::symbols::{MAX_ALPHABET, MISSING, Symbol};

/// A number below `count` for each step, or [`MISSING`]. Only what occurs is numbered, so neither
/// results nor memory depend on the labels or on how many words are possible.
#[derive(Clone, Debug)]
pub(super) struct Codes {
    pub ids: Vec<u32>,
    pub count: usize,
}

impl Codes {
    /// The empty word at every step.
    pub fn empty(steps: usize) -> Self {
        Self { ids: vec![0; steps], count: 1 }
    }

    pub fn of(symbols: &[Symbol], name: &str) -> Result<Self> {
        let bound = symbols.iter().fold(0, |most, symbol| symbol.wrapping_add(1).max(most));
        ensure!(
            bound as usize <= MAX_ALPHABET,
            "{name} holds the symbol {}; number the symbols from 0 to at most {}",
            bound - 1,
            MAX_ALPHABET - 1
        );
        let keys = symbols.iter().map(|&symbol| (symbol != MISSING).then_some(symbol.into()));
        Self::number(keys, symbols.len(), bound.into())
    }

    /// Each step's word, extended by what `other` was `lag` steps before.
    pub fn refined(&self, other: &Self, lag: usize) -> Result<Self> {
        let (steps, width) = (self.ids.len(), other.count as u64);
        let pairs = self.ids.iter().skip(lag).zip(&other.ids);
        let keys = pairs
            .map(|(&a, &b)| (a.max(b) != MISSING).then(|| u64::from(a) * width + u64::from(b)));
        let keys = std::iter::repeat_n(None, lag.min(steps)).chain(keys);
        Self::number(keys, steps, self.count as u64 * width)
    }

    /// Each step's word, extended by the last `depth` symbols of `other`.
    pub fn with_past(self, other: &Self, depth: usize) -> Result<Self> {
        (1..=depth).try_fold(self, |words, lag| words.refined(other, lag))
    }

    /// Numbers one key below `bound` for each of `steps` steps.
    pub fn number(
        keys: impl Iterator<Item = Option<u64>>,
        steps: usize,
        bound: u64,
    ) -> Result<Self> {
        let (mut ids, mut count) = (with_room(steps, "the histories")?, 0);
        let mut assign = |id: &mut u32| {
            if *id == MISSING {
                (*id, count) = (count, count + 1);
            }
            *id
        };
        if bound <= steps.max(1024) as u64 {
            let mut seen = vec![MISSING; bound as usize];
            ids.extend(keys.map(|key| key.map_or(MISSING, |key| assign(&mut seen[key as usize]))));
        } else {
            let mut seen = HashMap::new();
            for key in keys {
                ensure!(seen.try_reserve(1).is_ok(), Limit, "too many histories; lower the depth");
                ids.push(key.map_or(MISSING, |key| assign(seen.entry(key).or_insert(MISSING))));
            }
        }
        Ok(Self { ids, count: count as usize })
    }

    #[inline(always)]
    pub fn at(&self, step: u32) -> u32 {
        self.ids[step as usize]
    }

    /// `steps`, none of them missing, in order of their numbers and otherwise as they were.
    pub fn sort(&self, steps: &[u32]) -> Vec<u32> {
        let mut next = vec![0; self.count + 1];
        steps.iter().for_each(|&step| next[self.at(step) as usize + 1] += 1);
        (0..self.count).for_each(|id| next[id + 1] += next[id]);
        let mut sorted = vec![0; steps.len()];
        for &step in steps {
            let place = &mut next[self.at(step) as usize];
            sorted[*place] = step;
            *place += 1;
        }
        sorted
    }
}

/// Refuses series of different lengths.
pub(super) fn check_aligned(name: &str, steps: usize, target_steps: usize) -> Result<()> {
    ensure!(
        steps == target_steps,
        "{name} has {steps} steps and the target {target_steps}; align them to the same steps"
    );
    Ok(())
}
