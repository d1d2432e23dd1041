//! Uniform draws from the sequences that share a Markov summary.

use std::array::from_fn;

use hashbrown::HashMap;
use rand::{Rng, RngExt};

use crate::Runner;
use crate::error::{Result, ensure, with_room, zeroed};
use crate::symbols::{Gaps, Sequence, Symbol, read_all};

/// Past this many steps a walk waits on memory, and side-by-side copies only take room.
const LONGEST_SIDE_BY_SIDE: usize = 1 << 18;
const MOVES_PER_POLL: usize = 1 << 20;

/// Where a state's exits are listed. The first `alike` are the same, so they need no shuffling.
#[derive(Clone, Copy, Debug, Default)]
struct ExitSpan {
    start: u32,
    len: u32,
    alike: u32,
}

/// Draws sequences uniformly from all those with the same first `order` symbols and the same
/// count of every word of `order + 1` symbols. Order 0 is a plain shuffle.
///
/// Under any Markov chain of that order these sequences are equally likely, so they are exact
/// surrogates. A draw picks each state's last exit by Wilson's algorithm, then leaves each state
/// by its other exits in random order (Kandel, Matias, Unger and Winkler, 1996).
///
/// ```
/// use prequential::{Runner, ocm::Shuffler};
/// use rand::SeedableRng;
///
/// let runner = Runner::default();
/// let mut shuffler = Shuffler::new(&[0u8, 1, 2, 0, 2, 1, 1, 0, 1], 3, 1, &runner)?;
/// let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
/// let mut surrogates = vec![0; Shuffler::BATCH * 9];
/// shuffler.draw(&mut rng, &mut surrogates, &runner)?;
/// assert!(surrogates.chunks(9).all(|drawn| drawn[0] == 0 && drawn[8] == 1));
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Shuffler {
    source: Vec<Symbol>,
    sink: usize,
    spans: Vec<ExitSpan>,
    /// The state that each transition leads to. At order 0 there is one state, so its symbol.
    exits: Vec<u32>,
    last_symbols: Vec<Symbol>,
    /// A copy of `exits` for each of the walks that run side by side.
    shuffled: Vec<u32>,
    cursors: Vec<[u32; Self::BATCH]>,
    last_exits: Vec<u32>,
    in_tree: Vec<bool>,
}

impl Shuffler {
    /// [`draw`](Self::draw) is faster for a multiple of this many surrogates, which
    /// it walks side by side.
    pub const BATCH: usize = 4;

    /// Prepares to rearrange `sequence`. Fails on a missing step or a symbol outside the alphabet.
    pub fn new(
        sequence: &(impl Sequence + ?Sized),
        alphabet: usize,
        order: usize,
        runner: &Runner,
    ) -> Result<Self> {
        let steps = sequence.len();
        ensure!(steps < u32::MAX as usize, Limit, "{steps} steps are too many to rearrange");
        let symbols = read_all(sequence, alphabet, Gaps::Refuse, runner)?;
        let (source, rest) = symbols.split_at(order.min(steps));
        let (path, states) = number_states(&symbols, source.len(), runner)?;

        let mut spans: Vec<ExitSpan> = zeroed(states, "the states")?;
        for block in path[..rest.len()].chunks(MOVES_PER_POLL) {
            block.iter().for_each(|&state| spans[state as usize].len += 1);
            runner.advance(0)?;
        }
        let mut start = 0;
        for span in &mut spans {
            span.start = start;
            start += std::mem::take(&mut span.len);
        }
        let mut exits: Vec<u32> = zeroed(rest.len(), "the transitions")?;
        let mut last_symbols = zeroed(states, "the states")?;
        for (moves, (step, &symbol)) in path.windows(2).zip(rest).enumerate() {
            if moves.is_multiple_of(MOVES_PER_POLL) {
                runner.advance(0)?;
            }
            let span = &mut spans[step[0] as usize];
            exits[(span.start + span.len) as usize] = if order == 0 { symbol } else { step[1] };
            span.len += 1;
            last_symbols[step[1] as usize] = symbol;
        }
        for span in &mut spans {
            span.alike = commonest_first(&mut exits[span.start as usize..][..span.len as usize]);
            if span.start as usize % MOVES_PER_POLL + span.len as usize >= MOVES_PER_POLL {
                runner.advance(0)?;
            }
        }
        let lanes = if steps <= LONGEST_SIDE_BY_SIDE { Self::BATCH } else { 1 };
        Ok(Self {
            source: source.to_vec(),
            sink: path[rest.len()] as usize,
            shuffled: zeroed(lanes * exits.len(), "the transitions")?,
            cursors: zeroed(states, "the states")?,
            last_exits: zeroed(states, "the states")?,
            in_tree: zeroed(states, "the states")?,
            spans,
            exits,
            last_symbols,
        })
    }

