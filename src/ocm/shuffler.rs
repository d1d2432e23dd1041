//! Uniform draws from the sequences that share a Markov summary.

use std::array::from_fn;

use hashbrown::HashMap;
use rand::Rng;

use crate::Runner;
use crate::error::{Result, ensure, with_room, zeroed};
use crate::symbols::{Gaps, Sequence, Symbol, read_all};

/// Past this many steps a walk waits on memory, and side-by-side copies only take room.
const LONGEST_SIDE_BY_SIDE: usize = 1 << 18;
const MOVES_PER_POLL: usize = 1 << 20;

/// One use of a transition: the symbol it writes and the state it leads to.
#[derive(Clone, Copy, Debug, Default)]
struct Exit {
    symbol: Symbol,
    to: u32,
}

/// The places in the list of exits that a state may still choose from.
#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    len: u32,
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
    spans: Vec<Span>,
    exits: Vec<Exit>,
    scratch: Scratch,
}

/// What a draw uses up. Side-by-side walks interleave their entries.
#[derive(Clone, Debug)]
struct Scratch {
    spans: Vec<Span>,
    exits: Vec<Exit>,
    last_exit: Vec<u32>,
    in_tree: Vec<bool>,
}

impl Shuffler {
    /// [`draw`](Self::draw) is several times faster for a multiple of this many surrogates, which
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

        let mut spans: Vec<Span> = zeroed(states, "the states")?;
        path[..rest.len()].iter().for_each(|&state| spans[state as usize].len += 1);
        let mut start = 0;
        for span in &mut spans {
            span.start = start;
            start += std::mem::take(&mut span.len);
        }
        let mut exits: Vec<Exit> = zeroed(rest.len(), "the transitions")?;
        for (step, &symbol) in path.windows(2).zip(rest) {
            let span = &mut spans[step[0] as usize];
            exits[(span.start + span.len) as usize] = Exit { symbol, to: step[1] };
            span.len += 1;
        }
        let lanes = if steps <= LONGEST_SIDE_BY_SIDE { Self::BATCH } else { 1 };
        let scratch = Scratch {
            spans: zeroed(lanes * states, "the states")?,
            exits: zeroed(lanes * exits.len(), "the transitions")?,
            last_exit: zeroed(states, "the states")?,
            in_tree: zeroed(states, "the states")?,
        };
        Ok(Self { source: source.to_vec(), sink: path[rest.len()] as usize, spans, exits, scratch })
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
        let spans = self.scratch.spans.as_chunks_mut::<LANES>().0;
        let exits = self.scratch.exits.as_chunks_mut::<LANES>().0;
        spans.iter_mut().zip(&self.spans).for_each(|(lanes, &span)| *lanes = [span; LANES]);
        exits.iter_mut().zip(&self.exits).for_each(|(lanes, &exit)| *lanes = [exit; LANES]);
        for lane in 0..LANES {
            surrogates[lane * steps..][..order].copy_from_slice(&self.source);
            self.reserve_last_exits::<LANES>(lane, rng, runner)?;
        }
        let spans = self.scratch.spans.as_chunks_mut::<LANES>().0;
        let exits = self.scratch.exits.as_chunks_mut::<LANES>().0;
        let mut states = [0; LANES];
        for first in (order..steps).step_by(MOVES_PER_POLL) {
            if first > order {
                runner.advance(0)?;
            }
            for step in first..steps.min(first + MOVES_PER_POLL) {
                let mut word = 0;
                let bits: [u32; LANES] = from_fn(|lane| {
                    word = if lane % 2 == 0 { rng.next_u64() } else { word >> 32 };
                    word as u32
                });
                for lane in 0..LANES {
                    let span = &mut spans[states[lane] as usize][lane];
                    let Span { start, len } = *span;
                    // With no choice left, `start` is the reserved exit and the state is done.
                    *span = Span { start: start + 1, len: len.wrapping_sub(1) };
                    let chosen = (start + below(len, bits[lane], rng)) as usize;
                    let exit = exits[chosen][lane];
                    exits[chosen][lane] = exits[start as usize][lane];
                    surrogates[lane * steps + step] = exit.symbol;
                    states[lane] = exit.to;
                }
            }
        }
        Ok(())
    }

    /// Draws a uniform spanning tree towards the sink, and sets its edges aside in one lane.
    fn reserve_last_exits<const LANES: usize>(
        &mut self,
        lane: usize,
        rng: &mut impl Rng,
        runner: &Runner,
    ) -> Result<()> {
        let Scratch { spans, exits, last_exit, in_tree } = &mut self.scratch;
        in_tree.fill(false);
        in_tree[self.sink] = true;
        let mut moves = 0usize;
        for origin in (0..self.spans.len()).rev() {
            let mut state = origin;
            while !in_tree[state] {
                let Span { start, len } = self.spans[state];
                last_exit[state] = start + below(len, rng.next_u32(), rng);
                state = self.exits[last_exit[state] as usize].to as usize;
                moves += 1;
                if moves.is_multiple_of(MOVES_PER_POLL) {
                    runner.advance(0)?;
                }
            }
            state = origin;
            while !std::mem::replace(&mut in_tree[state], true) {
                let (span, last) = (&mut spans[state * LANES + lane], last_exit[state] as usize);
                span.len -= 1;
                exits.swap(last * LANES + lane, (span.start + span.len) as usize * LANES + lane);
                state = self.exits[last].to as usize;
            }
        }
        Ok(())
    }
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

/// An exactly uniform number below `bound`, or 0 if `bound` is 0 (Lemire, 2019).
#[inline(always)]
fn below(bound: u32, bits: u32, rng: &mut impl Rng) -> u32 {
    let mut product = u64::from(bits) * u64::from(bound);
    if (product as u32) < bound {
        while (product as u32) < bound.wrapping_neg() % bound {
            product = u64::from(rng.next_u32()) * u64::from(bound);
        }
    }
    (product >> 32) as u32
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
        let cases: [(&[Symbol], u32, usize, usize); 4] = [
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
