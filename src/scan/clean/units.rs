//! The unit of a series of returns, which decides what its moves are in basis points.
//!
//! Taken as fractions, returns in percent lose more than everything now and then, or compound to
//! swings that no price makes. A quiet series may show neither, and follows the rest of its table.

use super::reading::Reading;

/// So many values, evenly spread, are looked at.
const SAMPLE: usize = 1024;
/// Returns with a mean size under this are fractions, whatever the other series are.
const SMALL: f64 = 0.02;
/// From this mean size on, a single loss of over everything is no freak.
const LARGE: f64 = 0.1;
/// No price has returns of over twice `SMALL` whose squared mean size adds up to this.
const WILD: f64 = 30.0;

/// What the values of one series of returns say of their unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct UnitGuess {
    /// [`Reading::Returns`], [`Reading::Percent`] or [`Reading::Changes`].
    pub likely: Reading,
    /// Whether that holds in any table.
    pub is_sure: bool,
}

impl UnitGuess {
    pub fn of(column: &[f64]) -> Self {
        let moved = |x: &f64| x.is_finite() && *x != 0.0;
        let all = column.iter().map(|x| usize::from(moved(x))).sum::<usize>();
        let step = all.div_ceil(SAMPLE).max(1);
        let mut values = Vec::from_iter(column.iter().copied().step_by(step).filter(moved));
        if 2 * step * values.len() < all {
            // The steps fell in with a pattern of gaps.
            values = column.iter().copied().filter(moved).step_by(step).collect();
        }
        let count = values.len().max(1);
        let size = values.iter().map(|x| x.abs().min(1.0)).sum::<f64>() / count as f64;
        let below = |floor: f64| values.iter().filter(|&&x| x < floor).count();
        let is_often = |times: usize| times > 2 && 50 * times > count;
        let is_whole = values.len() > 20 && values.iter().all(|x| x.fract() == 0.0);
        let is_wild = size > 2.0 * SMALL && all as f64 * size * size > WILD;
        let (likely, is_sure) = match () {
            () if size < SMALL => (Reading::Returns, true),
            () if is_whole || is_often(below(-50.0)) => (Reading::Changes, true),
            () if is_often(below(-1.0)) => (Reading::Percent, true),
            () if is_wild || (size > LARGE && below(-1.0) > 0) => (Reading::Percent, false),
            () => (Reading::Returns, false),
        };
        Self { likely, is_sure }
    }
}

/// The reading of the returns that are unsure: percent, if most of the table's look so.
pub(super) fn usual_unit(guesses: impl Iterator<Item = UnitGuess>) -> Reading {
    let votes = guesses.map(|guess| match guess.likely {
        Reading::Percent => 1,
        Reading::Returns => -1,
        _ => 0,
    });
    let (all, lead) = votes.fold((0, 0i64), |(all, lead), vote| (all + vote * vote, lead + vote));
    if all > 0 && lead >= 0 { Reading::Percent } else { Reading::Returns }
}
