//! A sort that uses a runner's threads, and that it can stop.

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

#[cfg(test)]
mod tests {
    use super::*;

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