    /// The length of each surrogate.
    pub fn steps(&self) -> usize {
        self.source.len() + self.exits.len()
    }

    /// Fills `surrogates` with independent draws, one after another, without allocating.
    ///
    /// The result depends only on `rng` and the buffer's length, which must be a multiple of
    /// [`steps`](Self::steps), so each thread can use a clone. The time is linear in practice, but
    /// quadratic where the states form one long path. `runner` is only asked whether to stop.
    pub fn draw(
        &mut self,
        rng: &mut impl Rng,
        surrogates: &mut [Symbol],
        runner: &Runner,
    ) -> Result<()> {
        let (steps, room) = (self.steps(), surrogates.len());
        ensure!(room.is_multiple_of(steps), "{room} places do not hold whole draws of {steps}");
        if room == 0 {
            return Ok(());
        }
        for batch in surrogates.chunks_mut(Self::BATCH * steps) {
            if batch.len() == Self::BATCH * steps && steps <= LONGEST_SIDE_BY_SIDE {
                self.walk::<{ Self::BATCH }>(rng, batch, runner)?;
            } else {
                batch.chunks_mut(steps).try_for_each(|one| self.walk::<1>(rng, one, runner))?;
            }
        }
        Ok(())
    }

    /// Each step of a walk waits for the one before, so the processor is given several at once.
    fn walk<const LANES: usize>(
        &mut self,
        rng: &mut impl Rng,
        surrogates: &mut [Symbol],
        runner: &Runner,
    ) -> Result<()> {
        let (steps, order) = (self.steps(), self.source.len());
        for (lane, surrogate) in surrogates.chunks_mut(steps).enumerate() {
            surrogate[..order].copy_from_slice(&self.source);
            self.choose_last_exits(rng, runner)?;
            self.shuffle_exits(lane, rng, runner)?;
        }
        if order == 0 {
            surrogates.copy_from_slice(&self.shuffled[..LANES * steps]);
            return Ok(());
        }
        let (cursors, shuffled) = (&mut self.cursors[..], &self.shuffled[..]);
        let last_symbols = &self.last_symbols[..cursors.len()];
        let mut rows = surrogates.chunks_mut(steps);
        let mut rows: [_; LANES] = from_fn(|_| &mut rows.next().unwrap_or_default()[..steps]);
        let mut states = [0; LANES];
        for first in (order..steps).step_by(MOVES_PER_POLL) {
            for step in first..steps.min(first + MOVES_PER_POLL) {
                let places: [u32; LANES] = from_fn(|lane| cursors[states[lane]][lane]);
                for lane in 0..LANES {
                    cursors[states[lane]][lane] = places[lane] + 1;
                    states[lane] = shuffled[places[lane] as usize] as usize;
                }
                for (row, state) in rows.iter_mut().zip(states) {
                    row[step] = last_symbols[state];
                }
            }
            if steps > MOVES_PER_POLL {
                runner.advance(0)?;
            }
        }
        Ok(())
    }

    /// Draws a uniform spanning tree towards the sink.
    fn choose_last_exits(&mut self, rng: &mut impl Rng, runner: &Runner) -> Result<()> {
        self.in_tree.fill(false);
        self.in_tree[self.sink] = true;
        let mut moves = 0usize;
        for origin in (0..self.spans.len()).rev() {
            let mut state = origin;
            while !self.in_tree[state] {
                let ExitSpan { start, len, .. } = self.spans[state];
                self.last_exits[state] = start + rng.random_range(0..len);
                state = self.exits[self.last_exits[state] as usize] as usize;
                moves += 1;
                if moves.is_multiple_of(MOVES_PER_POLL) {
                    runner.advance(0)?;
                }
            }
            state = origin;
            while !std::mem::replace(&mut self.in_tree[state], true) {
                state = self.exits[self.last_exits[state] as usize] as usize;
            }
        }
        Ok(())
    }

