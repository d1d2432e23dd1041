//! Arbitrary values as symbols: only their equality matters.

use std::cmp::Ordering;

use hashbrown::HashMap;

use super::alphabet::{MAX_ALPHABET, MISSING, OUTSIDE, Symbol};
use super::sequence::{BLOCK, Sequence};
use crate::error::{Result, ensure};

/// Whole numbers from `-SMALL / 2` to `SMALL / 2 - 1` are looked up in a table, not hashed.
const SMALL: usize = 1024;

/// What identifies a [`Label`] among those of its type.
#[derive(Clone, Copy, Debug)]
pub struct Key(LabelType);

#[derive(Clone, Copy, Debug)]
enum LabelType {
    Small(usize),
    Wide(u64),
    Missing,
}

/// A value that can name a symbol: a number, a `bool` or a `char`. NaN names a missing step.
pub trait Label: Copy + PartialOrd + Sync {
    /// Equal for equal values, and only for them.
    #[doc(hidden)]
    fn key(self) -> Key;
}

macro_rules! whole_labels {
    ($($whole:ty)+) => {$(
        impl Label for $whole {
            #[inline]
            fn key(self) -> Key {
                let place = (self as u64).wrapping_add(SMALL as u64 / 2);
                Key(if place < SMALL as u64 { LabelType::Small(place as usize) } else { LabelType::Wide(place) })
            }
        }
    )+};
}
whole_labels!(bool char u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl Label for f64 {
    #[inline]
    fn key(self) -> Key {
        match (self as i32).key() {
            small @ Key(LabelType::Small(_)) if f64::from(self as i32) == self => small,
            _ if self.is_nan() => Key(LabelType::Missing),
            _ => Key(LabelType::Wide(self.to_bits())),
        }
    }
}

impl Label for f32 {
    #[inline]
    fn key(self) -> Key {
        f64::from(self).key()
    }
}

/// Gathers the distinct labels of a sequence.
#[derive(Clone, Debug)]
pub(crate) struct Distinct<T> {
    small: Box<[Option<T>; SMALL]>,
    wide: HashMap<u64, T>,
    missing: usize,
}

impl<T: Label> Default for Distinct<T> {
    fn default() -> Self {
        Self { small: Box::new([None; SMALL]), wide: HashMap::new(), missing: 0 }
    }
}

impl<T: Label> Distinct<T> {
    /// Notes a block of values. Fails once there are too many distinct ones for an alphabet.
    pub fn add<'a>(&mut self, values: impl IntoIterator<Item = &'a T>) -> Result<()>
    where
        T: 'a,
    {
        let small = &mut *self.small;
        values.into_iter().for_each(|&value| match value.key().0 {
            LabelType::Small(place) if small[place].is_some() => {}
            LabelType::Small(place) => small[place] = Some(value),
            LabelType::Wide(key) => drop(self.wide.insert(key, value)),
            LabelType::Missing => self.missing += 1,
        });
        ensure!(self.wide.len() <= MAX_ALPHABET, Limit, "more than {MAX_ALPHABET} distinct values");
        Ok(())
    }

    /// How many values were missing.
    #[cfg(feature = "python")]
    pub fn missing(&self) -> usize {
        self.missing
    }

    /// The labels seen, in ascending order.
    pub fn sorted(&self) -> Vec<T> {
        let mut labels: Vec<T> =
            self.small.iter().flatten().chain(self.wide.values()).copied().collect();
        labels.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        labels
    }
}

/// Maps labels of one type to symbols.
#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    small: Box<[Symbol; SMALL]>,
    wide: HashMap<u64, Symbol>,
}

impl Lookup {
    /// Maps each label to the symbol beside it.
    pub fn new<T: Label>(pairs: impl IntoIterator<Item = (T, Symbol)>) -> Self {
        let mut lookup = Self { small: Box::new([OUTSIDE; SMALL]), wide: HashMap::new() };
        for (label, symbol) in pairs {
            match label.key().0 {
                LabelType::Small(place) => lookup.small[place] = symbol,
                LabelType::Wide(key) => drop(lookup.wide.insert(key, symbol)),
                LabelType::Missing => {}
            }
        }
        lookup
    }

    /// Fills `block` with the labels' symbols: [`MISSING`] for NaN, [`OUTSIDE`] for a stranger.
    pub fn read<'a, T: Label + 'a>(
        &self,
        labels: impl IntoIterator<Item = &'a T>,
        block: &mut [Symbol],
    ) {
        let small = &*self.small;
        for (symbol, label) in block.iter_mut().zip(labels) {
            *symbol = match label.key().0 {
                LabelType::Small(place) => small[place],
                LabelType::Wide(key) => self.wide.get(&key).copied().unwrap_or(OUTSIDE),
                LabelType::Missing => MISSING,
            };
        }
    }
}

/// A slice of labels as a [`Sequence`]: the smallest label is symbol 0, and so on.
///
/// ```
/// use prequential::symbols::{Labelled, Sequence};
///
/// let moves = Labelled::new(&[1000, -1, 1000])?;
/// let mut symbols = [0; 3];
/// moves.read(0, &mut symbols);
/// assert_eq!((moves.labels(), symbols), (&[-1, 1000][..], [1, 0, 1]));
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Labelled<'a, T> {
    values: &'a [T],
    labels: Vec<T>,
    lookup: Lookup,
}

impl<'a, T: Label> Labelled<'a, T> {
    /// Finds the labels. Fails if there are too many for an alphabet.
    pub fn new(values: &'a [T]) -> Result<Self> {
        let mut distinct = Distinct::default();
        values.chunks(BLOCK).try_for_each(|block| distinct.add(block))?;
        let labels = distinct.sorted();
        let lookup = Lookup::new(labels.iter().copied().zip(0..));
        Ok(Self { values, labels, lookup })
    }

    /// The label of each symbol.
    pub fn labels(&self) -> &[T] {
        &self.labels
    }
}

impl<T: Label> Sequence for Labelled<'_, T> {
    fn len(&self) -> usize {
        self.values.len()
    }

    fn read(&self, start: usize, block: &mut [Symbol]) {
        self.lookup.read(&self.values[start..], block);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_labels_are_never_truncated() {
        let values = [0.7, 0.2, f64::NAN, -0.0, 0.0, 1e300, 5e-324];
        let mut symbols = [0; 7];
        Labelled::new(&values).unwrap().read(0, &mut symbols);
        assert_eq!(symbols, [3, 2, MISSING, 0, 0, 4, 1]);
    }

    #[test]
    fn extreme_whole_labels_stay_apart() {
        let values = [u64::MAX, 0, u64::MAX - 1, 1 << 63];
        assert_eq!(Labelled::new(&values).unwrap().labels(), [0, 1 << 63, u64::MAX - 1, u64::MAX]);
    }
}
