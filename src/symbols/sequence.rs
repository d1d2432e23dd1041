//! Long sequences, read a block at a time so that they are never copied whole.

use super::alphabet::{MISSING, OUTSIDE, Symbol};
use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::simd::Backend;

/// How many symbols [`for_each_block`] reads at a time.
pub(crate) const BLOCK: usize = 4096;

/// Symbols that can be copied out in blocks. Slices, vectors and arrays of any integer type are
/// sequences, and [`Labelled`](super::Labelled) makes one from arbitrary labels.
pub trait Sequence: Sync {
    /// The number of steps.
    fn len(&self) -> usize;

    /// Fills `block` with the symbols from `start` on, unchecked: they may be [`MISSING`] or
    /// outside the alphabet. The range must lie within the sequence.
    fn read(&self, start: usize, block: &mut [Symbol]);

    /// Whether there are no steps.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether any step may be [`MISSING`]. Knowing that none is can spare a pass over the data.
    fn may_have_gaps(&self) -> bool {
        true
    }
}

impl<T: Copy + Sync + TryInto<Symbol>> Sequence for [T] {
    fn len(&self) -> usize {
        <[T]>::len(self)
    }

    fn read(&self, start: usize, block: &mut [Symbol]) {
        for (symbol, &value) in block.iter_mut().zip(&self[start..]) {
            *symbol = value.try_into().unwrap_or(OUTSIDE);
        }
    }
}

macro_rules! forward_sequence {
    ($([$($generics:tt)+] $outer:ty => $inner:ty),+) => {$(
        impl<$($generics)+> Sequence for $outer where $inner: Sequence, Self: Sync {
            fn len(&self) -> usize {
                <$inner as Sequence>::len(self)
            }

            fn read(&self, start: usize, block: &mut [Symbol]) {
                <$inner as Sequence>::read(self, start, block);
            }

            fn may_have_gaps(&self) -> bool {
                <$inner as Sequence>::may_have_gaps(self)
            }
        }
    )+};
}
forward_sequence!([T] Vec<T> => [T], [T, const N: usize] [T; N] => [T], [S: ?Sized] &S => S);

/// What to do with [`MISSING`] steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gaps {
    /// Fail, naming the step.
    Refuse,
    /// Pass them on as [`MISSING`].
    Keep,
}

/// Like [`Sequence::read`], but fails at the first symbol that is not in the alphabet.
pub(crate) fn read_checked(
    sequence: &(impl Sequence + ?Sized),
    start: usize,
    block: &mut [Symbol],
    alphabet: usize,
    gaps: Gaps,
) -> Result<()> {
    sequence.read(start, block);
    let largest = Backend::default().run(
        #[inline(always)]
        || block.iter().fold(0, |most, &symbol| most.max(symbol)),
    );
    if (largest as usize) < alphabet {
        return Ok(());
    }
    for (step, &symbol) in (start..).zip(&*block) {
        if symbol == MISSING {
            ensure!(gaps == Gaps::Keep, "step {step} is missing; drop it or fill it in");
        } else {
            ensure!(
                (symbol as usize) < alphabet,
                "step {step} is outside the alphabet of {alphabet} symbols, numbered from 0"
            );
        }
    }
    Ok(())
}

/// Hands `visit` the checked symbols in order, a few thousand at a time, advancing `runner` by each.
///
/// ```
/// use prequential::{Runner, symbols::{Gaps, for_each_block}};
///
/// let mut ones = 0;
/// for_each_block(&[0u8, 1, 1], 2, Gaps::Refuse, &Runner::default(), |block| {
///     ones += block.iter().sum::<u32>();
///     Ok(())
/// })?;
/// assert_eq!(ones, 2);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn for_each_block(
    sequence: &(impl Sequence + ?Sized),
    alphabet: usize,
    gaps: Gaps,
    runner: &Runner,
    mut visit: impl FnMut(&[Symbol]) -> Result<()>,
) -> Result<()> {
    let len = sequence.len();
    let mut buffer = vec![0; BLOCK.min(len)];
    for start in (0..len).step_by(BLOCK) {
        let block = &mut buffer[..BLOCK.min(len - start)];
        read_checked(sequence, start, block, alphabet, gaps)?;
        visit(block)?;
        runner.advance(block.len())?;
    }
    Ok(())
}

/// Like [`for_each_block`], for the runs between [`MISSING`] steps. `visit` gets each piece of a
/// run, which may be empty, and whether a missing step came just before it.
pub(crate) fn for_each_run(
    sequence: &(impl Sequence + ?Sized),
    alphabet: usize,
    runner: &Runner,
    mut visit: impl FnMut(&[Symbol], bool) -> Result<()>,
) -> Result<()> {
    let gaps = if sequence.may_have_gaps() { Gaps::Keep } else { Gaps::Refuse };
    for_each_block(sequence, alphabet, gaps, runner, |block| {
        // Looking for a gap is much faster than splitting.
        if gaps == Gaps::Refuse || !block.contains(&MISSING) {
            return visit(block, false);
        }
        let mut pieces = block.split(|&symbol| symbol == MISSING).enumerate();
        pieces.try_for_each(|(gaps, piece)| visit(piece, gaps > 0))
    })
}

/// Whether the symbols lie in more than one run, through gaps or as several sequences.
///
/// Every symbol of such data is scored. One unbroken run keeps the published convention, by which
/// its first symbols are context only.
pub(crate) fn is_broken(
    sequences: &[impl Sequence],
    alphabet: usize,
    runner: &Runner,
) -> Result<bool> {
    let mut runs = 0;
    for sequence in sequences {
        if !sequence.may_have_gaps() {
            runs += usize::from(!sequence.is_empty());
            continue;
        }
        let mut is_open = false;
        for_each_run(sequence, alphabet, runner, |piece, follows_gap| {
            is_open &= !follows_gap;
            runs += usize::from(!is_open && !piece.is_empty());
            is_open |= !piece.is_empty();
            Ok(())
        })?;
        if runs > 1 {
            break;
        }
    }
    Ok(runs > 1)
}

/// A checked copy of the whole sequence, for work that needs random access.
pub(crate) fn read_all(
    sequence: &(impl Sequence + ?Sized),
    alphabet: usize,
    gaps: Gaps,
    runner: &Runner,
) -> Result<Vec<Symbol>> {
    let mut symbols = with_room(sequence.len(), "a copy of the symbols")?;
    for_each_block(sequence, alphabet, gaps, runner, |block| {
        symbols.extend_from_slice(block);
        Ok(())
    })?;
    Ok(symbols)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_join_up_and_errors_name_the_step() {
        let runner = Runner::default();
        let mut values: Vec<i64> = (0..10_000).map(|i| i % 7).collect();
        let symbols = read_all(&values, 7, Gaps::Refuse, &runner).unwrap();
        assert!(symbols.iter().zip(&values).all(|(&symbol, &value)| i64::from(symbol) == value));
        values[9_000] = -1;
        let error = read_all(&values, 7, Gaps::Keep, &runner).unwrap_err();
        assert!(error.to_string().starts_with("step 9000 is outside"));
    }

    #[test]
    fn gaps_are_kept_only_on_request() {
        let runner = Runner::default();
        assert_eq!(read_all(&[1, MISSING], 2, Gaps::Keep, &runner).unwrap(), [1, MISSING]);
        assert!(read_all(&[1, MISSING], 2, Gaps::Refuse, &runner).is_err());
    }
}
