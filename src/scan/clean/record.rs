//! What cleaning makes of one column.

use serde::{Deserialize, Serialize};

use super::moves::Moves;
use super::reading::Reading;
use super::ticks::Ticks;
use crate::symbols::Symbol;

/// A pair with fewer usable steps than this is not tested.
pub const MIN_STEPS: usize = 8;

/// What a scan made of one series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SeriesInfo {
    /// How its numbers were read.
    pub reading: Reading,
    /// Its nonzero moves.
    pub moves: usize,
    /// Values taken as missing: infinities, and prices that are not positive.
    pub dropped: usize,
    /// Values taken as missing because they were filled in along a line.
    pub interpolated: usize,
    /// For a dated series with no stated clock, the exchange that its holidays show, such as `XNYS`.
    pub exchange: Option<String>,
    /// Whether its clock is neither stated nor shown by holidays, or rests only on custom.
    pub clock_in_doubt: bool,
    /// Why its pairs are not tested, if they are not.
    pub skipped: Option<Skipped>,
    /// An earlier series with the same moves.
    pub duplicate_of: Option<usize>,
}

impl SeriesInfo {
    /// For a `column` whose unusable values are already blank.
    #[inline(always)]
    pub(super) fn of(
        column: &[f64],
        reading: Reading,
        dropped: usize,
        interpolated: usize,
    ) -> Self {
        let observed = column.iter().filter(|value| !value.is_nan()).count();
        let first = column.iter().find(|value| !value.is_nan());
        let skipped = match () {
            () if observed <= MIN_STEPS => Some(Skipped::TooShort),
            () => {
                column.iter().all(|x| x.is_nan() || Some(x) == first).then_some(Skipped::Constant)
            }
        };
        let (exchange, duplicate_of) = (None, None);
        Self {
            reading,
            moves: 0,
            dropped,
            interpolated,
            exchange,
            clock_in_doubt: false,
            skipped,
            duplicate_of,
        }
    }
}

/// Why a series cannot be tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Skipped {
    /// It never moves.
    Constant,
    /// It has too few moves to test.
    TooShort,
}

/// One series, before it is lined up with the others.
pub enum Cleaned {
    /// A move for each row. Where rows are dates, also a bit for each row that has a value.
    Rows(Moves, Vec<u64>),
    Ticks(Ticks),
    Symbols(Vec<Symbol>),
    Skipped,
}