    /// Lists each state's exits in random order for one walk, with the tree's edge last.
    fn shuffle_exits(&mut self, lane: usize, rng: &mut impl Rng, runner: &Runner) -> Result<()> {
        let offset = lane * self.exits.len();
        let shuffled = &mut self.shuffled[offset..][..self.exits.len()];
        shuffled.copy_from_slice(&self.exits);
        for (state, &ExitSpan { start, len, alike }) in self.spans.iter().enumerate() {
            self.cursors[state][lane] = offset as u32 + start;
            let mut exits = &mut shuffled[start as usize..][..len as usize];
            let settled = alike.saturating_sub(1) as usize;
            if state != self.sink {
                let last = exits.len() - 1;
                exits.swap(settled.max((self.last_exits[state] - start) as usize), last);
                exits = &mut exits[..last];
            }
            for first in (settled.max(1)..exits.len()).step_by(MOVES_PER_POLL) {
                let end = exits.len().min(first + MOVES_PER_POLL);
                shuffle_in(&mut exits[..end], first, rng);
                if end < exits.len() {
                    runner.advance(0)?;
                }
            }
        }
        Ok(())
    }
}

/// Moves every copy of the commonest value to the front, and counts them.
fn commonest_first(values: &mut [u32]) -> u32 {
    values.sort_unstable();
    let longest = values.chunk_by(u32::eq).max_by_key(|run| run.len()).unwrap_or_default();
    let (count, start) = (longest.len(), values.partition_point(|value| *value < longest[0]));
    values.rotate_left(start);
    count as u32
}

/// Numbers the words of `order` symbols as they first appear: each step's number, and how many.
fn number_states(symbols: &[Symbol], order: usize, runner: &Runner) -> Result<(Vec<u32>, usize)> {
    let mut path = with_room(symbols.len() - order + 1, "the states")?;
    let mut numbers: HashMap<&[Symbol], u32> = HashMap::new();
    let steps_per_poll = MOVES_PER_POLL.div_ceil(order + 16);
    for step in 0..=symbols.len() - order {
        if step.is_multiple_of(steps_per_poll) {
            runner.advance(0)?;
        }
        ensure!(numbers.try_reserve(1).is_ok(), Limit, "too many states; use a lower order");
        let fresh = numbers.len() as u32;
        path.push(*numbers.entry(&symbols[step..step + order]).or_insert(fresh));
    }
    Ok((path, numbers.len()))
}

/// Fisher-Yates on a list whose first `done` items are in random order already.
#[inline(never)]
fn shuffle_in(items: &mut [u32], mut done: usize, rng: &mut impl Rng) {
    // One random word serves as many swaps as leave it at least 8 bits to spare.
    done = swap_in_groups::<4>(items, done, 1 << 14, rng);
    done = swap_in_groups::<2>(items, done, 1 << 28, rng);
    swap_in_groups::<1>(items, done, usize::MAX, rng);
}

/// Continues a shuffle up to `limit` items, exactly uniformly (Brackett-Rozinsky and Lemire, 2024).
#[inline(always)]
fn swap_in_groups<const GROUP: usize>(
    items: &mut [u32],
    mut done: usize,
    limit: usize,
    rng: &mut impl Rng,
) -> usize {
    let end = items.len().min(limit);
    let most_outcomes = (end as u64).pow(GROUP as u32);
    // Drawing a block of places before using any keeps both loops short.
    let mut places = [0u32; 64];
    while done + GROUP <= end {
        let groups = (end - done).min(places.len()) / GROUP;
        let places = &mut places[..groups * GROUP];
        for (least, group) in (done as u64 + 1..).step_by(GROUP).zip(places.as_chunks_mut().0) {
            let group: &mut [u32; GROUP] = group;
            loop {
                let mut word = rng.next_u64();
                for (bound, place) in (least..).zip(&mut *group) {
                    let product = u128::from(word) * u128::from(bound);
                    (*place, word) = ((product >> 64) as u32, product as u64);
                }
                if word >= most_outcomes || is_unbiased(word, least, GROUP as u64) {
                    break;
                }
            }
        }
        (done..).zip(&*places).for_each(|(item, &place)| items.swap(item, place as usize));
        done += places.len();
    }
    done
}

