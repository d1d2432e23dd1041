//! From a column of prices, returns or relatives to the changes between its observations.

use serde::{Deserialize, Serialize};

use super::kind::Kind;
use crate::stats::fast::{LN_RATIO_RANGE, ln_ratio_near_one};

/// How a series' numbers were turned into moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reading {
    /// Log returns of prices.
    Prices,
    /// Differences of levels that cross zero.
    Levels,
    /// The numbers themselves, which are fractions: 0.01 is 1%.
    Returns,
    /// Logarithms of price relatives.
    Relatives,
    /// Labels.
    Symbols,
    /// The levels of a signal, such as volume, which only ever leads.
    Signal,
    /// Real values, used as they are.
    Measurements,
    /// The numbers themselves, which are returns in percent.
    Percent,
    /// The numbers themselves, which are changes in some other unit, such as ticks or dollars.
    Changes,
}

impl Reading {
    /// The reading of a column of this `kind`.
    #[inline(always)]
    pub(super) fn of(kind: Kind, column: &[f64]) -> Self {
        let count = |holds: fn(f64) -> bool| column.iter().filter(|&&x| holds(x)).count();
        match kind {
            // A stray negative price is a bad tick; many make a rate or a spread.
            Kind::Prices => match count(|x| x < 0.0 && x.is_finite()) {
                negative if negative > 2 && 50 * negative > count(f64::is_finite) => Self::Levels,
                _ => Self::Prices,
            },
            Kind::Relatives => Self::Relatives,
            Kind::Returns => Self::Returns,
            Kind::Symbols => Self::Symbols,
            Kind::Measurements => Self::Measurements,
        }
    }

    /// Blanks the values that this reading cannot use, and counts them.
    #[inline(always)]
    pub(crate) fn blank(self, column: &mut [f64]) -> usize {
        let floor = if self.takes_logs() { 0.0 } else { f64::NEG_INFINITY };
        let mut blanked = 0;
        for value in column {
            let unusable = (*value <= floor) | (*value == f64::INFINITY);
            blanked += usize::from(unusable);
            *value = if unusable { f64::NAN } else { *value };
        }
        blanked
    }

    /// Whether its series are taken in row order, whatever their times.
    pub(crate) fn is_in_rows(self) -> bool {
        matches!(self, Self::Symbols | Self::Measurements)
    }

    pub(super) fn takes_logs(self) -> bool {
        matches!(self, Self::Prices | Self::Relatives)
    }

    /// The share of a price that a move of 1 is, if its moves are shares of a price.
    pub(crate) fn share(self) -> Option<f64> {
        match self {
            Self::Prices | Self::Relatives | Self::Returns => Some(1.0),
            Self::Percent => Some(0.01),
            _ => None,
        }
    }

    /// Whether each value is a move as it stands, in whatever unit.
    pub(crate) fn is_returns(self) -> bool {
        matches!(self, Self::Returns | Self::Percent | Self::Changes)
    }

    /// Whether a move runs from one value to the next, rather than being given by one value.
    pub(crate) fn is_level(self) -> bool {
        matches!(self, Self::Prices | Self::Levels)
    }

    /// The move that ends at each value: NaN where the value is, and across a gap from the last
    /// level before it.
    #[inline(always)]
    pub(crate) fn moves(self, values: &[f64], moves: &mut Vec<f64>) {
        // First, what each move starts from.
        moves.clear();
        if !self.is_level() {
            moves.resize(values.len(), if self == Self::Relatives { 1.0 } else { 0.0 });
        } else if let Some((_, earlier)) = values.split_last() {
            moves.push(f64::NAN);
            moves.extend_from_slice(earlier);
            for (start, chunk) in (1..).step_by(32).zip(earlier.chunks(32)) {
                if chunk.iter().fold(false, |any, value| any | value.is_nan()) {
                    for row in (start..).zip(chunk).filter(|(_, x)| x.is_nan()).map(|(row, _)| row)
                    {
                        moves[row] = moves[row - 1];
                    }
                }
            }
        }
        if self.takes_logs() {
            for (starts, ends) in moves.chunks_mut(32).zip(values.chunks(32)) {
                ln_ratios(starts, ends);
            }
        } else {
            moves.iter_mut().zip(values).for_each(|(start, end)| *start = end - *start);
        }
    }
}

#[inline(always)]
fn ln_ratios(starts: &mut [f64], ends: &[f64]) {
    let far = |start: f64, end: f64| {
        (end > start * LN_RATIO_RANGE) | (start > end * LN_RATIO_RANGE) | (start > 1e300)
    };
    if starts.iter().zip(ends).fold(false, |any, (&start, &end)| any | far(start, end)) {
        for (start, &end) in starts.iter_mut().zip(ends) {
            let exact = || libm::log(end) - libm::log(*start);
            *start = if far(*start, end) { exact() } else { ln_ratio_near_one(end, *start) };
        }
    } else {
        starts
            .iter_mut()
            .zip(ends)
            .for_each(|(start, &end)| *start = ln_ratio_near_one(end, *start));
    }
}
