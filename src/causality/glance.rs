//! Chooses the stretch of a long pair in which a season or a late copy is sought first.

use std::ops::Range;

use crate::error::Result;

/// The steps in a glance. What they do not show is too faint to matter.
pub(super) const GLANCE: usize = 1 << 13;

/// The first stretch of series of `len` steps that is nearly as lively as any. The opening will not
/// always do, as a series may start late or lie idle. `liveliness` counts the changes in a stretch.
pub(super) fn lively_stretch(
    len: usize,
    liveliness: impl FnMut(Range<usize>) -> Result<usize>,
) -> Result<Range<usize>> {
    if len <= GLANCE {
        return Ok(0..len);
    }
    let starts = (0..len).step_by(GLANCE).map(|start| start.min(len - GLANCE));
    let mut stretches = starts.map(|start| start..start + GLANCE);
    let counts = stretches.clone().map(liveliness).collect::<Result<Vec<_>>>()?;
    let most = counts.iter().copied().max().unwrap_or(0);
    let place = counts.iter().position(|&count| 10 * count >= 9 * most);
    Ok(place.and_then(|place| stretches.nth(place)).unwrap_or(0..GLANCE))
}

/// How often a value differs from the one before, where both are present.
pub(super) fn changes<T: Copy + PartialEq>(values: &[T], is_present: impl Fn(T) -> bool) -> usize {
    let each = values.iter().zip(values.iter().skip(1));
    each.map(|(&a, &b)| u32::from((a != b) & is_present(a) & is_present(b))).sum::<u32>() as usize
}