#[cold]
#[inline(never)]
fn is_unbiased(leftover: u64, least_bound: u64, bounds: u64) -> bool {
    let outcomes: u64 = (least_bound..least_bound + bounds).product();
    leftover >= outcomes.wrapping_neg() % outcomes
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;

    fn draws(sequence: &[Symbol], order: usize, count: usize, per_call: usize) -> Vec<Symbol> {
        let runner = Runner::default();
        let mut shuffler = Shuffler::new(sequence, 3, order, &runner).unwrap();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut drawn = vec![0; count * sequence.len()];
        for batch in drawn.chunks_mut(per_call * sequence.len()) {
            shuffler.draw(&mut rng, batch, &runner).unwrap();
        }
        drawn
    }

    fn summary(sequence: &[Symbol], order: usize) -> (&[Symbol], Vec<&[Symbol]>) {
        let mut words: Vec<_> = sequence.windows(order + 1).collect();
        words.sort();
        (&sequence[..order], words)
    }

    #[test]
    fn draws_are_uniform_over_the_enumerated_class() {
        let cases: [(&[Symbol], u32, usize, usize); 5] = [
            (&[0, 1, 2, 0, 1, 2, 1, 0], 3, 0, 560),
            (&[0, 1, 2, 0, 1], 3, 0, 30),
            (&[0, 1, 2, 0, 2, 1, 1, 0, 1], 3, 1, 30),
            (&[0, 0, 1, 1, 0, 1, 0, 0, 0, 1, 1, 1, 0], 2, 2, 0),
            (&[0, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 1, 0, 0], 2, 3, 0),
        ];
        for (sequence, alphabet, order, known_size) in cases {
            let (steps, wanted) = (sequence.len() as u32, summary(sequence, order));
            let class: BTreeMap<Vec<Symbol>, f64> = (0..alphabet.pow(steps))
                .map(|code| (0..steps).map(|i| code / alphabet.pow(i) % alphabet).collect())
                .filter(|other: &Vec<Symbol>| summary(other, order) == wanted)
                .map(|other| (other, 0.0))
                .collect();
            assert!(class.len() > 3 && (known_size == 0 || class.len() == known_size));
            for per_call in [1, 2 * Shuffler::BATCH + 1] {
                let mut seen = class.clone();
                for drawn in draws(sequence, order, 500 * seen.len(), per_call).chunks(steps as _) {
                    *seen.get_mut(drawn).expect("a draw keeps the summary") += 1.0;
                }
                let misfit: f64 = seen.values().map(|seen| (seen - 500.0).powi(2) / 500.0).sum();
                assert!(ChiSquared::new(seen.len() as f64 - 1.0).unwrap().sf(misfit) > 1e-3);
            }
        }
    }

    #[test]
    fn a_sequence_alone_in_its_class_is_returned() {
        let dead_end = [0, 1, 1, 1, 1, 1, 1, 2];
        for order in [1, 7, 8, usize::MAX] {
            assert_eq!(draws(&dead_end, order, 5, 5), dead_end.repeat(5));
        }
    }

    #[test]
    fn a_draw_does_not_depend_on_earlier_ones() {
        let runner = Runner::default();
        let sequence: Vec<u32> = (0..200u32).map(|i| i * i / 7 % 3).collect();
        let mut shuffler = Shuffler::new(&sequence, 3, 2, &runner).unwrap();
        let [first, second] = [(); 2].map(|()| {
            let mut drawn = vec![0; 1000];
            shuffler.draw(&mut Xoshiro256PlusPlus::seed_from_u64(0), &mut drawn, &runner).unwrap();
            drawn
        });
        assert_eq!(first, second);
    }
}
