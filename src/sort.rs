//! A sort that uses a runner's threads and that it can stop, and a search of what is sorted.

use std::cmp::Ordering;

use crate::Runner;
use crate::error::Result;

/// This many items are sorted in a fraction of a second.
pub(crate) const PIECE: usize = 1 << 20;

pub(crate) fn sort_by<T: Send>(
    items: &mut [T],
    order: impl Fn(&T, &T) -> Ordering + Copy + Sync,
    runner: &Runner,
) -> Result<()> {
    sort_in_pieces(items, order, PIECE, runner)
}

/// Splits `items` at their medians until none has more than `most`, then sorts each piece.
pub(crate) fn sort_in_pieces<T: Send>(
    items: &mut [T],
    order: impl Fn(&T, &T) -> Ordering + Copy + Sync,
    most: usize,
    runner: &Runner,
) -> Result<()> {
    let mut pieces = vec![items];
    while pieces[0].len() > most {
        let halves = runner.map(pieces, |piece| {
            let (lower, _, upper) = piece.select_nth_unstable_by(piece.len() / 2, order);
            Ok([lower, upper])
        })?;
        pieces = halves.into_flattened();
    }
    let sort = |piece: &mut [T]| {
        piece.sort_unstable_by(order);
        Ok(())
    };
    runner.map(pieces, sort).map(drop)
}

/// `partition_point`, where it is likely near the start: the search widens from there.
pub(crate) fn near_partition_point<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let mut reach = 0;
    while items.get(reach).is_some_and(&is_before) {
        reach = 2 * reach + 1;
    }
    items[..reach.min(items.len())].partition_point(is_before)
}

/// How many binary searches run together.
pub(crate) const SIDE_BY_SIDE: usize = 64;

/// For each of a few `values`, how many of `sorted(its place)` are below it. The searches take
/// turns, so their cache misses overlap.
pub(crate) fn count_below<'a>(
    values: &[f64],
    sorted: impl Fn(usize) -> &'a [f64],
) -> [usize; SIDE_BY_SIDE] {
    let (mut held, mut below) = ([&[][..]; SIDE_BY_SIDE], [0; SIDE_BY_SIDE]);
    held[..values.len()].iter_mut().enumerate().for_each(|(at, held)| *held = sorted(at));
    let longest = held.iter().fold(1, |most, held| held.len().max(most));
    for power in (0..=longest.ilog2()).rev() {
        for ((below, held), &value) in below.iter_mut().zip(&held).zip(values) {
            let probe = held.get(*below + (1 << power) - 1).unwrap_or(&f64::INFINITY);
            *below += usize::from(*probe < value) << power;
        }
    }
    below
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widening_search_finds_every_point() {
        let items: Vec<usize> = (0..40).collect();
        assert!((0..=40).all(|point| near_partition_point(&items, |&at| at < point) == point));
    }

    #[test]
    fn the_pieces_join_up() {
        for (len, values) in [(0, 1), (1001, 5000), (9000, 3), (9005, 5000)] {
            let mut items: Vec<usize> = (0..len).map(|at| at * 7919 % values).collect();
            let mut expected = items.clone();
            expected.sort();
            sort_in_pieces(&mut items, usize::cmp, 1000, &Runner::with_threads(2).unwrap())
                .unwrap();
            assert_eq!(items, expected);
        }
    }
}
