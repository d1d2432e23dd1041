//! The lengths of time over which a source's move is tested.

use crate::scan::input::{MILLI, SECOND};

/// Longer scales lie closer together, as they have fewer independent windows to spare.
#[rustfmt::skip]
const USUAL_SCALES: [i64; 11] = [
    MILLI, 4 * MILLI, 16 * MILLI, 64 * MILLI, 250 * MILLI, SECOND, 4 * SECOND, 16 * SECOND,
    48 * SECOND, 144 * SECOND, 432 * SECOND,
];

/// The scales, ascending, up to `reach` at least. Those under `blur`, the precision of the finest
/// stamps, would only repeat each other.
pub fn scales(blur: i64, reach: i64) -> Vec<i64> {
    let mut scales = USUAL_SCALES.to_vec();
    while let Some(&longest) = scales.last().filter(|&&longest| longest < reach.max(blur)) {
        scales.push(3 * longest);
    }
    scales.retain(|&scale| scale >= blur);
    scales
}

/// The `scales` with two more in each gap. A series that is held fixed needs them, or a source that
/// only echoes it could still tell which part of a long window matters.
pub fn finer(scales: &[i64]) -> Vec<i64> {
    let between =
        |pair: &[i64]| [2, 5, 12].map(|twelfths| pair[0] + (pair[1] - pair[0]) * twelfths / 12);
    scales.iter().copied().take(1).chain(scales.windows(2).flat_map(between)).collect()
}
