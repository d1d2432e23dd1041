//! A sort that uses a runner's threads, and that it can stop.

use std::cmp::Ordering;

use crate::Runner;
use crate::error::Result;

/// This many items are sorted in a fraction of a second.
const PIECE: usize = if cfg!(test) { 1 << 10 } else { 1 << 20 };

/// Splits `items` at their medians until the pieces are short, then sorts each.
pub(crate) fn sort_by<T: Send>(
    items: &mut [T],
    order: impl Fn(&T, &T) -> Ordering + Copy + Sync,
    runner: &Runner,
) -> Result<()> {
    let mut pieces = vec![items];
    while pieces[0].len() > PIECE {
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
        for (len, values) in [(0, 1), (PIECE + 1, 5000), (9 * PIECE, 3), (9 * PIECE + 5, 5000)] {
            let mut items: Vec<usize> = (0..len).map(|at| at * 7919 % values).collect();
            let mut expected = items.clone();
            expected.sort();
            sort_by(&mut items, usize::cmp, &Runner::with_threads(2).unwrap()).unwrap();
            assert_eq!(items, expected);
        }
    }
}
