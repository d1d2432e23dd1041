//! The test of whether the target's chance of firing depends on the age of the source's last event.
//!
//! In each range of that age, the target's events are set against those that its own past leads
//! one to expect there, as in a log-rank test.

use super::walk::{AXES, EventWalk};
use crate::Runner;
use crate::causality::lead::tails::chi_square_tail;
use crate::error::Result;

/// Time is cut into so many blocks, whose scatter shows how far bursts widen the null law.
const BLOCKS: usize = 64;

/// The p-value. `own` has the bins, and the target's events, in each class of the known past.
pub(super) fn p_value(walk: &EventWalk, own: &[[f64; 2]], runner: &Runner) -> Result<f64> {
    let ages = walk.classes[1];
    let chances = Vec::from_iter(own.iter().map(|[bins, events]| events / bins.max(1.0)));
    let [bins, events] = own.iter().fold([0.0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    // The events found and expected in each block. Ranges of ages form a heap, with all at place 1.
    let (mut ranges, mut elapsed) = (vec![[[0.0; 2]; BLOCKS]; 2 * ages], 0.0);
    let blocks_per_bin = BLOCKS as f64 / bins;
    walk.for_each_run(runner, |classes, len, fires| {
        // While two given events are recent, the source could tell of the one that the last hides.
        if walk.has_given && classes[2] == 0 {
            return;
        }
        let block = ((elapsed * blocks_per_bin) as usize).min(BLOCKS - 1);
        let chance = chances[classes[AXES - 2] * walk.classes[AXES - 1] + classes[AXES - 1]];
        let [found, expected] = &mut ranges[ages + classes[1]][block];
        (*found, *expected, elapsed) =
            (*found + f64::from(fires), *expected + len * chance, elapsed + len);
    })?;
    for range in (1..ages).rev() {
        let [a, b] = [ranges[2 * range], ranges[2 * range + 1]];
        ranges[range] = std::array::from_fn(|i| [a[i][0] + b[i][0], a[i][1] + b[i][1]]);
    }

    let p = |range: usize| {
        let [found, expected] =
            [0, 1].map(|i| ranges[range].iter().map(|block| block[i]).sum::<f64>());
        let (share, excess) = (expected / events, found - expected);
        if excess.abs() <= 0.5 || events == 0.0 || share >= 1.0 - 1e-9 {
            return 1.0;
        }
        let blocks = ranges[range].iter().zip(&ranges[1]);
        let scores = blocks.map(|(part, all)| part[0] - part[1] - share * (all[0] - all[1]));
        let scatter: f64 = scores.map(|score| (score - excess / BLOCKS as f64).powi(2)).sum();
        // A real excess scatters as its own count does, which is no sign of bursts.
        let larger = found.max(expected).min(events - found.min(expected)).min(events / 2.0);
        let widening = (scatter / (larger * (1.0 - larger / events))).max(1.0);
        let found = found - 0.5f64.copysign(excess);
        let term = |found: f64, expected: f64| found * libm::log(found / expected);
        let deviance = 2.0 * (term(found, expected) + term(events - found, events - expected));
        // Each level of the heap has an equal share of the error rate.
        let tests = f64::from(ages.ilog2() << range.ilog2());
        chi_square_tail(deviance / widening, 1.0) * tests
    };
    Ok((2..2 * ages).map(p).fold(1.0, f64::min).max(f64::MIN_POSITIVE))
}
