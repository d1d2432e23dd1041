//! References of different taxa that a query cannot tell apart.
//!
//! Held-out sequences seldom meet such a pair, so calibration alone would trust whichever of the
//! two wins by chance.

use std::ops::Range;

use hashbrown::HashMap;

use super::sequences::{DEEP, MIN_WORDS, SHALLOW, Word, words};

/// A twin that is cut short must still hold this share of the words that the other holds.
const LEAST_OVERLAP: f64 = 0.8;

/// Where each run of 13 known bases first stands in a query.
pub(super) struct QueryWords(HashMap<Word, usize>);

/// The words of a query that one reference holds.
pub(super) struct Footprint {
    /// Their places in the query, ascending.
    held: Vec<usize>,
    /// The places that the reference reaches. Beyond them it was not sequenced.
    reach: Range<usize>,
    /// How many words its unknown bases may hide, among those that it holds.
    hidden: usize,
}

impl QueryWords {
    pub fn new(query: &[Word]) -> Self {
        let mut places = HashMap::with_capacity(query.len());
        for (place, &word) in query.iter().enumerate().filter(|(_, word)| word.known() == DEEP) {
            places.entry(word).or_insert(place);
        }
        Self(places)
    }

    pub fn footprint(&self, reference: &[u8]) -> Footprint {
        let mut found = Footprint { held: Vec::new(), reach: 0..0, hidden: 0 };
        let mut hidden = 0;
        for (own, word) in words(reference).enumerate() {
            // The context starts anew after an unknown base.
            if word.known() == SHALLOW && !found.held.is_empty() {
                hidden += DEEP + 1;
            }
            found.reach.end += 1;
            if let Some(&place) = self.0.get(&word) {
                if found.held.is_empty() {
                    found.reach.start = (place + DEEP - SHALLOW).saturating_sub(own);
                }
                (found.reach.end, found.hidden) = (place + 1, hidden);
                found.held.push(place);
            }
        }
        found.held.sort_unstable();
        found.held.dedup();
        found
    }
}

impl Footprint {
    /// Whether the two hold the same words, wherever both were sequenced.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let shared = self.held.iter().filter(|&place| other.holds(place)).count();
        let most = self.held.len().max(other.held.len());
        shared >= MIN_WORDS
            && shared as f64 >= LEAST_OVERLAP * most as f64
            && self.lacks_nothing_of(other)
            && other.lacks_nothing_of(self)
    }

    fn holds(&self, place: &usize) -> bool {
        self.held.binary_search(place).is_ok()
    }

    fn lacks_nothing_of(&self, other: &Self) -> bool {
        let is_lacking = |place: &&usize| self.reach.contains(place) && !self.holds(place);
        other.held.iter().filter(is_lacking).count() <= self.hidden
    }
}
