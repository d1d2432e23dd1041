//! What the nodes of one context hold, and how they predict and learn.
//!
//! A node is 16 bits: `2p - 1` in the top 12, where `p` is the chance of a 1, and in the rest how
//! many of its first 15 visits have passed. An unvisited node is zero.

use super::lanes::{NibbleLanes, NibbleRow};

/// The rate at which a busy node learns, over 2^15.
const SLOWEST: i16 = 2800;

/// The four nodes that a nibble passes through. Other lanes are zero.
#[derive(Clone, Copy)]
pub struct Path {
    pub mask: NibbleRow,
    /// Plus or minus a half, for a 1 or a 0.
    pub bits: NibbleRow,
}

/// Stands for no nibble, whose path is empty. It is the first bit past a byte.
pub const NO_NIBBLE: usize = 256;

/// Most entries are unused. They let a mask of bits stand in for a check of bounds.
pub static PATHS: [Path; NO_NIBBLE + 16] = {
    let mut paths = [Path { mask: NibbleRow::ZERO, bits: NibbleRow::ZERO }; NO_NIBBLE + 16];
    let mut index = 0;
    while index < 64 {
        let (nibble, below) = (index / 4, index % 4);
        let lane = (16 | nibble) >> (below + 1);
        paths[nibble].mask.0[lane] = -1;
        paths[nibble].bits.0[lane] = if nibble >> below & 1 == 1 { 16383 } else { -16383 };
        index += 1;
    }
    paths
};

/// Each node's log odds, roughly: an odd polynomial that steepens towards certainty.
#[inline(always)]
pub fn opinion<V: NibbleLanes>(nodes: V) -> V {
    let eighth = nodes.squared().squared().squared();
    nodes.scaled(eighth.shifted(1).plus(V::all(11_760)))
}

/// Moves the nodes on `path` towards its bits, three quarters of the way at first and then
/// less, down to a floor that discounts old visits.
#[inline(always)]
pub fn visited<V: NibbleLanes>(nodes: V, path: &Path) -> V {
    let (mask, fifteen) = (V::twice(&path.mask), V::all(15));
    let left = nodes.and(fifteen).xor(fifteen);
    let rate = nodes.map_low_bits(
        #[inline(always)]
        |visits| {
            let left = visits.xor(fifteen);
            left.times(V::all(2080)).squared().squared().squared().plus(V::all(SLOWEST))
        },
    );
    let half_step = V::twice(&path.bits).minus(nodes.shifted(1)).scaled(rate).and(mask);
    let moved = nodes.plus(half_step).plus(half_step).max(V::all(i16::MIN + 16));
    moved.and(V::all(!15)).xor(left.plus(mask).max(V::all(0)).xor(fifteen))
}

/// From log odds to `2p - 1`, along a polynomial close to the logistic curve.
#[inline(always)]
pub fn squash<V: NibbleLanes>(log_odds: V) -> V {
    let (sign, one) = (log_odds.shifted(15), V::all(i16::MAX));
    let odds = one.minus(log_odds.xor(sign)).squared().squared().squared().squared();
    let rest = one.minus(odds);
    rest.minus(rest.scaled(odds).shifted(1)).xor(sign)
}
