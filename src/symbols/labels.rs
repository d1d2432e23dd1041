//! Arbitrary values as symbols: only their equality matters.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use hashbrown::HashMap;

use super::alphabet::{MAX_ALPHABET, MISSING, OUTSIDE, Symbol};
use super::sequence::{BLOCK, Sequence};
use crate::error::{Result, ensure};
use crate::simd::Backend;

/// Whole numbers from `-SMALL / 2` to `SMALL / 2 - 1` are looked up in a table, not hashed.
const SMALL: usize = 1024;
/// Up to this many labels, comparing a vector of values with each beats looking the values up.
const FEW: usize = 8;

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

    /// The value that equals a small whole number, if the type has one. It only saves time.
    fn from_whole(_whole: i16) -> Option<Self> {
        None
    }
}

macro_rules! whole_labels {
    ($($whole:ty)+, $from_whole:expr) => {$(
        impl Label for $whole {
            #[inline]
            fn key(self) -> Key {
                let place = (self as u64).wrapping_add(SMALL as u64 / 2);
                Key(if place < SMALL as u64 { LabelType::Small(place as usize) } else { LabelType::Wide(place) })
            }

            fn from_whole(whole: i16) -> Option<Self> {
                $from_whole(whole)
            }
        }
    )+};
}
whole_labels!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize, |whole| Self::try_from(i128::from(whole)).ok());
whole_labels!(bool char, |_| None);

impl Label for f64 {
    #[inline]
    fn key(self) -> Key {
        match (self as i32).key() {
            small @ Key(LabelType::Small(_)) if f64::from(self as i32) == self => small,
            _ if self.is_nan() => Key(LabelType::Missing),
            _ => Key(LabelType::Wide(self.to_bits())),
        }
    }

    fn from_whole(whole: i16) -> Option<Self> {
        Some(whole.into())
    }
}

impl Label for f32 {
    #[inline]
    fn key(self) -> Key {
        f64::from(self).key()
    }

    fn from_whole(whole: i16) -> Option<Self> {
        Some(whole.into())
    }
}

#[inline(always)]
fn is_nan<T: Label>(value: T) -> bool {
    value.partial_cmp(&value).is_none()
}

/// At least one item, with the last repeated to make `N`.
fn padded<T: Copy, const N: usize>(items: &[T]) -> [T; N] {
    std::array::from_fn(|place| items[place.min(items.len() - 1)])
}

/// How many of a block of values are NaN, if all the rest are among `labels`.
fn gaps_among<T: Label, const N: usize>(values: &[T], labels: [T; N]) -> Option<usize> {
    Backend::default().run(
        #[inline(always)]
        || {
            let (mut gaps, mut all_known) = (0u32, true);
            for &value in values {
                gaps += u32::from(is_nan(value));
                all_known &= labels.iter().fold(is_nan(value), |is, &label| is | (label == value));
            }
            all_known.then_some(gaps as usize)
        },
    )
}

