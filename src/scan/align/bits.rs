//! Sets of rows or of days, a bit for each.

pub fn of(len: usize, holds: impl Fn(usize) -> bool) -> Vec<u64> {
    let mut bits = vec![0; len.div_ceil(64)];
    (0..len).filter(|&place| holds(place)).for_each(|place| insert(&mut bits, place));
    bits
}

pub fn insert(bits: &mut [u64], place: usize) {
    bits[place / 64] |= 1 << (place % 64);
}

pub fn contains(bits: &[u64], place: usize) -> bool {
    bits.get(place / 64).is_some_and(|word| word >> (place % 64) & 1 == 1)
}

pub fn add(bits: &mut [u64], more: &[u64]) {
    bits.iter_mut().zip(more).for_each(|(all, own)| *all |= own);
}

pub fn places(bits: &[u64]) -> impl DoubleEndedIterator<Item = u32> {
    (0..64 * bits.len() as u32).filter(|&place| contains(bits, place as usize))
}

/// The first place and the last, or zeros if there is none.
pub fn ends(bits: &[u64]) -> [usize; 2] {
    let mut words = bits.iter().enumerate().filter(|(_, word)| **word != 0);
    let first = words.clone().next().map(|(i, word)| 64 * i + word.trailing_zeros() as usize);
    let last = words.next_back().map(|(i, word)| 64 * i + word.ilog2() as usize);
    [first, last].map(Option::unwrap_or_default)
}

/// The size of the set that `combine` makes of two.
#[inline(always)]
pub fn count(a: &[u64], b: &[u64], combine: impl Fn(u64, u64) -> u64) -> usize {
    a.iter().zip(b).map(|(&a, &b)| combine(a, b).count_ones() as usize).sum()
}

/// The same, from the place `first` to `last`.
#[inline(always)]
pub fn count_between(
    (a, b): (&[u64], &[u64]),
    [first, last]: [usize; 2],
    combine: impl Fn(u64, u64) -> u64,
) -> usize {
    if first > last {
        return 0;
    }
    let (low, high) = (first / 64, last / 64);
    let before = combine(a[low], b[low]) & !(u64::MAX << (first % 64));
    let after = combine(a[high], b[high]) & (u64::MAX << 1 << (last % 64));
    count(&a[low..=high], &b[low..=high], combine)
        - (before.count_ones() + after.count_ones()) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_ends_match_a_list() {
        let (thirds, evens) = (of(200, |i| i % 3 == 1), of(200, |i| i % 2 == 0));
        assert_eq!(ends(&thirds), [1, 199]);
        for (first, last) in [(0, 199), (4, 4), (5, 63), (64, 127), (63, 130), (9, 2)] {
            let listed = (first..=last).filter(|i| i % 6 == 4).count();
            assert_eq!(count_between((&thirds, &evens), [first, last], |a, b| a & b), listed);
        }
    }
}
