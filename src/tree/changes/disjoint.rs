//! Changes between stretches that have no word in common.
//!
//! In `aaa…bbb…`, or where a text moves to another script, the last few symbols tell which side a
//! step is on. One tree then fits both sides as well as two do, and pays for the change as a single
//! surprise, so the evidence cannot decide. Such a jump is a change unless it keeps recurring.

use std::ops::Range;

use super::evidence::StepCells;
use crate::Runner;
use crate::error::Result;

/// A word is a symbol and up to this many before it.
const LONGEST_CONTEXT: usize = 16;
/// A stretch has shown its words once it has this many steps, and this many for each word.
const FEWEST_STEPS: usize = 40;
const STEPS_PER_WORD: usize = 8;
/// A sequence that goes back to earlier words more often than this is one source that switches.
const MOST_RETURNS: usize = 2;

/// The steps at which the segments between `bounds` fall into such stretches, each with the
/// number of steps by which the change may have come earlier.
pub(super) fn jumps(
    steps: &StepCells,
    bounds: &[usize],
    runner: &Runner,
) -> Result<Vec<(usize, usize)>> {
    let mut segments: Vec<Range<usize>> = bounds.windows(2).map(|ends| ends[0]..ends[1]).collect();
    let mut found = Vec::new();
    for length in 0..=steps.height().min(LONGEST_CONTEXT) {
        let (word, mut last_seen) = (steps.words(length), vec![None; steps.most_words()]);
        segments.retain(|segment| {
            let jumps = parse(segment.clone(), &word, &mut last_seen).unwrap_or_default();
            found.extend(jumps.iter().map(|&step| (step, length)));
            jumps.is_empty()
        });
        runner.advance(0)?;
    }
    Ok(found)
}

/// Cuts a whole segment into stretches that share no word with their neighbours, if it can.
/// `last_seen` holds each word's latest step, which is before the segment.
fn parse(
    segment: Range<usize>,
    word: impl Fn(usize) -> usize,
    last_seen: &mut [Option<usize>],
) -> Option<Vec<usize>> {
    let is_long = |steps: usize, words: usize| steps >= FEWEST_STEPS.max(STEPS_PER_WORD * words);
    let (mut previous, mut start) = (segment.start, segment.start);
    let (mut jumps, mut words, mut returns) = (Vec::new(), 0, 0);
    for step in segment.clone() {
        let seen_since = |since: usize, step: usize| last_seen[word(step)] >= Some(since);
        if !seen_since(start, step) {
            let mut ahead = step..step + FEWEST_STEPS;
            let is_jump = is_long(step - start, words)
                && ahead.all(|next| next < segment.end && !seen_since(start, next));
            if is_jump {
                returns += usize::from(seen_since(segment.start, step + FEWEST_STEPS - 1));
                (previous, start, words) = (start, step, 0);
                jumps.push(step);
            } else if seen_since(previous, step) {
                return None;
            }
            words += 1;
        }
        last_seen[word(step)] = Some(step);
    }
    (is_long(segment.end - start, words) && returns <= MOST_RETURNS).then_some(jumps)
}