/// [`Lookup::read`], given every label with its symbol.
fn read_among<T: Label, const N: usize>(
    values: &[T],
    pairs: [(T, Symbol); N],
    block: &mut [Symbol],
) {
    Backend::default().run_on(
        block,
        #[inline(always)]
        |block| {
            for (symbol, &value) in block.iter_mut().zip(values) {
                let unknown = if is_nan(value) { MISSING } else { OUTSIDE };
                *symbol = pairs.iter().fold(unknown, |found, &(label, symbol)| {
                    select_unpredictable(label == value, symbol, found)
                });
            }
        },
    );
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

    /// Like [`Distinct::add`], and faster while the labels are few.
    pub fn add_slice(&mut self, values: &[T]) -> Result<()> {
        // One block would only be learnt from.
        let mut known = if values.len() > BLOCK { self.few() } else { None };
        for block in values.chunks(BLOCK) {
            let gaps = match known.as_deref() {
                Some(few @ [_, ..]) if few.len() <= FEW / 2 => {
                    gaps_among(block, padded::<_, { FEW / 2 }>(few))
                }
                Some(few @ [_, ..]) => gaps_among(block, padded::<_, FEW>(few)),
                _ => None,
            };
            match gaps {
                Some(gaps) => self.missing += gaps,
                None => {
                    self.add(block)?;
                    known = known.and_then(|_| self.few());
                }
            }
        }
        Ok(())
    }

    /// The labels seen, if they are few.
    fn few(&self) -> Option<Vec<T>> {
        let labels = self.small.iter().flatten().chain(self.wide.values());
        Some(Vec::from_iter(labels.take(FEW + 1).copied())).filter(|labels| labels.len() <= FEW)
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
    /// Every label with its symbol, if they are few and small. Otherwise it is empty.
    few: Vec<(i16, Symbol)>,
}

impl Lookup {
    /// Maps each label to the symbol beside it.
    pub fn new<T: Label>(pairs: impl IntoIterator<Item = (T, Symbol)>) -> Self {
        let mut lookup =
            Self { small: Box::new([OUTSIDE; SMALL]), wide: HashMap::new(), few: Vec::new() };
        for (label, symbol) in pairs {
            match label.key().0 {
                LabelType::Small(place) => lookup.small[place] = symbol,
                LabelType::Wide(key) => drop(lookup.wide.insert(key, symbol)),
                LabelType::Missing => {}
            }
        }
        let wholes = (-(SMALL as i16) / 2..).zip(*lookup.small);
        lookup.few.extend(wholes.filter(|&(_, symbol)| symbol != OUTSIDE).take(FEW + 1));
        if lookup.few.len() > FEW || !lookup.wide.is_empty() {
            lookup.few.clear();
        }
        lookup
    }

    /// Like [`Lookup::read`], and faster where the labels are few.
    pub fn read_slice<T: Label>(&self, labels: &[T], block: &mut [Symbol]) {
        let typed = |&(whole, symbol)| Some((T::from_whole(whole)?, symbol));
        let few: Option<Vec<_>> = self.few.iter().map(typed).collect();
        match few.as_deref() {
            Some(few @ [_, ..]) if few.len() <= FEW / 2 => {
                read_among(labels, padded::<_, { FEW / 2 }>(few), block)
            }
            Some(few @ [_, ..]) => read_among(labels, padded::<_, FEW>(few), block),
            _ => self.read(labels, block),
        }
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
        distinct.add_slice(values)?;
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
        self.lookup.read_slice(&self.values[start..], block);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn assert_slices_agree<T: Label + std::fmt::Debug>(values: &[T]) {
        let [mut quick, mut slow] = [Distinct::default(), Distinct::default()];
        quick.add_slice(values).and(slow.add(values)).unwrap();
        assert_eq!((quick.sorted(), quick.missing), (slow.sorted(), slow.missing));
        // Leaving one label out makes it a stranger.
        let lookup = Lookup::new(slow.sorted().into_iter().skip(1).zip(3..));
        let [mut quick, mut slow] = [vec![0; values.len()], vec![0; values.len()]];
        lookup.read_slice(values, &mut quick);
        lookup.read(values, &mut slow);
        assert_eq!(quick, slow);
    }

    proptest! {
        #[test]
        fn slices_give_what_single_values_do(
            early in vec(prop_oneof![9 => -5i64..6, 1 => -600i64..600], 1..14),
            late in vec(-5i64..6, 0..3),
        ) {
            let values = Vec::from_iter(early.iter().cycle().take(2 * BLOCK + 7).chain(&late).copied());
            assert_slices_agree(&values);
            assert_slices_agree(&Vec::from_iter(values.iter().map(|&value| value as u8)));
            assert_slices_agree(&Vec::from_iter(values.iter().map(|&value| value as u64)));
            let real = |&value: &i64| if value == 1 { f32::NAN } else { -(value as f32) };
            assert_slices_agree(&Vec::from_iter(values.iter().map(real)));
        }
    }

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
