//! The law of the next symbol, from recurrences of the past.

use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::symbols::{BLOCK, Gaps, Sequence, check_alphabet, read_all};

/// What followed ever longer recurrences of the end of a sequence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Backward {
    /// The share of the recurrences that each symbol followed.
    pub law: Vec<f64>,
    /// The number of recurrences.
    pub recurrences: usize,
}

/// The backward estimate of Morvai, Yakowitz and Györfi, in linear time.
///
/// The pattern starts as the last symbol. Each round notes what followed its latest earlier
/// occurrence, then extends it back to the start of that occurrence. This is consistent for every
/// stationary ergodic source, but converges very slowly: a million coin flips give three or four
/// recurrences. Fails if the last symbol has not occurred before.
pub fn backward_estimate(
    symbols: &(impl Sequence + ?Sized),
    alphabet: usize,
    runner: &Runner,
) -> Result<Backward> {
    check_alphabet(alphabet)?;
    // The Z-algorithm: `matched[shift]` symbols from `shift` on repeat the start of `past`.
    let mut matched: Vec<usize> = with_room(symbols.len() + 1, "the search for recurrences")?;
    matched.push(0);
    let mut past = read_all(symbols, alphabet, Gaps::Refuse, runner)?;
    past.reverse();
    let (mut window, mut pattern) = (0..0, 1);
    let mut counts = vec![0; alphabet];
    for shift in 1..past.len() {
        if shift + pattern > past.len() {
            break;
        }
        let known = if shift < window.end { matched[shift - window.start] } else { 0 };
        let mut len = known.min(window.end.saturating_sub(shift));
        len += past[len..].iter().zip(&past[shift + len..]).take_while(|(a, b)| a == b).count();
        matched.push(len);
        if shift + len > window.end {
            window = shift..shift + len;
        }
        // A longer pattern cannot recur at a smaller shift, so the search never goes back.
        while len >= pattern {
            counts[past[shift - 1] as usize] += 1;
            pattern += shift;
        }
        if shift % BLOCK == 0 {
            runner.advance(0)?;
        }
    }
    let recurrences: usize = counts.iter().sum();
    ensure!(recurrences > 0, "too few symbols: the last one must have occurred before");
    let law = counts.iter().map(|&count| count as f64 / recurrences as f64).collect();
    Ok(Backward { law, recurrences })
}
