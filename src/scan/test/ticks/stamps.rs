//! What a series' stamps can say about which of two moves came first.

use crate::scan::clean::ticks::Ticks;
use crate::scan::input::MILLI;

/// Stamps are crowded if the usual gap between ticks is under so many of them.
const ROOMY: i64 = 16;
/// Stamps this fine count as alike. Feeds mix them, and little happens within one.
const FINE: i64 = 10 * MILLI;

/// How a series is stamped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamps {
    /// How long after its stamp a move may really have come.
    pub blur: i64,
    /// Whether a stamp often holds several ticks, of which the last was kept.
    pub is_crowded: bool,
}

impl Stamps {
    /// A snapshot of all prices at once hides no order, however coarse its stamps.
    pub fn of(ticks: &Ticks, is_snapshot: bool) -> Self {
        let blur = ticks.blur();
        Self { blur, is_crowded: !is_snapshot && (ticks.bar > 0 || ticks.usual_gap / ROOMY < blur) }
    }

    /// How long before the opening of a `target`'s window this source must be stamped to count.
    ///
    /// Equal stamps hide the order of two moves alike both ways, so neither gains a lead by them.
    /// But a crowded series' price comes from the end of its stamp, and a coarser one's may.
    pub fn wait(self, target: Self) -> i64 {
        let are_alike = self.blur == target.blur || self.blur.max(target.blur) <= FINE;
        if are_alike && !self.is_crowded && !target.is_crowded { 0 } else { self.blur }
    }
}
