//! Counts the windows of a series, many at a time.

use super::alphabet::Symbol;
use crate::simd::Backend;

/// How many windows are numbered at once. Their sums stay in registers.
pub(crate) const WINDOWS: usize = 64;

/// A shifted view of a series, and the weight of its symbols in a window's number.
type Digit<'a> = (&'a [Symbol], u32);

/// For each step `t` below `steps`, adds 1 to the count whose place is the sum, over `digits`, of
/// the weight times the symbol at `t`.
///
/// A running number would take less arithmetic, but each step would wait for the one before.
pub(crate) fn count_windows(digits: &[Digit], steps: usize, counts: &mut [u32]) {
    let (backend, mut buffer) = (Backend::default(), [[0; WINDOWS]; 16]);
    let bulk = steps - steps % WINDOWS;
    for first in (0..bulk).step_by(buffer.as_flattened().len()) {
        let starts = (first..bulk).step_by(WINDOWS).take(buffer.len());
        let places = &mut buffer[..starts.len()];
        backend.run_on(
            places,
            #[inline(always)]
            |places| {
                for (places, start) in places.iter_mut().zip(starts) {
                    *places = numbers(digits, start);
                }
            },
        );
        for &place in places.as_flattened() {
            counts[place as usize] += 1;
        }
    }
    (bulk..steps).for_each(|start| counts[numbers::<1>(digits, start)[0] as usize] += 1);
}

/// The numbers of `N` windows from `start` on.
#[inline(always)]
fn numbers<const N: usize>(digits: &[Digit], start: usize) -> [u32; N] {
    let mut numbers = [0; N];
    for &(symbols, weight) in digits {
        let symbols = &symbols[start..start + N];
        for t in 0..N {
            numbers[t] += weight * symbols[t];
        }
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimal_windows_read_as_numbers() {
        let symbols = Vec::from_iter((0..200u32).map(|t| t * t % 10));
        let (mut counts, mut expected) = ([0; 1000], [0; 1000]);
        count_windows(
            &[(&symbols, 100), (&symbols[1..], 10), (&symbols[2..], 1)],
            198,
            &mut counts,
        );
        for window in symbols.windows(3) {
            let text = String::from_iter(window.iter().map(u32::to_string));
            expected[text.parse::<usize>().unwrap()] += 1;
        }
        assert_eq!(counts, expected);
    }
}
