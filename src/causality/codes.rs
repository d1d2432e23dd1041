//! Symbols and words of symbols, numbered as they first appear.

use hashbrown::HashMap;

use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::symbols::{BLOCK, MAX_ALPHABET, MISSING, Symbol};

/// Steps numbered between looks at the runner.
const PIECE: usize = 1 << 16;
/// With this many steps for each possible word, it costs less to keep a number for them all.
const STEPS_PER_WORD: u64 = 32;

/// A number below `count` for each step, or [`MISSING`]. Unless few words are possible, only those
/// that occur are numbered. Neither results nor memory depend on the labels.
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
        let key = |step: usize| (symbols[step] != MISSING).then_some(symbols[step].into());
        Self::number(key, symbols.len(), bound.into(), &Runner::default())
    }

    /// Each step's word, extended by what `other` was `lag` steps before.
    pub fn refined(&self, other: &Self, lag: usize, runner: &Runner) -> Result<Self> {
        let (steps, width) = (self.ids.len(), other.count as u64);
        let bound = self.count as u64 * width;
        if bound > steps as u64 / STEPS_PER_WORD {
            let key = |step: usize| {
                let (a, b) = (self.ids[step], other.ids[step.checked_sub(lag)?]);
                (a.max(b) != MISSING).then(|| u64::from(a) * width + u64::from(b))
            };
            return Self::number(key, steps, bound, runner);
        }
        let mut ids = with_room(steps, "the histories")?;
        ids.resize(lag.min(steps), MISSING);
        let join = |(&a, &b): (&u32, &u32)| {
            let word = a.wrapping_mul(width as u32).wrapping_add(b);
            if (a == MISSING) | (b == MISSING) { MISSING } else { word }
        };
        ids.extend(self.ids[lag.min(steps)..].iter().zip(&other.ids).map(join));
        runner.advance(0).map(|()| Self { ids, count: bound as usize })
    }

    /// Each step's word, extended by the last `depth` symbols of `other`.
    pub fn with_past(self, other: &Self, depth: usize, runner: &Runner) -> Result<Self> {
        (1..=depth).try_fold(self, |words, lag| words.refined(other, lag, runner))
    }

    /// Numbers each step's key, which is below `bound`.
    pub fn number(
        key: impl Fn(usize) -> Option<u64>,
        steps: usize,
        bound: u64,
        runner: &Runner,
    ) -> Result<Self> {
        let (mut ids, mut count) = (with_room(steps, "the histories")?, 0);
        let mut assign = |id: &mut u32| {
            if *id == MISSING {
                (*id, count) = (count, count + 1);
            }
            *id
        };
        let is_listed = bound <= steps.max(1024) as u64;
        let mut list = vec![MISSING; if is_listed { bound as usize } else { 0 }];
        let mut map = HashMap::new();
        for start in (0..steps).step_by(PIECE) {
            let keys = (start..steps.min(start + PIECE)).map(&key);
            if is_listed {
                ids.extend(keys.map(|key| key.map_or(MISSING, |k| assign(&mut list[k as usize]))));
            } else {
                for key in keys {
                    ensure!(
                        map.try_reserve(1).is_ok(),
                        Limit,
                        "too many histories; lower the depth"
                    );
                    ids.push(key.map_or(MISSING, |key| assign(map.entry(key).or_insert(MISSING))));
                }
            }
            runner.advance(0)?;
        }
        Ok(Self { ids, count: count as usize })
    }

    /// How many of the numbers occur.
    pub fn distinct(&self) -> usize {
        let mut seen = vec![false; self.count];
        self.ids.iter().filter(|&&id| id != MISSING).for_each(|&id| seen[id as usize] = true);
        seen.iter().filter(|&&seen| seen).count()
    }

    #[inline(always)]
    pub fn at(&self, step: u32) -> u32 {
        self.ids[step as usize]
    }
}

/// `steps` in order of their keys, which are below `keys`, and otherwise as they were; then where
/// each key's steps start, and where the last end.
pub(super) fn group(
    steps: &[u32],
    keys: usize,
    key: impl Fn(u32) -> usize,
    runner: &Runner,
) -> Result<(Vec<u32>, Vec<u32>)> {
    // Finding a piece's keys first lets their loads run ahead of the counting.
    let keys_of = |piece: &[u32]| piece.iter().map(|&step| key(step) as u32).collect::<Vec<_>>();
    let mut next = vec![0u32; keys + 2];
    for piece in steps.chunks(BLOCK) {
        keys_of(piece).into_iter().for_each(|key| next[key as usize + 2] += 1);
        runner.advance(0)?;
    }
    (1..=keys).for_each(|id| next[id + 1] += next[id]);
    let mut sorted = vec![0; steps.len()];
    for piece in steps.chunks(BLOCK) {
        let (next, sorted) = (&mut next[1..], &mut sorted[..]);
        for (key, &step) in keys_of(piece).into_iter().zip(piece) {
            let place = &mut next[key as usize];
            sorted[*place as usize] = step;
            *place += 1;
        }
        runner.advance(0)?;
    }
    next.pop();
    Ok((sorted, next))
}

/// Refuses series of different lengths.
pub(super) fn check_aligned(name: &str, steps: usize, target_steps: usize) -> Result<()> {
    ensure!(
        steps == target_steps,
        "{name} has {steps} steps and the target {target_steps}; align them to the same steps"
    );
    Ok(())
}
